/* Selects the best few numbers of each row, in order. */
#ifndef OPS_SEARCH_TOP_K_KERNEL_H
#define OPS_SEARCH_TOP_K_KERNEL_H

#include "kernels/kernel.h"

/* A unit is a row. Buffers, all with dense rows: the values, their indices (int64), the input, and the input
 * as float32. */
struct top_parameters {
    int32_t type, size; /* of an element, which sort_key must take */
    int64_t largest, length, k;
};

uint64_t top_scratch_bytes(const struct top_parameters *p);

extern const struct kernel select_top;

#endif
