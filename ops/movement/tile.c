/* Tile, which is a broadcast along the axes of size 1, and a copy or padding that wraps along the others. */
#include "ops/movement/padding.h"
#include "ops/shape/reshaping.h"

static orun_status repeat_axis(struct rule *rule, int axis, int64_t repeats) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    if (dim_known(repeats) && repeats < 0)
        return RULE_FAIL(rule, "axis %d is repeated %" PRId64 " times", axis, repeats);
    TRY(rule_dim(rule, y, axis, dim_multiply(rule->symbols, x->shape.dims[axis], repeats)));
    if (x->shape.dims[axis] != DIM_DYN || !dim_at_most(rule->symbols, 1, repeats))
        return ORUN_OK;
    return rule_dim(rule, x, axis, dim_divide(rule->symbols, y->shape.dims[axis], repeats));
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0];
    struct ints repeats;
    TRY(rule_list_per_axis(rule, NULL, 1, x, &repeats));
    TRY(rule_ranks(rule, x, rule->outputs[0], 0));
    for (int axis = 0; axis < repeats.count; axis++)
        TRY(repeat_axis(rule, axis, repeats.at[axis]));
    return ORUN_OK;
}

/* The first opset repeats one axis, and gives its numbers as floats. */
static orun_status infer_1(struct rule *rule) {
    struct fact *x = rule->inputs[0];
    TRY(rule_single(rule, rule->inputs[1]));
    TRY(rule_single(rule, rule->inputs[2]));
    TRY(rule_ranks(rule, x, rule->outputs[0], 0));
    orun_value repeats = fact_tensor(rule->inputs[1]), written = fact_tensor(rule->inputs[2]);
    if (!fact_has_rank(x) || !written.data)
        return ORUN_OK;
    int repeated;
    TRY(rule_axis(rule, tensor_int(&written, 0), x->shape.rank, &repeated));
    int64_t count = repeats.data ? dim_from(tensor_int(&repeats, 0)) : DIM_DYN;
    for (int axis = 0; axis < x->shape.rank; axis++)
        TRY(repeat_axis(rule, axis, axis == repeated ? count : 1));
    return ORUN_OK;
}

/* As one copy, with each repeated axis split in two. Returns false if that takes too many, or the runs that
 * it would repeat are short. */
static bool copy_repeats(struct lowering *lower, struct view from) {
    enum { LONG_RUN = 256 /* bytes */ };
    const orun_shape *shape = lower_shape(lower, 0);
    int64_t run = (int64_t)orun_type_size(from.type);
    int splits = 0;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        run *= splits ? 1 : from.shape.dims[axis];
        splits += from.shape.dims[axis] != shape->dims[axis];
    }
    if (!splits || shape->rank + splits > MAX_RANK || run < LONG_RUN)
        return false;
    struct view y = lower_new_in(lower, from.type, shape, layout_of(&from)), to = y;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        int64_t repeats = y.shape.dims[axis] / from.shape.dims[axis];
        if (repeats > 1) {
            to = view_split_axis(&to, axis, repeats);
            from = view_insert_axis(&from, axis, repeats);
        }
    }
    lower_copy(lower, &to, &from);
    lower_output(lower, 0, &y);
    return true;
}

static orun_status lower(struct lowering *lower) {
    const struct view *x = lower_input(lower, 0);
    orun_shape shape = x->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] == 1)
            shape.dims[axis] = lower_shape(lower, 0)->dims[axis];
    struct view spread = view_broadcast(x, &shape);
    if (!copy_repeats(lower, spread))
        lower_padded(lower, &spread, &(struct padding){.mode = PAD_WRAP});
    return ORUN_OK;
}

const struct op op_tile_1 = {
    .name = "Tile",
    .since = 1,
    .until = 6,
    .inputs = "TTT",
    .outputs = "T",
    .types = TYPES({'T', IEEE_FLOATS, 1}),
    .deciding_inputs = INPUT(1) | INPUT(2),
    .infer = infer_1,
    .lower = lower,
};

const struct op op_tile = {
    .name = "Tile",
    .since = 6,
    .inputs = "Tl",
    .outputs = "T",
    .types = TYPES(CLASSIC_RULES('T')),
    .deciding_inputs = INPUT(1),
    .infer = infer,
    .lower = lower,
};
