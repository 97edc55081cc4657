/* The recurrence for weights that are not in the cell's own form, whose products are made apart from the
 * gates. Both kernels are like `recurrent`, in float32, with APART_PLANES of scratch for one unit at a time.
 */
#ifndef OPS_RECURRENT_APART_KERNEL_H
#define OPS_RECURRENT_APART_KERNEL_H

#include "kernels/recurrent.h"

/* The products follow the states, and one more plane is room for a rounded state. */
enum { APART_PLANES = RECURRENT_PLANES + LSTM_GATES + 1 };

/* For weights as [direction, gate, hidden, depth], where there are too few steps for packing them to pay. */
extern const struct kernel recurrent_unpacked;

/* For an LSTM whose weights stay in cache as bytes. They are packed as one layer (see kernels/integer.h),
 * with whole panels for each direction. The state is rounded to 16 bits, and multiplied a byte at a time. */
extern const struct kernel recurrent_bytes;

/* Its further buffers: float32, with one number for each column. Zero points are those of signed bytes. */
enum { RECURRENT_SCALES = RECURRENT_BUFFERS, RECURRENT_ZEROS };

#endif
