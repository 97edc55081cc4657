/* Reshape and Flatten. */
#include "ops/shape/reshaping.h"

/* States the sizes that the list gives, and finds the axis of its -1, if any. An expression is taken as the
 * size that it says, not as a 0 or -1 that it might come to. */
static orun_status state_sizes(struct rule *rule, const struct ints *shape, unsigned *copied, int *open) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    bool copies_zeros = !attribute_int(rule->node, "allowzero", 0);
    for (int axis = 0; axis < shape->count; axis++) {
        if (shape->at[axis] == -1 && *open >= 0)
            return RULE_FAIL(rule, "the shape has more than one -1");
        if (shape->at[axis] == -1) {
            *open = axis;
        } else if (shape->at[axis] == 0 && copies_zeros) {
            *copied |= 1U << axis;
            TRY(rule_same_dim(rule, x, axis, y, axis));
        } else {
            TRY(rule_dim(rule, y, axis, shape->at[axis]));
        }
    }
    return ORUN_OK;
}

static int64_t product_without(struct symbols *symbols, orun_shape shape, unsigned axes) {
    for (int axis = 0; axis < shape.rank; axis++)
        if (axes >> axis & 1)
            shape.dims[axis] = 1;
    return dim_product(symbols, &shape, 0, shape.rank);
}

/* The copied axes cancel, so they may be Dyn, and an empty batch keeps the sizes that a full one has. */
static orun_status resolve_open_axis(struct rule *rule, unsigned copied, int open) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    int64_t total = product_without(rule->symbols, x->shape, copied);
    int64_t given = product_without(rule->symbols, y->shape, copied | 1U << open);
    if (given == 0)
        return RULE_FAIL(rule, "the shape has both a size of 0 and a -1");
    if (dim_known(total) && dim_known(given) && total % given && fact_count(x) > 0)
        return RULE_FAIL(rule, "no size for the -1 fits, as %" PRId64 " is not a multiple of %" PRId64, total,
                         given);
    return rule_dim(rule, y, open, dim_divide(rule->symbols, total, given));
}

static orun_status infer_reshape(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    struct ints shape;
    unsigned copied = 0;
    int open = -1;
    TRY(rule_list_per_axis(rule, "shape", 1, y, &shape));
    TRY(state_sizes(rule, &shape, &copied, &open));
    if (!fact_has_rank(x) || !fact_has_rank(y))
        return ORUN_OK;
    if (open >= 0)
        TRY(resolve_open_axis(rule, copied, open));
    TRY(rule_product(rule, y, 0, y->shape.rank, dim_product(rule->symbols, &x->shape, 0, x->shape.rank)));
    TRY(rule_product(rule, x, 0, x->shape.rank, dim_product(rule->symbols, &y->shape, 0, y->shape.rank)));
    return pass_elements(rule, x, y);
}

static orun_status infer_flatten(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    int64_t written = attribute_int(rule->node, "axis", 1);
    TRY(rule_rank(rule, y, 2));
    if (!fact_has_rank(x))
        return written == 0 ? rule_dim(rule, y, 0, 1) : ORUN_OK;
    int cuts[] = {0, x->shape.rank, x->shape.rank};
    if (written != x->shape.rank)
        TRY(rule_axis(rule, written, x->shape.rank, &cuts[1]));
    for (int axis = 0; axis < 2; axis++) {
        TRY(rule_dim(rule, y, axis, dim_product(rule->symbols, &x->shape, cuts[axis], cuts[axis + 1])));
        TRY(rule_product(rule, x, cuts[axis], cuts[axis + 1], y->shape.dims[axis]));
    }
    return pass_elements(rule, x, y);
}

const struct op op_reshape = {
    .name = "Reshape",
    .since = 1,
    .inputs = "Tl?",
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 13), {'T', CLASSIC_TYPES, 5}, NARROW_RULES('T', 19)),
    .attributes = "allowzero:int shape:ints consumed_inputs:ints",
    .deciding_inputs = INPUT(1),
    .infer = infer_reshape,
    .lower = lower_as_reshape,
};

const struct op op_flatten = {
    .name = "Flatten",
    .since = 1,
    .inputs = "T",
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 13), {'T', CLASSIC_TYPES, 9}, NARROW_RULES('T', 21)),
    .attributes = "axis:int",
    .infer = infer_flatten,
    .lower = lower_as_reshape,
};
