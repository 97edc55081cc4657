/* Gather, GatherElements and GatherND. */
#include "ops/index/selection.h"
#include "ops/movement/elements.h"

static orun_status gather_symbolic_elements(struct rule *rule, int axis) {
    struct fact *data = rule->inputs[0], *indices = rule->inputs[1], *y = rule->outputs[0];
    if (!elements_can_pass(data, y))
        return ORUN_OK;
    int64_t elements[MAX_ELEMENTS], size = data->shape.dims[axis], count = fact_count(indices);
    int64_t inner = shape_product(&data->shape, axis + 1, data->shape.rank);
    for (int64_t i = 0; i < fact_count(y); i++) {
        int64_t index = fact_element(indices, i / inner % count), outer = i / inner / count;
        index += dim_known(index) && index < 0 ? size : 0;
        bool inside = index >= 0 && index < size;
        elements[i] = inside ? fact_element(data, (outer * size + index) * inner + i % inner) : DIM_DYN;
    }
    return rule_elements(rule, y, elements);
}

/* Longer lists are left to the run. */
static orun_status check_known_indices(struct rule *rule, const struct fact *indices, int64_t size) {
    for (int64_t i = 0; dim_known(size) && i < min_i64(fact_count(indices), MAX_ELEMENTS); i++) {
        int64_t index = fact_element(indices, i);
        if (dim_known(index) && (index < -size || index >= size))
            return RULE_FAIL(rule, "index %" PRId64 " is out of range for an axis of size %" PRId64, index,
                             size);
    }
    return ORUN_OK;
}

static orun_status infer_gather(struct rule *rule) {
    struct fact *data = rule->inputs[0], *indices = rule->inputs[1], *y = rule->outputs[0];
    TRY(rule_min_rank(rule, data, 1));
    if (fact_has_rank(indices))
        TRY(rule_ranks(rule, data, y, indices->shape.rank - 1));
    else if (fact_has_rank(data))
        TRY(rule_ranks(rule, indices, y, data->shape.rank - 1));
    if (!fact_has_rank(data))
        return ORUN_OK;
    int axis;
    TRY(rule_axis(rule, attribute_int(rule->node, "axis", 0), data->shape.rank, &axis));
    if (!fact_has_rank(y))
        return ORUN_OK;
    TRY(rule_same_dims(rule, data, 0, y, 0, axis));
    TRY(rule_same_dims(rule, indices, 0, y, axis, indices->shape.rank));
    TRY(rule_same_dims(rule, data, axis + 1, y, axis + indices->shape.rank, data->shape.rank - 1 - axis));
    TRY(check_known_indices(rule, indices, data->shape.dims[axis]));
    return gather_symbolic_elements(rule, axis);
}

static orun_status infer_gather_elements(struct rule *rule) {
    return rule_select_elements(rule, rule->outputs[0]);
}

static orun_status infer_gather_nd(struct rule *rule) {
    return rule_select_tuples(rule, rule->outputs[0]);
}

static orun_status gather(struct lowering *lower, selector *select, struct layout layout) {
    struct selection selection;
    TRY(select(lower, lower_input(lower, 0), lower_shape(lower, 0), &selection));
    struct view y = gather_selection(lower, &selection, layout);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status lower_gather(struct lowering *lower) {
    bool keeps_axes = lower_input(lower, 1)->shape.rank == 1;
    return gather(lower, select_slices, keeps_axes ? layout_of(lower_input(lower, 0)) : layout_row_major());
}

static orun_status lower_gather_elements(struct lowering *lower) {
    return gather(lower, select_elements, layout_row_major());
}

static orun_status lower_gather_nd(struct lowering *lower) {
    return gather(lower, select_tuples, layout_row_major());
}

const struct op op_gather = {
    .name = "Gather",
    .since = 1,
    .inputs = "TI",
    .outputs = "T",
    .types = TYPES(CLASSIC_RULES('T'), {'I', INDEX_TYPES, 1}),
    .attributes = "axis:int",
    .infer = infer_gather,
    .lower = lower_gather,
};

const struct op op_gather_elements = {
    .name = "GatherElements",
    .since = 11,
    .inputs = "TI",
    .outputs = "T",
    .types = TYPES(CLASSIC_RULES('T'), {'I', INDEX_TYPES, 1}),
    .attributes = "axis:int",
    .infer = infer_gather_elements,
    .lower = lower_gather_elements,
};

const struct op op_gather_nd = {
    .name = "GatherND",
    .since = 11,
    .inputs = "TI",
    .outputs = "T",
    .types = TYPES(CLASSIC_RULES('T'), TUPLE_RULES('I')),
    .attributes = "batch_dims:int",
    .infer = infer_gather_nd,
    .lower = lower_gather_nd,
};
