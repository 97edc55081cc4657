/* Running sums and products along one axis. */
#ifndef OPS_REDUCE_CUMULATIVE_KERNEL_H
#define OPS_REDUCE_CUMULATIVE_KERNEL_H

#include "kernels/kernel.h"

enum { CUMULATIVE_TILE = 1024 };

/* The buffers, y and x, are dense, of shape [items, length, width]. A unit is CUMULATIVE_TILE columns of an
 * item, and the scratch holds as many totals of 8 bytes. */
struct cumulative_parameters {
    int64_t length, width;
    uint8_t product, exclusive, reverse;
};

extern const struct kernel cumulative_float32, cumulative_float64, cumulative_int32, cumulative_int64;

/* In float64, always forwards and inclusive. */
extern const struct kernel cumulative_log_sum_exp;

#endif
