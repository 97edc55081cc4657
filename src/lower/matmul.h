/* Matrix products as steps, for any operator to use. */
#ifndef LOWER_MATMUL_H
#define LOWER_MATMUL_H

#include "kernels/gemm.h"
#include "lower/lower.h"

/* What follows a product: a bias and a residual are added, and then the activation is applied. */
struct epilogue {
    const struct view *bias, *residual; /* either may be NULL; they broadcast with the product */
    struct activation activation;
};

/* The epilogue as steps of its own, for where a kernel cannot apply it. */
struct view lower_epilogue(struct lowering *lower, const struct view *product,
                           const struct epilogue *epilogue);

/* Packs B into float32 panels (see kernels/gemm.h). `b` is [batch..., depth..., columns], with `batch_rank`
 * axes of batch and a rank below MAX_RANK; it is not empty. The result is [batch..., floats of one matrix].
 */
struct view lower_panels(struct lowering *lower, const struct view *b, int batch_rank);

/* The floats in one packed matrix. */
int64_t panels_size(const struct isa *isa, int64_t depth, int64_t columns);

/* The rows that a block should have, for A to stay in cache while the weights go by. `row_floats` is what
 * each row adds to the input that is read. */
int64_t block_rows(int64_t rows, int64_t row_floats, int64_t weight_floats);

/* [batch..., rows, depth] times panels, where `b_shape` is the [batch..., depth, columns] that was packed.
 * The batches broadcast, and nothing is empty. Of `panels`, only the address is used. The result is float32.
 */
struct view lower_matmul_packed(struct lowering *lower, const struct view *a, const struct view *panels,
                                const orun_shape *b_shape, const struct epilogue *epilogue);

/* The same for any B, any real type and any sizes. The result has the compute type of `a`, and `epilogue` may
 * be NULL. */
struct view lower_matmul(struct lowering *lower, const struct view *a, const struct view *b,
                         const struct epilogue *epilogue);

#endif
