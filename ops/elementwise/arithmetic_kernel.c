/* The loops of arithmetic that kernels/plain.h does not have. Integers wrap. */
#include "kernels/map.h"
#include "kernels/wide.h"

#include <math.h>

BINARY_KERNEL(map_add_int8, uint8_t, a + b)
BINARY_KERNEL(map_subtract_int8, uint8_t, a - b)

#define UNLESS_BY_ZERO(expression) (b ? (expression) : (fault = FAULT_DIVISION, 0))

/* The most negative number over -1 would trap. */
BINARY_KERNEL(map_divide_int64, int64_t, UNLESS_BY_ZERO(b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b))
BINARY_KERNEL(map_divide_uint64, uint64_t, UNLESS_BY_ZERO(a / b))

/* A remainder has the sign of the dividend if `truncated`, and otherwise of the divisor. */
static int64_t integer_remainder(int64_t a, int64_t b, bool truncated) {
    int64_t rest = b == -1 ? 0 : a % b;
    return rest + (!truncated && rest && (rest ^ b) < 0 ? b : 0);
}

static double real_remainder(double rest, double b, bool truncated) {
    return truncated ? rest : rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

/* In float64 a quotient of 28 bits is never rounded to a whole number, and its product is exact. */
static double narrow_fmod(double a, double b) {
    double quotient = a / b;
    return fabs(quotient) < 0x1p28 && isfinite(b) ? copysign(a - (int32_t)quotient * b, a) : fmod(a, b);
}

#define TRUNCATED (constants[0] != 0)

BINARY_KERNEL(map_mod_float32, float, real_remainder(narrow_fmod(a, b), b, TRUNCATED))
BINARY_KERNEL(map_mod_float64, double, real_remainder(fmod(a, b), b, TRUNCATED))
BINARY_KERNEL(map_mod_int64, int64_t, UNLESS_BY_ZERO(integer_remainder(a, b, TRUNCATED)))
BINARY_KERNEL(map_mod_uint64, uint64_t, UNLESS_BY_ZERO(a % b))

UNARY_KERNEL(map_negate_int8, uint8_t, -a)
UNARY_KERNEL(map_abs_uint8, uint8_t, a)
UNARY_KERNEL(map_abs_uint64, uint64_t, a)
UNARY_KERNEL(map_sign_float64, double, a > 0 ? 1 : a < 0 ? -1 : fabs(a))
UNARY_KERNEL(map_sign_int8, int8_t, (a > 0) - (a < 0))
UNARY_KERNEL(map_sign_int32, int32_t, (a > 0) - (a < 0))
UNARY_KERNEL(map_sign_int64, uint64_t, (0 - (a >> 63)) | (0 - a) >> 63)
UNARY_KERNEL(map_sign_uint64, uint64_t, a != 0)

#define GREATER(a, b) ((a) > (b) ? (a) : (b))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))

BINARY_KERNEL(map_max_int8, int8_t, GREATER(a, b))
BINARY_KERNEL(map_max_uint8, uint8_t, GREATER(a, b))
BINARY_KERNEL(map_max_uint64, uint64_t, GREATER(a, b))
BINARY_KERNEL(map_min_int8, int8_t, LESSER(a, b))
BINARY_KERNEL(map_min_uint8, uint8_t, LESSER(a, b))
BINARY_KERNEL(map_min_uint64, uint64_t, LESSER(a, b))
UNARY_KERNEL(map_abs_int8, uint8_t, LESSER(a, (uint8_t)-a))
MAP_KERNEL(map_clamp_int8, int8_t, int8_t, 3, LESSER((int8_t)GREATER(a, SINGLE_B), SINGLE_C))

static uint64_t power(uint64_t base, uint64_t exponent) {
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        result *= exponent & 1 ? base : 1;
    return result;
}

/* 1 over a power, truncated. */
static uint64_t negative_power(int64_t base, int64_t exponent) {
    return base == 1 || base == -1 ? power((uint64_t)base, exponent & 1) : 0;
}

WIDE_KERNEL(map_narrow_power, WIDE_NARROW_POWER, 2)
UNARY_KERNEL(map_cube_float64, double, (a * a * a))
BINARY_KERNEL(map_power_float64, double, pow(a, b))
BINARY_KERNEL(map_power_uint64, uint64_t, power(a, b))
BINARY_KERNEL(map_power_int64, int64_t,
              b >= 0 ? power((uint64_t)a, (uint64_t)b)
              : a    ? negative_power(a, b)
                     : (fault = FAULT_DIVISION, 0))
