/* The float32 matrix product with weights that stay narrow in memory: 4-bit or 8-bit codes with a scale for
 * each block of the depth, float16, or bfloat16.
 *
 * Codes, scales and zero points are each packed into strips two vectors wide, as [strip, line, column]. An
 * element of a line is a 32-bit word, which holds as many neighbours along the depth as fit, the first in its
 * lowest bits. Only float16 is one to an element, because that is how CPUs widen it. Padding is zero. */
#ifndef KERNELS_NARROW_H
#define KERNELS_NARROW_H

#include "kernels/gemm.h"

enum {
    STRIP_VECTORS = 2,
    NARROW_STEP = 8,            /* a strip's depth is padded to a multiple of this */
    NARROW_BLOCK_MULTIPLE = 16, /* of a block's depth */
    NARROW_UNIT = 64,           /* columns: whole strips, and whole panels on any instruction set */
    NARROW_FEW_ROWS = 4,        /* that share weights which are widened in registers */
};

enum narrow_coding { NARROW_NIBBLES, NARROW_BYTES, NARROW_FLOAT16, NARROW_BFLOAT16 };
enum narrow_zeros { ZEROS_UNIFORM, ZEROS_CODES, ZEROS_FLOATS };

/* A weight is (code - zero) * scale, where codes are unsigned. Floats have no scales, and are one block. */
struct narrow_format {
    int64_t depth, columns, block, blocks;
    int64_t code_bytes, scale_bytes, zero_bytes; /* of one strip */
    int32_t coding, zeros;
    int32_t half_scales; /* float16, and not float32 */
    float uniform_zero;
};

ALWAYS_INLINE int narrow_bits(enum narrow_coding coding) {
    return coding == NARROW_NIBBLES ? 4 : coding == NARROW_BYTES ? 8 : 16;
}

/* Of an array of codes of 2, 4 or 8 bits, the first in the lowest bits of a byte. */
static inline uint32_t narrow_code(const uint8_t *codes, int64_t index, int bits) {
    uint64_t bit = (uint64_t)index * (uint64_t)bits;
    return (uint32_t)codes[bit / 8] >> bit % 8 & ((1U << bits) - 1);
}

/* Packs a matrix of codes, or of the bits of floats. A unit is a strip. Buffers: the strips, the matrix. */
struct strip_parameters {
    int64_t columns, depth, lines, width;
    int64_t column_stride, depth_stride; /* in codes */
    int32_t source_bits, bits;           /* that a code takes before and after */
    int32_t group;                       /* codes in an element */
    uint32_t flip;                       /* the sign bit of signed codes, to make them unsigned */
};

extern const struct kernel pack_strips;

/* A unit is NARROW_UNIT columns of a block of rows. Buffers: c, a, codes, scales, zero points, bias,
 * residual; any of the last four may be NULL. Matrices are dense. */
struct narrow_parameters {
    struct narrow_format format;
    int64_t rows, block_rows;
    int64_t chunk; /* of the depth, to widen into scratch at a time; a multiple of NARROW_STEP */
    struct activation activation;
};

/* For a few rows, all in one block, weights are widened in registers. */
extern const struct kernel matmul_narrow_rows;

/* For many, they are widened a panel at a time, for the float32 kernel. */
extern const struct kernel matmul_narrow_panels;

/* For A and weights that are both bfloat16, of an even depth, if narrow_has_bfloat16. Sums are float32. */
extern const struct kernel matmul_bfloat16;

/* For weights with scales, if there are narrow_dots. The first rounds A to int8, with a scale for each block.
 * Its unit is a row, its parameters are the format, and its buffers the result and A. The second takes that
 * result as A. */
extern const struct kernel round_rows_to_bytes, matmul_narrow_bytes;

/* Whether this CPU multiplies bfloat16 within this instruction set. */
bool narrow_has_bfloat16(const struct isa *isa);

/* The floats that `stage` writes for a row: its padded elements, then its sum over each block. */
static inline int64_t staged_depth(const struct narrow_format *format) {
    return divide_up(format->depth, MAX_LANES) * MAX_LANES;
}

static inline int64_t staged_floats(const struct narrow_format *format) {
    return staged_depth(format) + divide_up(format->blocks, MAX_LANES) * MAX_LANES;
}

/* The room of a row that is rounded: its padded bytes, the scale of each block, and minus the sum of each. */
static inline int64_t rounded_floats(const struct narrow_format *format) {
    return staged_depth(format) / 4 + 2 * format->blocks;
}

struct narrow_weights {
    const struct narrow_format *format;
    const uint8_t *codes, *scales, *zeros; /* never NULL: a part that is left out has no bytes */
};

struct narrow_functions {
    /* Makes a row of A ready for `multiply`. */
    void (*stage)(const struct narrow_format *format, float *staged, const float *row);

    /* For at most NARROW_FEW_ROWS staged rows, and columns from `column`. It applies no activation. */
    void (*multiply)(const struct product *product, const struct narrow_weights *weights, int64_t column);

    /* Writes a float32 panel for the product's columns from `column`, and its run from `first`, which is a
     * multiple of NARROW_STEP. While it waits for those stores it computes the product, which has at most
     * `head_rows`, in the order that the float32 kernel does. It applies no activation. */
    void (*widen)(float *panel, const struct product *product, const struct narrow_weights *weights,
                  int64_t column, int64_t first);
    int64_t head_rows;
};

/* The products below are of NARROW_UNIT columns, and apply no activation. This one is NULL on most
 * instruction sets. */
struct pairs_functions {
    void (*multiply_pairs)(const struct product *product, const uint16_t *a,
                           const struct narrow_weights *weights, int64_t column);
};

struct narrow_dots_functions {
    void (*round_to_bytes)(const struct narrow_format *format, float *rounded, const float *row);
    void (*multiply_bytes)(const struct product *product, const struct narrow_weights *weights,
                           int64_t column);
};

/* NULL unless this CPU has dot products for this instruction set. */
const struct narrow_dots_functions *narrow_dots(const struct isa *isa);

#endif
