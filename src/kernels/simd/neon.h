/* The vector primitives for NEON. See scalar.h for what they do. Those that differ between AArch64 and 32-bit
 * Arm are in a header for each. */
#ifndef KERNELS_SIMD_NEON_H
#define KERNELS_SIMD_NEON_H

#include <arm_neon.h>
#include <string.h>

#define ISA_NAME "neon"
#define HAS_BOUNDS
#define HAS_LANE_PRODUCTS

/* NEON multiplies bytes of one signedness. */
enum { LANES = 4, PARTS_ARE_FREE = 0, DOT_OFFSET = 128 };

typedef float32x4_t vec;
typedef uint32x4_t vec_mask;
typedef int vec_part;
typedef int32x4_t ivec;

/* Adds to `sum` by the instruction for a lane. With intrinsics, GCC moves sums between
 * registers and hoists loads until a full tile spills. These stay in place, and in the order of the source.
 */
#define BY_LANE(lane, sum, INSTRUCTION, ...)                            \
    do {                                                                \
        if ((lane) == 0)                                                \
            __asm__ volatile(INSTRUCTION(0) : "+w"(sum) : __VA_ARGS__); \
        else if ((lane) == 1)                                           \
            __asm__ volatile(INSTRUCTION(1) : "+w"(sum) : __VA_ARGS__); \
        else if ((lane) == 2)                                           \
            __asm__ volatile(INSTRUCTION(2) : "+w"(sum) : __VA_ARGS__); \
        else                                                            \
            __asm__ volatile(INSTRUCTION(3) : "+w"(sum) : __VA_ARGS__); \
    } while (0)

ALWAYS_INLINE vec vec_set(float x) {
    return vdupq_n_f32(x);
}
ALWAYS_INLINE vec vec_load(const float *from) {
    return (vec)vld1q_u8((const uint8_t *)from);
}
ALWAYS_INLINE void vec_store(float *to, vec x) {
    vst1q_u8((uint8_t *)to, (uint8x16_t)x);
}
ALWAYS_INLINE vec_part vec_first(int64_t count) {
    return (int)count;
}

/* Without `both`, the second is not read and is 0. */
ALWAYS_INLINE float32x2_t load_pair(const float *from, bool both) {
    if (both)
        return (float32x2_t)vld1_u8((const uint8_t *)from);
    uint32_t word;
    memcpy(&word, from, sizeof word);
    return (float32x2_t)vset_lane_u32(word, vdup_n_u32(0), 0);
}

ALWAYS_INLINE vec vec_set_pair(const float *from, bool both) {
    float32x2_t pair = load_pair(from, both);
    return vcombine_f32(pair, pair);
}

ALWAYS_INLINE vec vec_load_part(const float *from, vec_part part) {
    if (part == LANES)
        return vec_load(from);
    float32x2_t zeros = vdup_n_f32(0);
    return vcombine_f32(part ? load_pair(from, part > 1) : zeros,
                        part > 2 ? load_pair(from + 2, false) : zeros);
}

ALWAYS_INLINE void vec_store_part(float *to, vec x, vec_part part) {
    if (part == LANES) {
        vec_store(to, x);
        return;
    }
    float32x2_t rest = vget_low_f32(x);
    if (part & 2) {
        vst1_u8((uint8_t *)to, (uint8x8_t)rest);
        rest = vget_high_f32(x);
        to += 2;
    }
    if (part & 1)
        memcpy(to, &(uint32_t){vget_lane_u32((uint32x2_t)rest, 0)}, sizeof *to);
}

ALWAYS_INLINE vec vec_field(vec words, int shift, uint32_t mask) {
    return vcvtq_f32_u32((uint32x4_t)words >> shift & mask);
}
ALWAYS_INLINE vec vec_bfloat16(vec words, bool upper) {
    return (vec)(upper ? (uint32x4_t)words & 0xffff0000 : (uint32x4_t)words << 16);
}
ALWAYS_INLINE vec vec_add(vec a, vec b) {
    return vaddq_f32(a, b);
}
ALWAYS_INLINE vec vec_subtract(vec a, vec b) {
    return vsubq_f32(a, b);
}
ALWAYS_INLINE vec vec_multiply(vec a, vec b) {
    return vmulq_f32(a, b);
}

/* 32-bit NEON only estimates quotients, so there the compiler divides lane by lane. */
ALWAYS_INLINE vec vec_divide(vec a, vec b) {
    return a / b;
}
ALWAYS_INLINE vec vec_abs(vec x) {
    return vabsq_f32(x);
}
ALWAYS_INLINE vec vec_select(vec_mask mask, vec yes, vec no) {
    return vbslq_f32(mask, yes, no);
}
ALWAYS_INLINE vec vec_copy_sign(vec magnitude, vec sign) {
    return vec_select(vdupq_n_u32(0x80000000), sign, magnitude);
}
ALWAYS_INLINE vec vec_exponent(vec x) {
    return vec_subtract(vcvtq_f32_u32((uint32x4_t)x >> 23), vec_set(127));
}

/* In two factors, because 2^n itself may be out of range. */
ALWAYS_INLINE vec vec_scale(vec x, vec n) {
    uint32x4_t sum = (uint32x4_t)vec_add(n, vec_set(0x1p23F + 2 * 127)), half = sum >> 1;
    return vec_multiply(vec_multiply(x, (vec)(half << 23)), (vec)((sum - half) << 23));
}

ALWAYS_INLINE vec_mask vec_less(vec a, vec b) {
    return vcltq_f32(a, b);
}
ALWAYS_INLINE vec_mask vec_equal(vec a, vec b) {
    return vceqq_f32(a, b);
}
ALWAYS_INLINE vec_mask vec_either_nan(vec a, vec b) {
    return ~(vec_equal(a, a) & vec_equal(b, b));
}
ALWAYS_INLINE uint32_t vec_bits(vec_mask mask) {
    uint32x4_t bits = mask & (uint32x4_t){1, 2, 4, 8};
    return vget_lane_u32(vpadd_u32(vget_low_u32(bits) | vget_high_u32(bits), vdup_n_u32(0)), 0);
}
ALWAYS_INLINE bool vec_any(vec_mask mask) {
    return vget_lane_u64((uint64x1_t)vmovn_u32(mask), 0) != 0;
}
ALWAYS_INLINE vec vec_min(vec a, vec b) {
    return vec_select(vec_less(a, b), a, b);
}
ALWAYS_INLINE vec vec_max(vec a, vec b) {
    return vec_select(vec_less(b, a), a, b);
}
ALWAYS_INLINE vec vec_at_least(vec x, vec low) {
    return vmaxq_f32(x, low);
}
ALWAYS_INLINE vec vec_at_most(vec x, vec high) {
    return vminq_f32(x, high);
}

ALWAYS_INLINE float vec_sum(vec x) {
    float32x2_t pair = vadd_f32(vget_low_f32(x), vget_high_f32(x));
    return vget_lane_f32(vpadd_f32(pair, pair), 0);
}

ALWAYS_INLINE float vec_largest(vec x) {
    float32x2_t pair = vmax_f32(vget_low_f32(x), vget_high_f32(x));
    return vget_lane_f32(vpmax_f32(pair, pair), 0);
}

ALWAYS_INLINE vec vec_evens(vec a, vec b) {
    return vuzpq_f32(a, b).val[0];
}
ALWAYS_INLINE vec vec_odds(vec a, vec b) {
    return vuzpq_f32(a, b).val[1];
}

ALWAYS_INLINE void vec_transpose(vec rows[LANES]) {
    float32x4x2_t evens = vzipq_f32(rows[0], rows[2]), odds = vzipq_f32(rows[1], rows[3]);
    float32x4x2_t top = vzipq_f32(evens.val[0], odds.val[0]), bottom = vzipq_f32(evens.val[1], odds.val[1]);
    rows[0] = top.val[0];
    rows[1] = top.val[1];
    rows[2] = bottom.val[0];
    rows[3] = bottom.val[1];
}

ALWAYS_INLINE ivec ivec_set(int32_t x) {
    return vdupq_n_s32(x);
}
ALWAYS_INLINE ivec ivec_load(const void *from) {
    return (ivec)vld1q_u8(from);
}
ALWAYS_INLINE void ivec_store(void *to, ivec x) {
    vst1q_u8(to, (uint8x16_t)x);
}
ALWAYS_INLINE ivec ivec_subtract(ivec a, ivec b) {
    return (ivec)((uint32x4_t)a - (uint32x4_t)b);
}
ALWAYS_INLINE ivec ivec_multiply(ivec a, ivec b) {
    return (ivec)((uint32x4_t)a * (uint32x4_t)b);
}
ALWAYS_INLINE vec ivec_to_float(ivec x) {
    return vcvtq_f32_s32(x);
}
ALWAYS_INLINE ivec ivec_nibbles(ivec x, bool upper) {
    return (ivec)(upper ? (uint8x16_t)x >> 4 : (uint8x16_t)x & 15);
}

ALWAYS_INLINE int8x16_t less_offset(ivec bytes) {
    return (int8x16_t)((uint8x16_t)bytes ^ DOT_OFFSET);
}

#ifdef __ARM_FEATURE_DOTPROD
#define HAS_LANE_DOTS

enum { DOTS_ARE_NATIVE = 1 };

ALWAYS_INLINE ivec ivec_dot(ivec sum, ivec a, ivec b) {
    return vdotq_s32(sum, less_offset(a), (int8x16_t)b);
}

ALWAYS_INLINE ivec ivec_dot_lane(ivec sum, ivec a, int lane, ivec b) {
#define SDOT(lane) "sdot %0.4s, %1.16b, %2.4b[" #lane "]"
    BY_LANE(lane, sum, SDOT, "w"(b), "w"(less_offset(a)));
    return sum;
}
#else
enum { DOTS_ARE_NATIVE = 0 };

/* The first two bytes of each lane, and then the last two. Even two products may not fit in 16 bits, so each
 * is widened as it is added. */
ALWAYS_INLINE ivec ivec_dot(ivec sum, ivec a, ivec b) {
    a = (ivec)less_offset(a);
    sum = vpadalq_s16(sum, vmull_s8((int8x8_t)vmovn_s32(a), (int8x8_t)vmovn_s32(b)));
    return vpadalq_s16(sum, vmull_s8((int8x8_t)vshrn_n_s32(a, 16), (int8x8_t)vshrn_n_s32(b, 16)));
}
#endif

ALWAYS_INLINE ivec bytes_load(const uint8_t *from, int64_t count) {
    if (count == sizeof(ivec))
        return ivec_load(from);
    uint8_t bytes[sizeof(ivec)] = {0};
    memcpy(bytes, from, (size_t)count);
    return ivec_load(bytes);
}

ALWAYS_INLINE void bytes_store_quarters(uint8_t *to, ivec x, int first, int quarters, int64_t count) {
    if (count == sizeof x && quarters == 4) {
        ivec_store(to, x);
        return;
    }
    uint8_t bytes[sizeof x];
    ivec_store(bytes, x);
    if (count == quarters * LANES)
        memcpy(to, bytes + first * LANES, (size_t)quarters * LANES);
    else
        memcpy(to, bytes + first * LANES, (size_t)count);
}

ALWAYS_INLINE void bytes_interleave(ivec four[4]) {
    int8x16x2_t ab = vzipq_s8((int8x16_t)four[0], (int8x16_t)four[1]);
    int8x16x2_t cd = vzipq_s8((int8x16_t)four[2], (int8x16_t)four[3]);
    int16x8x2_t low = vzipq_s16((int16x8_t)ab.val[0], (int16x8_t)cd.val[0]);
    int16x8x2_t high = vzipq_s16((int16x8_t)ab.val[1], (int16x8_t)cd.val[1]);
    four[0] = (ivec)low.val[0];
    four[1] = (ivec)low.val[1];
    four[2] = (ivec)high.val[0];
    four[3] = (ivec)high.val[1];
}

/* Each has `shuffle_bytes`, which picks among 16, and `round_at_least`, which gives `low` for NaN. */
#ifdef __aarch64__
#include "kernels/simd/neon_aarch64.h"
#else
#include "kernels/simd/neon_armv7.h"
#endif

ALWAYS_INLINE vec vec_permute(vec x, const int32_t order[LANES]) {
    uint32x4_t places = (uint32x4_t)ivec_load(order) * 0x04040404 + 0x03020100;
    return (vec)shuffle_bytes((uint8x16_t)x, (uint8x16_t)places);
}

/* No two of the wanted elements are in the same lane, so selections gather them and one permutation sorts. */
ALWAYS_INLINE vec vec_thirds(const vec three[3], int first) {
    vec mixed = vec_select((vec_mask){0, ~0U, 0, 0}, three[(first + 2) % 3], three[first]);
    mixed = vec_select((vec_mask){0, 0, ~0U, 0}, three[(first + 1) % 3], mixed);
    return vec_permute(mixed, (int32_t[]){first, (first + 3) % 4, (first + 6) % 4, (first + 9) % 4});
}

ALWAYS_INLINE uint8x8_t narrow_to_bytes(const vec two[2], int32_t zero, vec low) {
    int16x8_t both =
        vcombine_s16(vqmovn_s32(round_at_least(two[0], low)), vqmovn_s32(round_at_least(two[1], low)));
    return vqmovun_s16(vqaddq_s16(both, vdupq_n_s16((int16_t)zero)));
}

ALWAYS_INLINE ivec bytes_round(const vec four[4], int32_t zero, int32_t low) {
    vec least = vec_set((float)(low - zero));
    return (ivec)vcombine_u8(narrow_to_bytes(four, zero, least), narrow_to_bytes(four + 2, zero, least));
}

#endif
