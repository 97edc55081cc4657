/* The rows of plain.h, in this instruction set's vectors. */
#include "kernels/plain.h"

#include "kernels/quantized.h"
#include "kernels/simd/simd.h"

#include <math.h>

/* Vectors divide doubles, which is exact enough for 32 bits. The divisors 0 and -1 are both replaced by 1. */
static inline uint32_t quotient(int32_t a, int32_t b) {
    uint32_t negate = 0 - (uint32_t)(b == -1);
    int32_t divisor = (b ^ (int32_t)negate) + (b == 0 || b == -1);
    return ((uint32_t)(int32_t)((double)a / divisor) ^ negate) - negate;
}

/* With the sign of the dividend if `truncated`, and otherwise of the divisor. */
static inline uint32_t residue(int32_t a, int32_t b, bool truncated) {
    int32_t rest = (int32_t)((uint32_t)a - quotient(a, b) * (uint32_t)b);
    return (uint32_t)rest + ((uint32_t)b & (0 - (uint32_t)(!truncated & (rest != 0) & ((rest ^ b) < 0))));
}

#define UNLESS_ANY_IS_ZERO(expression) (fault |= b ? FAULT_NONE : FAULT_DIVISION, expression)

/* NaN passes on. */
static inline double greater_of(double a, double b) {
    double greater = a > b ? a : b;
    return isunordered(a, a) ? a : greater;
}

static inline double lesser_of(double a, double b) {
    double lesser = a < b ? a : b;
    return isunordered(a, a) ? a : lesser;
}

#define CLAMPED(name, type)                                \
    static inline type name(type x, type low, type high) { \
        x = x < low ? low : x;                             \
        return x > high ? high : x;                        \
    }
CLAMPED(clamped_uint8, uint8_t)
CLAMPED(clamped_int32, int32_t)
CLAMPED(clamped_number, double)

/* The product passes on a bound that is NaN. */
static inline double clamped_float64(double x, double low, double high) {
    return clamped_number(x, low, high) * (isunordered(low, high) ? NAN : 1);
}

PLAIN_ROWS(MAP_ROW)

#define ENTRY(name, ...) IF_REACHED(plain_row, PLAIN_##name, name##_row),
const struct plain_functions FOR_ISA(plain) = {PLAIN_ROWS(ENTRY)};
