/* The logical operators on bools, and the bitwise ones on integers. */
#include "ops/elementwise/elementwise.h"

#include <string.h>

extern const struct kernel map_not, map_and, map_or, map_xor, map_shift_left_int64, map_shift_right_int64,
    map_shift_right_uint64;

static int64_t opposite(struct symbols *symbols, int64_t a, int64_t same) {
    (void)same;
    return dim_subtract(symbols, 1, a);
}

static int64_t both(struct symbols *symbols, int64_t a, int64_t b) {
    return a == 0 || b == 0 ? 0 : dim_min(symbols, a, b);
}

static int64_t either(struct symbols *symbols, int64_t a, int64_t b) {
    return a == 1 || b == 1 ? 1 : dim_max(symbols, a, b);
}

static int64_t just_one(struct symbols *symbols, int64_t a, int64_t b) {
    return dim_subtract(symbols, either(symbols, a, b), both(symbols, a, b));
}

#define LOGICAL .since = 1, .types = TYPES({'T', TYPE(BOOL), 1})
#define CONNECTIVE LOGICAL, BINARY, .attributes = OLD_BROADCAST

const struct op op_not = {.name = "Not", LOGICAL, UNARY, LOOPS(.boolean = &map_not, .symbolic = opposite)};
const struct op op_and = {.name = "And", CONNECTIVE, LOOPS(.boolean = &map_and, .symbolic = both)};
const struct op op_or = {.name = "Or", CONNECTIVE, LOOPS(.boolean = &map_or, .symbolic = either)};
const struct op op_xor = {.name = "Xor", CONNECTIVE, LOOPS(.boolean = &map_xor, .symbolic = just_one)};

#define BITWISE(stem, ...)                                                                      \
    extern const struct kernel map_##stem##_int8, map_##stem##_int32, map_##stem##_int64;       \
    const struct op op_##stem = {__VA_ARGS__, .since = 18, .types = TYPES({'T', INTEGERS, 18}), \
                                 LOOPS(SIGNLESS(stem))}

BITWISE(bitwise_not, .name = "BitwiseNot", UNARY);
BITWISE(bitwise_and, .name = "BitwiseAnd", BINARY);
BITWISE(bitwise_or, .name = "BitwiseOr", BINARY);
BITWISE(bitwise_xor, .name = "BitwiseXor", BINARY);

static orun_status infer_bit_shift(struct rule *rule) {
    int direction;
    TRY(attribute_choice(rule->node, "direction", "LEFT RIGHT", &direction, rule->error));
    return rule_binary_shapes(rule);
}

static orun_status lower_bit_shift(struct lowering *lower) {
    static const struct elementwise left = {
        .int32 = &map_shift_left_int32, .uint32 = &map_shift_left_int32, .int64 = &map_shift_left_int64};
    static const struct elementwise signed_right = {.int64 = &map_shift_right_int64};
    static const struct elementwise unsigned_right = {.int32 = &map_shift_right_uint32,
                                                      .uint32 = &map_shift_right_uint32,
                                                      .uint64 = &map_shift_right_uint64};
    if (strcmp(attribute_string(lower->node, "direction", ""), "LEFT") == 0)
        return lower_with(lower, &left);
    return lower_with(lower,
                      type_in(lower_type(lower, 0), SIGNED_INTEGERS) ? &signed_right : &unsigned_right);
}

const struct op op_bit_shift = {
    .name = "BitShift",
    .since = 11,
    .inputs = "TT",
    .outputs = "T",
    .types = TYPES({'T', UNSIGNED_INTEGERS, 11}, {'T', SIGNED_INTEGERS, 28}),
    .attributes = "direction:string!",
    .infer = infer_bit_shift,
    .lower = lower_bit_shift,
};
