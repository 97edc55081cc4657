/* Puts the maxima of a pool back where they came from.
 *
 * Where the output is larger than the image that the attributes imply, ONNX has had two meanings under one
 * version of the operator. Indices now count through the output; in release 1.22 they counted through the
 * implied image, which was then padded. The older meaning is taken only for indices that a pool of the
 * implied image could have given, and a pool of the output could not. */
#ifndef OPS_WINDOW_MAX_UNPOOL_KERNEL_H
#define OPS_WINDOW_MAX_UNPOOL_KERNEL_H

#include "kernels/window.h"

/* There is one unit, so that the last of equal indices wins. Buffers, all row-major: y, x, the indices. */
struct unpool_parameters {
    int64_t inputs, outputs; /* in elements */
    int32_t wide, rank;
    int64_t larger; /* the output holds the implied image, and more */
    int64_t implied[ORUN_MAX_RANK - 2], sizes[ORUN_MAX_RANK - 2];
    struct window_axis axes[ORUN_MAX_RANK - 2]; /* whose inputs are those of x */
};

extern const struct kernel unpool;

#endif
