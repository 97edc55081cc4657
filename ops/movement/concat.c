/* Concat and Split, each of which is the other run backwards. */
#include "ops/movement/elements.h"

/* A tensor, and the parts that it is cut into along an axis. */
struct cut {
    struct fact *whole, *const *parts;
    int count;
    int axis; /* set by relate, once the rank is known */
};

static orun_status relate_sizes(struct rule *rule, const struct cut *cut) {
    int64_t sum = 0;
    struct fact *open = NULL;
    for (int i = 0; i < cut->count; i++) {
        if (fact_dim(cut->whole, cut->axis) == 0)
            TRY(rule_dim(rule, cut->parts[i], cut->axis, 0));
        int64_t size = fact_dim(cut->parts[i], cut->axis);
        if (size == DIM_DYN && !open)
            open = cut->parts[i];
        else
            sum = dim_add(rule->symbols, sum, size);
    }
    if (sum == DIM_DYN && !rule->symbols) /* a plan has only numbers, so they overflowed */
        return FAIL(rule->error, ORUN_ERROR_LIMIT, "the sum of the sizes is too large");
    if (!open)
        return rule_dim(rule, cut->whole, cut->axis, sum);
    return rule_dim(rule, open, cut->axis, dim_subtract(rule->symbols, fact_dim(cut->whole, cut->axis), sum));
}

/* All have one rank, and the same sizes off the axis. */
static orun_status relate(struct rule *rule, struct cut *cut, int64_t axis) {
    for (int i = 0; i < cut->count && !fact_has_rank(cut->whole); i++)
        TRY(rule_ranks(rule, cut->parts[i], cut->whole, 0));
    if (!fact_has_rank(cut->whole))
        return ORUN_OK;
    int rank = cut->whole->shape.rank;
    TRY(rule_axis(rule, axis, rank, &cut->axis));
    for (int i = 0; i < cut->count; i++) {
        TRY(rule_rank(rule, cut->parts[i], rank));
        for (int other = 0; other < rank; other++)
            if (other != cut->axis)
                TRY(rule_same_dim(rule, cut->parts[i], other, cut->whole, other));
    }
    return ORUN_OK;
}

static orun_status join_elements(struct rule *rule, const struct cut *cut) {
    if (!fact_carries_elements(cut->whole) || fact_count(cut->whole) == 0)
        return ORUN_OK;
    int64_t elements[MAX_ELEMENTS], filled = 0, rows = shape_product(&cut->whole->shape, 0, cut->axis);
    for (int i = 0; i < cut->count; i++)
        if (fact_count(cut->parts[i]) < 0)
            return ORUN_OK;
    for (int64_t row = 0; row < rows; row++) {
        for (int i = 0; i < cut->count; i++) {
            int64_t length = fact_count(cut->parts[i]) / rows;
            for (int64_t column = 0; column < length && filled < MAX_ELEMENTS; column++)
                elements[filled++] = fact_element(cut->parts[i], row * length + column);
        }
    }
    return rule_elements(rule, cut->whole, elements);
}

static int64_t concat_axis(const struct node *node) {
    return attribute_int(node, "axis", 1);
}

static orun_status infer_concat(struct rule *rule) {
    struct cut cut = {rule->outputs[0], rule->inputs, rule->node->input_count, 0};
    if (rule->node->opset >= 4 && !attribute_find(rule->node, "axis"))
        return RULE_FAIL(rule, "the attribute 'axis' is missing");
    for (int i = 0; i < cut.count; i++)
        if (!cut.parts[i])
            return RULE_FAIL(rule, "input %d is missing", i);
    TRY(relate(rule, &cut, concat_axis(rule->node)));
    if (!fact_has_rank(cut.whole))
        return ORUN_OK;
    TRY(relate_sizes(rule, &cut));
    return join_elements(rule, &cut);
}

static int joined_axis(const struct rule *rule) {
    int64_t axis = concat_axis(rule->node);
    return (int)(axis < 0 ? axis + rule->outputs[0]->shape.rank : axis);
}

static int extended_input(const struct node *node, int output, int *axis) {
    (void)output;
    *axis = (int)concat_axis(node);
    return 0;
}

static orun_status lower_concat(struct lowering *lower) {
    const struct view *largest = lower->inputs[0];
    for (int i = 1; i < lower->node->input_count; i++)
        if (view_count(lower->inputs[i]) > view_count(largest))
            largest = lower->inputs[i];
    if (shape_equal(&largest->shape, lower_shape(lower, 0))) {
        lower_output(lower, 0, largest);
        return ORUN_OK;
    }
    int axis = joined_axis(lower->rule);
    struct view y = lower_destination(lower, 0, layout_of(largest));
    int64_t start = 0;
    for (int i = 0; i < lower->node->input_count; i++) {
        struct view part = view_slice(&y, axis, start, lower->inputs[i]->shape.dims[axis], 1);
        if (!view_equal(&part, lower->inputs[i]))
            lower_copy(lower, &part, lower->inputs[i]);
        start += part.shape.dims[axis];
    }
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

/* The list of sizes may be longer than rule_ints allows. */
static orun_status state_listed_sizes(struct rule *rule, const struct cut *cut) {
    const struct attribute *written = attribute_find(rule->node, "split");
    struct fact *list = written ? NULL : rule_input(rule, 1);
    TRY(rule_rank(rule, list, 1));
    int64_t count = written ? (int64_t)written->count : fact_count(list);
    if (count >= 0 && count != cut->count)
        return RULE_FAIL(rule, "there are %" PRId64 " sizes for %d outputs", count, cut->count);
    for (int i = 0; i < count; i++) {
        int64_t size = written ? dim_from(written->ints[i]) : fact_element(list, i);
        if (list && list->data) { /* the first opset gives them as floats */
            orun_value sizes = fact_tensor(list);
            size = dim_from(tensor_int(&sizes, i));
        }
        TRY(rule_dim(rule, cut->parts[i], cut->axis, size));
    }
    return ORUN_OK;
}

/* From opset 18 the last part may be smaller, and relate_sizes finds it. */
static orun_status state_equal_sizes(struct rule *rule, const struct cut *cut) {
    int64_t total = fact_dim(cut->whole, cut->axis);
    bool even = rule->node->opset < 18;
    if (even && dim_known(total) && total % cut->count)
        return RULE_FAIL(rule, "a size of %" PRId64 " cannot be cut into %d equal parts", total, cut->count);
    int64_t size = (even ? dim_divide : dim_divide_up)(rule->symbols, total, cut->count);
    for (int i = 0; i < cut->count - !even; i++)
        TRY(rule_dim(rule, cut->parts[i], cut->axis, size));
    return ORUN_OK;
}

static orun_status split_elements(struct rule *rule, const struct cut *cut) {
    int64_t start = 0;
    for (int i = 0; i < cut->count && dim_known(start); i++) {
        int64_t size = fact_dim(cut->parts[i], cut->axis);
        if (elements_can_pass(cut->whole, cut->parts[i])) {
            struct view all = view_of_fact(cut->whole), part = view_slice(&all, cut->axis, start, size, 1);
            TRY(pass_viewed_elements(rule, cut->whole, &part, cut->parts[i]));
        }
        start = dim_add(rule->symbols, start, size);
    }
    return ORUN_OK;
}

static orun_status infer_split(struct rule *rule) {
    const struct node *node = rule->node;
    struct cut cut = {rule->inputs[0], rule->outputs, node->output_count, 0};
    const struct attribute *written = attribute_find(node, "split");
    const struct fact *list = rule_input(rule, 1);
    bool listed = written ? written->count > 0 : list && fact_count(list) != 0;
    if (!cut.count)
        return RULE_FAIL(rule, "it has no outputs");
    if (attribute_int(node, "num_outputs", cut.count) != cut.count)
        return RULE_FAIL(rule, "'num_outputs' is %" PRId64 ", but there are %d outputs",
                         attribute_int(node, "num_outputs", 0), cut.count);
    if (listed && attribute_find(node, "num_outputs"))
        return RULE_FAIL(rule, "it has both a list of sizes and 'num_outputs'");
    TRY(relate(rule, &cut, attribute_int(node, "axis", 0)));
    if (!fact_has_rank(cut.whole))
        return ORUN_OK;
    TRY(listed ? state_listed_sizes(rule, &cut) : state_equal_sizes(rule, &cut));
    TRY(relate_sizes(rule, &cut));
    return split_elements(rule, &cut);
}

static orun_status lower_split(struct lowering *lower) {
    const struct view *x = lower_input(lower, 0);
    int axis;
    TRY(rule_axis(lower->rule, attribute_int(lower->node, "axis", 0), x->shape.rank, &axis));
    int64_t start = 0;
    for (int i = 0; i < lower->node->output_count; i++) {
        struct view part = view_slice(x, axis, start, lower_shape(lower, i)->dims[axis], 1);
        lower_output(lower, i, &part);
        start += part.shape.dims[axis];
    }
    return ORUN_OK;
}

const struct op op_concat = {
    .name = "Concat",
    .since = 1,
    .inputs = "T*",
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 13), {'T', CLASSIC_TYPES, 4}),
    .attributes = "axis:int",
    .infer = infer_concat,
    .lower = lower_concat,
    .joined_axis = joined_axis,
    .extended_input = extended_input,
};

const struct op op_split_1 = {
    .name = "Split",
    .since = 1,
    .until = 2,
    .inputs = "TT?",
    .outputs = "T*",
    .types = TYPES({'T', IEEE_FLOATS, 1}),
    .attributes = "axis:int split:ints",
    .deciding_inputs = INPUT(1),
    .infer = infer_split,
    .lower = lower_split,
};

const struct op op_split = {
    .name = "Split",
    .since = 2,
    .inputs = "Tl?",
    .outputs = "T*",
    .types = TYPES(CLASSIC_RULES('T')),
    .attributes = "axis:int split:ints num_outputs:int",
    .deciding_inputs = INPUT(1),
    .infer = infer_split,
    .lower = lower_split,
};
