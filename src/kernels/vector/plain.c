/* The rows of plain.h, in this instruction set's vectors. */
#include "kernels/plain.h"

#include "kernels/simd/simd.h"

#include <math.h>

/* Vectors divide doubles, which is exact enough for 32 bits. The divisors 0 and -1 are both replaced by 1. */
static inline uint32_t quotient(int32_t a, int32_t b) {
    uint32_t negate = 0 - (uint32_t)(b == -1);
    int32_t divisor = (b ^ (int32_t)negate) + (b == 0 || b == -1);
    return ((uint32_t)(int32_t)((double)a / divisor) ^ negate) - negate;
}

PLAIN_ROWS(MAP_ROW)

#define ENTRY(name, ...) name##_row,
const struct plain_functions FOR_ISA(plain) = {PLAIN_ROWS(ENTRY)};
