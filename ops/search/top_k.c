/* TopK. The results are sorted even where they need not be, and NaN counts as the largest number. */
#include "kernels/clamp_size.h"
#include "lower/lower.h"
#include "ops/search/top_k_kernel.h"

static orun_status read_axis(struct rule *rule, int *axis) {
    return rule_axis(rule, attribute_int(rule->node, "axis", -1), rule->inputs[0]->shape.rank, axis);
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0], *values = rule->outputs[0], *written = rule_input(rule, 1);
    TRY(rule_single(rule, written));
    TRY(rule_same_shape(rule, values, rule->outputs[1]));
    TRY(rule_ranks(rule, x, values, 0));
    if (!fact_has_rank(x))
        return ORUN_OK;
    int axis;
    TRY(read_axis(rule, &axis));
    int64_t k = written ? fact_element(written, 0) : dim_from(attribute_int(rule->node, "k", 0));
    int64_t size = x->shape.dims[axis];
    if (dim_known(k) && (k < 0 || (dim_known(size) && k > size)))
        return RULE_FAIL(rule, "k is %" PRId64 ", but axis %d has size %s", k, axis,
                         dim_text(rule->symbols, size).chars);
    for (int at = 0; at < x->shape.rank; at++)
        TRY(at == axis ? rule_dim(rule, values, at, k) : rule_same_dim(rule, x, at, values, at));
    return rule_same_shape(rule, values, rule->outputs[1]);
}

static orun_type compared_type(orun_type type) {
    if (type_in(type, INTEGERS) && orun_type_size(type) <= 2)
        return ORUN_FLOAT32; /* which holds them exactly */
    return type == ORUN_INT32 ? type : type_for_compute(type);
}

static orun_status lower(struct lowering *lower) {
    int axis;
    TRY(read_axis(lower->rule, &axis));
    struct layout layout = layout_with_innermost(lower_shape(lower, 0)->rank, axis);
    struct view x =
        lower_in_layout(lower, lower_input(lower, 0), compared_type(lower_type(lower, 0)), layout);
    struct view rounded = lower_in_layout(lower, &x, ORUN_FLOAT32, layout);
    struct view values = lower_new_in(lower, x.type, lower_shape(lower, 0), layout);
    struct view indices = lower_new_in(lower, ORUN_INT64, &values.shape, layout);
    int64_t length = x.shape.dims[axis], k = values.shape.dims[axis];
    struct top_parameters parameters = {x.type, (int32_t)orun_type_size(x.type),
                                        attribute_int(lower->node, "largest", 1) != 0, length, k};
    lower_step(lower, &(struct step_request){&select_top,
                                             PARAMETERS(parameters),
                                             {&values, &indices, &x, &rounded},
                                             .units = view_count(&x) / length,
                                             .scratch_bytes = clamp_size(top_scratch_bytes(&parameters)),
                                             .flops = 4.0 * (double)view_count(&x) +
                                                      512.0 * (double)view_count(&values)});
    lower_output(lower, 0, &values);
    lower_output(lower, 1, &indices);
    return ORUN_OK;
}

const struct op op_top_k_1 = {
    .name = "TopK",
    .since = 1,
    .until = 10,
    .inputs = "T",
    .outputs = "Tl",
    .types = TYPES({'T', IEEE_FLOATS, 1}),
    .attributes = "axis:int k:int!",
    .infer = infer,
    .lower = lower,
};

const struct op op_top_k = {
    .name = "TopK",
    .since = 10,
    .inputs = "Tl",
    .outputs = "Tl",
    .types = TYPES(FLOAT_RULES('T', 24), {'T', INTEGERS, 11}),
    .attributes = "axis:int largest:int sorted:int",
    .deciding_inputs = INPUT(1),
    .infer = infer,
    .lower = lower,
};
