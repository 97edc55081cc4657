/* Pooling in any number of dimensions: for whatever the vector kernels do not do. */
#ifndef OPS_WINDOW_POOL_KERNEL_H
#define OPS_WINDOW_POOL_KERNEL_H

#include "kernels/window.h"

/* A unit is one channel of one image. Buffers, all row-major: y, x, the indices of the maxima or NULL. The
 * scratch holds an int64 for each line of the image that a window can cover. */
struct pool_parameters {
    int32_t rank, wide;
    int32_t count_padding, column_major_indices;
    int64_t most_lines; /* that many, or 0 for an empty image */
    double power;       /* of a norm, or 0 for an average */
    struct window_axis axes[ORUN_MAX_RANK - 2];
};

/* The first is for float32 or float64, and the second, of norms and averages, for float64. */
extern const struct kernel pool_largest, pool_sums;

/* MaxPool on dense, channels-last uint8. It takes window_parameters, and a unit is a row of the output.
 * Buffers: y, x. The scratch holds two lines. */
extern const struct kernel pool_bytes;

/* With its padding, and a stride more for a last window that overhangs that. */
static inline int64_t byte_pool_line(const struct window_parameters *p) {
    const struct window_axis *width = &p->axes[WIDTH];
    return (width->before + width->input + width->after + width->stride) * p->channels;
}

#endif
