/* Add, Sub, Mul, Div, Mod, Neg, Abs and Sign. */
#include "ops/elementwise/elementwise.h"

extern const struct kernel map_add_int8, map_subtract_int8, map_divide_int64, map_divide_uint64,
    map_mod_float32, map_mod_float64, map_mod_int64, map_mod_uint64, map_negate_int8, map_abs_int8,
    map_abs_uint8, map_abs_uint64, map_sign_float64, map_sign_int8, map_sign_int32, map_sign_int64,
    map_sign_uint64;

static int64_t negate(struct symbols *symbols, int64_t a, int64_t same) {
    (void)same;
    return dim_subtract(symbols, 0, a);
}

static int64_t magnitude(struct symbols *symbols, int64_t a, int64_t same) {
    return dim_max(symbols, a, negate(symbols, a, same));
}

/* 1 or -1, either of them for 0, and Dyn if it is not proven. */
static int64_t sign_of(struct symbols *symbols, int64_t a) {
    return dim_at_most(symbols, 0, a) ? 1 : dim_at_most(symbols, a, 0) ? -1 : DIM_DYN;
}

/* Dimensions divide by rounding down, which is truncation for magnitudes. */
static int64_t quotient(struct symbols *symbols, int64_t a, int64_t b) {
    int64_t a_sign = sign_of(symbols, a), b_sign = sign_of(symbols, b);
    int64_t size = dim_divide(symbols, dim_multiply(symbols, a, a_sign), dim_multiply(symbols, b, b_sign));
    return dim_multiply(symbols, size, dim_multiply(symbols, a_sign, b_sign));
}

static int64_t truncated_remainder(struct symbols *symbols, int64_t a, int64_t b) {
    return dim_subtract(symbols, a, dim_multiply(symbols, b, quotient(symbols, a, b)));
}

static int64_t floored_remainder(struct symbols *symbols, int64_t a, int64_t b) {
    return dim_subtract(symbols, a, dim_multiply(symbols, b, dim_divide(symbols, a, b)));
}

const struct elementwise add_loops = {VECTOR_ADD, .float64 = &map_add_float64, SIGNLESS(add),
                                      .symbolic = dim_add};
const struct elementwise multiply_loops = {
    VECTOR_MULTIPLY,
    .float64 = &map_multiply_float64,
    SIGNLESS(multiply),
    .symbolic = dim_multiply,
};
const struct elementwise divide_loops = {
    VECTOR_DIVIDE,
    .float64 = &map_divide_float64,
    .int32 = &map_divide_int32,
    .int64 = &map_divide_int64,
    .uint64 = &map_divide_uint64,
    .symbolic = quotient,
};

#define ARITHMETIC                                                       \
    .since = 1, BINARY, .attributes = OLD_BROADCAST " " CONSUMED_INPUTS, \
    .types = TYPES(FLOAT_RULES('T', 13), {'T', WIDE_INTEGERS, 6}, {'T', SMALL_INTEGERS, 14})

const struct op op_add = {
    .name = "Add",
    ARITHMETIC,
    .data = &add_loops,
};

const struct op op_mul = {
    .name = "Mul",
    ARITHMETIC,
    .data = &multiply_loops,
};

const struct op op_div = {
    .name = "Div",
    ARITHMETIC,
    .data = &divide_loops,
};

const struct op op_sub = {
    .name = "Sub",
    ARITHMETIC,
    LOOPS(VECTOR_SUBTRACT, .float64 = &map_subtract_float64, SIGNLESS(subtract), .symbolic = dim_subtract),
};

#define MOD_LOOPS                                                                      \
    .float32 = &map_mod_float32, .float64 = &map_mod_float64, .int32 = &map_mod_int32, \
    .int64 = &map_mod_int64, .uint64 = &map_mod_uint64, .alpha = {"fmod", 0}, .flops = DIVISION_FLOPS

enum { DIVISION_FLOPS = 64 };

/* By the attribute fmod: the result takes the sign of the divisor, or of the dividend. */
static const struct elementwise mod_loops[] = {{MOD_LOOPS, .symbolic = floored_remainder},
                                               {MOD_LOOPS, .symbolic = truncated_remainder}};

static orun_status infer_mod(struct rule *rule) {
    int64_t fmod = attribute_int(rule->node, "fmod", 0);
    if (fmod != 0 && fmod != 1)
        return RULE_FAIL(rule, "fmod is %" PRId64 ", but must be 0 or 1", fmod);
    if (!fmod && rule->node->opset < 28 && type_in(rule->inputs[0]->type, FLOATS))
        return RULE_FAIL(rule, "before opset 28, fmod must be 1 for %s",
                         orun_type_name(rule->inputs[0]->type));
    TRY(rule_binary_shapes(rule));
    return rule_fold_elements(rule, &mod_loops[fmod]);
}

const struct op op_mod = {
    .name = "Mod",
    .since = 10,
    .inputs = "TT",
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 13), {'T', INTEGERS, 10}),
    .attributes = "fmod:int",
    .infer = infer_mod,
    .lower = lower_elementwise,
    .data = mod_loops,
};

const struct op op_neg = {
    .name = "Neg",
    .since = 1,
    UNARY,
    .types = TYPES(FLOAT_RULES('T', 13), {'T', SIGNED_INTEGERS, 6}),
    .attributes = CONSUMED_INPUTS,
    LOOPS(VECTOR_NEGATE, .float64 = &map_negate_float64, SIGNLESS(negate), .symbolic = negate),
};

const struct elementwise abs_loops = {
    VECTOR_ABS,
    .float64 = &map_abs_float64,
    .int8 = &map_abs_int8,
    .uint8 = &map_abs_uint8,
    .int32 = &map_abs_int32,
    .int64 = &map_abs_int64,
    .uint64 = &map_abs_uint64,
    .symbolic = magnitude,
};

const struct op op_abs = {
    .name = "Abs",
    .since = 1,
    UNARY,
    .types = TYPES(FLOAT_RULES('T', 13), {'T', INTEGERS, 6}),
    .attributes = CONSUMED_INPUTS,
    .data = &abs_loops,
};

const struct op op_sign = {
    .name = "Sign",
    .since = 9,
    UNARY,
    .types = TYPES(FLOAT_RULES('T', 13), {'T', INTEGERS, 9}),
    LOOPS(VECTOR_SIGN, .float64 = &map_sign_float64, .int8 = &map_sign_int8, .int32 = &map_sign_int32,
          .int64 = &map_sign_int64, .uint64 = &map_sign_uint64),
};
