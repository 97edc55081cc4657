/* GroupNormalization, and InstanceNormalization, in which each channel is a group. */
#include "ops/normalize/normalize.h"

/* Whether the scale and the bias have a number for each group, rather than for each channel. */
static bool scales_groups(const struct node *node) {
    return node->opset < 21 && attribute_find(node, "num_groups");
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0];
    int64_t groups = attribute_int(rule->node, "num_groups", 1);
    orun_type stash;
    TRY(read_stash_type(rule, &stash));
    if (groups < 1)
        return RULE_FAIL(rule, "num_groups is %" PRId64 ", but must be at least 1", groups);
    TRY(infer_same_shape(rule));
    TRY(rule_min_rank(rule, x, 2));
    for (int i = 1; i < 3; i++) {
        TRY(rule_rank(rule, rule->inputs[i], 1));
        TRY(scales_groups(rule->node) ? rule_dim(rule, rule->inputs[i], 0, groups)
                                      : rule_same_dim(rule, x, 1, rule->inputs[i], 0));
    }
    int64_t channels = fact_dim(x, 1);
    if (dim_known(channels) && channels % groups)
        return RULE_FAIL(rule, "%" PRId64 " channels do not divide into %" PRId64 " groups", channels,
                         groups);
    return ORUN_OK;
}

static orun_status lower(struct lowering *lower) {
    const struct view *x = lower_input(lower, 0);
    int64_t channels = x->shape.dims[1], groups = attribute_int(lower->node, "num_groups", channels);
    orun_shape shape = {
        4, {x->shape.dims[0], groups, channels / groups, shape_product(&x->shape, 2, x->shape.rank)}};
    orun_shape weights = {3, {groups, scales_groups(lower->node) ? 1 : channels / groups, 1}};
    struct view grouped = lower_reshape(lower, x, &shape);
    struct view scale = lower_reshape(lower, lower_input(lower, 1), &weights);
    struct view bias = lower_reshape(lower, lower_input(lower, 2), &weights);
    struct normalize_request request = {NORMALIZE_STANDARD, &grouped,
                                        axes_between(2, 4), .epsilon = read_epsilon(lower->node),
                                        .scale = &scale,    .bias = &bias};
    TRY(choose_computed_type(lower->rule, &request.computed));
    struct view y = lower_normalize(lower, &request);
    y = lower_reshape(lower, &y, &x->shape);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_group_normalization = {
    .name = "GroupNormalization",
    .since = 18,
    .inputs = "TTT",
    .outputs = "T",
    .types = TYPES({'T', FLOATS, 18}),
    .attributes = "epsilon:float num_groups:int! stash_type:int",
    .infer = infer,
    .lower = lower,
    .flops = normalization_flops,
};

const struct op op_instance_normalization = {
    .name = "InstanceNormalization",
    .since = 1,
    .inputs = "TTT",
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 22)),
    .attributes = "consumed_inputs:ints epsilon:float",
    .infer = infer,
    .lower = lower,
    .flops = normalization_flops,
};
