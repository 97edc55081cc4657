/* Equal, Less, Greater and their kin, and the tests IsNaN and IsInf. */
#include "ops/elementwise/elementwise.h"

extern const struct kernel map_equal_int8, map_equal_bool, map_equal_string, map_less_int8, map_less_uint8,
    map_less_uint64, map_at_most_int8, map_at_most_uint8, map_at_most_uint64, map_is_infinite_float64;

static int64_t equal(struct symbols *symbols, int64_t a, int64_t b) {
    return a == DIM_DYN || b == DIM_DYN ? DIM_DYN : a == b ? 1 : dim_differ(symbols, a, b) ? 0 : DIM_DYN;
}

static int64_t at_most(struct symbols *symbols, int64_t a, int64_t b) {
    if (a == DIM_DYN || b == DIM_DYN)
        return DIM_DYN;
    if (dim_at_most(symbols, a, b))
        return 1;
    return dim_at_most(symbols, b, a) && dim_differ(symbols, a, b) ? 0 : DIM_DYN;
}

static int64_t less(struct symbols *symbols, int64_t a, int64_t b) {
    return dim_subtract(symbols, 1, at_most(symbols, b, a));
}

#define COMPARISON .inputs = "TT", .outputs = "b", .infer = infer_binary, .lower = lower_elementwise

#define COMPARE_WITH(stem) .float32 = &map_##stem##_float32, .symbolic = (stem)

const struct op op_equal = {
    .name = "Equal",
    .since = 1,
    COMPARISON,
    .types = TYPES({'T', TYPE(BOOL) | INDEX_TYPES, 1}, {'T', IEEE_FLOATS | INTEGERS, 11},
                   {'T', TYPE(BFLOAT16), 13}, {'T', TYPE(STRING), 19}),
    .attributes = OLD_BROADCAST,
    LOOPS(COMPARE_WITH(equal), .float64 = &map_equal_float64, SIGNLESS(equal), .boolean = &map_equal_bool,
          .string = &map_equal_string),
};

#define STRICT_ORDER(reversed)                                                        \
    .since = 1, COMPARISON, .types = TYPES(FLOAT_RULES('T', 13), {'T', INTEGERS, 9}), \
    .attributes = OLD_BROADCAST, LOOPS(COMPARE_WITH(less), ORDERED(less), .swapped = (reversed))

#define WEAK_ORDER(reversed)                                                            \
    .since = 12, COMPARISON, .types = TYPES(FLOAT_RULES('T', 16), {'T', INTEGERS, 12}), \
    LOOPS(COMPARE_WITH(at_most), ORDERED(at_most), .swapped = (reversed))

const struct op op_less = {.name = "Less", STRICT_ORDER(false)};
const struct op op_greater = {.name = "Greater", STRICT_ORDER(true)};
const struct op op_less_or_equal = {.name = "LessOrEqual", WEAK_ORDER(false)};
const struct op op_greater_or_equal = {.name = "GreaterOrEqual", WEAK_ORDER(true)};

#define TEST .inputs = "T", .outputs = "b", .infer = infer_unary, .lower = lower_elementwise

const struct op op_is_nan = {
    .name = "IsNaN",
    .since = 9,
    TEST,
    .types = TYPES(FLOAT_RULES('T', 13), {'T', FLOAT8S, 20}),
    LOOPS(.float32 = &map_is_nan_float32),
};

const struct op op_is_inf = {
    .name = "IsInf",
    .since = 10,
    TEST,
    .types = TYPES({'T', TYPE(FLOAT32) | TYPE(FLOAT64), 10}, {'T', FLOATS | FLOAT8S, 20}),
    .attributes = "detect_negative:int detect_positive:int",
    LOOPS(.float32 = &map_is_infinite_float32, .float64 = &map_is_infinite_float64,
          .alpha = {"detect_negative", 1}, .beta = {"detect_positive", 1}),
};
