/* MeanVarianceNormalization, over any set of axes. */
#include "ops/normalize/normalize.h"

/* The operator is defined through ReduceMean, so an empty list means every axis. */
static orun_status read_axes(struct rule *rule, unsigned *set) {
    int rank = rule->inputs[0]->shape.rank;
    struct ints axes;
    TRY(rule_ints(rule, "axes", -1, &axes));
    if (!axes.given)
        axes = (struct ints){.count = 3, .at = {0, 2, 3}};
    *set = axes_between(0, rank);
    return axes.count ? rule_axes(rule, &axes, rank, set) : ORUN_OK;
}

static orun_status infer(struct rule *rule) {
    unsigned axes;
    TRY(infer_same_shape(rule));
    return fact_has_rank(rule->inputs[0]) ? read_axes(rule, &axes) : ORUN_OK;
}

static orun_status lower(struct lowering *lower) {
    struct normalize_request request = {NORMALIZE_STANDARD, lower_input(lower, 0),
                                        .margin = attribute_float(lower->node, "epsilon", 1e-9F)};
    TRY(read_axes(lower->rule, &request.axes));
    struct view y = lower_normalize(lower, &request);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_mean_variance_normalization = {
    .name = "MeanVarianceNormalization",
    .since = 9,
    .inputs = "T",
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 13)),
    .attributes = "axes:ints epsilon:float",
    .infer = infer,
    .lower = lower,
    .flops = normalization_flops,
};
