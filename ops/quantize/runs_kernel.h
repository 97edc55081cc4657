/* Quantizes to bytes and back, in one pass over runs of elements that share a scale and a zero point. */
#ifndef OPS_QUANTIZE_RUNS_KERNEL_H
#define OPS_QUANTIZE_RUNS_KERNEL_H

#include "kernels/loop.h"

/* The last two axes of the loop are tiled, and a unit is a tile. Buffers: the reals, the bytes, float32
 * scales, and zero points that are bytes too. The first two have dense rows, and the last two a stride of 0
 * along those; or, to dequantize, of 1. */
struct runs_parameters {
    int32_t quantizes, has_sign;
    struct loop loop;
};

extern const struct kernel recode_runs;

#endif
