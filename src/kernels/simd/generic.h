/* The vector primitives on four lanes, in the vector extension of GCC and Clang, which make of them whatever
 * a CPU has. See scalar.h for what they do. Only compiled models use this. */
#ifndef KERNELS_SIMD_GENERIC_H
#define KERNELS_SIMD_GENERIC_H

#include "kernels/minifloat.h"

#include <math.h>
#include <string.h>

#define ISA_NAME "generic"

enum { LANES = 4, REGISTERS = 16, PARTS_ARE_FREE = 0, FMA_IS_FUSED = 0, DOTS_ARE_NATIVE = 0, DOT_OFFSET = 0 };

#if defined __SSE2__ || defined __ARM_NEON || defined __ALTIVEC__ || defined __wasm_simd128__
#define LANES_ARE_APART false
#else
#define LANES_ARE_APART true
#endif

typedef float vec __attribute__((vector_size(16)));
typedef int32_t vec_mask __attribute__((vector_size(16)));
typedef uint32_t ivec __attribute__((vector_size(16)));
typedef int16_t shorts __attribute__((vector_size(16)));
typedef int vec_part;

ALWAYS_INLINE vec vec_set(float x) {
    return (vec){x, x, x, x};
}
ALWAYS_INLINE ivec ivec_load(const void *from) {
    ivec x;
    memcpy(&x, from, sizeof x);
    return x;
}
ALWAYS_INLINE void ivec_store(void *to, ivec x) {
    memcpy(to, &x, sizeof x);
}
ALWAYS_INLINE vec vec_load(const float *from) {
    return (vec)ivec_load(from);
}
ALWAYS_INLINE void vec_store(float *to, vec x) {
    ivec_store(to, (ivec)x);
}
ALWAYS_INLINE vec_part vec_first(int64_t count) {
    return (int)count;
}

ALWAYS_INLINE vec vec_set_pair(const float *from, bool both) {
    float second = both ? from[1] : 0;
    return (vec){from[0], second, from[0], second};
}

static inline vec load_few(const float *from, int count) {
    uint32_t words[LANES - 1] = {0};
    for (int lane = 0; lane < LANES - 1; lane++)
        if (lane < count)
            memcpy(&words[lane], from + lane, sizeof *words);
    return (vec)(ivec){words[0], words[1], words[2], 0};
}

ALWAYS_INLINE vec vec_load_part(const float *from, vec_part part) {
    return part == LANES ? vec_load(from) : load_few(from, part);
}

ALWAYS_INLINE void vec_store_part(float *to, vec x, vec_part part) {
    if (part == LANES) {
        vec_store(to, x);
        return;
    }
    if (part > 0)
        memcpy(to, &(float){x[0]}, sizeof *to);
    if (part > 1)
        memcpy(to + 1, &(float){x[1]}, sizeof *to);
    if (part > 2)
        memcpy(to + 2, &(float){x[2]}, sizeof *to);
}

ALWAYS_INLINE vec ivec_to_float(ivec x) {
    return __builtin_convertvector((vec_mask)x, vec);
}
ALWAYS_INLINE vec vec_select(vec_mask mask, vec yes, vec no) {
    return (vec)((mask & (vec_mask)yes) | (~mask & (vec_mask)no));
}

/* A product with 2^112 corrects the exponent's bias, for subnormal numbers too. */
ALWAYS_INLINE vec vec_load_float16(const uint16_t *from) {
    ivec halves = {from[0], from[1], from[2], from[3]};
    vec size = (vec)((halves & 0x7fff) << 13) * 0x1p112F;
    return (vec)((ivec)size | ((ivec)(size >= 0x1p16F) & 0x7f800000) | (halves & 0x8000) << 16);
}
static inline void vec_store_float16(uint16_t *to, vec x) {
    for (int lane = 0; lane < LANES; lane++)
        to[lane] = (uint16_t)minifloat_encode(FLOAT16_FORMAT, x[lane], false);
}

ALWAYS_INLINE vec vec_field(vec words, int shift, uint32_t mask) {
    return ivec_to_float((ivec)words >> shift & mask);
}
ALWAYS_INLINE vec vec_bfloat16(vec words, bool upper) {
    return (vec)(upper ? (ivec)words & 0xffff0000 : (ivec)words << 16);
}

#include "kernels/simd/arithmetic.h"

static inline vec vec_sqrt(vec x) {
    return (vec){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}
ALWAYS_INLINE vec vec_abs(vec x) {
    return (vec)((ivec)x & 0x7fffffff);
}
ALWAYS_INLINE vec vec_copy_sign(vec magnitude, vec sign) {
    return (vec)((ivec)vec_abs(magnitude) | ((ivec)sign & 0x80000000));
}

/* A sum with 2^23 has no bits for a fraction. */
ALWAYS_INLINE vec vec_round(vec x) {
    vec size = vec_abs(x), rounder = (vec)((size < 0x1p23F) & (vec_mask)vec_set(0x1p23F));
    return vec_copy_sign(size + rounder - rounder, x);
}
ALWAYS_INLINE vec vec_floor(vec x) {
    vec nearest = vec_round(x);
    return nearest - (vec)((nearest > x) & (vec_mask)vec_set(1));
}
ALWAYS_INLINE vec vec_exponent(vec x) {
    return ivec_to_float((ivec)x >> 23) - 127;
}

/* In two factors, because 2^n itself may be out of range. */
ALWAYS_INLINE vec vec_scale(vec x, vec n) {
    ivec sum = (ivec)(n + (0x1p23F + 2 * 127)), half = sum >> 1;
    return x * (vec)(half << 23) * (vec)((sum - half) << 23);
}

ALWAYS_INLINE vec_mask vec_less(vec a, vec b) {
    return a < b;
}
ALWAYS_INLINE vec_mask vec_equal(vec a, vec b) {
    return a == b;
}
ALWAYS_INLINE vec_mask vec_either_nan(vec a, vec b) {
    return ~(vec_equal(a, a) & vec_equal(b, b));
}
ALWAYS_INLINE uint32_t vec_bits(vec_mask mask) {
    return (uint32_t)((mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8));
}
ALWAYS_INLINE bool vec_any(vec_mask mask) {
    return mask[0] | mask[1] | mask[2] | mask[3];
}

/* GCC does not find these two instructions by itself. */
ALWAYS_INLINE vec vec_min(vec a, vec b) {
#ifdef __SSE__
    return __builtin_ia32_minps(a, b);
#else
    return vec_select(a < b, a, b);
#endif
}
ALWAYS_INLINE vec vec_max(vec a, vec b) {
#ifdef __SSE__
    return __builtin_ia32_maxps(a, b);
#else
    return vec_select(a > b, a, b);
#endif
}

ALWAYS_INLINE float vec_sum(vec x) {
    return (x[0] + x[2]) + (x[1] + x[3]);
}
ALWAYS_INLINE float vec_largest(vec x) {
    x = vec_max(x, (vec){x[2], x[3], x[0], x[1]});
    return x[0] > x[1] ? x[0] : x[1];
}

ALWAYS_INLINE vec vec_permute(vec x, const int32_t order[LANES]) {
    return (vec){x[order[0] & 3], x[order[1] & 3], x[order[2] & 3], x[order[3] & 3]};
}

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (ivec){__VA_ARGS__})
#endif

ALWAYS_INLINE vec vec_evens(vec a, vec b) {
    return SHUFFLE(a, b, 0, 2, 4, 6);
}
ALWAYS_INLINE vec vec_odds(vec a, vec b) {
    return SHUFFLE(a, b, 1, 3, 5, 7);
}
ALWAYS_INLINE vec vec_thirds(const vec three[3], int first) {
    return (vec){three[0][first], three[(first + 3) / 4][(first + 3) % 4],
                 three[(first + 6) / 4][(first + 6) % 4], three[2][first + 1]};
}

ALWAYS_INLINE void vec_transpose(vec rows[LANES]) {
    vec a = vec_evens(rows[0], rows[1]), b = vec_evens(rows[2], rows[3]);
    vec c = vec_odds(rows[0], rows[1]), d = vec_odds(rows[2], rows[3]);
    rows[0] = vec_evens(a, b);
    rows[1] = vec_evens(c, d);
    rows[2] = vec_odds(a, b);
    rows[3] = vec_odds(c, d);
}

ALWAYS_INLINE ivec ivec_set(int32_t x) {
    return (ivec)(vec_mask){x, x, x, x};
}
ALWAYS_INLINE ivec ivec_subtract(ivec a, ivec b) {
    return a - b;
}
ALWAYS_INLINE ivec ivec_multiply(ivec a, ivec b) {
    return a * b;
}
ALWAYS_INLINE ivec ivec_nibbles(ivec x, bool upper) {
    return (upper ? x >> 4 : x) & 0x0f0f0f0f;
}

/* Adds the two products in each lane, each of which fits in 16 bits. */
ALWAYS_INLINE ivec add_products(shorts a, shorts b) {
#ifdef __SSE2__
    return (ivec)__builtin_ia32_pmaddwd128(a, b);
#else
    ivec products = (ivec)(a * b);
    return (ivec)(((vec_mask)(products << 16) >> 16) + ((vec_mask)products >> 16));
#endif
}

ALWAYS_INLINE ivec ivec_dot(ivec sum, ivec a, ivec b) {
    ivec evens = add_products((shorts)(a & 0x00ff00ff), (shorts)(b << 8) >> 8);
    return sum + evens + add_products((shorts)(a >> 8 & 0x00ff00ff), (shorts)b >> 8);
}

ALWAYS_INLINE ivec bytes_load(const uint8_t *from, int64_t count) {
    if (count == sizeof(ivec))
        return ivec_load(from);
    ivec x = {0};
    memcpy(&x, from, (size_t)count % sizeof x);
    return x;
}

ALWAYS_INLINE void bytes_store_quarters(uint8_t *to, ivec x, int first, int quarters, int64_t count) {
    const uint8_t *bytes = (const uint8_t *)&x + first * LANES;
    if (count == quarters * LANES)
        memcpy(to, bytes, (size_t)quarters * LANES);
    else
        memcpy(to, bytes, (size_t)count);
}

/* Transposed, each vector holds one byte of every word of the result. */
ALWAYS_INLINE ivec bytes_round(const vec four[4], int32_t zero, int32_t low) {
    const float rounder = 0x1.8p23F;
    vec least = vec_set((float)(low - zero)), most = vec_set((float)(UINT8_MAX - zero));
    vec sums[4] = {
        vec_min(vec_max(four[0], least), most) + rounder, vec_min(vec_max(four[1], least), most) + rounder,
        vec_min(vec_max(four[2], least), most) + rounder, vec_min(vec_max(four[3], least), most) + rounder};
    vec_transpose(sums);
    uint32_t offset = (uint32_t)zero - float_bits(rounder);
    return ((ivec)sums[0] + offset) | ((ivec)sums[1] + offset) << 8 | ((ivec)sums[2] + offset) << 16 |
           ((ivec)sums[3] + offset) << 24;
}

/* Byte `index` of each word of the four, in one word. */
ALWAYS_INLINE vec gather_bytes(const ivec four[4], int index) {
    int shift = 8 * index;
    return (vec)((four[0] >> shift & 0xff) | (four[1] >> shift & 0xff) << 8 |
                 (four[2] >> shift & 0xff) << 16 | four[3] >> shift << 24);
}

ALWAYS_INLINE void bytes_interleave(ivec four[4]) {
    vec words[4] = {gather_bytes(four, 0), gather_bytes(four, 1), gather_bytes(four, 2),
                    gather_bytes(four, 3)};
    vec_transpose(words);
    memcpy(four, words, sizeof words);
}

ALWAYS_INLINE ivec bytes_look_up(ivec x, const uint8_t *table) {
    uint8_t bytes[sizeof x];
    ivec_store(bytes, x);
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = table[bytes[i]];
    return ivec_load(bytes);
}

#endif
