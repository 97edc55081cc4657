/* Every type widens exactly to one of four (float32, float64, int64, uint64), and narrows from those. */
#include "kernels/convert.h"

#include <math.h>
#include <string.h>

#define EACH(to_type, from_type, expression)        \
    for (int64_t i = 0; i < count; i++) {           \
        from_type x = ((const from_type *)from)[i]; \
        ((to_type *)to)[i] = (to_type)(expression); \
    }                                               \
    break

static float half_to_float(uint16_t half) {
    int exponent = half >> 10 & 31, fraction = half & 1023;
    float magnitude = exponent == 31
                          ? (fraction ? NAN : INFINITY)
                          : ldexpf((float)(exponent ? fraction + 1024 : 2 * fraction), exponent - 25);
    return half >> 15 ? -magnitude : magnitude;
}

static uint16_t half_from_double(double x) {
    int sign = signbit(x) ? 0x8000 : 0;
    if (!(fabs(x) < 65520))
        return (uint16_t)(sign | (isnan(x) ? 0x7e00 : 0x7c00));
    int exponent = fabs(x) < 0x1p-14 ? -14 : ilogb(x);
    return (uint16_t)(sign | (((exponent + 14) << 10) + (int)rint(ldexp(fabs(x), 10 - exponent))));
}

static int64_t truncate_real(double x) {
    return isnan(x) ? 0 : x >= 0x1p63 ? INT64_MAX : x < -0x1p63 ? INT64_MIN : (int64_t)x;
}

static void to_real(double *to, orun_type type, const void *from, int64_t count) {
    switch (type) {
    case ORUN_FLOAT16:
        EACH(double, uint16_t, half_to_float(x));
    case ORUN_FLOAT32:
        EACH(double, float, x);
    default:
        EACH(double, double, x);
    }
}

static void to_integer(int64_t *to, orun_type type, const void *from, int64_t count) {
    switch (type) {
    case ORUN_BOOL:
    case ORUN_UINT8:
        EACH(int64_t, uint8_t, x);
    case ORUN_INT8:
        EACH(int64_t, int8_t, x);
    case ORUN_UINT16:
        EACH(int64_t, uint16_t, x);
    case ORUN_INT16:
        EACH(int64_t, int16_t, x);
    case ORUN_UINT32:
        EACH(int64_t, uint32_t, x);
    case ORUN_INT32:
        EACH(int64_t, int32_t, x);
    default:
        EACH(int64_t, int64_t, x);
    }
}

#define NARROW(wide, integer)                              \
    switch (type) {                                        \
    case ORUN_BOOL:                                        \
        EACH(uint8_t, wide, x != 0);                       \
    case ORUN_INT8:                                        \
    case ORUN_UINT8:                                       \
        EACH(uint8_t, wide, integer);                      \
    case ORUN_INT16:                                       \
    case ORUN_UINT16:                                      \
        EACH(uint16_t, wide, integer);                     \
    case ORUN_INT32:                                       \
    case ORUN_UINT32:                                      \
        EACH(uint32_t, wide, integer);                     \
    case ORUN_FLOAT16:                                     \
        EACH(uint16_t, wide, half_from_double((double)x)); \
    case ORUN_FLOAT32:                                     \
        EACH(float, wide, x);                              \
    case ORUN_FLOAT64:                                     \
        EACH(double, wide, x);                             \
    default:                                               \
        EACH(uint64_t, wide, integer);                     \
    }

void convert(orun_type type, void *to, orun_type from_type, const void *source, int64_t count) {
    enum { BLOCK = 256 };
    static const uint8_t sizes[ORUN_TYPE_COUNT] = {0, 4, 1, 1, 2, 2, 4, 8, 0, 1, 2, 8, 4, 8};
    for (; count > BLOCK; count -= BLOCK) {
        convert(type, to, from_type, source, BLOCK);
        to = (char *)to + BLOCK * sizes[type];
        source = (const char *)source + BLOCK * sizes[from_type];
    }
    if (from_type == ORUN_FLOAT16 || from_type == ORUN_FLOAT32 || from_type == ORUN_FLOAT64) {
        double from[BLOCK];
        to_real(from, from_type, source, count);
        NARROW(double, truncate_real(x))
    } else {
        int64_t from[BLOCK];
        to_integer(from, from_type, source, count);
        NARROW(int64_t, x)
    }
}
