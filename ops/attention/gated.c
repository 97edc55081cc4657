/* SwiGLU and GeGLU: an activation of the first input, times the second. */
#include "ops/elementwise/elementwise.h"

static orun_status infer(struct rule *rule) {
    int approximate;
    TRY(attribute_choice(rule->node, "approximate", "none tanh", &approximate, rule->error));
    TRY(rule_same_shape(rule, rule->inputs[0], rule->inputs[1]));
    return infer_same_shape(rule);
}

static orun_status lower_gated(struct lowering *lower, const struct elementwise *activation) {
    orun_type type = lower_type(lower, 0);
    struct view gate = lower_loops(lower, activation, type_for_compute(type), lower->inputs[0], NULL);
    struct view y = lower_loops(lower, &multiply_loops, type, &gate, lower->inputs[1]);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status lower_swiglu(struct lowering *lower) {
    return lower_gated(lower, &swish_loops);
}

static orun_status lower_geglu(struct lowering *lower) {
    return lower_gated(lower, gelu_loops(lower->node));
}

#define GATED(first) \
    .since = (first), .inputs = "TT", .outputs = "T", .types = TYPES({'T', FLOATS, first}), .infer = infer

const struct op op_swiglu = {.name = "SwiGLU", GATED(28), .attributes = "alpha:float", .lower = lower_swiglu};
const struct op op_geglu = {
    .name = "GeGLU", GATED(29), .attributes = "approximate:string", .lower = lower_geglu};
