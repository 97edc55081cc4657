/* The shape rules of the elementwise operators. */
#include "ops/elementwise/elementwise.h"

int64_t broadcast_element(const struct fact *fact, const struct fact *result, int64_t index) {
    if (!fact_carries_elements(fact))
        return DIM_DYN;
    int64_t source = 0, stride = 1;
    for (int axis = -1; axis >= -fact->shape.rank; axis--) {
        source += fact_dim(fact, axis) > 1 ? index % fact_dim(result, axis) * stride : 0;
        stride *= fact_dim(fact, axis);
        index /= fact_dim(result, axis);
    }
    return fact_element(fact, source);
}

orun_status rule_fold_elements(struct rule *rule, const struct elementwise *loops) {
    struct fact *result = rule->outputs[0];
    if (!loops->symbolic || !fact_carries_elements(result))
        return ORUN_OK;
    int64_t elements[MAX_ELEMENTS], count = fact_count(result);
    int last = rule->node->input_count - 1;
    for (int64_t i = 0; i < count; i++) {
        int64_t a = broadcast_element(rule->inputs[0], result, i);
        for (int input = last ? 1 : 0; input <= last; input++) {
            int64_t b = broadcast_element(rule->inputs[input], result, i);
            a = loops->swapped ? loops->symbolic(rule->symbols, b, a) : loops->symbolic(rule->symbols, a, b);
        }
        elements[i] = a;
    }
    return rule_elements(rule, result, elements);
}

orun_status infer_unary(struct rule *rule) {
    TRY(infer_same_shape(rule));
    return rule_fold_elements(rule, rule->node->op->data);
}

/* PRelu had no attributes for broadcasting: a vector of slopes went along the channels. */
static bool has_old_attributes(const struct node *node) {
    return op_attribute_type(node->op, "broadcast") == ATTRIBUTE_INT;
}

int old_broadcast_padding(const struct rule *rule) {
    const struct node *node = rule->node;
    int rank = rule->inputs[0]->shape.rank, spare = rank - rule->inputs[1]->shape.rank;
    if (node->opset >= 7 || spare <= 0 || fact_count(rule->inputs[1]) == 1)
        return 0;
    if (!has_old_attributes(node))
        return spare == rank - 1 ? spare - 1 : 0;
    int64_t axis = attribute_int(node, "axis", spare);
    axis += axis < 0 ? rank : 0;
    return axis >= 0 && axis <= spare ? spare - (int)axis : -1;
}

static orun_status rule_old_broadcast(struct rule *rule) {
    struct fact *a = rule->inputs[0], *b = rule->inputs[1];
    TRY(infer_same_shape(rule));
    if (has_old_attributes(rule->node) && !attribute_int(rule->node, "broadcast", 0))
        return rule_same_shape(rule, a, b);
    if (!fact_has_rank(a) || fact_count(b) < 0)
        return ORUN_OK;
    int padding = old_broadcast_padding(rule);
    if (padding < 0)
        return RULE_FAIL(rule, "input 1 does not fit within input 0 from axis %" PRId64,
                         attribute_int(rule->node, "axis", 0));
    struct fact padded = *b;
    while (padding--)
        padded.shape.dims[padded.shape.rank++] = 1;
    return rule_broadcasts_to(rule, &padded, a);
}

orun_status rule_binary_shapes(struct rule *rule) {
    if (rule->node->opset < 7)
        return rule_old_broadcast(rule);
    if (attribute_find(rule->node, "axis") || attribute_find(rule->node, "broadcast"))
        return RULE_FAIL(rule, "the attributes axis and broadcast exist only before opset 7");
    return rule_broadcast(rule, rule->inputs, 2, rule->outputs[0], 0);
}

orun_status infer_binary(struct rule *rule) {
    TRY(rule_binary_shapes(rule));
    return attribute_find(rule->node, "axis") ? ORUN_OK : rule_fold_elements(rule, rule->node->op->data);
}
