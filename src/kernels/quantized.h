/* Rounds a number to a small integer, in a form that the compiler vectorizes. */
#ifndef KERNELS_QUANTIZED_H
#define KERNELS_QUANTIZED_H

#include "kernels/minifloat.h"

/* The low bits of round(x) + zero, clamped to [low, high]; NaN gives `low`. A sum with the rounder has no
 * bits for a fraction, so ties go to the even side, and its lowest bits are those of the integer. */
static inline uint32_t quantized(float x, float zero, float low, float high) {
    const float rounder = 0x1.8p23F;
    float sum = x + rounder + zero, least = rounder + low, most = rounder + high;
    sum = sum > least ? sum : least;
    return float_bits(sum < most ? sum : most);
}

#endif
