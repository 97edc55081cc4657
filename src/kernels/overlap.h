/* Adds overlapping blocks into an image, which undoes the sliding of a window. */
#ifndef KERNELS_OVERLAP_H
#define KERNELS_OVERLAP_H

#include "kernels/loop.h"
#include "kernels/window.h"

/* Strides are in elements. */
struct overlap_axis {
    struct window_axis window; /* its input is the image, and its outputs are the blocks */
    int64_t block_stride, tap_stride, weight_stride;
};

/* A unit is a stretch of the image: a part of a row, or some whole rows. Buffers: the image, the blocks, and
 * then, each of which may be NULL, a weight for each tap and channel and a bias. The channels of a pixel are
 * neighbours in all four. */
struct overlap_parameters {
    int32_t type; /* float32, float64, or an integer of 64 bits */
    int32_t rank;
    int64_t channels;
    struct activation activation;
    struct overlap_axis axes[ORUN_MAX_RANK - 2];
    struct loop
        loop; /* over the four buffers: batch, group and the image's axes, the last two in stretches */
};

extern const struct kernel overlap_add;

/* Pixels of one tap, to be multiplied by the weights if there are any, and added in. */
struct addends {
    void *to;
    const void *from, *weights;
    int64_t to_row, from_row, to_stride, from_stride;
    int64_t rows, pixels, channels;
    bool alone; /* no other group, which another thread may be writing, lies between the pixels */
};

struct overlap_functions {
    void (*add)(const struct addends *addends);
};

#endif
