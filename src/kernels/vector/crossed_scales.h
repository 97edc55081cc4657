/* The powers of two that scale the operands of the crossed product. */
#ifndef KERNELS_VECTOR_CROSSED_SCALES_H
#define KERNELS_VECTOR_CROSSED_SCALES_H

#include <stdint.h>

/* Scales stay within these, so that no product of two leaves the range of a float. */
#define LEAST_SCALE 0x1p-60F
#define GREATEST_SCALE 0x1p60F

union float_bits {
    float number;
    uint32_t bits;
};

static inline uint32_t bits_of(float x) {
    return (union float_bits){x}.bits;
}

static inline float float_of(uint32_t bits) {
    return (union float_bits){.bits = bits}.number;
}

/* The power of two at or below a positive number. */
static inline float power_below(float x) {
    return float_of(bits_of(x) & 0x7f800000);
}

#endif
