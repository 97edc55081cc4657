/* The conversions to and from float32 that whole models go through. */
#include "kernels/convert.h"

#include "kernels/minifloat.h"
#include "kernels/simd/simd.h"

/* Blocks have a constant length, which lets the compiler use this instruction set's vectors. */
enum { BLOCK = 4 * LANES < 16 ? 16 : 4 * LANES };

#define PLAIN_ROW(name, to_type, from_type, function)                                  \
    static void name(void *restrict to, const void *restrict from, int64_t count) {    \
        int64_t at = 0;                                                                \
        for (; at + BLOCK <= count; at += BLOCK)                                       \
            for (int i = 0; i < BLOCK; i++)                                            \
                ((to_type *)to)[at + i] = function(((const from_type *)from)[at + i]); \
        for (; at < count; at++)                                                       \
            ((to_type *)to)[at] = function(((const from_type *)from)[at]);             \
    }

PLAIN_ROW(from_bfloat16, float, uint16_t, bfloat16_decode)
PLAIN_ROW(to_bfloat16, uint16_t, float, bfloat16_encode)
PLAIN_ROW(from_uint8, float, uint8_t, (float))

static void from_float16(void *restrict to, const void *restrict from, int64_t count) {
    float *floats = to;
    const uint16_t *halves = from;
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        vec_store(floats + at, vec_load_float16(halves + at));
    for (; at < count; at++)
        floats[at] = minifloat_decode(FLOAT16_FORMAT, halves[at]);
}

static void to_float16(void *restrict to, const void *restrict from, int64_t count) {
    uint16_t *halves = to;
    const float *floats = from;
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        vec_store_float16(halves + at, vec_load(floats + at));
    for (; at < count; at++)
        halves[at] = (uint16_t)minifloat_encode(FLOAT16_FORMAT, floats[at], false);
}

const struct convert_functions FOR_ISA(convert) = {from_float16, to_float16, from_bfloat16, to_bfloat16,
                                                   from_uint8};
