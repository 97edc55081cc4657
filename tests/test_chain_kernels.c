/* Holds each vector operation, on each instruction set, against its formula in double precision. With the
 * argument "all", it tries every float32, which takes about an hour. */
#include "kernels/chain.h"
#include "kernels/isa.h"

#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define ALPHA 0.75F
#define BETA 1.5F

/* The operation, its error bound in ULP, the size below which the ULP stops shrinking, and the formula. */
#define CASES(CASE)                                                                                \
    CASE(ADD, 0.5, 0, a + b)                                                                       \
    CASE(SUBTRACT, 0.5, 0, a - b)                                                                  \
    CASE(MULTIPLY, 0.5, 0, (a * b))                                                                \
    CASE(DIVIDE, 0.5, 0, a / b)                                                                    \
    CASE(MAX, 0, 0, isnan(a) || a > b ? a : b)                                                     \
    CASE(MIN, 0, 0, isnan(a) || a < b ? a : b)                                                     \
    CASE(PRELU, 0.5, 0, a < 0 ? a * b : a)                                                         \
    CASE(CLAMP, 0, 0, clamp(a, ALPHA, BETA))                                                       \
    CASE(AFFINE, 1, BETA * 2, (ALPHA * a + BETA))                                                  \
    CASE(NEGATE, 0, 0, -a)                                                                         \
    CASE(ABS, 0, 0, fabs(a))                                                                       \
    CASE(SIGN, 0, 0, isnan(a) ? a : (a > 0) - (a < 0))                                             \
    CASE(FLOOR, 0, 0, floor(a))                                                                    \
    CASE(CEIL, 0, 0, ceil(a))                                                                      \
    CASE(ROUND, 0, 0, rint(a))                                                                     \
    CASE(RECIPROCAL, 0.5, 0, 1 / a)                                                                \
    CASE(SQRT, 0.5, 0, sqrt(a))                                                                    \
    CASE(HALF_POWER, 0.5, 0, pow(a, 0.5))                                                          \
    CASE(EXP, 2.5, 0, exp(a))                                                                      \
    CASE(LOG, 1.5, 0, log(a))                                                                      \
    CASE(SIN, 3, 0, sin(a))                                                                        \
    CASE(COS, 3, 0, cos(a))                                                                        \
    CASE(ATAN, 3, 0, atan(a))                                                                      \
    CASE(TANH, 7, 0, tanh(a))                                                                      \
    CASE(ERF, 8, 0, erf(a))                                                                        \
    CASE(SIGMOID, 4, 0, 1 / (1 + exp(-a)))                                                         \
    CASE(LEAKY_RELU, 0.5, 0, a < 0 ? ALPHA * a : a)                                                \
    CASE(THRESHOLDED_RELU, 0, 0, a > ALPHA ? a : 0)                                                \
    CASE(SHRINK, 0.5, 0, a<-ALPHA ? a + BETA : a> ALPHA ? a - BETA : 0)                            \
    CASE(HARD_SIGMOID, 1, 1, clamp((ALPHA * a + BETA), 0, 1))                                      \
    CASE(HARD_SWISH, 2, fabs(a), (a * clamp(ALPHA * a + BETA, 0, 1)))                              \
    CASE(SWISH, 4, fabs(a), a / (1 + exp(-ALPHA * a)))                                             \
    CASE(GELU, 4, fabs(a), (a * erfc(-a / sqrt(2)) / 2))                                           \
    CASE(GELU_TANH, 4, fabs(a), (a * (1 + tanh(sqrt(2 / M_PI) * (a + 0.044715 * a * a * a))) / 2)) \
    CASE(ELU, 3, 0, a < 0 ? ALPHA * expm1(a) : a)                                                  \
    CASE(SELU, 4, 0, (BETA * (a < 0 ? ALPHA * expm1(a) : a)))                                      \
    CASE(CELU, 4, 0, a < 0 ? ALPHA * expm1(a / ALPHA) : a)                                         \
    CASE(SOFTPLUS, 5, 0, a > 100 ? a : log1p(exp(a)))                                              \
    CASE(SOFTSIGN, 1.5, 0, a / (1 + fabs(a)))                                                      \
    CASE(MISH, 4, fabs(a), (a * tanh(log1p(exp(a)))))                                              \
    CASE(TAN, 7, 0, tan(a))                                                                        \
    CASE(ASIN, 3, 0, asin(a))                                                                      \
    CASE(ACOS, 3, 0, acos(a))                                                                      \
    CASE(SINH, 4, 0, sinh(a))                                                                      \
    CASE(COSH, 4, 0, cosh(a))                                                                      \
    CASE(ASINH, 4, 0, asinh(a))                                                                    \
    CASE(ACOSH, 4, 0, acosh(a))                                                                    \
    CASE(ATANH, 4, 0, atanh(a))                                                                    \
    CASE(EXPM1, 3, 0, expm1(a))                                                                    \
    CASE(LOG1P, 3, 0, log1p(a))

static double clamp(double x, double low, double high) {
    return x < low ? low : x > high ? high : x;
}

struct expectation {
    const char *name;
    double bound, floor, value;
};

static struct expectation expect(enum vector_op op, double a, double b) {
    switch (op) {
#define CASE(name, bound, floor, formula) \
    case VECTOR_##name:                   \
        return (struct expectation){#name, bound, floor, formula};
        CASES(CASE)
    default:
        fail_msg("operation %d has no formula", op);
        return (struct expectation){0};
    }
}

static double error_in_ulp(float actual, struct expectation expected) {
    if (isnan(expected.value) || isnan(actual))
        return isnan(expected.value) && isnan(actual) ? 0 : INFINITY;
    if (actual == (float)expected.value && expected.value != 0)
        return 0;
    if (actual == 0 && expected.value == 0)
        return !signbit(actual) == !signbit(expected.value) ? 0 : INFINITY;
    double size = fmax(fmax(fabs(expected.value), expected.floor), FLT_MIN);
    return isinf(size) ? INFINITY : fabs(actual - expected.value) / ldexp(FLT_EPSILON, ilogb(size));
}

static void check_row(enum vector_op op, struct row_input a, struct row_input b, int count) {
    float *out = malloc((size_t)count * sizeof *out);
    const struct isa *isa;
    b = vector_op_is_binary(op) ? b : a;
    for (int index = 0; (isa = isa_available(index)); index++) {
        isa->chain->rows[op](out, a, b, count, ALPHA, BETA);
        for (int i = 0; i < count; i++) {
            float x = a.data[i * a.step], y = b.data[i * b.step];
            struct expectation expected = expect(op, x, y);
            double error = error_in_ulp(out[i], expected);
            if (error > expected.bound)
                fail_msg("%s of %.9g and %.9g on %s is %.9g, %.2f ULP from %.9g", expected.name, x, y,
                         isa->name, out[i], error, expected.value);
        }
    }
    free(out);
}

static void errors_stay_within_their_bounds(void **state) {
    enum { BLOCK = 1024 };
    uint64_t stride = *(const uint64_t *)*state;
    for (uint64_t first = 0; first <= UINT32_MAX; first += BLOCK * stride) {
        float numbers[BLOCK], other = -2.3F;
        for (uint64_t i = 0; i < BLOCK; i++)
            memcpy(&numbers[i], &(uint32_t){(uint32_t)(first + i * stride)}, sizeof *numbers);
        for (enum vector_op op = VECTOR_NONE + 1; op < VECTOR_OP_COUNT; op++)
            check_row(op, (struct row_input){numbers, 1}, (struct row_input){&other, 0}, BLOCK);
    }
}

static const float specials[] = {0,       -0.0F,    INFINITY,     -INFINITY,     NAN,    FLT_MAX, -FLT_MAX,
                                 FLT_MIN, -FLT_MIN, FLT_TRUE_MIN, -FLT_TRUE_MIN, 1,      -1,      0.5F,
                                 -0.5F,   2.5F,     88.72283F,    88.72284F,     -87.4F, -103.9F, -104};

static void special_values_are_as_in_libm(void **state) {
    (void)state;
    enum { COUNT = sizeof specials / sizeof *specials };
    for (enum vector_op op = VECTOR_NONE + 1; op < VECTOR_OP_COUNT; op++)
        for (int i = 0; i < COUNT; i++)
            check_row(op, (struct row_input){specials, 1}, (struct row_input){&specials[i], 0}, COUNT);
}

static void limits_are_exact(void **state) {
    (void)state;
    static const struct {
        enum vector_op op;
        float x, expected;
    } cases[] = {
        {VECTOR_EXP, 0, 1},      {VECTOR_EXP, -INFINITY, 0},     {VECTOR_LOG, 1, 0},
        {VECTOR_COS, 0, 1},      {VECTOR_TANH, 10, 1},           {VECTOR_TANH, -INFINITY, -1},
        {VECTOR_ERF, 5, 1},      {VECTOR_ERF, -INFINITY, -1},    {VECTOR_SIGMOID, 0, 0.5F},
        {VECTOR_SIGMOID, 20, 1}, {VECTOR_SIGMOID, -INFINITY, 0}, {VECTOR_GELU, 6, 6},
        {VECTOR_GELU, -20, 0},
    };
    const struct isa *isa;
    for (int index = 0; (isa = isa_available(index)); index++) {
        for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
            struct row_input x = {&cases[i].x, 1};
            float actual;
            isa->chain->rows[cases[i].op](&actual, x, x, 1, 0, 0);
            if (actual != cases[i].expected)
                fail_msg("case %zu on %s gives %.9g", i, isa->name, actual);
        }
    }
}

static void rows_of_every_length_are_whole(void **state) {
    (void)state;
    for (int count = 1; count <= 3 * MAX_LANES; count++) {
        float *a = malloc((size_t)count * sizeof *a), *b = malloc((size_t)count * sizeof *b);
        for (int i = 0; i < count; i++) {
            a[i] = 4 * sinf((float)(i + count));
            b[i] = 3 * cosf((float)(i * count));
        }
        for (enum vector_op op = VECTOR_NONE + 1; op < VECTOR_OP_COUNT; op++)
            for (int steps = vector_op_is_binary(op) ? 1 : 3; steps < 4; steps++)
                check_row(op, (struct row_input){a, steps & 1}, (struct row_input){b, steps >> 1}, count);
        free(a);
        free(b);
    }
}

int main(int argc, char **argv) {
    uint64_t stride = argc > 1 && strcmp(argv[1], "all") == 0 ? 1 : 30011;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(errors_stay_within_their_bounds, &stride),
        cmocka_unit_test(special_values_are_as_in_libm),
        cmocka_unit_test(limits_are_exact),
        cmocka_unit_test(rows_of_every_length_are_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
