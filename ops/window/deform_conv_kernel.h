/* Samples an image at the displaced taps of each window. */
#ifndef OPS_WINDOW_DEFORM_CONV_KERNEL_H
#define OPS_WINDOW_DEFORM_CONV_KERNEL_H

#include "kernels/window.h"

/* A unit is a pixel of the output. Buffers: the samples as [pixel, tap, channel], and then, channels-last,
 * the image, the offsets, and the mask or NULL. */
struct deform_parameters {
    int32_t rank, wide;
    int64_t channels, groups; /* the channels of a group share their offsets */
    int64_t taps, pixels;     /* of a window, and of an image of the output */
    struct window_axis axes[ORUN_MAX_RANK - 2];
};

extern const struct kernel deform_sample;

#endif
