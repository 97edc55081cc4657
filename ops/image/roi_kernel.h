/* Pools regions of channels-last images into a fixed number of bins. */
#ifndef OPS_IMAGE_ROI_KERNEL_H
#define OPS_IMAGE_ROI_KERNEL_H

#include "kernels/kernel.h"

/* A unit is a region. Buffers: y; x; the regions, in float64; for roi_align, the image of each, in int64. */
struct roi_parameters {
    int64_t images, channels;
    int64_t sizes[2], bins[2]; /* along y and x */
    int64_t samples;           /* along each side of a bin, or 0 for about one a pixel */
    float scale;
    uint8_t wide, half_pixel, takes_largest;
};

extern const struct kernel roi_align, roi_max_pool;

#endif
