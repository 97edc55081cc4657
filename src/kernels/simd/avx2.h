/* The vector primitives for AVX2 with FMA. See scalar.h for what they do. */
#ifndef KERNELS_SIMD_AVX2_H
#define KERNELS_SIMD_AVX2_H

#include <immintrin.h>

#define ISA_NAME "avx2"

enum { LANES = 8, REGISTERS = 16, PARTS_ARE_FREE = 0, FMA_IS_FUSED = 1, DOT_OFFSET = 0 };

typedef __m256 vec;
typedef __m256 vec_mask;
typedef struct {
    __m256i mask;
    int count;
} vec_part;

ALWAYS_INLINE vec vec_set(float x) {
    return _mm256_set1_ps(x);
}
ALWAYS_INLINE vec vec_set_pair(const float *from, bool both) {
    return _mm256_castsi256_ps(
        _mm256_broadcastq_epi64(both ? _mm_loadu_si64(from) : _mm_castps_si128(_mm_load_ss(from))));
}
ALWAYS_INLINE vec vec_load(const float *from) {
    return _mm256_loadu_ps(from);
}
ALWAYS_INLINE void vec_store(float *to, vec x) {
    _mm256_storeu_ps(to, x);
}

ALWAYS_INLINE vec_part vec_first(int64_t count) {
    __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return (vec_part){_mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), lanes), (int)count};
}

ALWAYS_INLINE vec vec_load_part(const float *from, vec_part part) {
    return _mm256_maskload_ps(from, part.mask);
}

/* In pieces, because a masked store takes dozens of cycles on AMD's cores. */
ALWAYS_INLINE void vec_store_part(float *to, vec x, vec_part part) {
    if (part.count == LANES) {
        vec_store(to, x);
        return;
    }
    __m128 rest = _mm256_castps256_ps128(x);
    if (part.count & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(x, 1);
        to += 4;
    }
    if (part.count & 2) {
        _mm_storeu_si64(to, _mm_castps_si128(rest));
        rest = _mm_movehl_ps(rest, rest);
        to += 2;
    }
    if (part.count & 1)
        _mm_storeu_si32(to, _mm_castps_si128(rest));
}

ALWAYS_INLINE vec vec_load_float16(const uint16_t *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)from));
}
ALWAYS_INLINE void vec_store_float16(uint16_t *to, vec x) {
    _mm_storeu_si128((void *)to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}
ALWAYS_INLINE vec vec_field(vec words, int shift, uint32_t mask) {
    __m256i bits = _mm256_castps_si256(words);
    bits = shift ? _mm256_srli_epi32(bits, shift) : bits;
    return _mm256_cvtepi32_ps(_mm256_and_si256(bits, _mm256_set1_epi32((int)mask)));
}
ALWAYS_INLINE vec vec_bfloat16(vec words, bool upper) {
    __m256i bits = _mm256_castps_si256(words);
    return _mm256_castsi256_ps(upper ? _mm256_and_si256(bits, _mm256_set1_epi32(-0x10000))
                                     : _mm256_slli_epi32(bits, 16));
}
ALWAYS_INLINE vec vec_add(vec a, vec b) {
    return _mm256_add_ps(a, b);
}
ALWAYS_INLINE vec vec_subtract(vec a, vec b) {
    return _mm256_sub_ps(a, b);
}
ALWAYS_INLINE vec vec_multiply(vec a, vec b) {
    return _mm256_mul_ps(a, b);
}
ALWAYS_INLINE vec vec_divide(vec a, vec b) {
    return _mm256_div_ps(a, b);
}
ALWAYS_INLINE vec vec_fma(vec a, vec b, vec c) {
    return _mm256_fmadd_ps(a, b, c);
}
ALWAYS_INLINE vec vec_sqrt(vec x) {
    return _mm256_sqrt_ps(x);
}
ALWAYS_INLINE vec vec_abs(vec x) {
    return _mm256_andnot_ps(vec_set(-0.0F), x);
}
ALWAYS_INLINE vec vec_copy_sign(vec magnitude, vec sign) {
    return _mm256_or_ps(vec_abs(magnitude), _mm256_and_ps(vec_set(-0.0F), sign));
}
ALWAYS_INLINE vec vec_floor(vec x) {
    return _mm256_floor_ps(x);
}
ALWAYS_INLINE vec vec_round(vec x) {
    return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
ALWAYS_INLINE vec vec_exponent(vec x) {
    return vec_subtract(_mm256_cvtepi32_ps(_mm256_srli_epi32(_mm256_castps_si256(x), 23)), vec_set(127));
}

/* In two factors, because 2^n itself may be out of range. */
ALWAYS_INLINE vec vec_scale(vec x, vec n) {
    __m256i sum = _mm256_castps_si256(vec_add(n, vec_set(0x1p23F + 2 * 127))),
            half = _mm256_srli_epi32(sum, 1);
    x = vec_multiply(x, _mm256_castsi256_ps(_mm256_slli_epi32(half, 23)));
    return vec_multiply(x, _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_sub_epi32(sum, half), 23)));
}

ALWAYS_INLINE vec vec_min(vec a, vec b) {
    return _mm256_min_ps(a, b);
}
ALWAYS_INLINE vec vec_max(vec a, vec b) {
    return _mm256_max_ps(a, b);
}
ALWAYS_INLINE vec_mask vec_less(vec a, vec b) {
    return _mm256_cmp_ps(a, b, _CMP_LT_OQ);
}
ALWAYS_INLINE vec_mask vec_equal(vec a, vec b) {
    return _mm256_cmp_ps(a, b, _CMP_EQ_OQ);
}
ALWAYS_INLINE vec_mask vec_either_nan(vec a, vec b) {
    return _mm256_cmp_ps(a, b, _CMP_UNORD_Q);
}
ALWAYS_INLINE uint32_t vec_bits(vec_mask mask) {
    return (uint32_t)_mm256_movemask_ps(mask);
}
ALWAYS_INLINE bool vec_any(vec_mask mask) {
    return _mm256_movemask_ps(mask) != 0;
}
ALWAYS_INLINE vec vec_select(vec_mask mask, vec yes, vec no) {
    return _mm256_blendv_ps(no, yes, mask);
}

ALWAYS_INLINE float vec_sum(vec x) {
    x = vec_add(x, _mm256_permute2f128_ps(x, x, 1));
    x = vec_add(x, _mm256_permute_ps(x, _MM_SHUFFLE(1, 0, 3, 2)));
    return _mm256_cvtss_f32(vec_add(x, _mm256_movehdup_ps(x)));
}

ALWAYS_INLINE float vec_largest(vec x) {
    x = vec_max(x, _mm256_permute2f128_ps(x, x, 1));
    x = vec_max(x, _mm256_permute_ps(x, _MM_SHUFFLE(1, 0, 3, 2)));
    return _mm256_cvtss_f32(vec_max(x, _mm256_movehdup_ps(x)));
}

ALWAYS_INLINE vec vec_permute(vec x, const int32_t order[LANES]) {
    return _mm256_permutevar8x32_ps(x, _mm256_loadu_si256((const __m256i *)order));
}

ALWAYS_INLINE vec swap_middle_pairs(vec x) {
    return _mm256_castpd_ps(_mm256_permute4x64_pd(_mm256_castps_pd(x), _MM_SHUFFLE(3, 1, 2, 0)));
}
ALWAYS_INLINE vec vec_evens(vec a, vec b) {
    return swap_middle_pairs(_mm256_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0)));
}
ALWAYS_INLINE vec vec_odds(vec a, vec b) {
    return swap_middle_pairs(_mm256_shuffle_ps(a, b, _MM_SHUFFLE(3, 1, 3, 1)));
}

/* No two of the wanted elements are in the same lane, so blends gather them and one permutation sorts them.
 */
ALWAYS_INLINE vec vec_thirds(const vec three[3], int first) {
    vec mixed = _mm256_blend_ps(_mm256_blend_ps(three[(3 - first) % 3], three[(4 - first) % 3], 0x92),
                                three[(5 - first) % 3], 0x24);
    __m256i order = _mm256_setr_epi32(0, 3, 6, 9, 12, 15, 18, 21);
    return _mm256_permutevar8x32_ps(mixed, _mm256_add_epi32(order, _mm256_set1_epi32(first)));
}

/* Transposes the 4x4 square in each 128-bit half of four vectors. */
ALWAYS_INLINE void transpose_halves(vec *rows) {
    vec low01 = _mm256_unpacklo_ps(rows[0], rows[1]), high01 = _mm256_unpackhi_ps(rows[0], rows[1]);
    vec low23 = _mm256_unpacklo_ps(rows[2], rows[3]), high23 = _mm256_unpackhi_ps(rows[2], rows[3]);
    rows[0] = _mm256_shuffle_ps(low01, low23, _MM_SHUFFLE(1, 0, 1, 0));
    rows[1] = _mm256_shuffle_ps(low01, low23, _MM_SHUFFLE(3, 2, 3, 2));
    rows[2] = _mm256_shuffle_ps(high01, high23, _MM_SHUFFLE(1, 0, 1, 0));
    rows[3] = _mm256_shuffle_ps(high01, high23, _MM_SHUFFLE(3, 2, 3, 2));
}

ALWAYS_INLINE void exchange_halves(vec *top, vec *bottom) {
    vec lows = _mm256_permute2f128_ps(*top, *bottom, 0x20);
    *bottom = _mm256_permute2f128_ps(*top, *bottom, 0x31);
    *top = lows;
}

ALWAYS_INLINE void vec_transpose(vec rows[LANES]) {
    transpose_halves(rows);
    transpose_halves(rows + 4);
    exchange_halves(rows, rows + 4);
    exchange_halves(rows + 1, rows + 5);
    exchange_halves(rows + 2, rows + 6);
    exchange_halves(rows + 3, rows + 7);
}

typedef __m256i ivec;

ALWAYS_INLINE ivec ivec_set(int32_t x) {
    return _mm256_set1_epi32(x);
}
ALWAYS_INLINE ivec ivec_load(const void *from) {
    return _mm256_loadu_si256(from);
}
ALWAYS_INLINE void ivec_store(void *to, ivec x) {
    _mm256_storeu_si256(to, x);
}
ALWAYS_INLINE ivec ivec_subtract(ivec a, ivec b) {
    return _mm256_sub_epi32(a, b);
}
ALWAYS_INLINE ivec ivec_multiply(ivec a, ivec b) {
    return _mm256_mullo_epi32(a, b);
}
ALWAYS_INLINE ivec ivec_nibbles(ivec x, bool upper) {
    return _mm256_and_si256(upper ? _mm256_srli_epi32(x, 4) : x, _mm256_set1_epi8(15));
}
ALWAYS_INLINE vec ivec_to_float(ivec x) {
    return _mm256_cvtepi32_ps(x);
}

#ifdef __AVXVNNI__
enum { DOTS_ARE_NATIVE = 1 };

/* With the intrinsic, GCC copies each sum to another register and back. */
ALWAYS_INLINE ivec ivec_dot(ivec sum, ivec a, ivec b) {
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
}
#else
enum { DOTS_ARE_NATIVE = 0 };

/* In 16 bits, because the instruction that multiplies bytes saturates. */
ALWAYS_INLINE ivec ivec_dot(ivec sum, ivec a, ivec b) {
    ivec even = _mm256_madd_epi16(_mm256_and_si256(a, _mm256_set1_epi16(0xff)),
                                  _mm256_srai_epi16(_mm256_slli_epi16(b, 8), 8));
    ivec odd = _mm256_madd_epi16(_mm256_srli_epi16(a, 8), _mm256_srai_epi16(b, 8));
    return _mm256_add_epi32(sum, _mm256_add_epi32(even, odd));
}
#endif

ALWAYS_INLINE ivec bytes_load(const uint8_t *from, int64_t count) {
    if (count == sizeof(ivec))
        return ivec_load(from);
    ivec x = ivec_set(0);
    __builtin_memcpy(&x, from, (size_t)count);
    return x;
}

ALWAYS_INLINE void bytes_store_quarters(uint8_t *to, ivec x, int first, int quarters, int64_t count) {
    uint8_t bytes[sizeof x];
    ivec_store(bytes, x);
    if (count == quarters * LANES)
        __builtin_memcpy(to, bytes + first * LANES, (size_t)quarters * LANES);
    else
        __builtin_memcpy(to, bytes + first * LANES, (size_t)count);
}

/* To make up for unpacking, which works within halves. */
ALWAYS_INLINE ivec evens_first(ivec x) {
    return _mm256_permutevar8x32_epi32(x, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
}

ALWAYS_INLINE ivec bytes_round(const vec four[4], int32_t zero, int32_t low) {
    ivec offset = _mm256_set1_epi16((int16_t)zero);
    ivec first = _mm256_packs_epi32(_mm256_cvtps_epi32(four[0]), _mm256_cvtps_epi32(four[1]));
    ivec second = _mm256_packs_epi32(_mm256_cvtps_epi32(four[2]), _mm256_cvtps_epi32(four[3]));
    ivec bytes = _mm256_packus_epi16(_mm256_adds_epi16(first, offset), _mm256_adds_epi16(second, offset));
    return _mm256_max_epu8(_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)),
                           _mm256_set1_epi8((char)low));
}

ALWAYS_INLINE void bytes_interleave(ivec four[4]) {
    ivec a = evens_first(four[0]), b = evens_first(four[1]), c = evens_first(four[2]),
         d = evens_first(four[3]);
    ivec low_ab = _mm256_unpacklo_epi8(a, b), high_ab = _mm256_unpackhi_epi8(a, b);
    ivec low_cd = _mm256_unpacklo_epi8(c, d), high_cd = _mm256_unpackhi_epi8(c, d);
    four[0] = _mm256_unpacklo_epi16(low_ab, low_cd);
    four[1] = _mm256_unpackhi_epi16(low_ab, low_cd);
    four[2] = _mm256_unpacklo_epi16(high_ab, high_cd);
    four[3] = _mm256_unpackhi_epi16(high_ab, high_cd);
}

/* A shuffle picks among 16 entries, or gives 0 for an index of 128 or more, as all others are made. */
ALWAYS_INLINE ivec bytes_look_up(ivec x, const uint8_t *table) {
    ivec found = ivec_set(0);
#pragma GCC unroll 4
    for (int first = 0; first < 256; first += 16, x = _mm256_sub_epi8(x, _mm256_set1_epi8(16))) {
        ivec entries = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(table + first)));
        found = _mm256_or_si256(
            found, _mm256_shuffle_epi8(entries, _mm256_adds_epu8(x, _mm256_set1_epi8(128 - 16))));
    }
    return found;
}

#endif
