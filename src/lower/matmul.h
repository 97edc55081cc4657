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

/* Whether this many weights are likely to have left the cache when they are next needed. */
bool weights_are_cold(int64_t rows, int64_t weight_floats);

/* Matrices B that are read in taps and runs. */
struct matrices {
    int64_t count, columns, tap_count, run;
};

/* Rough cycles for a row of the product on one matrix, in the fastest form. */
double product_cycles(const struct isa *isa, const struct matrices *b);

/* Whether prepare_pack_matrix has balanced these panels. */
bool lower_is_balanced(const struct lowering *lower, const struct view *panels);

/* Replaces a view of panels with one of the weights in the fastest form, as [count, floats of one matrix]. */
enum product_form lower_choose_form(struct lowering *lower, struct view *panels, const struct matrices *b);

/* [batch..., rows, depth] times panels, where `b_shape` is the [batch..., depth, columns] that was packed.
 * The batches broadcast, and nothing is empty. Of `panels`, only the address is used. The result is float32.
 */
struct view lower_matmul_packed(struct lowering *lower, const struct view *a, const struct view *panels,
                                const orun_shape *b_shape, const struct epilogue *epilogue);

/* The same, with the product written to `c`, which has dense rows. The result is `c` unless a part of the
 * epilogue needs steps of its own. */
struct view lower_matmul_into(struct lowering *lower, const struct view *c, const struct view *a,
                              const struct view *panels, const orun_shape *b_shape,
                              const struct epilogue *epilogue);

/* The same for any B, any real type and any sizes. The result has the compute type of `a`, and `epilogue` may
 * be NULL. */
struct view lower_matmul(struct lowering *lower, const struct view *a, const struct view *b,
                         const struct epilogue *epilogue);

/* For lower_matmul. The factors have the type of `c`, nothing is empty, and `a` has dense rows. It adds no
 * step and returns false if another method is better. */
bool lower_matmul_unpacked(struct lowering *lower, const struct view *c, const struct view *a,
                           const struct view *b, struct activation activation);

/* A loop over the rows of `c`, with the rows of `a` and `residual` and the matrices of `b` that go with them.
 */
void loop_over_rows(struct loop *loop, const struct view *c, const struct view *a, const struct view *b,
                    const struct view *residual);

#endif
