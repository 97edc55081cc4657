/* Keeps one side of a diagonal in each matrix of a batch, and zeroes the other. */
#ifndef OPS_MOVEMENT_DIAGONAL_KERNEL_H
#define OPS_MOVEMENT_DIAGONAL_KERNEL_H

#include "kernels/kernel.h"

/* A unit is a row. Buffers: the result and the input, both row-major, and the diagonal's number (int64). */
struct triangle_parameters {
    int64_t rows, columns; /* of one matrix */
    int32_t size;          /* of an element */
    int32_t upper;
};

extern const struct kernel keep_triangle;

#endif
