/* Pooling in float64, in any number of dimensions: for whatever the vector kernel does not do. */
#ifndef OPS_WINDOW_POOL_KERNEL_H
#define OPS_WINDOW_POOL_KERNEL_H

#include "kernels/window.h"

enum pool_kind { POOL_MAX, POOL_AVERAGE, POOL_NORM };

/* A unit is one channel of one image. Buffers, all row-major: y, x, the indices of the maxima or NULL. */
struct pool_parameters {
    int32_t kind, rank;
    int32_t count_padding, column_major_indices;
    double power; /* of a norm */
    struct window_axis axes[ORUN_MAX_RANK - 2];
};

extern const struct kernel pool_float64;

#endif
