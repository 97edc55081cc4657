/* OneHot: a fill with the "off" value, and then an "on" value for each index. */
#include "lower/lower.h"
#include "ops/index/one_hot_kernel.h"

enum { INDICES, DEPTH, VALUES };

static orun_status read_axis(struct rule *rule, int *axis) {
    return rule_axis(rule, attribute_int(rule->node, "axis", -1), rule->outputs[0]->shape.rank, axis);
}

static orun_status infer(struct rule *rule) {
    struct fact *indices = rule->inputs[INDICES], *y = rule->outputs[0];
    TRY(rule_single(rule, rule->inputs[DEPTH]));
    TRY(rule_shape(rule, rule->inputs[VALUES], &(orun_shape){1, {2}}));
    TRY(rule_ranks(rule, indices, y, 1));
    if (!fact_has_rank(y))
        return ORUN_OK;
    int axis;
    TRY(read_axis(rule, &axis));
    TRY(rule_same_dims(rule, indices, 0, y, 0, axis));
    TRY(rule_same_dims(rule, indices, axis, y, axis + 1, indices->shape.rank - axis));
    orun_value written = fact_tensor(rule->inputs[DEPTH]);
    int64_t depth = written.data ? tensor_int(&written, 0) : fact_element(rule->inputs[DEPTH], 0);
    if ((written.data || dim_known(depth)) && depth < 0)
        return RULE_FAIL(rule, "the depth is %" PRId64 ", which is negative", depth);
    return rule_dim(rule, y, axis, depth);
}

static orun_status lower(struct lowering *lower) {
    int axis;
    TRY(read_axis(lower->rule, &axis));
    struct view indices = lower_dense(lower, lower_input(lower, INDICES), ORUN_INT64);
    struct view off = view_select(lower_input(lower, VALUES), 0, 0);
    struct view on = view_select(lower_input(lower, VALUES), 0, 1);
    struct view y = lower_new(lower, on.type, lower_shape(lower, 0));
    bool counts_back = lower->node->opset >= 11 && lower_input(lower, INDICES)->type != ORUN_UINT64;
    struct mark_parameters parameters = {(int64_t)orun_type_size(y.type),
                                         counts_back ? -y.shape.dims[axis] : 0, y.shape.dims[axis],
                                         shape_product(&y.shape, axis + 1, y.shape.rank)};
    lower_copy(lower, &y, &off);
    lower_step(lower, &(struct step_request){&one_hot_mark,
                                             PARAMETERS(parameters),
                                             {&y, &indices, &on},
                                             .units = shape_product(&y.shape, 0, axis),
                                             .bytes = 16.0 * (double)view_count(&indices)});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_one_hot = {
    .name = "OneHot",
    .since = 9,
    .inputs = "IDT",
    .outputs = "T",
    .types = TYPES({'I', IEEE_FLOATS | INTEGERS, 9}, {'D', IEEE_FLOATS | INTEGERS, 9},
                   {'T', CLASSIC_TYPES, 9}, {'T', TYPE(BFLOAT16), 28}),
    .attributes = "axis:int",
    .deciding_inputs = INPUT(DEPTH),
    .infer = infer,
    .lower = lower,
};
