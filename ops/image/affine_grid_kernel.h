/* Transforms the points of a regular grid. */
#ifndef OPS_IMAGE_AFFINE_GRID_KERNEL_H
#define OPS_IMAGE_AFFINE_GRID_KERNEL_H

#include "kernels/kernel.h"

/* A unit is a row of the grid. Buffers: the grid; the matrices, in float64. */
struct affine_grid_parameters {
    struct grid_axis {
        int64_t size;
        double first, step; /* of its coordinates */
    } axes[3];              /* x, y and z */
    uint8_t rank, wide;
};

extern const struct kernel affine_grid;

#endif
