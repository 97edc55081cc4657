/* Vectors of 64-bit lanes, as large as those of floats. They are in the vector extension of GCC and Clang, so
 * C's operators apply, and a comparison gives all ones where it holds. */
#ifndef KERNELS_SIMD_WIDE_H
#define KERNELS_SIMD_WIDE_H

#include "kernels/simd/simd.h"

#include <math.h>
#include <string.h>

enum { WIDE_LANES = (LANES + 1) / 2 };

typedef double dvec __attribute__((vector_size(WIDE_LANES * 8)));
typedef int64_t lvec __attribute__((vector_size(WIDE_LANES * 8)));
typedef uint64_t uvec __attribute__((vector_size(WIDE_LANES * 8)));

/* The same bits as a vector of floats, if that has two lanes or more. */
union wide_view {
    dvec wide;
    vec floats;
};

ALWAYS_INLINE dvec dvec_set(double x) {
    return x - (dvec){0};
}

/* These four keep every bit, and may be used on any 8-byte type. A count is from 1 to WIDE_LANES. */
ALWAYS_INLINE dvec dvec_load(const double *from) {
    dvec x;
    memcpy(&x, from, sizeof x);
    return x;
}
ALWAYS_INLINE void dvec_store(double *to, dvec x) {
    memcpy(to, &x, sizeof x);
}
ALWAYS_INLINE dvec dvec_load_first(const double *from, int64_t count) {
    if (WIDE_LANES == 1)
        return dvec_load(from);
    return (union wide_view){.floats = vec_load_part((const void *)from, vec_first(2 * count))}.wide;
}
ALWAYS_INLINE void dvec_store_first(double *to, dvec x, int64_t count) {
    if (WIDE_LANES == 1)
        dvec_store(to, x);
    else
        vec_store_part((void *)to, (union wide_view){x}.floats, vec_first(2 * count));
}

ALWAYS_INLINE dvec select_bits(uvec mask, dvec yes, dvec no) {
    return (dvec)((mask & (uvec)yes) | (~mask & (uvec)no));
}

/* The type of a comparison differs between compilers. */
#define DVEC_SELECT(condition, yes, no) select_bits((uvec)(condition), yes, no)

ALWAYS_INLINE dvec dvec_abs(dvec x) {
    return (dvec)((uvec)x & (UINT64_MAX >> 1));
}
ALWAYS_INLINE dvec dvec_copy_sign(dvec magnitude, dvec sign) {
    return select_bits((uvec)dvec_set(-0.0), sign, magnitude);
}

/* ln 2 in two parts. The first has so few bits that its product with an exponent is exact. */
#define WIDE_LN2_HIGH 0x1.62e42ffp-1
#define WIDE_LN2_LOW (-0x1.718432a1b0e26p-35)

/* A sum with this has no bits for a fraction, and its lowest are those of the integer. */
#define WIDE_ROUNDER 0x1.8p52

ALWAYS_INLINE dvec wide_horner(dvec x, const double *coefficients, int degree) {
    dvec sum = dvec_set(coefficients[degree]);
    UNROLLED_FOR (i, degree) {
        sum = sum * x + coefficients[degree - 1 - i];
    }
    return sum;
}

/* The coefficients follow `x`, the lowest power first. */
#define WIDE_POLYNOMIAL(x, ...)                   \
    wide_horner(x, (const double[]){__VA_ARGS__}, \
                (int)(sizeof((const double[]){__VA_ARGS__}) / sizeof(double)) - 1)

/* Returns q, where exp(x) = 2^n (1 + q) and n is an integer. The series is Taylor's. */
ALWAYS_INLINE dvec split_exp(dvec x, dvec *n) {
    *n = x * M_LOG2E + WIDE_ROUNDER - WIDE_ROUNDER;
    dvec r = x - *n * WIDE_LN2_HIGH - *n * WIDE_LN2_LOW, square = r * r;
    dvec even = WIDE_POLYNOMIAL(square, 1. / 2, 1. / 24, 1. / 720, 1. / 40320, 1. / 3628800, 1. / 479001600);
    dvec odd =
        WIDE_POLYNOMIAL(square, 1. / 6, 1. / 120, 1. / 5040, 1. / 362880, 1. / 39916800, 1. / 6227020800);
    return r + square * (even + r * odd);
}

/* For any x, within 1.5 ULP. It scales in two factors, because 2^n itself may be out of range. */
ALWAYS_INLINE dvec dvec_exp(dvec x) {
    if (WIDE_LANES == 1)
        return dvec_set(exp(x[0]));
    dvec n, limit = dvec_set(750);
    dvec q = split_exp(DVEC_SELECT(dvec_abs(x) > limit, dvec_copy_sign(limit, x), x), &n);
    uvec sum = (uvec)(n + (0x1p52 + 2 * 1023)), half = sum >> 1;
    return (q + 1) * (dvec)(half << 52) * (dvec)((sum - half) << 52);
}

#endif
