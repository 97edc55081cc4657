/* Holds the float64 functions of each instruction set against libm's in long double. */
#include "kernels/wide.h"

#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

/* With their error bounds in ULP. */
static const struct {
    long double (*formula)(long double);
    double bound;
} unary[] = {
    [WIDE_EXP] = {expl, 1.5}, [WIDE_LOG] = {logl, 1.5}, [WIDE_SIN] = {sinl, 3},
    [WIDE_COS] = {cosl, 3},   [WIDE_TANH] = {tanhl, 3},
};

static bool is_the_same(double a, double b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static bool is_right(enum wide_op op, double a, double b, double actual) {
    if (op == WIDE_NARROW_POWER) {
        float expected = (float)pow(a, b), rounded = (float)actual;
        return is_the_same(rounded, expected) ||
               (expected != 0 && nextafterf(rounded, expected) == expected && rounded != 0);
    }
    long double expected = unary[op].formula(a);
    if (!isfinite((double)expected) || expected == 0)
        return is_the_same(actual, (double)expected);
    return fabsl(actual - expected) <=
           unary[op].bound * ldexpl(DBL_EPSILON, ilogb(fmax(fabs((double)expected), DBL_MIN)));
}

/* The blocks have the exact size, so that the sanitizers see any overrun. */
static void check(enum wide_op op, const double *numbers, double exponent, int count) {
    size_t bytes = (size_t)count * sizeof(double);
    double *a = malloc(bytes), *b = malloc(bytes), *out = malloc(bytes);
    for (int i = 0; i < count; i++) {
        a[i] = op == WIDE_NARROW_POWER ? (float)numbers[i] : numbers[i];
        b[i] = (float)exponent;
    }
    for (int index = 0; isa_available(index); index++) {
        isa_available(index)->wide->apply(op, out, a, b, count);
        for (int i = 0; i < count; i++)
            if (!is_right(op, a[i], b[i], out[i]))
                fail_msg("operation %d of %a and %a on %s is %a", op, a[i], b[i], isa_available(index)->name,
                         out[i]);
    }
    free(a);
    free(b);
    free(out);
}

static void errors_stay_within_their_bounds_at_every_size_and_length(void **state) {
    (void)state;
    enum { LONGEST = 67, ROUNDS = 600 };
    double numbers[LONGEST], phase = 0;
    for (int round = 0; round < ROUNDS; round++) {
        int count = 1 + round % LONGEST, scale = round % 5 ? round % 31 - 8 : round * 7 % 2090 - 1070;
        for (int i = 0; i < count; i++)
            numbers[i] = ldexp(sin(phase += 1.1), scale);
        for (enum wide_op op = 0; op < WIDE_OP_COUNT; op++)
            check(op, numbers, round % 2 ? round % 13 - 6 : 4 * sin(phase), count);
    }
}

static void special_values_are_as_in_libm(void **state) {
    (void)state;
    static const double specials[] = {0,
                                      -0.0,
                                      INFINITY,
                                      -INFINITY,
                                      NAN,
                                      DBL_MAX,
                                      -DBL_MAX,
                                      DBL_MIN,
                                      DBL_TRUE_MIN,
                                      1,
                                      -1,
                                      0.5,
                                      -0.5,
                                      2,
                                      -3,
                                      2.5,
                                      -0.25,
                                      709.78,
                                      709.79,
                                      -708.5,
                                      -745.1,
                                      -745.2,
                                      M_PI,
                                      M_PI_2,
                                      0x1p19 * M_PI_2,
                                      0x1p52 - 0.5,
                                      -0x1p52 - 1,
                                      0x1p24 - 1};
    enum { COUNT = sizeof specials / sizeof *specials };
    for (enum wide_op op = 0; op < WIDE_OP_COUNT; op++)
        for (int i = 0; i < (op == WIDE_NARROW_POWER ? COUNT : 1); i++)
            check(op, specials, specials[i], COUNT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_stay_within_their_bounds_at_every_size_and_length),
        cmocka_unit_test(special_values_are_as_in_libm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
