/* Shape and Size. Their rules state every element, so neither is ever run. */
#include "lower/lower.h"

static int clamp_axis(int64_t axis, int rank) {
    return (int)(axis < 0 ? max_i64(axis + rank, 0) : min_i64(axis, rank));
}

/* An optional may turn out to hold nothing. That is for a run to refuse, so the node must not be folded. */
static orun_status state_sizes(struct rule *rule, const int64_t *sizes) {
    return rule->inputs[0]->optional ? ORUN_OK : rule_elements(rule, rule->outputs[0], sizes);
}

static orun_status infer_shape(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    int64_t start = attribute_int(rule->node, "start", 0), end = attribute_int(rule->node, "end", MAX_RANK);
    TRY(rule_rank(rule, y, 1));
    if (!fact_has_rank(x))
        return start == 0 && end >= MAX_RANK ? rule_rank(rule, x, fact_dim(y, 0)) : ORUN_OK;
    int first = clamp_axis(start, x->shape.rank);
    TRY(rule_dim(rule, y, 0, max_i64(clamp_axis(end, x->shape.rank) - first, 0)));
    return state_sizes(rule, x->shape.dims + first);
}

static orun_status infer_size(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    TRY(rule_rank(rule, y, 0));
    if (!fact_has_rank(x))
        return ORUN_OK;
    return state_sizes(rule, &(int64_t){dim_product(rule->symbols, &x->shape, 0, x->shape.rank)});
}

static orun_status lower(struct lowering *lower) {
    struct view y;
    int64_t *elements = lower_table(lower, ORUN_INT64, lower_shape(lower, 0), &y);
    for (int64_t i = 0; elements && i < view_count(&y); i++)
        elements[i] = fact_element(lower->rule->outputs[0], i);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_shape = {
    .name = "Shape",
    .since = 1,
    .inputs = "T",
    .outputs = "l",
    .types = TYPES(CLASSIC_RULES('T'), NARROW_RULES('T', 19)),
    .attributes = "start:int end:int",
    .infer = infer_shape,
    .lower = lower,
};

const struct op op_size = {
    .name = "Size",
    .since = 1,
    .inputs = "T",
    .outputs = "l",
    .types = TYPES(CLASSIC_RULES('T'), NARROW_RULES('T', 19)),
    .infer = infer_size,
    .lower = lower,
};
