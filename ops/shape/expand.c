/* Expand and ConstantOfShape, which repeat elements by strides of 0. */
#include "ops/shape/reshaping.h"

#include <string.h>

static orun_status pass_broadcast_elements(struct rule *rule, const struct fact *x, struct fact *y) {
    if (!elements_can_pass(x, y))
        return ORUN_OK;
    struct view all = view_of_fact(x), repeated = view_broadcast(&all, &y->shape);
    return pass_viewed_elements(rule, x, &repeated, y);
}

static orun_status state_shape(struct rule *rule, struct fact *fact, const struct ints *shape) {
    if (shape->count >= 0)
        TRY(rule_rank(rule, fact, shape->count));
    for (int axis = 0; axis < shape->count; axis++)
        TRY(rule_dim(rule, fact, axis, shape->at[axis]));
    return ORUN_OK;
}

static orun_status infer_expand(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0], target = fact_dyn();
    struct ints shape;
    TRY(rule_ints(rule, NULL, 1, &shape));
    TRY(state_shape(rule, &target, &shape));
    TRY(rule_broadcast(rule, (struct fact *[]){x, &target}, 2, y, 0));
    return pass_broadcast_elements(rule, x, y);
}

static orun_status lower_expand(struct lowering *lower) {
    struct view y = view_broadcast(lower_input(lower, 0), lower_shape(lower, 0));
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static const orun_value *fill_value(const struct node *node) {
    static const float zero = 0;
    static const orun_value fallback = {.type = ORUN_FLOAT32, .data = &zero};
    const struct attribute *value = attribute_find(node, "value");
    return value ? value->tensor : &fallback;
}

static orun_status infer_constant_of_shape(struct rule *rule) {
    const orun_value *value = fill_value(rule->node);
    struct fact *y = rule->outputs[0], fill = {.type = value->type, .data = value->data};
    if (shape_count(&value->shape) != 1)
        return RULE_FAIL(rule, "'value' must have one element, but its shape is %s",
                         shape_text(NULL, &value->shape).chars);
    struct ints shape;
    TRY(rule_type(rule, y, value->type));
    TRY(rule_list_per_axis(rule, NULL, 0, y, &shape));
    TRY(state_shape(rule, y, &shape));
    return pass_broadcast_elements(rule, &fill, y);
}

static orun_status lower_constant_of_shape(struct lowering *lower) {
    const orun_value *value = fill_value(lower->node);
    struct view fill;
    void *element = lower_table(lower, value->type, &(orun_shape){0}, &fill);
    if (element)
        memcpy(element, value->data, orun_type_size(value->type));
    struct view y = view_broadcast(&fill, lower_shape(lower, 0));
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_expand = {
    .name = "Expand",
    .since = 8,
    .inputs = "Tl",
    .outputs = "T",
    .types = TYPES(CLASSIC_RULES('T')),
    .deciding_inputs = INPUT(1),
    .infer = infer_expand,
    .lower = lower_expand,
};

const struct op op_constant_of_shape = {
    .name = "ConstantOfShape",
    .since = 9,
    .inputs = "l",
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 20), {'T', INTEGERS | TYPE(BOOL), 9}, NARROW_RULES('T', 20)),
    .attributes = "value:tensor",
    .deciding_inputs = INPUT(0),
    .infer = infer_constant_of_shape,
    .lower = lower_constant_of_shape,
};
