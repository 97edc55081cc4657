/* Transpose, which only reorders the strides of a view. */
#include "ops/movement/elements.h"

/* Output axis i is input axis permutation[i]. The default reverses the axes. */
static orun_status read_permutation(struct rule *rule, int rank, int *permutation) {
    struct ints perm;
    unsigned seen;
    TRY(rule_ints(rule, "perm", -1, &perm));
    TRY(rule_axes(rule, &perm, rank, &seen));
    for (int axis = 0; axis < rank; axis++)
        TRY(rule_axis(rule, perm.count ? perm.at[axis] : rank - 1 - axis, rank, &permutation[axis]));
    return ORUN_OK;
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    const struct attribute *perm = attribute_find(rule->node, "perm");
    if (perm && perm->count)
        TRY(rule_rank(rule, x, (int64_t)perm->count));
    TRY(rule_ranks(rule, x, y, 0));
    if (!fact_has_rank(x))
        return ORUN_OK;
    int rank = x->shape.rank, permutation[MAX_RANK];
    TRY(read_permutation(rule, rank, permutation));
    for (int axis = 0; axis < rank; axis++)
        TRY(rule_same_dim(rule, x, permutation[axis], y, axis));
    if (!elements_can_pass(x, y))
        return ORUN_OK;
    struct view all = view_of_fact(x), transposed = view_transpose(&all, permutation);
    return pass_viewed_elements(rule, x, &transposed, y);
}

static orun_status lower(struct lowering *lower) {
    const struct view *x = lower_input(lower, 0);
    int permutation[MAX_RANK];
    TRY(read_permutation(lower->rule, x->shape.rank, permutation));
    struct view y = view_transpose(x, permutation);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_transpose = {
    .name = "Transpose",
    .since = 1,
    .inputs = "T",
    .outputs = "T",
    .types = TYPES(CLASSIC_RULES('T'), NARROW_RULES('T', 21)),
    .attributes = "perm:ints",
    .infer = infer,
    .lower = lower,
};
