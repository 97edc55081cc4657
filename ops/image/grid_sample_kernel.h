/* Samples channels-last images at the points of a grid. */
#ifndef OPS_IMAGE_GRID_SAMPLE_KERNEL_H
#define OPS_IMAGE_GRID_SAMPLE_KERNEL_H

#include "kernels/kernel.h"

enum grid_mode { GRID_LINEAR, GRID_NEAREST, GRID_CUBIC };
enum grid_padding { GRID_ZEROS, GRID_BORDER, GRID_REFLECTION };

/* A unit is a point. Buffers: y, x, the grid. GRID_NEAREST takes elements of any type. */
struct grid_sample_parameters {
    int64_t sizes[ORUN_MAX_RANK]; /* of the image, the innermost first, as a point lists its coordinates */
    int64_t points;               /* for each image */
    int64_t pixel_bytes;
    uint8_t rank; /* of the image */
    uint8_t mode, padding, align_corners;
    uint8_t wide, wide_grid;
};

extern const struct kernel grid_sample;

#endif
