/* Softmax and its relatives: each line of a dense [outer, length, inner] array, along the middle axis, is
 * scaled by a statistic of its own. */
#ifndef KERNELS_NORMALIZE_H
#define KERNELS_NORMALIZE_H

#include "kernels/isa.h"

enum normalization {
    NORMALIZE_SOFTMAX,
    NORMALIZE_LOG_SOFTMAX,
    NORMALIZE_STANDARD, /* (x - mean) / (sqrt(variance + epsilon) + margin) */
    NORMALIZE_RMS,      /* the same, with a mean of 0 */
    NORMALIZE_L1,       /* x / norm, or 0 where the norm is 0 */
    NORMALIZE_L2
};

/* All but the first two may be NULL, and only NORMALIZE_STANDARD and NORMALIZE_RMS use them. */
enum normalize_buffer {
    NORMALIZE_Y,
    NORMALIZE_X,
    NORMALIZE_SCALE, /* a bias needs a scale */
    NORMALIZE_BIAS,
    NORMALIZE_MEAN, /* these three are results, of [outer, inner] */
    NORMALIZE_VARIANCE,
    NORMALIZE_INVERSE /* of the divisor */
};

/* A unit is up to MAX_LANES lines that lie side by side along `inner`. */
struct normalize_parameters {
    int64_t length, inner;
    int32_t kind; /* enum normalization */
    float epsilon, margin;
    /* Whether the scale and the bias are [outer, inner]. If not they are [length], and `inner` is 1. */
    int32_t scales_lines;
};

extern const struct kernel normalize_float32, normalize_float64;

struct normalize_functions {
    void (*rows)(const struct task *task); /* for an `inner` of 1 */

    /* Does `count` lines that lie side by side, from the given one of [outer, inner]. */
    void (*columns)(const struct task *task, int64_t outer, int64_t column, int64_t count);
};

#endif
