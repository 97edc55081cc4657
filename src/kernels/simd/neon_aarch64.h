/* The part of neon.h for AArch64. */
#ifndef KERNELS_SIMD_NEON_AARCH64_H
#define KERNELS_SIMD_NEON_AARCH64_H

enum { REGISTERS = 32, FMA_IS_FUSED = 1 };

ALWAYS_INLINE vec vec_load_float16(const uint16_t *from) {
    return vcvt_f32_f16((float16x4_t)vld1_u16(from));
}
ALWAYS_INLINE void vec_store_float16(uint16_t *to, vec x) {
    vst1_u16(to, (uint16x4_t)vcvt_f16_f32(x));
}
ALWAYS_INLINE vec vec_fma(vec a, vec b, vec c) {
    return vfmaq_f32(c, a, b);
}

ALWAYS_INLINE vec vec_fma_lane(vec a, int lane, vec b, vec c) {
#define FMLA(lane) "fmla %0.4s, %1.4s, %2.s[" #lane "]"
    BY_LANE(lane, c, FMLA, "w"(b), "w"(a));
    return c;
}

ALWAYS_INLINE vec vec_sqrt(vec x) {
    return vsqrtq_f32(x);
}
ALWAYS_INLINE vec vec_floor(vec x) {
    return vrndmq_f32(x);
}
ALWAYS_INLINE vec vec_round(vec x) {
    return vrndnq_f32(x);
}
ALWAYS_INLINE ivec round_at_least(vec x, vec low) {
    return vcvtnq_s32_f32(vmaxnmq_f32(x, low));
}
ALWAYS_INLINE uint8x16_t shuffle_bytes(uint8x16_t x, uint8x16_t places) {
    return vqtbl1q_u8(x, places);
}

/* An instruction picks among 64 entries, and leaves a byte whose index is past them. */
ALWAYS_INLINE ivec bytes_look_up(ivec x, const uint8_t *table) {
    uint8x16_t index = (uint8x16_t)x, found = vqtbl4q_u8(vld1q_u8_x4(table), index);
    found = vqtbx4q_u8(found, vld1q_u8_x4(table + 64), index - 64);
    found = vqtbx4q_u8(found, vld1q_u8_x4(table + 128), index - 128);
    return (ivec)vqtbx4q_u8(found, vld1q_u8_x4(table + 192), index - 192);
}

#endif
