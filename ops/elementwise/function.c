/* The functions of one real number: rounding, roots, exponentials, and the circular and hyperbolic ones. */
#include "ops/elementwise/elementwise.h"

/* A function that has a vector operation, and a loop for float64. */
#define VECTOR_FUNCTION(stem, vector, ...)           \
    extern const struct kernel map_##stem##_float64; \
    const struct op op_##stem = {__VA_ARGS__,        \
                                 LOOPS(vector, .float64 = &map_##stem##_float64, .flops = LIBM_FLOPS)}

#define FROM_THE_START .since = 1, FLOAT_FUNCTION(13), .attributes = CONSUMED_INPUTS

VECTOR_FUNCTION(floor, VECTOR_FLOOR, .name = "Floor", FROM_THE_START);
VECTOR_FUNCTION(ceil, VECTOR_CEIL, .name = "Ceil", FROM_THE_START);
VECTOR_FUNCTION(reciprocal, VECTOR_RECIPROCAL, .name = "Reciprocal", FROM_THE_START);
VECTOR_FUNCTION(sqrt, VECTOR_SQRT, .name = "Sqrt", FROM_THE_START);
VECTOR_FUNCTION(exp, VECTOR_EXP, .name = "Exp", FROM_THE_START);
VECTOR_FUNCTION(log, VECTOR_LOG, .name = "Log", FROM_THE_START);
VECTOR_FUNCTION(tanh, VECTOR_TANH, .name = "Tanh", FROM_THE_START);
VECTOR_FUNCTION(sin, VECTOR_SIN, .name = "Sin", .since = 7, FLOAT_FUNCTION(22));
VECTOR_FUNCTION(cos, VECTOR_COS, .name = "Cos", .since = 7, FLOAT_FUNCTION(22));
VECTOR_FUNCTION(atan, VECTOR_ATAN, .name = "Atan", .since = 7, FLOAT_FUNCTION(22));
VECTOR_FUNCTION(round, VECTOR_ROUND, .name = "Round", .since = 11, FLOAT_FUNCTION(22));
VECTOR_FUNCTION(erf, VECTOR_ERF, .name = "Erf", .since = 13, FLOAT_FUNCTION(13));
VECTOR_FUNCTION(tan, VECTOR_TAN, .name = "Tan", .since = 7, FLOAT_FUNCTION(22));
VECTOR_FUNCTION(asin, VECTOR_ASIN, .name = "Asin", .since = 7, FLOAT_FUNCTION(22));
VECTOR_FUNCTION(acos, VECTOR_ACOS, .name = "Acos", .since = 7, FLOAT_FUNCTION(22));
VECTOR_FUNCTION(sinh, VECTOR_SINH, .name = "Sinh", .since = 9, FLOAT_FUNCTION(22));
VECTOR_FUNCTION(cosh, VECTOR_COSH, .name = "Cosh", .since = 9, FLOAT_FUNCTION(22));
VECTOR_FUNCTION(asinh, VECTOR_ASINH, .name = "Asinh", .since = 9, FLOAT_FUNCTION(22));
VECTOR_FUNCTION(acosh, VECTOR_ACOSH, .name = "Acosh", .since = 9, FLOAT_FUNCTION(22));
VECTOR_FUNCTION(atanh, VECTOR_ATANH, .name = "Atanh", .since = 9, FLOAT_FUNCTION(22));
VECTOR_FUNCTION(expm1, VECTOR_EXPM1, .name = "Expm1", .since = 29, FLOAT_FUNCTION(22));
VECTOR_FUNCTION(log1p, VECTOR_LOG1P, .name = "Log1p", .since = 29, FLOAT_FUNCTION(22));

/* It took integers at first. */
const struct op op_erf_9 = {
    .name = "Erf",
    .since = 9,
    .until = 13,
    UNARY,
    .types = TYPES({'T', IEEE_FLOATS | INTEGERS, 9}),
    LOOPS(VECTOR_ERF, .float64 = &map_erf_float64),
};
