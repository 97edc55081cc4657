/* The vector primitives for AVX-512 (F, BW, DQ and VL). See scalar.h for what they do. */
#ifndef KERNELS_SIMD_AVX512_H
#define KERNELS_SIMD_AVX512_H

#include <immintrin.h>

#define ISA_NAME "avx512"

enum { LANES = 16, REGISTERS = 32, PARTS_ARE_FREE = 1, FMA_IS_FUSED = 1, DOT_OFFSET = 0 };

typedef __m512 vec;
typedef __mmask16 vec_mask;
typedef __mmask16 vec_part;

ALWAYS_INLINE vec vec_set(float x) {
    return _mm512_set1_ps(x);
}
ALWAYS_INLINE vec vec_set_pair(const float *from, bool both) {
    return both ? _mm512_castsi512_ps(_mm512_broadcastq_epi64(_mm_loadu_si64(from)))
                : _mm512_maskz_mov_ps(0x5555, vec_set(*from));
}
ALWAYS_INLINE vec vec_load(const float *from) {
    return _mm512_loadu_ps(from);
}
ALWAYS_INLINE void vec_store(float *to, vec x) {
    _mm512_storeu_ps(to, x);
}
ALWAYS_INLINE vec_part vec_first(int64_t count) {
    return (vec_part)((1U << count) - 1);
}
ALWAYS_INLINE vec vec_load_part(const float *from, vec_part part) {
    return _mm512_maskz_loadu_ps(part, from);
}
ALWAYS_INLINE void vec_store_part(float *to, vec x, vec_part part) {
    _mm512_mask_storeu_ps(to, part, x);
}
ALWAYS_INLINE vec vec_load_float16(const uint16_t *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from));
}
ALWAYS_INLINE void vec_store_float16(uint16_t *to, vec x) {
    _mm256_storeu_si256((void *)to, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}
ALWAYS_INLINE vec vec_field(vec words, int shift, uint32_t mask) {
    __m512i bits = _mm512_castps_si512(words);
    bits = shift ? _mm512_srli_epi32(bits, shift) : bits;
    return _mm512_cvtepi32_ps(_mm512_and_si512(bits, _mm512_set1_epi32((int)mask)));
}
ALWAYS_INLINE vec vec_bfloat16(vec words, bool upper) {
    __m512i bits = _mm512_castps_si512(words);
    return _mm512_castsi512_ps(upper ? _mm512_and_si512(bits, _mm512_set1_epi32(-0x10000))
                                     : _mm512_slli_epi32(bits, 16));
}
/* Adds to each lane the two products of its bfloat16 halves, with subnormals as zero. Only a CPU that passes
 * narrow_has_bfloat16 may run it. */
#define HAS_BFLOAT16_DOTS
ALWAYS_INLINE vec vec_dot_bfloat16(vec sum, vec a, vec b) {
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

ALWAYS_INLINE vec vec_add(vec a, vec b) {
    return _mm512_add_ps(a, b);
}
ALWAYS_INLINE vec vec_subtract(vec a, vec b) {
    return _mm512_sub_ps(a, b);
}
ALWAYS_INLINE vec vec_multiply(vec a, vec b) {
    return _mm512_mul_ps(a, b);
}
ALWAYS_INLINE vec vec_divide(vec a, vec b) {
    return _mm512_div_ps(a, b);
}
ALWAYS_INLINE vec vec_fma(vec a, vec b, vec c) {
    return _mm512_fmadd_ps(a, b, c);
}
ALWAYS_INLINE vec vec_sqrt(vec x) {
    return _mm512_sqrt_ps(x);
}
ALWAYS_INLINE vec vec_abs(vec x) {
    return _mm512_abs_ps(x);
}
ALWAYS_INLINE vec vec_copy_sign(vec magnitude, vec sign) {
    return _mm512_or_ps(vec_abs(magnitude), _mm512_and_ps(vec_set(-0.0F), sign));
}
ALWAYS_INLINE vec vec_floor(vec x) {
    return _mm512_floor_ps(x);
}
ALWAYS_INLINE vec vec_round(vec x) {
    return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
ALWAYS_INLINE vec vec_exponent(vec x) {
    return _mm512_getexp_ps(x);
}
ALWAYS_INLINE vec vec_scale(vec x, vec n) {
    return _mm512_scalef_ps(x, n);
}
ALWAYS_INLINE vec vec_min(vec a, vec b) {
    return _mm512_min_ps(a, b);
}
ALWAYS_INLINE vec vec_max(vec a, vec b) {
    return _mm512_max_ps(a, b);
}
ALWAYS_INLINE vec_mask vec_less(vec a, vec b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
}
ALWAYS_INLINE vec_mask vec_equal(vec a, vec b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ);
}
ALWAYS_INLINE vec_mask vec_either_nan(vec a, vec b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_UNORD_Q);
}
ALWAYS_INLINE uint32_t vec_bits(vec_mask mask) {
    return mask;
}
ALWAYS_INLINE bool vec_any(vec_mask mask) {
    return mask != 0;
}
ALWAYS_INLINE vec vec_select(vec_mask mask, vec yes, vec no) {
    return _mm512_mask_blend_ps(mask, no, yes);
}
ALWAYS_INLINE float vec_sum(vec x) {
    return _mm512_reduce_add_ps(x);
}
ALWAYS_INLINE float vec_largest(vec x) {
    return _mm512_reduce_max_ps(x);
}

ALWAYS_INLINE vec vec_permute(vec x, const int32_t order[LANES]) {
    return _mm512_permutexvar_ps(_mm512_loadu_si512(order), x);
}

/* first, first + step, first + 2 * step... */
ALWAYS_INLINE __m512i lanes_apart(int first, int step) {
    __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    return _mm512_add_epi32(_mm512_mullo_epi32(lanes, _mm512_set1_epi32(step)), _mm512_set1_epi32(first));
}
ALWAYS_INLINE vec vec_evens(vec a, vec b) {
    return _mm512_permutex2var_ps(a, lanes_apart(0, 2), b);
}
ALWAYS_INLINE vec vec_odds(vec a, vec b) {
    return _mm512_permutex2var_ps(a, lanes_apart(1, 2), b);
}
ALWAYS_INLINE vec vec_thirds(const vec three[3], int first) {
    __m512i order = lanes_apart(first, 3);
    vec_mask from_last = first == 2 ? 0xfc00 : 0xf800;
    return _mm512_mask_permutexvar_ps(_mm512_permutex2var_ps(three[0], order, three[1]), from_last, order,
                                      three[2]);
}

/* Transposes the 4x4 square in each 128-bit quarter of four vectors. */
ALWAYS_INLINE void transpose_within_quarters(vec *rows) {
    vec low01 = _mm512_unpacklo_ps(rows[0], rows[1]), high01 = _mm512_unpackhi_ps(rows[0], rows[1]);
    vec low23 = _mm512_unpacklo_ps(rows[2], rows[3]), high23 = _mm512_unpackhi_ps(rows[2], rows[3]);
    rows[0] = _mm512_shuffle_ps(low01, low23, _MM_SHUFFLE(1, 0, 1, 0));
    rows[1] = _mm512_shuffle_ps(low01, low23, _MM_SHUFFLE(3, 2, 3, 2));
    rows[2] = _mm512_shuffle_ps(high01, high23, _MM_SHUFFLE(1, 0, 1, 0));
    rows[3] = _mm512_shuffle_ps(high01, high23, _MM_SHUFFLE(3, 2, 3, 2));
}

/* Transposes the 4x4 square of quarters in every fourth vector. */
ALWAYS_INLINE void transpose_quarters(vec *rows) {
    vec low01 = _mm512_shuffle_f32x4(rows[0], rows[4], _MM_SHUFFLE(1, 0, 1, 0));
    vec high01 = _mm512_shuffle_f32x4(rows[0], rows[4], _MM_SHUFFLE(3, 2, 3, 2));
    vec low23 = _mm512_shuffle_f32x4(rows[8], rows[12], _MM_SHUFFLE(1, 0, 1, 0));
    vec high23 = _mm512_shuffle_f32x4(rows[8], rows[12], _MM_SHUFFLE(3, 2, 3, 2));
    rows[0] = _mm512_shuffle_f32x4(low01, low23, _MM_SHUFFLE(2, 0, 2, 0));
    rows[4] = _mm512_shuffle_f32x4(low01, low23, _MM_SHUFFLE(3, 1, 3, 1));
    rows[8] = _mm512_shuffle_f32x4(high01, high23, _MM_SHUFFLE(2, 0, 2, 0));
    rows[12] = _mm512_shuffle_f32x4(high01, high23, _MM_SHUFFLE(3, 1, 3, 1));
}

ALWAYS_INLINE void vec_transpose(vec rows[LANES]) {
    transpose_within_quarters(rows);
    transpose_within_quarters(rows + 4);
    transpose_within_quarters(rows + 8);
    transpose_within_quarters(rows + 12);
    transpose_quarters(rows);
    transpose_quarters(rows + 1);
    transpose_quarters(rows + 2);
    transpose_quarters(rows + 3);
}

typedef __m512i ivec;

ALWAYS_INLINE ivec ivec_set(int32_t x) {
    return _mm512_set1_epi32(x);
}
ALWAYS_INLINE ivec ivec_load(const void *from) {
    return _mm512_loadu_si512(from);
}
ALWAYS_INLINE void ivec_store(void *to, ivec x) {
    _mm512_storeu_si512(to, x);
}
ALWAYS_INLINE ivec ivec_subtract(ivec a, ivec b) {
    return _mm512_sub_epi32(a, b);
}
ALWAYS_INLINE ivec ivec_multiply(ivec a, ivec b) {
    return _mm512_mullo_epi32(a, b);
}
ALWAYS_INLINE ivec ivec_nibbles(ivec x, bool upper) {
    return _mm512_and_si512(upper ? _mm512_srli_epi32(x, 4) : x, _mm512_set1_epi8(15));
}
ALWAYS_INLINE vec ivec_to_float(ivec x) {
    return _mm512_cvtepi32_ps(x);
}

#ifdef __AVX512VNNI__
enum { DOTS_ARE_NATIVE = 1 };

/* With the intrinsic, GCC copies each sum to another register and back. */
ALWAYS_INLINE ivec ivec_dot(ivec sum, ivec a, ivec b) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}
#else
enum { DOTS_ARE_NATIVE = 0 };

/* In 16 bits, because the instruction that multiplies bytes saturates. */
ALWAYS_INLINE ivec ivec_dot(ivec sum, ivec a, ivec b) {
    ivec even = _mm512_madd_epi16(_mm512_and_si512(a, _mm512_set1_epi16(0xff)),
                                  _mm512_srai_epi16(_mm512_slli_epi16(b, 8), 8));
    ivec odd = _mm512_madd_epi16(_mm512_srli_epi16(a, 8), _mm512_srai_epi16(b, 8));
    return _mm512_add_epi32(sum, _mm512_add_epi32(even, odd));
}
#endif

ALWAYS_INLINE ivec bytes_load(const uint8_t *from, int64_t count) {
    return _mm512_maskz_loadu_epi8(UINT64_MAX >> (64 - count), from);
}

ALWAYS_INLINE void bytes_store_quarters(uint8_t *to, ivec x, int first, int quarters, int64_t count) {
    uint64_t mask = UINT64_MAX >> (64 - count);
    x = first ? _mm512_permutexvar_epi32(lanes_apart(4 * first, 1), x) : x;
    if (quarters == 1)
        _mm_mask_storeu_epi8(to, (__mmask16)mask, _mm512_castsi512_si128(x));
    else if (quarters == 2)
        _mm256_mask_storeu_epi8(to, (__mmask32)mask, _mm512_castsi512_si256(x));
    else
        _mm512_mask_storeu_epi8(to, mask, x);
}

/* As a square of 4x4, to make up for packing and unpacking, which work within quarters. */
ALWAYS_INLINE ivec transpose_lanes(ivec x) {
    return _mm512_permutexvar_epi32(_mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15),
                                    x);
}

ALWAYS_INLINE ivec bytes_round(const vec four[4], int32_t zero, int32_t low) {
    ivec offset = _mm512_set1_epi16((int16_t)zero);
    ivec first = _mm512_packs_epi32(_mm512_cvtps_epi32(four[0]), _mm512_cvtps_epi32(four[1]));
    ivec second = _mm512_packs_epi32(_mm512_cvtps_epi32(four[2]), _mm512_cvtps_epi32(four[3]));
    ivec bytes = _mm512_packus_epi16(_mm512_adds_epi16(first, offset), _mm512_adds_epi16(second, offset));
    return _mm512_max_epu8(transpose_lanes(bytes), _mm512_set1_epi8((char)low));
}

ALWAYS_INLINE void bytes_interleave(ivec four[4]) {
    ivec a = transpose_lanes(four[0]), b = transpose_lanes(four[1]), c = transpose_lanes(four[2]),
         d = transpose_lanes(four[3]);
    ivec low_ab = _mm512_unpacklo_epi8(a, b), high_ab = _mm512_unpackhi_epi8(a, b);
    ivec low_cd = _mm512_unpacklo_epi8(c, d), high_cd = _mm512_unpackhi_epi8(c, d);
    four[0] = _mm512_unpacklo_epi16(low_ab, low_cd);
    four[1] = _mm512_unpackhi_epi16(low_ab, low_cd);
    four[2] = _mm512_unpacklo_epi16(high_ab, high_cd);
    four[3] = _mm512_unpackhi_epi16(high_ab, high_cd);
}

/* A shuffle picks among 16 entries by the low half of a byte, and the bits of the high half pick a shuffle.
 */
ALWAYS_INLINE ivec bytes_look_up(ivec x, const uint8_t *table) {
    ivec low = _mm512_and_si512(x, _mm512_set1_epi8(15)), found[16];
#pragma GCC unroll 16
    for (int64_t i = 0; i < 16; i++)
        found[i] =
            _mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128((const void *)(table + 16 * i))), low);
#pragma GCC unroll 15
    for (int i = 15; i > 0; i--) {
        int half = 1 << (31 - __builtin_clz((unsigned)i));
        __mmask64 upper = _mm512_test_epi8_mask(x, _mm512_set1_epi8((char)(16 * half)));
        found[i - half] = _mm512_mask_blend_epi8(upper, found[i - half], found[i]);
    }
    return found[0];
}

#endif
