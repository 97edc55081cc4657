/* The vector primitives in portable C, where a vector is one float. This is their reference. */
#ifndef KERNELS_SIMD_SCALAR_H
#define KERNELS_SIMD_SCALAR_H

#include "kernels/minifloat.h"

#include <math.h>
#include <string.h>

#define ISA_NAME "scalar"

enum { LANES = 1, REGISTERS = 16 };

/* Whether loading and storing part of a vector is as fast as the whole. */
enum { PARTS_ARE_FREE = 0 };

/* Whether vec_fma rounds only once. */
enum { FMA_IS_FUSED = 0 };

typedef float vec;
typedef bool vec_mask; /* a comparison's result in each lane */
typedef int vec_part;  /* the first lanes */

/* Two floats, repeated. Without `both`, the second is not read and is 0. */
ALWAYS_INLINE vec vec_set_pair(const float *from, bool both) {
    (void)both;
    return *from;
}
ALWAYS_INLINE vec vec_set(float x) {
    return x;
}

/* Loads and stores need no alignment, keep every bit, and may be used on any 4-byte type. */
ALWAYS_INLINE vec vec_load(const float *from) {
    vec x;
    memcpy(&x, from, sizeof x);
    return x;
}

ALWAYS_INLINE void vec_store(float *to, vec x) {
    memcpy(to, &x, sizeof x);
}

/* For a count from 0 to LANES. */
ALWAYS_INLINE vec_part vec_first(int64_t count) {
    return (int)count;
}

/* The memory of the other lanes is not touched. They load as 0. */
ALWAYS_INLINE vec vec_load_part(const float *from, vec_part part) {
    return part ? vec_load(from) : 0;
}

ALWAYS_INLINE void vec_store_part(float *to, vec x, vec_part part) {
    if (part)
        vec_store(to, x);
}

/* A whole vector of float16. Storing rounds to nearest even. */
ALWAYS_INLINE vec vec_load_float16(const uint16_t *from) {
    return minifloat_decode(FLOAT16_FORMAT, *from);
}
ALWAYS_INLINE void vec_store_float16(uint16_t *to, vec x) {
    *to = (uint16_t)minifloat_encode(FLOAT16_FORMAT, x, false);
}

/* For lanes that hold 32-bit words: the integer (word >> shift) & mask, which must be below 2^31. */
ALWAYS_INLINE vec vec_field(vec words, int shift, uint32_t mask) {
    return (float)(int32_t)(float_bits(words) >> shift & mask);
}

/* The bfloat16 in the upper or lower half of each word. */
ALWAYS_INLINE vec vec_bfloat16(vec words, bool upper) {
    return bfloat16_decode(upper ? float_bits(words) >> 16 : float_bits(words));
}

#include "kernels/simd/arithmetic.h"

ALWAYS_INLINE vec vec_sqrt(vec x) {
    return sqrtf(x);
}
ALWAYS_INLINE vec vec_abs(vec x) {
    return fabsf(x);
}

ALWAYS_INLINE vec vec_copy_sign(vec magnitude, vec sign) {
    return copysignf(magnitude, sign);
}
ALWAYS_INLINE vec vec_floor(vec x) {
    return floorf(x);
}

/* To the nearest integer, and halves to the even one. */
ALWAYS_INLINE vec vec_round(vec x) {
    return rintf(x);
}

/* The floor of log2(x), for a positive x that is neither subnormal nor infinite. */
ALWAYS_INLINE vec vec_exponent(vec x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return (float)(bits >> 23) - 127;
}

/* x * 2^n, for an integer n from -250 to 250. If `x` is NaN, `n` may be too. */
ALWAYS_INLINE vec vec_scale(vec x, vec n) {
    float shifted = n + (0x1p23F + 2 * 127), factors[2];
    uint32_t sum;
    memcpy(&sum, &shifted, sizeof sum);
    uint32_t exponents[2] = {sum / 2 << 23, (sum - sum / 2) << 23};
    memcpy(factors, exponents, sizeof factors);
    return x * factors[0] * factors[1];
}

/* These two give `b` if either is NaN. */
ALWAYS_INLINE vec vec_min(vec a, vec b) {
    return a < b ? a : b;
}
ALWAYS_INLINE vec vec_max(vec a, vec b) {
    return a > b ? a : b;
}

ALWAYS_INLINE vec_mask vec_less(vec a, vec b) {
    return a < b;
}
ALWAYS_INLINE vec_mask vec_equal(vec a, vec b) {
    return a == b;
}
ALWAYS_INLINE vec_mask vec_either_nan(vec a, vec b) {
    return isunordered(a, b);
}
/* A bit for each lane, the first lowest. */
ALWAYS_INLINE uint32_t vec_bits(vec_mask mask) {
    return mask;
}
ALWAYS_INLINE bool vec_any(vec_mask mask) {
    return mask;
}
ALWAYS_INLINE vec vec_select(vec_mask mask, vec yes, vec no) {
    return mask ? yes : no;
}

/* The sum of the lanes, in a fixed order. */
ALWAYS_INLINE float vec_sum(vec x) {
    return x;
}

/* The largest lane, if none is NaN. */
ALWAYS_INLINE float vec_largest(vec x) {
    return x;
}

/* Lane i is lane order[i] of `x`. An index of LANES or more gives any value. */
ALWAYS_INLINE vec vec_permute(vec x, const int32_t order[LANES]) {
    (void)order;
    return x;
}

/* Every second lane of two vectors laid end to end, from the first and from the second. */
ALWAYS_INLINE vec vec_evens(vec a, vec b) {
    (void)b;
    return a;
}
ALWAYS_INLINE vec vec_odds(vec a, vec b) {
    (void)a;
    return b;
}

/* Every third lane of three vectors, from `first`, which is the constant 0, 1 or 2. */
ALWAYS_INLINE vec vec_thirds(const vec three[3], int first) {
    return three[first];
}

/* Transposes a square of LANES vectors. */
ALWAYS_INLINE void vec_transpose(vec rows[LANES]) {
    (void)rows;
}

/* LANES integers of 32 bits, which wrap; or four times as many bytes. */
typedef uint32_t ivec;

/* Whether ivec_dot is one instruction. */
enum { DOTS_ARE_NATIVE = 0 };

/* What ivec_dot takes from each unsigned byte before it multiplies. */
enum { DOT_OFFSET = 0 };

ALWAYS_INLINE ivec ivec_set(int32_t x) {
    return (ivec)x;
}
ALWAYS_INLINE ivec ivec_load(const void *from) {
    ivec x;
    memcpy(&x, from, sizeof x);
    return x;
}
ALWAYS_INLINE void ivec_store(void *to, ivec x) {
    memcpy(to, &x, sizeof x);
}
ALWAYS_INLINE ivec ivec_subtract(ivec a, ivec b) {
    return a - b;
}
ALWAYS_INLINE ivec ivec_multiply(ivec a, ivec b) {
    return a * b;
}
ALWAYS_INLINE vec ivec_to_float(ivec x) {
    return (float)(int32_t)x;
}

/* The upper or lower half of each byte, as a byte. */
ALWAYS_INLINE ivec ivec_nibbles(ivec x, bool upper) {
    return (upper ? x >> 4 : x) & 0x0f0f0f0f;
}

/* Adds to each lane the exact products of its four unsigned bytes in `a` and its four signed ones in `b`. */
ALWAYS_INLINE ivec ivec_dot(ivec sum, ivec a, ivec b) {
    for (int shift = 0; shift < 32; shift += 8)
        sum += (ivec)((uint8_t)(a >> shift) * (int8_t)(b >> shift));
    return sum;
}

/* The first `count` bytes, from 1 to all. The memory of the others is not touched. */
ALWAYS_INLINE ivec bytes_load(const uint8_t *from, int64_t count) {
    ivec x = 0;
    memcpy(&x, from, (size_t)count);
    return x;
}

/* Stores `count` bytes, which are within some quarters of the vector. `first` and `quarters` are constants.
 */
ALWAYS_INLINE void bytes_store_quarters(uint8_t *to, ivec x, int first, int quarters, int64_t count) {
    (void)quarters;
    uint8_t bytes[sizeof x];
    ivec_store(bytes, x);
    memcpy(to, bytes + first, (size_t)count);
}

/* Rounds halves to even, adds `zero`, and clamps to [low, 255]. NaN gives `low`. No lane is above 2^30. */
ALWAYS_INLINE ivec bytes_round(const vec four[4], int32_t zero, int32_t low) {
    uint8_t bytes[4];
    for (int i = 0; i < 4; i++)
        bytes[i] = (uint8_t)vec_min(vec_max(vec_round(four[i]) + (float)zero, (float)low), UINT8_MAX);
    return ivec_load(bytes);
}

/* Afterwards, lane i of the four laid end to end holds what was byte i of each. */
ALWAYS_INLINE void bytes_interleave(ivec four[4]) {
    uint8_t from[4][4], to[4][4];
    memcpy(from, four, sizeof from);
    for (int i = 0; i < 16; i++)
        to[i / 4][i % 4] = from[i % 4][i / 4];
    memcpy(four, to, sizeof to);
}

/* Replaces each byte with its entry in a table of 256. */
ALWAYS_INLINE ivec bytes_look_up(ivec x, const uint8_t *table) {
    ivec found = 0;
    for (int shift = 0; shift < 32; shift += 8)
        found |= (ivec)table[(uint8_t)(x >> shift)] << shift;
    return found;
}

#endif
