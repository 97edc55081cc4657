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

/* The same bits in other forms. A vector of floats holds them if it has two lanes or more. */
union wide_view {
    dvec wide;
    vec floats;
    double reals[WIDE_LANES];
    int64_t wholes[WIDE_LANES];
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

/* a * b + c, rounded once where the instruction set can. Compilers make one instruction of the loop. */
ALWAYS_INLINE dvec dvec_fma(dvec a, dvec b, dvec c) {
    if (!FMA_IS_FUSED)
        return a * b + c;
    union wide_view x = {a}, y = {b}, sum = {c};
    for (int i = 0; i < WIDE_LANES; i++)
        sum.reals[i] = __builtin_fma(x.reals[i], y.reals[i], sum.reals[i]);
    return sum.wide;
}

/* ln 2 in two parts. The first has so few bits that its product with an exponent is exact. */
#define WIDE_LN2_HIGH 0x1.62e42ffp-1
#define WIDE_LN2_LOW (-0x1.718432a1b0e26p-35)

/* A sum with this has no bits for a fraction, and its lowest are those of the integer. */
#define WIDE_ROUNDER 0x1.8p52

ALWAYS_INLINE dvec wide_horner(dvec x, const double *coefficients, int degree) {
    dvec sum = dvec_set(coefficients[degree]);
    UNROLLED_FOR (i, degree) {
        sum = dvec_fma(sum, x, dvec_set(coefficients[degree - 1 - i]));
    }
    return sum;
}

/* The coefficients follow `x`, the lowest power first. */
#define WIDE_POLYNOMIAL(x, ...)                   \
    wide_horner(x, (const double[]){__VA_ARGS__}, \
                (int)(sizeof((const double[]){__VA_ARGS__}) / sizeof(double)) - 1)

/* Returns q, where exp(x) = 2^n (1 + q) and n is an integer. The series is Taylor's, and if `narrow` it stops
 * at 36 right bits. */
ALWAYS_INLINE dvec split_exp(dvec x, dvec *n, bool narrow) {
    *n = dvec_fma(x, dvec_set(M_LOG2E), dvec_set(WIDE_ROUNDER)) - WIDE_ROUNDER;
    dvec r = dvec_fma(*n, dvec_set(-WIDE_LN2_LOW), dvec_fma(*n, dvec_set(-WIDE_LN2_HIGH), x)), square = r * r;
    static const double even[] = {1. / 2, 1. / 24, 1. / 720, 1. / 40320, 1. / 3628800, 1. / 479001600};
    static const double odd[] = {1. / 6, 1. / 120, 1. / 5040, 1. / 362880, 1. / 39916800, 1. / 6227020800};
    int degree = narrow ? 3 : 5;
    return dvec_fma(square, dvec_fma(r, wide_horner(square, odd, degree), wide_horner(square, even, degree)),
                    r);
}

/* For any x, within 1.5 ULP unless `narrow`. It scales in two factors, because 2^n itself may be out of
 * range. */
ALWAYS_INLINE dvec dvec_exp(dvec x, bool narrow) {
    if (WIDE_LANES == 1)
        return dvec_set(exp(x[0]));
    dvec n, limit = dvec_set(750);
    dvec q = split_exp(DVEC_SELECT(dvec_abs(x) > limit, dvec_copy_sign(limit, x), x), &n, narrow);
    uvec sum = (uvec)(n + (0x1p52 + 2 * 1023)), half = sum >> 1;
    return dvec_fma(q, (dvec)(half << 52), (dvec)(half << 52)) * (dvec)((sum - half) << 52);
}

#endif
