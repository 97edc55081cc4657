/* The forms of Gelu in com.microsoft. */
#include "ops/elementwise/elementwise.h"

static orun_status infer(struct rule *rule) {
    struct fact *bias = rule_input(rule, 1);
    TRY(infer_same_shape(rule));
    if (!bias)
        return ORUN_OK;
    TRY(rule_min_rank(rule, rule->inputs[0], 1));
    TRY(rule_rank(rule, bias, 1));
    return rule_same_dim(rule, bias, 0, rule->inputs[0], -1);
}

static orun_status lower(struct lowering *lower) {
    struct view x = *lower->inputs[0];
    if (lower_input(lower, 1))
        x = lower_loops(lower, &add_loops, type_for_compute(x.type), &x, lower->inputs[1]);
    struct view y = lower_loops(lower, lower->node->op->data, lower_type(lower, 0), &x, NULL);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

extern const struct kernel map_gelu_float64, map_gelu_tanh_float64, map_swish_float64;

#define FORM(signature)                                                           \
    .domain = "com.microsoft", .since = 1, .inputs = (signature), .outputs = "T", \
    .types = TYPES({'T', FLOATS, 1}), .infer = infer, .lower = lower

const struct op op_microsoft_gelu = {
    .name = "Gelu", FORM("T"), LOOPS(VECTOR_GELU, .float64 = &map_gelu_float64)};

const struct op op_bias_gelu = {
    .name = "BiasGelu", FORM("TT"), LOOPS(VECTOR_GELU, .float64 = &map_gelu_float64)};

const struct op op_fast_gelu = {
    .name = "FastGelu", FORM("TT?"), LOOPS(VECTOR_GELU_TANH, .float64 = &map_gelu_tanh_float64)};

const struct op op_quick_gelu = {
    .name = "QuickGelu",
    FORM("T"),
    .attributes = "alpha:float",
    LOOPS(VECTOR_SWISH, .float64 = &map_swish_float64, .alpha = {"alpha", 1.702F}),
};
