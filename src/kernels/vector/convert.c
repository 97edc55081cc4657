/* Every type widens exactly to one of five (float32, float64, int32, int64, uint64), and narrows from those.
 * A pair with no loop of its own goes through them a block at a time. */
#include "kernels/convert.h"

#include "kernels/minifloat.h"
#include "kernels/simd/simd.h"

/* Two blocks are on the stack, of which a machine without vectors may have little. */
enum { BLOCK = LANES > 1 ? 512 : 128 };

enum family { INTEGER, REAL, MINIFLOAT };

static const struct traits {
    uint8_t size, family;
    uint8_t wide;       /* orun_type */
    uint8_t value_bits; /* of an integer, not counting a sign */
    bool is_signed;
} types[ORUN_TYPE_COUNT] = {
    [ORUN_BOOL] = {1, INTEGER, ORUN_INT32, 1, false},
    [ORUN_UINT2] = {1, INTEGER, ORUN_INT32, 2, false},
    [ORUN_INT2] = {1, INTEGER, ORUN_INT32, 1, true},
    [ORUN_UINT4] = {1, INTEGER, ORUN_INT32, 4, false},
    [ORUN_INT4] = {1, INTEGER, ORUN_INT32, 3, true},
    [ORUN_UINT8] = {1, INTEGER, ORUN_INT32, 8, false},
    [ORUN_INT8] = {1, INTEGER, ORUN_INT32, 7, true},
    [ORUN_UINT16] = {2, INTEGER, ORUN_INT32, 16, false},
    [ORUN_INT16] = {2, INTEGER, ORUN_INT32, 15, true},
    [ORUN_UINT32] = {4, INTEGER, ORUN_INT64, 32, false},
    [ORUN_INT32] = {4, INTEGER, ORUN_INT32, 31, true},
    [ORUN_UINT64] = {8, INTEGER, ORUN_UINT64, 64, false},
    [ORUN_INT64] = {8, INTEGER, ORUN_INT64, 63, true},
    [ORUN_FLOAT32] = {4, REAL, .wide = ORUN_FLOAT32},
    [ORUN_FLOAT64] = {8, REAL, .wide = ORUN_FLOAT64},
    [ORUN_FLOAT16] = {2, MINIFLOAT, .wide = ORUN_FLOAT32},
    [ORUN_BFLOAT16] = {2, MINIFLOAT, .wide = ORUN_FLOAT32},
    [ORUN_FLOAT8E4M3FN] = {1, MINIFLOAT, .wide = ORUN_FLOAT32},
    [ORUN_FLOAT8E4M3FNUZ] = {1, MINIFLOAT, .wide = ORUN_FLOAT32},
    [ORUN_FLOAT8E5M2] = {1, MINIFLOAT, .wide = ORUN_FLOAT32},
    [ORUN_FLOAT8E5M2FNUZ] = {1, MINIFLOAT, .wide = ORUN_FLOAT32},
    [ORUN_FLOAT8E8M0] = {1, MINIFLOAT, .wide = ORUN_FLOAT32},
    [ORUN_FLOAT6E2M3] = {1, MINIFLOAT, .wide = ORUN_FLOAT32},
    [ORUN_FLOAT6E3M2] = {1, MINIFLOAT, .wide = ORUN_FLOAT32},
    [ORUN_FLOAT4E2M1] = {1, MINIFLOAT, .wide = ORUN_FLOAT32},
};

static struct minifloat byte_format(orun_type type) {
    switch (type) {
    case ORUN_FLOAT8E4M3FN:
        return (struct minifloat){3, 7, 0x80, 0x7e, 0x7f, 0x7f};
    case ORUN_FLOAT8E4M3FNUZ:
        return (struct minifloat){3, 8, 0x80, 0x7f, 0x80, 0x80};
    case ORUN_FLOAT8E5M2:
        return (struct minifloat){2, 15, 0x80, 0x7b, 0x7c, 0x7e};
    case ORUN_FLOAT8E5M2FNUZ:
        return (struct minifloat){2, 16, 0x80, 0x7f, 0x80, 0x80};
    /* The rest have neither infinity nor NaN: they always saturate, and make NaN zero. */
    case ORUN_FLOAT6E2M3:
        return (struct minifloat){3, 1, 0x20, 0x1f, 0x1f, 0};
    case ORUN_FLOAT6E3M2:
        return (struct minifloat){2, 3, 0x20, 0x1f, 0x1f, 0};
    default: /* float4e2m1 */
        return (struct minifloat){1, 1, 0x8, 0x7, 0x7, 0};
    }
}

/* float8e8m0 is a bare exponent, with no zero and no sign. */
enum { POWER_BIAS = 127, POWER_LARGEST = 254, POWER_NAN = 255 };

static float power_decode(uint32_t code) {
    return code == POWER_NAN ? NAN : code ? float_from_bits(code << 23) : 0x1p-127F;
}

static int power_encode(float x, unsigned flags) {
    float size = fabsf(x);
    if (!(size >= 0x1p-127F && size <= 0x1p127F))
        return isnan(x) || flags & CONVERT_OVERFLOW ? POWER_NAN : size < 1 ? 0 : POWER_LARGEST;
    int exponent;
    float fraction = 2 * frexpf(size, &exponent);
    bool up =
        flags & CONVERT_POWER_NEAREST ? fraction >= 1.5F : !(flags & CONVERT_POWER_DOWN) && fraction > 1;
    return POWER_BIAS + exponent - 1 + up;
}

static void from_float16(float *floats, const uint16_t *halves, int64_t count) {
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        vec_store(floats + at, vec_load_float16(halves + at));
    for (; at < count; at++)
        floats[at] = minifloat_decode(FLOAT16_FORMAT, halves[at]);
}

static void to_float16(uint16_t *halves, const float *floats, int64_t count) {
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        vec_store_float16(halves + at, vec_load(floats + at));
    for (; at < count; at++)
        halves[at] = (uint16_t)minifloat_encode(FLOAT16_FORMAT, floats[at], false);
}

/* Sets of types, by which a compiled model drops the loops that it has no use for. */
#define ONE(name) VARIANT_BIT(ORUN_##name)
#define LONGS (ONE(UINT32) | ONE(INT64) | ONE(UINT64))
#define WHOLES                                                                                         \
    (LONGS | ONE(INT32) | ONE(UINT16) | ONE(INT16) | ONE(UINT8) | ONE(INT8) | ONE(UINT4) | ONE(INT4) | \
     ONE(UINT2) | ONE(INT2))
#define FRACTIONS (~(WHOLES | ONE(BOOL)))
#define MINIFLOATS (FRACTIONS & ~(ONE(FLOAT32) | ONE(FLOAT64)))
#define BYTE_FORMATS (MINIFLOATS & ~(ONE(FLOAT16) | ONE(BFLOAT16) | ONE(FLOAT8E8M0)))
#define READS(set) REACHED(source_type, set)
#define WRITES(set) REACHED(goal_type, set)
#define TRUNCATES (READS(FRACTIONS) && WRITES(WHOLES))

/* The body of a case: converts each `x` of `from`. */
#define EACH(...) EACH_IF(true, __VA_ARGS__)
#define EACH_IF(reached, to_type, from_type, expression) \
    for (int64_t i = 0; (reached) && i < count; i++) {   \
        from_type x = ((const from_type *)from)[i];      \
        ((to_type *)to)[i] = (to_type)(expression);      \
    }                                                    \
    break

static void widen(void *restrict to, orun_type type, const void *from, int64_t count) {
    const struct minifloat format = byte_format(type);
    switch (type) {
    case ORUN_BOOL:
        EACH(int32_t, uint8_t, x != 0);
    case ORUN_UINT2:
    case ORUN_UINT4:
    case ORUN_UINT8:
        EACH(int32_t, uint8_t, x);
    case ORUN_INT2:
    case ORUN_INT4:
    case ORUN_INT8:
        EACH(int32_t, int8_t, x);
    case ORUN_UINT16:
        EACH(int32_t, uint16_t, x);
    case ORUN_INT16:
        EACH(int32_t, int16_t, x);
    case ORUN_UINT32:
        EACH(int64_t, uint32_t, x);
    case ORUN_FLOAT16:
        if (READS(ONE(FLOAT16)))
            from_float16(to, from, count);
        break;
    case ORUN_BFLOAT16:
        EACH_IF(READS(ONE(BFLOAT16)), float, uint16_t, bfloat16_decode(x));
    case ORUN_FLOAT8E8M0:
        EACH_IF(READS(ONE(FLOAT8E8M0)), float, uint8_t, power_decode(x));
    default:
        EACH_IF(READS(BYTE_FORMATS), float, uint8_t, minifloat_decode(format, x));
    }
}

static void encode(unsigned flags, orun_type type, void *restrict to, const void *from, int64_t count) {
    const struct minifloat format = byte_format(type);
    bool saturate = !(flags & CONVERT_OVERFLOW);
    bool saturate_infinity = saturate && !(flags & CONVERT_FNUZ_INFINITY && format.nan == format.sign);
    switch (type) {
    case ORUN_FLOAT16:
        if (WRITES(ONE(FLOAT16)))
            to_float16(to, from, count);
        break;
    case ORUN_BFLOAT16:
        EACH_IF(WRITES(ONE(BFLOAT16)), uint16_t, float, bfloat16_encode(x));
    case ORUN_FLOAT8E8M0:
        EACH_IF(WRITES(ONE(FLOAT8E8M0)), uint8_t, float, power_encode(x, flags));
    default:
        EACH_IF(WRITES(BYTE_FORMATS), uint8_t, float,
                minifloat_encode(format, x, isinf(x) ? saturate_infinity : saturate));
    }
}

/* An inexact result gets an odd last bit. It is then never a tie, so rounding it again to fewer bits gives
 * what rounding the exact number would. */
static float real_to_odd(double x) {
    float nearest = (float)x;
    if (!islessgreater(nearest, x))
        return nearest;
    return float_from_bits((float_bits(nearest) - (fabsf(nearest) > fabs(x))) | 1);
}

/* The bits that a double would lose are first folded into one that it keeps. */
static float integer_to_odd(uint64_t x) {
    const uint64_t lost = (1 << 11) - 1;
    return real_to_odd((double)(x >> 53 ? (x | ((x & lost) + lost)) & ~lost : x));
}

static void round_to_odd(void *restrict to, orun_type type, const void *from, int64_t count) {
    switch (type) {
    case ORUN_INT32:
        EACH(float, int32_t, real_to_odd(x));
    case ORUN_INT64:
        EACH(float, uint64_t, x >> 63 ? -integer_to_odd(0 - x) : integer_to_odd(x));
    case ORUN_UINT64:
        EACH(float, uint64_t, integer_to_odd(x));
    default:
        EACH(float, double, real_to_odd(x));
    }
}

/* The bits of an int64, or of a uint64 where only that holds the number. */
static uint64_t truncate_real(double x, bool to_uint64) {
    if (x >= 0x1p63)
        return !to_uint64 ? INT64_MAX : x < 0x1p64 ? (uint64_t)x : UINT64_MAX;
    return (uint64_t)(x >= -0x1p63 ? (int64_t)x : isnan(x) ? 0 : INT64_MIN);
}

/* Returns whether all the numbers fit. The others become 0 by a mask, because a branch would stop vectors. */
#define TRUNCATE_TO_INT32(name, real, word, absolute)                         \
    static bool name(int32_t *restrict to, const real *from, int64_t count) { \
        word all = -1;                                                        \
        for (int64_t i = 0; i < count; i++) {                                 \
            union {                                                           \
                real number;                                                  \
                word bits;                                                    \
            } x = {from[i]};                                                  \
            word fits = -(word)(absolute(x.number) < 0x1p31F);                \
            all &= fits;                                                      \
            x.bits &= fits;                                                   \
            to[i] = (int32_t)x.number;                                        \
        }                                                                     \
        return all;                                                           \
    }

TRUNCATE_TO_INT32(truncate_float32, float, int32_t, fabsf)
TRUNCATE_TO_INT32(truncate_float64, double, int64_t, fabs)

/* Makes reals whole in 64 bits, on their way to `goal`. */
static void make_whole(bool quantize, orun_type goal, void *restrict to, orun_type type, const void *from,
                       int64_t count) {
    double high = (double)(UINT64_MAX >> (64 - types[goal].value_bits)),
           low = types[goal].is_signed ? -high - 1 : 0;
    for (int64_t i = 0; i < count; i++) {
        double x = type == ORUN_FLOAT32 ? ((const float *)from)[i] : ((const double *)from)[i];
        x = !quantize ? x : x < low ? low : x > high ? high : rint(x);
        ((uint64_t *)to)[i] = truncate_real(x, goal == ORUN_UINT64);
    }
}

#define REAL_CASES(wide)                                \
    case ORUN_FLOAT32:                                  \
        EACH(float, wide, x);                           \
    case ORUN_FLOAT64:                                  \
        EACH_IF(WRITES(ONE(FLOAT64)), double, wide, x); \
    case ORUN_BOOL:                                     \
        EACH(uint8_t, wide, x != 0)

#define FROM_REAL(name, wide)                                                              \
    static void name(orun_type type, void *restrict to, const void *from, int64_t count) { \
        switch (type) {                                                                    \
        default:                                                                           \
            REAL_CASES(wide);                                                              \
        }                                                                                  \
    }

/* A byte holds a narrower integer with its sign extended. */
#define FROM_INTEGER(name, wide)                                                               \
    static void name(orun_type type, void *restrict to, const void *from, int64_t count) {     \
        const uint8_t sign = (uint8_t)(types[type].is_signed << (types[type].value_bits & 7)); \
        const uint8_t mask = (uint8_t)(sign | ((1 << (types[type].value_bits & 15)) - 1));     \
        switch (type) {                                                                        \
            REAL_CASES(wide);                                                                  \
        case ORUN_INT16:                                                                       \
        case ORUN_UINT16:                                                                      \
            EACH(uint16_t, wide, x);                                                           \
        case ORUN_INT32:                                                                       \
        case ORUN_UINT32:                                                                      \
            EACH(uint32_t, wide, x);                                                           \
        case ORUN_INT64:                                                                       \
        case ORUN_UINT64:                                                                      \
            EACH(uint64_t, wide, x);                                                           \
        default:                                                                               \
            EACH(uint8_t, wide, (((uint8_t)x & mask) ^ sign) - sign);                          \
        }                                                                                      \
    }

FROM_REAL(from_float32, float)
FROM_REAL(from_float64, double)
FROM_INTEGER(from_int32, int32_t)
FROM_INTEGER(from_int64, int64_t)
FROM_INTEGER(from_uint64, uint64_t)

static void (*const narrow[])(orun_type type, void *to, const void *from, int64_t count) = {
    [ORUN_FLOAT32] = READS(FRACTIONS) ? from_float32 : NULL,
    [ORUN_FLOAT64] = READS(ONE(FLOAT64)) ? from_float64 : NULL,
    [ORUN_INT32] = from_int32,
    [ORUN_INT64] = READS(LONGS) || TRUNCATES ? from_int64 : NULL,
    [ORUN_UINT64] = READS(ONE(UINT64)) ? from_uint64 : NULL,
};

union block {
    float float32[BLOCK];
    int32_t int32[BLOCK];
    uint64_t int64[BLOCK];
};

/* `spare` is a block. */
static void real_to_integer(bool quantize, orun_type goal, void *to, orun_type type, const void *from,
                            int64_t count, void *spare) {
    int32_t *wholes = goal == ORUN_INT32 ? to : spare;
    bool fits =
        !quantize && (READS(ONE(FLOAT64)) && type == ORUN_FLOAT64 ? truncate_float64(wholes, from, count)
                                                                  : truncate_float32(wholes, from, count));
    if (!fits)
        make_whole(quantize, goal, spare, type, from, count);
    if (!fits || goal != ORUN_INT32)
        narrow[fits ? ORUN_INT32 : ORUN_INT64](goal, to, spare, count);
}

/* Float32 holds each integer that is in the range of the minifloats, except of these two. */
static bool may_round_twice(orun_type goal, orun_type type) {
    return type == ORUN_FLOAT64 || goal == ORUN_BFLOAT16 || goal == ORUN_FLOAT8E8M0;
}

static void convert_block(unsigned flags, orun_type goal, void *to, orun_type type, const void *from,
                          int64_t count) {
    union block widened, rounded;
    if (types[type].wide != type) {
        widen(types[type].wide == goal ? to : &widened, type, from, count);
        type = types[type].wide;
        from = &widened;
        if (type == goal)
            return;
    }
    if (WRITES(MINIFLOATS) && types[goal].family == MINIFLOAT) {
        if (READS(~(MINIFLOATS | ONE(FLOAT32))) && type != ORUN_FLOAT32) {
            if (may_round_twice(goal, type))
                round_to_odd(&rounded, type, from, count);
            else
                narrow[type](ORUN_FLOAT32, &rounded, from, count);
        }
        encode(flags, goal, to, type == ORUN_FLOAT32 ? from : &rounded, count);
    } else if (TRUNCATES && types[type].family == REAL && types[goal].family == INTEGER &&
               goal != ORUN_BOOL) {
        real_to_integer(flags & CONVERT_QUANTIZE, goal, to, type, from, count, &rounded);
    } else {
        narrow[type](goal, to, from, count);
    }
}

static void convert_all(unsigned flags, orun_type to_type, void *to, orun_type from_type, const void *from,
                        int64_t count) {
    if (to_type == from_type && count)
        memcpy(to, from, (size_t)count * types[to_type].size);
    else
        for (int64_t at = 0; at < count; at += BLOCK)
            convert_block(flags, to_type, (char *)to + at * types[to_type].size, from_type,
                          (const char *)from + at * types[from_type].size, min_i64(BLOCK, count - at));
}

const struct convert_functions FOR_ISA(convert) = {READS(UINT64_MAX) ? convert_all : NULL};
