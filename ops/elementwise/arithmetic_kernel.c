/* The loops of arithmetic that kernels/plain.h does not have. Integers wrap. */
#include "kernels/map.h"

#include <math.h>

BINARY_KERNEL(map_subtract_float64, double, a - b)
BINARY_KERNEL(map_multiply_float64, double, (a * b))

#define UNLESS_BY_ZERO(expression) (b ? (expression) : (fault = FAULT_DIVISION, 0))

/* The most negative number over -1 would trap. */
BINARY_KERNEL(map_divide_float64, double, a / b)
BINARY_KERNEL(map_divide_int64, int64_t, UNLESS_BY_ZERO(b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b))
BINARY_KERNEL(map_divide_uint64, uint64_t, UNLESS_BY_ZERO(a / b))

static int64_t truncated_remainder(int64_t a, int64_t b) {
    return b == -1 ? 0 : a % b;
}

static int64_t floored_remainder(int64_t a, int64_t b) {
    int64_t rest = truncated_remainder(a, b);
    return rest + (rest && (rest ^ b) < 0 ? b : 0);
}

static double floored_real_remainder(double a, double b) {
    double rest = fmod(a, b);
    return rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

BINARY_KERNEL(map_remainder_float64, double, fmod(a, b))
BINARY_KERNEL(map_remainder_int64, int64_t, UNLESS_BY_ZERO(truncated_remainder(a, b)))
BINARY_KERNEL(map_remainder_uint64, uint64_t, UNLESS_BY_ZERO(a % b))
BINARY_KERNEL(map_modulo_float64, double, floored_real_remainder(a, b))
BINARY_KERNEL(map_modulo_int64, int64_t, UNLESS_BY_ZERO(floored_remainder(a, b)))

UNARY_KERNEL(map_negate_float64, double, -a)
UNARY_KERNEL(map_abs_float64, double, fabs(a))
UNARY_KERNEL(map_abs_uint64, uint64_t, a)
UNARY_KERNEL(map_sign_float64, double, a > 0 ? 1 : a < 0 ? -1 : fabs(a))

BINARY_KERNEL(map_max_float64, double, isnan(a) || a > b ? a : b)
BINARY_KERNEL(map_max_uint64, uint64_t, a > b ? a : b)
BINARY_KERNEL(map_min_float64, double, isnan(a) || a < b ? a : b)
BINARY_KERNEL(map_min_uint64, uint64_t, a < b ? a : b)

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

BINARY_KERNEL(map_power_float32, float, powf(a, b))
BINARY_KERNEL(map_power_float64, double, pow(a, b))
BINARY_KERNEL(map_power_uint64, uint64_t, power(a, b))
BINARY_KERNEL(map_power_int64, int64_t,
              b >= 0 ? power((uint64_t)a, (uint64_t)b)
              : a    ? negative_power(a, b)
                     : (fault = FAULT_DIVISION, 0))
