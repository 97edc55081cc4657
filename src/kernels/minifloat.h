/* The floats that are narrower than float32, one at a time. */
#ifndef KERNELS_MINIFLOAT_H
#define KERNELS_MINIFLOAT_H

#include "kernels/kernel.h"

#include <math.h>
#include <string.h>

/* A code is a sign bit, an exponent and a fraction. Codes rise with the magnitude. */
struct minifloat {
    uint32_t fraction_bits, bias;
    uint32_t sign;     /* its bit */
    uint32_t largest;  /* the code of the largest finite number */
    uint32_t overflow; /* what a larger one becomes: infinity if there is one, else NaN */
    uint32_t nan;      /* where this is the sign bit alone, there is no negative zero */
};

#define FLOAT16_FORMAT ((struct minifloat){10, 15, 0x8000, 0x7bff, 0x7c00, 0x7e00})

ALWAYS_INLINE uint32_t float_bits(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

ALWAYS_INLINE float float_from_bits(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* Drops the low bits, rounding to nearest even. */
ALWAYS_INLINE uint32_t shift_rounding(uint32_t bits, uint32_t shift) {
    return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

/* The float32 whose last place is worth a step between the format's subnormals. Adding it rounds to one. */
ALWAYS_INLINE float subnormal_anchor(struct minifloat format) {
    return float_from_bits((127 + 24 - format.bias - format.fraction_bits) << 23);
}

ALWAYS_INLINE float minifloat_decode(struct minifloat format, uint32_t code) {
    uint32_t size = code & (format.sign - 1);
    float anchor = subnormal_anchor(format), x;
    if (size > format.largest || (code == format.nan && code == format.sign))
        x = size == format.overflow && size != format.nan ? INFINITY : NAN;
    else if (size >> format.fraction_bits)
        x = float_from_bits((size << (23 - format.fraction_bits)) + ((127 - format.bias) << 23));
    else
        x = float_from_bits(float_bits(anchor) + size) - anchor;
    return float_from_bits(float_bits(x) | (code & format.sign ? 1U << 31 : 0));
}

ALWAYS_INLINE uint32_t minifloat_encode(struct minifloat format, float x, bool saturate) {
    uint32_t bits = float_bits(fabsf(x)), offset = (127 - format.bias) << 23;
    float anchor = subnormal_anchor(format);
    uint32_t code = bits < offset + (1U << 23) ? float_bits(fabsf(x) + anchor) - float_bits(anchor)
                                               : shift_rounding(bits - offset, 23 - format.fraction_bits);
    if (code > format.largest)
        code = isnan(x) ? format.nan : saturate ? format.largest : format.overflow;
    return signbit(x) && (code || format.nan != format.sign) ? code | format.sign : code;
}

/* bfloat16 is the upper half of a float32. */
ALWAYS_INLINE float bfloat16_decode(uint32_t code) {
    return float_from_bits(code << 16);
}

ALWAYS_INLINE uint16_t bfloat16_encode(float x) {
    uint32_t bits = float_bits(x);
    return (uint16_t)(isunordered(x, x) ? bits >> 16 | 0x40 : shift_rounding(bits, 16));
}

#endif
