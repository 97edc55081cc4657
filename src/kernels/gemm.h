/* The float32 matrix product C = A B, on which MatMul, Conv and the recurrent operators are built.
 *
 * A is read in place. B is packed into panels of `panel` columns, each a dense [depth, width] matrix; the
 * last is narrower, padded with zeros to whole vectors. An element of C is summed in the order of the depth,
 * whichever tile it falls in.
 *
 * A few columns would leave much of a vector empty, so there are two more forms of B, in which a vector takes
 * several steps along the depth. Runs and columns are padded with zeros. */
#ifndef KERNELS_GEMM_H
#define KERNELS_GEMM_H

#include "kernels/activation.h"
#include "kernels/loop.h"

enum product_form {
    PRODUCT_PANELS,
    PRODUCT_PAIRS,  /* [tap, run / 2, column, 2], in one or three vectors that are less than a panel */
    PRODUCT_DOTS,   /* [column, tap, run], with each run in whole vectors */
    PRODUCT_CROSSED /* balanced panels; see crossed.h */
};

/* Strides and offsets are in floats. */
struct product {
    int64_t rows, columns;

    /* Rows of A come in lines, as an image's pixels do. Each is `tap_count` stretches of `run` floats, at the
     * offsets in `taps`, so that a convolution needs no copy of its windows. */
    const float *a;
    int64_t a_stride, line_rows, line_stride;
    const int64_t *taps;
    int64_t tap_count, run;

    const float *b;
    enum product_form form;
    bool ahead; /* the panel after this one is next, and is not in cache, so it is fetched meanwhile */
    /* Where B is widened from a narrower form: the address to fetch from instead, and its bits to a weight.
     */
    uintptr_t narrow_ahead;
    int narrow_bits;
    float *c;
    int64_t c_stride;

    /* Added to C before the activation. Either may be NULL, and the residual may be C itself. */
    const float *bias; /* one for each column */
    const float *residual;
    int64_t residual_stride;
    struct activation activation;

    /* For PRODUCT_CROSSED: the scratch, the rows that it was sized for, and a number for these rows. */
    struct staging *staging;
    int64_t most_rows, block;
};

/* Rows that are a multiple of this leave no tile part empty, on any instruction set. */
enum { GEMM_ROW_MULTIPLE = 24 };

/* The rows of each block, a multiple of `multiple`, when they are cut evenly into blocks of about `most`. */
static inline int64_t even_blocks(int64_t rows, int64_t most, int64_t multiple) {
    return divide_up(divide_up(rows, divide_up(rows, most)), multiple) * multiple;
}

enum { CACHE_LINE = 64 };

/* While each of some tiles passes over one panel, the next panel is fetched, a little at each step along the
 * depth. This is how far that address moves with a step, given the bytes of a panel for one. */
static inline uintptr_t fetch_step(int64_t step_bytes, int64_t tiles) {
    return (uintptr_t)min_i64(CACHE_LINE, divide_up(step_bytes, tiles));
}

/* A product of plain matrices, with nothing added. */
struct product gemm_plain(float *c, int64_t c_stride, const float *a, int64_t a_stride, const float *b,
                          int64_t rows, int64_t columns, int64_t depth);

/* Computes the columns of the panels [first, end). */
void gemm_panels(const struct isa *isa, const struct product *product, int64_t first, int64_t end);

/* A unit is a panel of a block of rows. Buffers: c, a, packed b, residual or NULL, bias or NULL. */
struct matmul_parameters {
    int64_t columns, depth, panels;
    int32_t form, ahead;
    struct activation activation;
    struct loop loop; /* over the first four buffers: the batch, and last the rows, cut into blocks */
};

extern const struct kernel matmul;

/* The same with no packing, epilogue or vectors. A unit is a row. Buffers: c, a, b, with dense matrices. */
extern const struct kernel matmul_float64, matmul_integer;

#define GEMM_PANEL_VECTORS(registers) ((registers) == 32 ? 4 : 2)

struct gemm_functions {
    int64_t panel;
    /* For at most `panel` columns. Of an activation, it applies only the clamp. */
    void (*multiply)(const struct product *product);
};

/* The part of a product that is in the panel which starts at this column. */
static inline struct product gemm_panel(const struct isa *isa, const struct product *product,
                                        int64_t column) {
    struct product panel = *product;
    panel.columns = min_i64(isa->gemm->panel, product->columns - column);
    panel.b += column * product->tap_count * product->run;
    panel.c += column;
    panel.bias = product->bias ? product->bias + column : NULL;
    panel.residual = product->residual ? product->residual + column : NULL;
    return panel;
}

#endif
