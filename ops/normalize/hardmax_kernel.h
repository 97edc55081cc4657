/* The last step of Hardmax, which sees only the size of an element. */
#ifndef OPS_NORMALIZE_HARDMAX_KERNEL_H
#define OPS_NORMALIZE_HARDMAX_KERNEL_H

#include "kernels/kernel.h"

/* A unit is an item. Buffers: y, [items, length, inner]; the position of each peak, [items, inner] in int64;
 * and the number 1. */
struct hardmax_parameters {
    int64_t length, inner, size;
};

extern const struct kernel mark_peaks;

#endif
