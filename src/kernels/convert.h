/* Conversion between the real element types, as ONNX's Cast defines it. */
#ifndef KERNELS_CONVERT_H
#define KERNELS_CONVERT_H

#include "kernels/kernel.h"

/* Floats round to nearest even, once. Integers wrap. A float becomes an integer by truncation, and wraps like
 * one within 64 bits; beyond that it saturates, and NaN is 0. The arrays must not overlap. */
void convert(orun_type to_type, void *to, orun_type from_type, const void *from, int64_t count);

#endif
