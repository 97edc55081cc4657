/* Add, Sub and Mul. */
#include "ops/elementwise/elementwise.h"

extern const struct kernel add_float64, add_integer, subtract_float64, subtract_integer, multiply_float64,
    multiply_integer;

#define ARITHMETIC                                                     \
    .since = 7, .inputs = "TT", .outputs = "T", .infer = infer_binary, \
    .types = TYPES(FLOAT_RULES('T', 13), {'T', WIDE_INTEGERS, 6}, {'T', SMALL_INTEGERS, 14})

const struct op op_add = {
    .name = "Add",
    ARITHMETIC,
    LOOPS(VECTOR_ADD, &add_float64, &add_integer, &add_integer, dim_add),
};

const struct op op_sub = {
    .name = "Sub",
    ARITHMETIC,
    LOOPS(VECTOR_SUBTRACT, &subtract_float64, &subtract_integer, &subtract_integer, dim_subtract),
};

const struct op op_mul = {
    .name = "Mul",
    ARITHMETIC,
    LOOPS(VECTOR_MULTIPLY, &multiply_float64, &multiply_integer, &multiply_integer, dim_multiply),
};
