/* The part of neon.h for 32-bit Arm. It asks for no more than a Cortex-A8 has, so there is no fused
 * multiply-add, rounding or float16. Each primitive gives the bits of the portable one, unless it meets a
 * subnormal number, which this NEON always takes as 0. */
#ifndef KERNELS_SIMD_NEON_ARMV7_H
#define KERNELS_SIMD_NEON_ARMV7_H

#include "kernels/minifloat.h"

#include <math.h>

#define FLUSHES_SUBNORMALS

enum { REGISTERS = 16, FMA_IS_FUSED = 0 };

/* Whether an operand or a result may have been flushed since the last call. It is ordered with loads and
 * stores, and so with the arithmetic between them. */
ALWAYS_INLINE bool take_flush_flags(void) {
    const uint32_t flags = 1 << 7 | 1 << 3; /* input denormal, underflow */
    uint32_t status;
    __asm__ volatile("vmrs %0, fpscr" : "=r"(status) : : "memory");
    if (status & flags)
        __asm__ volatile("vmsr fpscr, %0" : : "r"(status & ~flags) : "memory");
    return status & flags;
}

ALWAYS_INLINE vec vec_load_float16(const uint16_t *from) {
    const uint32_t rebias = (127 - 15) << 23;
    uint32x4_t halves = vmovl_u16(vld1_u16(from)), size = halves & 0x7fff;
    uint32x4_t normal = (size << 13) + rebias + (vcgeq_u32(size, vdupq_n_u32(0x7c00)) & rebias);
    vec magnitude = vec_select(vcltq_u32(size, vdupq_n_u32(0x400)), vcvtq_n_f32_u32(size, 24), (vec)normal);
    return vec_copy_sign(magnitude, (vec)(halves << 16));
}

ALWAYS_INLINE void vec_store_float16(uint16_t *to, vec x) {
    for (int lane = 0; lane < LANES; lane++)
        to[lane] = (uint16_t)minifloat_encode(FLOAT16_FORMAT, x[lane], false);
}

ALWAYS_INLINE vec vec_fma(vec a, vec b, vec c) {
    return vmlaq_f32(c, a, b);
}

ALWAYS_INLINE vec vec_fma_lane(vec a, int lane, vec b, vec c) {
#define LANE_0 "%e2[0]"
#define LANE_1 "%e2[1]"
#define LANE_2 "%f2[0]"
#define LANE_3 "%f2[1]"
#define VMLA(lane) "vmla.f32 %q0, %q1, " LANE_##lane
    BY_LANE(lane, c, VMLA, "w"(b), "t"(a)); /* only the first eight registers have lanes */
    return c;
}

ALWAYS_INLINE vec vec_sqrt(vec x) {
    return (vec){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}

/* From 2^23 on, a float has no bits for a fraction. */
ALWAYS_INLINE vec vec_round(vec x) {
    vec size = vec_abs(x), rounder = vec_set(0x1p23F);
    vec rounded = vec_subtract(vec_add(size, rounder), rounder);
    return vec_select(vec_less(size, rounder), vec_copy_sign(rounded, x), x);
}

ALWAYS_INLINE vec vec_floor(vec x) {
    vec nearest = vec_round(x);
    return vec_select(vec_less(x, nearest), vec_subtract(nearest, vec_set(1)), nearest);
}

/* Beyond 2^22 the result is only large. */
ALWAYS_INLINE ivec round_at_least(vec x, vec low) {
    vec rounder = vec_set(0x1.8p23F);
    return ivec_subtract((ivec)vec_add(vec_max(x, low), rounder), (ivec)rounder);
}

ALWAYS_INLINE uint8x16_t shuffle_bytes(uint8x16_t x, uint8x16_t places) {
    uint8x8x2_t halves = {{vget_low_u8(x), vget_high_u8(x)}};
    return vcombine_u8(vtbl2_u8(halves, vget_low_u8(places)), vtbl2_u8(halves, vget_high_u8(places)));
}

ALWAYS_INLINE ivec bytes_look_up(ivec x, const uint8_t *table) {
    uint8_t bytes[sizeof x];
    ivec_store(bytes, x);
    for (size_t i = 0; i < sizeof x; i++)
        bytes[i] = table[bytes[i]];
    return ivec_load(bytes);
}

#endif
