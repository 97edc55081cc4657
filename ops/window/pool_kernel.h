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

/* MaxPool on dense, channels-last uint8. It takes window_parameters, and a unit is a row of the output.
 * Buffers: y, x. The scratch holds two lines. */
extern const struct kernel pool_bytes;

/* With its padding, and a stride more for a last window that overhangs that. */
static inline int64_t byte_pool_line(const struct window_parameters *p) {
    const struct window_axis *width = &p->axes[WIDTH];
    return (width->before + width->input + width->after + width->stride) * p->channels;
}

#endif
