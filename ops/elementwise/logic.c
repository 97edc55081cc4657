/* The logical operators on bools, and the bitwise ones on integers. */
#include "ops/elementwise/elementwise.h"

#include <string.h>

extern const struct kernel map_not, map_and, map_or, map_xor, map_bitwise_not_int32, map_bitwise_not_int64,
    map_bitwise_and_int32, map_bitwise_and_int64, map_bitwise_or_int32, map_bitwise_or_int64,
    map_bitwise_xor_int32, map_bitwise_xor_int64, map_shift_left, map_shift_right_int64,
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

#define BITWISE(stem)                                 \
    .since = 18, .types = TYPES({'T', INTEGERS, 18}), \
    LOOPS(.int32 = &map_##stem##_int32, .int64 = &map_##stem##_int64)

const struct op op_bitwise_not = {.name = "BitwiseNot", UNARY, BITWISE(bitwise_not)};
const struct op op_bitwise_and = {.name = "BitwiseAnd", BINARY, BITWISE(bitwise_and)};
const struct op op_bitwise_or = {.name = "BitwiseOr", BINARY, BITWISE(bitwise_or)};
const struct op op_bitwise_xor = {.name = "BitwiseXor", BINARY, BITWISE(bitwise_xor)};

static orun_status infer_bit_shift(struct rule *rule) {
    int direction;
    TRY(attribute_choice(rule->node, "direction", "LEFT RIGHT", &direction, rule->error));
    return rule_binary_shapes(rule);
}

static orun_status lower_bit_shift(struct lowering *lower) {
    static const struct elementwise loops[] = {
        {.int64 = &map_shift_right_int64, .uint64 = &map_shift_right_uint64}, {.int64 = &map_shift_left}};
    return lower_with(lower, &loops[strcmp(attribute_string(lower->node, "direction", ""), "LEFT") == 0]);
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
