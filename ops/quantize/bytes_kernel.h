/* Functions of one byte. */
#ifndef OPS_QUANTIZE_BYTES_KERNEL_H
#define OPS_QUANTIZE_BYTES_KERNEL_H

#include "kernels/kernel.h"

enum { LOOK_UP_UNIT = 4096 /* bytes */ };

/* The parameter is the number of bytes, as an int64_t. Buffers: y, x, a table of 256. */
extern const struct kernel look_up_bytes;

#endif
