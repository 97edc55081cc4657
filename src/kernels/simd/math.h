/* Elementary functions of vectors. tools/fit_math.py fits the polynomials.
 *
 * Each error bound is in units in the last place (ULP) of the exact result, and holds for every float32 on
 * every instruction set. NaN passes on. Infinities, subnormals and the sign of zero are as in libm. */
#ifndef KERNELS_SIMD_MATH_H
#define KERNELS_SIMD_MATH_H

#include "kernels/simd/simd.h"

#include <math.h>

/* ln 2 in two parts. The first has so few bits that its product with an exponent is exact. */
#define LN2_HIGH 0x1.62ep-1F
#define LN2_LOW 0x1.0bfbe8p-15F

ALWAYS_INLINE vec vec_negate(vec x) {
    return vec_subtract(vec_set(-0.0F), x);
}

ALWAYS_INLINE vec horner(vec x, const float *coefficients, int degree) {
    vec sum = vec_set(coefficients[degree]);
    UNROLLED_FOR (i, degree) {
        sum = vec_fma(sum, x, vec_set(coefficients[degree - 1 - i]));
    }
    return sum;
}

/* The coefficients follow `x`, the lowest power first. */
#define POLYNOMIAL(x, ...) \
    horner(x, (const float[]){__VA_ARGS__}, (int)(sizeof((const float[]){__VA_ARGS__}) / sizeof(float)) - 1)

/* Returns r, where x = n ln 2 + r, n is an integer and |r| <= ln 2 / 2. */
ALWAYS_INLINE vec split_by_ln2(vec x, vec *n) {
    vec rounder = vec_set(0x1.8p23F); /* a sum with this has no bits for a fraction */
    *n = vec_subtract(vec_fma(x, vec_set((float)M_LOG2E), rounder), rounder);
    return vec_fma(*n, vec_set(-LN2_LOW), vec_fma(*n, vec_set(-LN2_HIGH), x));
}

/* exp(x) * 2^shift, for x <= 128 or NaN. */
ALWAYS_INLINE vec scaled_exp(vec x, int shift) {
    vec n, r = split_by_ln2(vec_at_least(x, vec_set(-128)), &n);
    return vec_scale(POLYNOMIAL(r, 1, 0.9999997F, 0.4999915F, 0.16667636F, 0.04189793F, 0.008290315F),
                     shift ? vec_add(n, vec_set((float)shift)) : n);
}

/* vec_exp for x <= 128 or NaN, which saves an operation. */
ALWAYS_INLINE vec vec_exp_bounded(vec x) {
    return scaled_exp(x, 0);
}

/* Within 2.5 ULP. exp(0) is exactly 1. */
ALWAYS_INLINE vec vec_exp(vec x) {
    return vec_exp_bounded(vec_at_most(x, vec_set(128)));
}

/* exp(x) - 1, within 3 ULP. Unlike libm's, it makes -0 into 0. */
ALWAYS_INLINE vec vec_expm1(vec x) {
    vec n, r = split_by_ln2(vec_clamp(x, vec_set(-32), vec_set(128)), &n);
    vec series = POLYNOMIAL(r, 1, 0.49999997F, 0.16666543F, 0.0416672F, 0.008366514F, 0.0013882522F);
    return vec_scale(vec_fma(r, series, vec_subtract(vec_set(1), vec_scale(vec_set(1), vec_negate(n)))), n);
}

/* Within 1.5 ULP. */
ALWAYS_INLINE vec vec_log(vec x) {
    /* x = 2^n (1 + f), with 1 + f between the roots of 1/2 and 2. The shift keeps x * root normal. */
    vec_mask small = vec_less(x, vec_set(1));
    vec root = vec_select(small, vec_set((float)M_SQRT2 * 0x1p32F), vec_set((float)M_SQRT2 * 0x1p-32F));
    vec minus_n =
        vec_subtract(vec_select(small, vec_set(32), vec_set(-32)), vec_exponent(vec_multiply(x, root)));
    vec f = vec_subtract(vec_scale(x, minus_n), vec_set(1));
    vec series = POLYNOMIAL(f, -0.4999999F, 0.3333395F, -0.25001755F, 0.19962072F, -0.16570508F, 0.14917974F,
                            -0.14307521F, 0.08734841F);
    vec rest = vec_fma(vec_multiply(f, f), series, vec_multiply(minus_n, vec_set(-LN2_LOW)));
    vec result = vec_fma(minus_n, vec_set(-LN2_HIGH), vec_add(f, rest));
    result = vec_select(vec_less(x, vec_set(INFINITY)), result, x);
    result = vec_select(vec_less(x, vec_set(0)), vec_set(NAN), result);
    return vec_select(vec_equal(x, vec_set(0)), vec_set(-INFINITY), result);
}

/* sin(x + phase * pi), for a phase of 0 or 1/2. The C library's `exact` takes the lanes that are too large to
 * reduce by pi in three parts, and all lanes where vec_fma rounds twice. */
ALWAYS_INLINE vec shifted_sine(vec x, float phase, float (*exact)(float)) {
    vec turns = vec_round(vec_fma(x, vec_set((float)M_1_PI), vec_set(phase)));
    vec n = vec_subtract(turns, vec_set(phase)), half = vec_multiply(turns, vec_set(0.5F));
    vec r = vec_fma(n, vec_set(-0x1.921fb6p+1F), x);
    r = vec_fma(n, vec_set(0x1.ee59dap-49F), vec_fma(n, vec_set(0x1.777a5cp-24F), r));
    r = vec_select(vec_equal(n, vec_set(0)), x, r); /* which keeps -0 */
    r = vec_select(vec_equal(half, vec_floor(half)), r, vec_negate(r));
    vec result = vec_multiply(
        r, POLYNOMIAL(vec_multiply(r, r), 1, -0.16666658F, 0.008333045F, -0.00019807943F, 2.6019497e-06F));
    result = vec_clamp(result, vec_set(-1), vec_set(1));
    vec_mask hard = vec_less(vec_set(FMA_IS_FUSED ? 0x1p17F : -1), vec_abs(x));
    if (!vec_any(hard))
        return result;
    float lanes[LANES];
    vec_store(lanes, x);
    for (int i = 0; i < LANES; i++)
        lanes[i] = exact(lanes[i]);
    return vec_select(hard, vec_load(lanes), result);
}

/* These three are within 3 ULP. */
ALWAYS_INLINE vec vec_sin(vec x) {
    return shifted_sine(x, 0, sinf);
}

ALWAYS_INLINE vec vec_cos(vec x) {
    return shifted_sine(x, 0.5F, cosf);
}

ALWAYS_INLINE vec vec_atan(vec x) {
    vec size = vec_abs(x), one = vec_set(1), t = vec_divide(vec_min(one, size), vec_max(one, size));
    vec angle =
        vec_multiply(t, POLYNOMIAL(vec_multiply(t, t), 1, -0.33333153F, 0.19993773F, -0.14211056F,
                                   0.106660046F, -0.07552215F, 0.043211862F, -0.016367929F, 0.0029206923F));
    return vec_copy_sign(vec_select(vec_less(one, size), vec_subtract(vec_set((float)M_PI_2), angle), angle),
                         x);
}

/* The quotient of an odd polynomial and an even one, which levels out at -1 and 1. */
ALWAYS_INLINE vec saturating_quotient(vec x, vec above, vec below) {
    return vec_clamp(vec_divide(vec_multiply(x, above), below), vec_set(-1), vec_set(1));
}

/* Within 7 ULP, and never beyond -1 or 1. */
ALWAYS_INLINE vec vec_tanh(vec x) {
    x = vec_clamp(x, vec_set(-10), vec_set(10));
    vec square = vec_multiply(x, x);
    return saturating_quotient(
        x, POLYNOMIAL(square, 1, 0.13415854F, 0.0035370714F, 2.1299267e-05F, 1.4332863e-08F),
        POLYNOMIAL(square, 1, 0.4674918F, 0.026034463F, 0.00033537607F, 8.171822e-07F));
}

/* Within 8 ULP, and never beyond -1 or 1. */
ALWAYS_INLINE vec vec_erf(vec x) {
    x = vec_clamp(x, vec_set(-4.5F), vec_set(4.5F));
    vec square = vec_multiply(x, x);
    return saturating_quotient(
        x,
        POLYNOMIAL(square, 1.1283791F, 0.18966608F, 0.052667975F, 0.0037383127F, 0.00028506128F,
                   2.066476e-06F),
        POLYNOMIAL(square, 1, 0.50141996F, 0.113818645F, 0.014914209F, 0.0011573678F, 3.8270005e-05F));
}

ALWAYS_INLINE vec exp_of_minus_abs(vec x) {
    return vec_exp_bounded(vec_copy_sign(x, vec_set(-1)));
}

/* Within 4 ULP, far into the negative tail too. */
ALWAYS_INLINE vec vec_sigmoid(vec x) {
    vec e = exp_of_minus_abs(x);
    return vec_divide(vec_select(vec_less(x, vec_set(0)), e, vec_set(1)), vec_add(e, vec_set(1)));
}

/* log(1 + exp(x)), within 5 ULP. */
ALWAYS_INLINE vec vec_softplus(vec x) {
    vec e = exp_of_minus_abs(x);
    vec series = POLYNOMIAL(e, 1, -0.49999648F, 0.33321324F, -0.24857163F, 0.19153655F, -0.13753802F,
                            0.07920452F, -0.030065786F, 0.0053648227F);
    return vec_fma(e, series, vec_at_least(x, vec_set(0)));
}

/* The next four are x times a gate between 0 and 1, which is within 2.7e-7 of the exact one. */

/* The gate is sigmoid(-minus). */
ALWAYS_INLINE vec vec_gated(vec x, vec minus) {
    return vec_divide(x, vec_add(vec_exp(minus), vec_set(1)));
}

/* The gate is the normal distribution. */
ALWAYS_INLINE vec vec_gelu(vec x) {
    vec half = vec_set(0.5F);
    return vec_multiply(x, vec_fma(vec_erf(vec_multiply(x, vec_set((float)M_SQRT1_2))), half, half));
}

/* The gate is (1 + tanh(u)) / 2 = sigmoid(2u), where u = sqrt(2 / pi) (x + 0.044715 x^3). */
ALWAYS_INLINE vec vec_gelu_tanh(vec x) {
    vec slope = POLYNOMIAL(vec_multiply(x, x), (float)(-M_2_SQRTPI * M_SQRT2),
                           (float)(-M_2_SQRTPI * M_SQRT2 * 0.044715));
    return vec_gated(x, vec_multiply(x, slope));
}

/* The gate is tanh(softplus(x)) = s / (s + 2), where s = (1 + exp(x))^2 - 1. */
ALWAYS_INLINE vec vec_mish(vec x) {
    vec e = vec_exp_bounded(vec_at_most(x, vec_set(16))), s = vec_multiply(e, vec_add(e, vec_set(2)));
    return vec_multiply(x, vec_divide(s, vec_add(s, vec_set(2))));
}

#endif
