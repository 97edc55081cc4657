/* Finds the scale and the zero point that fit some numbers, and 0, into a byte. */
#ifndef OPS_QUANTIZE_DYNAMIC_KERNEL_H
#define OPS_QUANTIZE_DYNAMIC_KERNEL_H

#include "kernels/kernel.h"

enum { RANGE_UNIT = 16384 /* numbers */ };

/* The parameter of both is the count of the numbers, as an int64_t, and their first buffer is the numbers. */

/* The second buffer gets the two ends of the range of each unit. */
extern const struct kernel find_ranges;

/* One unit. The other buffers are the scale and the zero point. */
extern const struct kernel fit_range;

#endif
