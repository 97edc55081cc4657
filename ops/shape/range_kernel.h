/* Fills a list with evenly spaced numbers. */
#ifndef OPS_SHAPE_RANGE_KERNEL_H
#define OPS_SHAPE_RANGE_KERNEL_H

#include "kernels/kernel.h"

union range_number {
    int64_t whole;
    double real;
};

/* A unit is an element. Buffers: the list. */
struct range_parameters {
    int32_t type, size; /* of an element */
    int32_t is_real;
    union range_number start, delta;
};

extern const struct kernel range_fill;

#endif
