/* Convolutions and matrix products of bytes: unsigned activations times signed weights, summed exactly in 32
 * bits, which wrap.
 *
 * A quad is four bytes that follow one another along the depth, and a lane of a vector multiplies one quad by
 * another. Sums are requantized in registers; or else a few rows go to a small buffer, and are finished from
 * there. A matrix product is a convolution whose pixels are the rows. */
#ifndef KERNELS_INTEGER_H
#define KERNELS_INTEGER_H

#include "kernels/band.h"

enum { QUAD = 4, BYTE_PANEL_VECTORS = 4, WIDEST_BYTE_PANEL = BYTE_PANEL_VECTORS * MAX_LANES };

static inline int64_t byte_panel(const struct isa *isa) {
    return (int64_t)BYTE_PANEL_VECTORS * isa->lanes;
}

/* Packed weights are [group, panel, tap, quad, column, 4], with zeros to fill the last quad of a run and the
 * last vector of a group. The int32 sum of each column follows. A unit is a panel. Buffers: packed, weights.
 */
struct byte_packing {
    int64_t groups, columns, taps, pieces, piece; /* a run is `pieces` stretches of `piece` weights */
    int64_t column_stride, tap_stride, pieces_stride, piece_stride;
    int64_t copies;      /* of the columns, side by side, if they would fill a small part of a panel */
    int64_t quads;       /* of a run */
    int64_t group_bytes; /* as packed */
    int64_t flip;        /* 0x80 to make unsigned weights signed, or 0 */
};

extern const struct kernel pack_bytes;

/* What turns the sums of a layer into its results. One of each `enum column_term` for every column follows,
 * and each such list starts over for a further panel, so that whole vectors can be read anywhere in it. */
struct layer_terms {
    int32_t x_zero, y_zero; /* as unsigned bytes */
    int32_t low;            /* the least result */
    float high;             /* the largest, before the zero point is added; infinite if saturating will do */
    int32_t padding[MAX_LANES - 4];
    int32_t lists[];
};

/* result = (offset + sum of x w - w_zero * sum of x) * scale + bias, with the last two in float32. */
enum column_term { TERM_OFFSET, TERM_W_ZERO, TERM_SCALE, TERM_BIAS, COLUMN_TERMS };

static inline int64_t term_list_length(int64_t columns) {
    return (divide_up(columns, MAX_LANES) * MAX_LANES) + WIDEST_BYTE_PANEL;
}

/* One unit. Buffers: the terms, the sums of the packed columns, and then any of x_scale, x_zero, w_scale,
 * w_zero, y_scale, y_zero, an int32 bias and a float32 bias. */
struct terms_parameters {
    int64_t columns, depth;
    int64_t w_scale_step, w_zero_step, sum_bias_step, bias_step; /* 1, or 0 if one serves all columns */
    int32_t x_flip, w_flip, y_flip;                              /* 0x80 where the sign is changed, or 0 */
    float low, high;                                             /* of the real result */
};

extern const struct kernel work_out_terms;

enum integer_result { RESULT_BYTES, RESULT_FLOATS, RESULT_SUMS };

enum integer_buffer {
    INTEGER_Y,
    INTEGER_X,
    INTEGER_WEIGHTS,
    INTEGER_TERMS,
    INTEGER_ROWS, /* the offset of each window of a band, in what the product reads */
    INTEGER_TAPS,
    INTEGER_ONES,    /* packed like the weights, to sum x with; NULL if every w_zero is 0 */
    INTEGER_RESIDUAL /* float32, for a result in floats; or NULL */
};

/* Images are channels-last, but x may be three planes. Strides are in elements. */
struct integer_parameters {
    struct bands bands; /* for a depthwise layer, its `rows` are pixels of one row */
    int64_t y_pixel, residual_pixel;
    int64_t groups, columns, panels; /* the last two are of a group */
    int64_t tap_count, quads, group_bytes, copies;
    int32_t result;               /* enum integer_result */
    int32_t ahead;                /* whether to fetch each panel during the one before */
    struct activation activation; /* for bytes, a clamp or a leaky ReLU with a slope in [0, 1] */
};

/* A unit is a panel of a group of a band. The scratch holds a band's copy, and a quad more. */
extern const struct kernel integer_product;

/* The depth of a window runs down its columns: the lines that it covers are interleaved into quads, four at a
 * time. x and y are dense, and a unit is a row of y. The scratch holds those quads for a band, and then a
 * line of padding. */
extern const struct kernel integer_depthwise;

static inline int64_t quad_line_bytes(const struct integer_parameters *p) {
    return QUAD * term_list_length(p->bands.padded_width * p->bands.channels);
}

/* Sums as a byte_product leaves them, and where their results go. */
struct finishing {
    const int32_t *sums;
    int64_t rows, columns;
    const struct layer_terms *terms;
    const float *scale, *bias;
    struct activation activation; /* floats get only the clamp */
    void *y;
    const float *residual;
    int64_t y_stride, residual_stride;
};

/* Some rows of one panel. */
struct byte_product {
    const uint8_t *a;
    const int64_t *rows, *taps; /* offsets in `a` */
    int64_t row_count, tap_count, quads;
    const int8_t *b;
    int64_t vectors;
    const int32_t *initial;        /* for each column */
    int32_t *sums;                 /* [row, vector, lane], with room for whole tiles */
    const struct finishing *bytes; /* if it is not NULL, the sums are requantized in registers instead */
    uintptr_t ahead, ahead_step;   /* the address to prefetch, and how far it moves with each quad */
};

struct dots_functions {
    /* A row gives one quad to all columns. */
    void (*multiply)(struct byte_product *product);
    /* A row has a quad for each column, and a tap is one quad. */
    void (*depthwise)(struct byte_product *product);
    /* Both take this from each byte of A. The terms make up for it, as they do for a zero point. */
    int32_t offset;
};

/* The fastest that this CPU has for an instruction set. All give the same sums. */
const struct dots_functions *isa_dots(const struct isa *isa);

/* Kernels of the map driver, which read signed bytes with 128 added. With constants c, they give round(a * c0
 * + b * c1 + c2) + c3, and round((a - c0) * (b - c1) * c2) + c3. */
extern const struct kernel map_add_bytes, map_multiply_bytes;

enum { RUN_REALS, RUN_BYTES, RUN_SCALES, RUN_ZEROS, RUN_OPERANDS };

/* real = (byte - zero) * scale, in rows that each have a scale and a zero point, or one for each column. */
struct runs {
    float *reals;
    uint8_t *bytes;
    const float *scales;
    const uint8_t *zeros;
    int64_t rows, columns;
    const int64_t *strides; /* of the rows of those four */
    uint8_t flip;           /* 0x80 for signed bytes, or 0 */
    bool by_column;         /* only to dequantize */
};

struct integer_functions {
    void (*quantize)(const struct runs *runs), (*dequantize)(const struct runs *runs);
    /* The least and the largest of some numbers and 0. Both are NaN if any number is. */
    void (*range)(float ends[2], const float *x, int64_t count);
    void (*finish[RESULT_SUMS + 1])(const struct finishing *finishing);
    /* Takes w_zero times the sums of x, which have as many vectors in a row or only one, from the sums. */
    void (*center)(const struct byte_product *product, const struct byte_product *of_x,
                   const int32_t *w_zero);
    map_row *add, *multiply;
    void (*look_up)(uint8_t *y, const uint8_t *x, const uint8_t *table, int64_t count);
    /* Makes `count` quads, and may write a panel more. */
    void (*interleave_lines)(uint8_t *to, const uint8_t *const lines[QUAD], int64_t count);
    void (*interleave_planes)(uint8_t *to, const uint8_t *from, int64_t plane, int64_t count);
};

#endif
