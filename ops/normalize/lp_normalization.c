/* LpNormalization, which divides by the L1 or L2 norm along an axis. */
#include "ops/normalize/normalize.h"

static orun_status read_axis(struct rule *rule, int *axis) {
    return rule_axis(rule, attribute_int(rule->node, "axis", -1), rule->inputs[0]->shape.rank, axis);
}

static orun_status infer(struct rule *rule) {
    int64_t order = attribute_int(rule->node, "p", 2);
    if (order != 1 && order != 2)
        return RULE_FAIL(rule, "p is %" PRId64 ", but must be 1 or 2", order);
    int axis;
    TRY(infer_same_shape(rule));
    return fact_has_rank(rule->inputs[0]) ? read_axis(rule, &axis) : ORUN_OK;
}

static orun_status lower(struct lowering *lower) {
    enum normalization kind = attribute_int(lower->node, "p", 2) == 1 ? NORMALIZE_L1 : NORMALIZE_L2;
    int axis;
    TRY(read_axis(lower->rule, &axis));
    struct view y =
        lower_normalize(lower, &(struct normalize_request){kind, lower_input(lower, 0), .axes = 1U << axis});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_lp_normalization = {
    .name = "LpNormalization",
    .since = 1,
    .inputs = "T",
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 22)),
    .attributes = "axis:int p:int",
    .infer = infer,
    .lower = lower,
    .flops = normalization_flops,
};
