/* BitCast. */
#include "ops/cast/cast.h"

static orun_status infer_bit_cast(struct rule *rule) {
    TRY(rule_type_to(rule, attribute_int(rule->node, "to", 0)));
    orun_type from = rule->inputs[0]->type, to = rule->outputs[0]->type;
    if (from && type_bits(from) != type_bits(to))
        return RULE_FAIL(rule, "%s has %d bits and %s has %d, but they must have the same width",
                         orun_type_name(from), type_bits(from), orun_type_name(to), type_bits(to));
    return infer_same_shape(rule);
}

/* The type whose bytes hold the same bits with no sign extended. */
static orun_type bare_type(orun_type type) {
    return type == ORUN_INT4 ? ORUN_UINT4 : type == ORUN_INT2 ? ORUN_UINT2 : type;
}

static orun_status lower_bit_cast(struct lowering *lower) {
    const struct view *input = lower->inputs[0];
    struct view bits = lower_as_type(lower, input, bare_type(input->type));
    if (input->type == ORUN_COMPLEX64) { /* the caller may have aligned it only as a float */
        bits = lower_new_in(lower, input->type, &input->shape, layout_of(input));
        lower_copy(lower, &bits, input);
    }
    bits.type = bare_type(lower_type(lower, 0));
    lower_output(lower, 0, &bits);
    return ORUN_OK;
}

#define PLAIN_BITS (ALL_TYPES & ~(TYPE(STRING) | FLOAT6S))

const struct op op_bit_cast = {
    .name = "BitCast",
    .since = 26,
    .inputs = "T",
    .outputs = "U",
    .types = TYPES({'T', PLAIN_BITS, 26}, {'U', PLAIN_BITS, 26}),
    .attributes = "to:int!",
    .infer = infer_bit_cast,
    .lower = lower_bit_cast,
};
