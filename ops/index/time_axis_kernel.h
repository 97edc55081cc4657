/* Maps that compute positions along a time axis. All is int64. Buffers: the positions, the time steps, a
 * number for the batch entry, and the size of the axis. */
#ifndef OPS_INDEX_TIME_AXIS_KERNEL_H
#define OPS_INDEX_TIME_AXIS_KERNEL_H

#include "kernels/kernel.h"

/* The number is a length, within which time runs backwards. */
extern const struct kernel map_reversed_position;

/* The number is the position of the first step. */
extern const struct kernel map_linear_position, map_circular_position;

#endif
