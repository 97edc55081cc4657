/* The functions of wide.h. Each formula gives NaN where it does not hold, and libm does those elements. */
#include "kernels/wide.h"

#include "kernels/simd/wide.h"

#include <float.h>

/* With fewer lanes, libm and its tables are as fast. */
enum { FORMULAS_PAY = WIDE_LANES >= 4 };

static double from_libm(enum wide_op op, double a, double b) {
    static double (*const unary[])(double) = {
        [WIDE_EXP] = exp, [WIDE_LOG] = log, [WIDE_SIN] = sin, [WIDE_COS] = cos, [WIDE_TANH] = tanh};
    return op == WIDE_NARROW_POWER ? powf((float)a, (float)b) : unary[op](a);
}

ALWAYS_INLINE uvec is_whole(dvec x) {
    dvec size = dvec_abs(x);
    return (uvec)((size >= 0x1p52) | (size + 0x1p52 - 0x1p52 == size));
}

/* x = 2^n (1 + f), with 1 + f between the roots of 1/2 and 2, and log(1 + f) = 2 atanh(f / (2 + f)). If
 * `narrow`, it has only 38 right bits. */
ALWAYS_INLINE dvec logarithm(dvec x, bool narrow) {
    uvec one = (uvec)dvec_set(1), exponent = ((uvec)x + one - (uvec)dvec_set(M_SQRT1_2)) >> 52;
    dvec n = (dvec)(exponent | (uvec)dvec_set(0x1p52)) - (0x1p52 + 1023);
    dvec f = (dvec)((uvec)x - (exponent << 52) + one) - 1, s = f / (f + 2), square = s * s;
    static const double even[] = {2. / 3, 2. / 7, 2. / 11, 2. / 15, 2. / 19},
                        odd[] = {2. / 5, 2. / 9, 2. / 13, 2. / 17, 2. / 21};
    int degree = narrow ? 2 : 4;
    dvec fourth = square * square,
         rest = dvec_fma(square, wide_horner(fourth, odd, degree), wide_horner(fourth, even, degree));
    dvec result = dvec_fma(s, dvec_fma(square, rest, -f), n * WIDE_LN2_LOW) + f;
    result = dvec_fma(n, dvec_set(WIDE_LN2_HIGH), result);
    return DVEC_SELECT((x >= DBL_MIN) & (x <= DBL_MAX), result,
                       DVEC_SELECT(x == 0, dvec_set(-INFINITY), dvec_set(NAN)));
}

/* sin(x + quarters * pi / 2). That angle is in three parts, of which two have exact products with n. */
ALWAYS_INLINE dvec sine(dvec x, uint64_t quarters) {
    dvec shifted = x * M_2_PI + WIDE_ROUNDER, n = shifted - WIDE_ROUNDER;
    dvec r = x - n * 0x1.921fb544p+0 - n * 0x1.0b4611a6p-34 - n * 0x1.3198a2e037073p-69, square = r * r;
    dvec odd = r * WIDE_POLYNOMIAL(square, 1, -1. / 6, 1. / 120, -1. / 5040, 1. / 362880, -1. / 39916800,
                                   1. / 6227020800, -1. / 1307674368000, 1. / 355687428096000);
    dvec even = WIDE_POLYNOMIAL(square, 1, -1. / 2, 1. / 24, -1. / 720, 1. / 40320, -1. / 3628800,
                                1. / 479001600, -1. / 87178291200, 1. / 20922789888000);
    uvec quadrant = (uvec)shifted + quarters;
    dvec result = (dvec)((uvec)DVEC_SELECT((quadrant & 1) != 0, even, odd) ^ quadrant >> 1 << 63);
    return DVEC_SELECT(dvec_abs(x) < 0x1p20, result, dvec_set(NAN));
}

/* e / (e + 2), where e = exp(2x) - 1. */
ALWAYS_INLINE dvec hyperbolic_tangent(dvec x) {
    dvec size = dvec_abs(x), n, q = split_exp(DVEC_SELECT(size > 20, dvec_set(40), size + size), &n, false);
    dvec scale = (dvec)((uvec)(n + (0x1p52 + 1023)) << 52), e = scale * q + (scale - 1);
    return dvec_copy_sign(e / (e + 2), x);
}

/* `exponent` is b log |a|. */
ALWAYS_INLINE dvec narrow_power(dvec a, dvec b, dvec exponent) {
    dvec size = dvec_exp(exponent, true);
    dvec whole_power = select_bits(is_whole(b * 0.5), size, dvec_copy_sign(size, a));
    return select_bits(is_whole(b), whole_power, DVEC_SELECT(a < 0, dvec_set(NAN), size));
}

/* Sets `out` to an expression on the vectors `x` and `y`, and notes which lanes have been NaN. */
#define EACH_WIDE(expression)                                                                             \
    for (int64_t at = 0; at < count; at += WIDE_LANES) {                                                  \
        int64_t lanes = min_i64(WIDE_LANES, count - at);                                                  \
        dvec x = dvec_load_first(a + at, lanes), y = dvec_load_first(b + at, lanes), result = expression; \
        failed |= (uvec)(result != result); /* NOLINT(misc-redundant-expression) */                       \
        dvec_store_first(out + at, result, lanes);                                                        \
        (void)y;                                                                                          \
    }

/* Returns whether every result is a number. */
static bool apply_formula(enum wide_op op, double *out, const double *a, const double *b, int64_t count) {
    uvec failed = {0};
    if (op == WIDE_EXP) {
        EACH_WIDE(dvec_exp(x, false))
    } else if (op == WIDE_LOG) {
        EACH_WIDE(logarithm(x, false))
    } else if (op == WIDE_SIN || op == WIDE_COS) {
        EACH_WIDE(sine(x, op == WIDE_COS))
    } else if (op == WIDE_TANH) {
        EACH_WIDE(hyperbolic_tangent(x))
    } else {
        /* In two passes, because the processor cannot overlap the turns of one that long. */
        EACH_WIDE(y * logarithm(dvec_abs(x), true))
        EACH_WIDE(narrow_power(x, y, dvec_load_first(out + at, lanes)))
    }
    return !vec_any(vec_either_nan((union wide_view){(dvec)failed}.floats, vec_set(0)));
}

static void apply(enum wide_op op, double *out, const double *a, const double *b, int64_t count) {
    if (FORMULAS_PAY && apply_formula(op, out, a, b, count))
        return;
    for (int64_t i = 0; i < count; i++)
        if (!FORMULAS_PAY || isnan(out[i]))
            out[i] = from_libm(op, a[i], b[i]);
}

static void accumulate(float *restrict y, const float *restrict x, double *restrict totals, int64_t count) {
    for (int64_t at = 0; at < count; at++)
        y[at] = (float)(totals[at] += x[at]);
}

const struct wide_functions FOR_ISA(wide) = {apply, accumulate};
