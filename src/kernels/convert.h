/* Conversion between the real element types, as ONNX's Cast defines it. */
#ifndef KERNELS_CONVERT_H
#define KERNELS_CONVERT_H

#include "kernels/kernel.h"

/* Floats round to nearest even, once; float8 saturates, and float8e8m0 rounds up. Integers wrap. A float
 * becomes an integer by truncation, and wraps like one within 64 bits; beyond that it saturates, and NaN is
 * 0. The arrays must not overlap. */
void convert(orun_type to_type, void *to, orun_type from_type, const void *from, int64_t count);

/* Departures from that. */
enum convert_flag {
    CONVERT_OVERFLOW = 1 << 0,      /* float8 does not saturate, but becomes infinity or NaN */
    CONVERT_FNUZ_INFINITY = 1 << 1, /* even when they saturate, the FNUZ types make an infinity NaN */
    CONVERT_POWER_DOWN = 1 << 2,    /* how float8e8m0 rounds */
    CONVERT_POWER_NEAREST = 1 << 3,
    CONVERT_QUANTIZE = 1 << 4, /* a float becomes an integer by rounding to nearest even, and saturates */
};

/* The same bits come out on every instruction set, except in the payload of a NaN. */
void convert_with(const struct isa *isa, unsigned flags, orun_type to_type, void *to, orun_type from_type,
                  const void *from, int64_t count);

struct convert_functions {
    void (*run)(unsigned flags, orun_type to_type, void *to, orun_type from_type, const void *from,
                int64_t count);
};

#endif
