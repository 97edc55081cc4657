/* The functions of vectors that models seldom use, made from those of math.h and held to the same terms. */
#ifndef KERNELS_SIMD_SELDOM_H
#define KERNELS_SIMD_SELDOM_H

#include "kernels/simd/math.h"

/* Within 7 ULP. */
ALWAYS_INLINE vec vec_tan(vec x) {
    return vec_divide(vec_sin(x), vec_cos(x));
}

/* asin(size) up to 1/2, and from there half of acos(size), which is asin(sqrt((1 - size) / 2)). */
ALWAYS_INLINE vec reduced_arcsine(vec size, vec_mask large) {
    vec square = vec_select(large, vec_fma(size, vec_set(-0.5F), vec_set(0.5F)), vec_multiply(size, size));
    vec sine = vec_select(large, vec_sqrt(square), size);
    return vec_fma(vec_multiply(sine, square),
                   POLYNOMIAL(square, 0.16666752F, 0.074952975F, 0.045470376F, 0.024179518F, 0.042166304F),
                   sine);
}

/* These two are within 3 ULP. */
ALWAYS_INLINE vec vec_asin(vec x) {
    vec_mask large = vec_less(vec_set(0.5F), vec_abs(x));
    vec angle = reduced_arcsine(vec_abs(x), large);
    return vec_copy_sign(vec_select(large, vec_fma(angle, vec_set(-2), vec_set((float)M_PI_2)), angle), x);
}

ALWAYS_INLINE vec vec_acos(vec x) {
    vec_mask large = vec_less(vec_set(0.5F), vec_abs(x));
    vec angle = vec_copy_sign(reduced_arcsine(vec_abs(x), large), x);
    vec end = vec_select(vec_less(x, vec_set(0)), vec_set((float)M_PI), vec_set(0));
    return vec_select(large, vec_fma(angle, vec_set(2), end), vec_subtract(vec_set((float)M_PI_2), angle));
}

/* (exp(|x|) + sign * exp(-|x|)) / 2. Halving comes first, so that it overflows no sooner than the result. */
ALWAYS_INLINE vec half_exponentials(vec x, float sign) {
    vec half = scaled_exp(vec_at_most(vec_abs(x), vec_set(128)), -1);
    return vec_add(half, vec_divide(vec_set(sign / 4), half));
}

/* These two are within 4 ULP. */
ALWAYS_INLINE vec vec_cosh(vec x) {
    return half_exponentials(x, 1);
}

ALWAYS_INLINE vec vec_sinh(vec x) {
    vec series =
        POLYNOMIAL(vec_multiply(x, x), 1, 1.F / 6, 1.F / 120, 1.F / 5040, 1.F / 362880, 1.F / 39916800);
    return vec_select(vec_less(vec_abs(x), vec_set(1)), vec_multiply(x, series),
                      vec_copy_sign(half_exponentials(x, -1), x));
}

/* log(1 + x), within 3 ULP. The second term makes up for what the sum lost. */
static inline vec vec_log1p(vec x) {
    vec one = vec_set(1), sum = vec_add(x, one), logarithm = vec_log(sum);
    vec lost = vec_divide(vec_subtract(x, vec_subtract(sum, one)), sum);
    return vec_copy_sign(
        vec_select(vec_less(vec_abs(logarithm), vec_set(INFINITY)), vec_add(logarithm, lost), logarithm), x);
}

/* log(1 + near), or log(2 size) where a square of that could overflow. */
ALWAYS_INLINE vec area_function(vec size, vec near) {
    vec_mask far = vec_less(vec_set(0x1p28F), size);
    return vec_add(vec_log1p(vec_select(far, size, near)),
                   vec_select(far, vec_set((float)M_LN2), vec_set(0)));
}

/* These three are within 4 ULP. */
ALWAYS_INLINE vec vec_asinh(vec x) {
    vec size = vec_abs(x), square = vec_multiply(x, x), one = vec_set(1);
    vec rise = vec_divide(square, vec_add(vec_sqrt(vec_add(square, one)), one));
    return vec_copy_sign(area_function(size, vec_add(size, rise)), x);
}

ALWAYS_INLINE vec vec_acosh(vec x) {
    vec excess = vec_subtract(x, vec_set(1));
    vec near = vec_add(excess, vec_sqrt(vec_multiply(excess, vec_add(x, vec_set(1)))));
    return vec_select(vec_less(excess, vec_set(0)), vec_set(NAN), area_function(x, near));
}

ALWAYS_INLINE vec vec_atanh(vec x) {
    vec size = vec_abs(x), ratio = vec_divide(vec_add(size, size), vec_subtract(vec_set(1), size));
    return vec_copy_sign(vec_multiply(vec_log1p(ratio), vec_set(0.5F)), x);
}

#endif
