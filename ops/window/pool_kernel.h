/* Pooling in any number of dimensions: for whatever the vector kernels do not do. */
#ifndef OPS_WINDOW_POOL_KERNEL_H
#define OPS_WINDOW_POOL_KERNEL_H

#include "kernels/window.h"

enum pool_kind { POOL_MAX, POOL_AVERAGE, POOL_NORM };

/* A unit is one channel of one image. Buffers, all row-major: y, x, the indices of the maxima or NULL. The
 * scratch holds an int64 for each line of the image that a window can cover. */
struct pool_parameters {
    int32_t kind, rank;
    int32_t count_padding, column_major_indices;
    int32_t wide, padding; /* only POOL_MAX may be in float32 */
    int64_t most_lines;    /* that many, or 0 for an empty image */
    double power;          /* of a norm */
    struct window_axis axes[ORUN_MAX_RANK - 2];
};

extern const struct kernel pool_plain;

/* MaxPool on dense, channels-last uint8. It takes window_parameters, and a unit is a row of the output.
 * Buffers: y, x. The scratch holds two lines. */
extern const struct kernel pool_bytes;

/* With its padding, and a stride more for a last window that overhangs that. */
static inline int64_t byte_pool_line(const struct window_parameters *p) {
    const struct window_axis *width = &p->axes[WIDTH];
    return (width->before + width->input + width->after + width->stride) * p->channels;
}

#endif
