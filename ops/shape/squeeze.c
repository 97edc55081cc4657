/* Squeeze and Unsqueeze, each of which is the other run backwards. */
#include "ops/shape/reshaping.h"

/* `narrow` is `wide` without the listed axes, whose sizes are 1. */
static orun_status relate(struct rule *rule, struct fact *wide, struct fact *narrow,
                          const struct ints *axes) {
    if (axes->count >= 0)
        TRY(rule_ranks(rule, wide, narrow, -axes->count));
    if (!axes->known || !fact_has_rank(wide))
        return ORUN_OK;
    unsigned dropped;
    TRY(rule_axes(rule, axes, wide->shape.rank, &dropped));
    for (int axis = 0, kept = 0; axis < wide->shape.rank; axis++)
        TRY(dropped >> axis & 1 ? rule_dim(rule, wide, axis, 1)
                                : rule_same_dim(rule, wide, axis, narrow, kept++));
    return pass_elements(rule, rule->inputs[0], rule->outputs[0]);
}

/* Lists the axes whose size may be 1. Returns whether it is sure of each. */
static bool find_unit_axes(struct symbols *symbols, const struct fact *x, struct ints *axes) {
    bool sure = fact_has_rank(x);
    *axes = (struct ints){.known = true};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        if (!dim_differ(symbols, x->shape.dims[axis], 1)) {
            axes->at[axes->count++] = axis;
            sure &= x->shape.dims[axis] == 1;
        }
    }
    return sure;
}

/* Axes that are not known have no choice where only so many can go. */
static orun_status infer_squeeze(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    struct ints axes, units;
    TRY(rule_ints(rule, "axes", 1, &axes));
    bool sure = find_unit_axes(rule->symbols, x, &units);
    if (axes.given ? !axes.known && axes.count == units.count : sure)
        return relate(rule, x, y, &units);
    if (axes.given)
        return relate(rule, x, y, &axes);
    rule->why_dyn = "no axes are given, and a size that is not known may be 1";
    return ORUN_OK;
}

static orun_status infer_unsqueeze(struct rule *rule) {
    struct ints axes;
    TRY(rule_ints(rule, "axes", 1, &axes));
    if (!axes.given)
        return RULE_FAIL(rule, "the axes are missing");
    return relate(rule, rule->outputs[0], rule->inputs[0], &axes);
}

#define SQUEEZING(operator_name, rule)                                                        \
    {                                                                                         \
        .name = (operator_name), .since = 1, .inputs = "Tl?", .outputs = "T",                 \
        .types = TYPES(CLASSIC_RULES('T'), NARROW_RULES('T', 21)), .attributes = "axes:ints", \
        .deciding_inputs = INPUT(1), .infer = (rule), .lower = lower_as_reshape,              \
    }

const struct op op_squeeze = SQUEEZING("Squeeze", infer_squeeze);
const struct op op_unsqueeze = SQUEEZING("Unsqueeze", infer_unsqueeze);
