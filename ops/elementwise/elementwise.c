/* The shape rule and the lowering of the elementwise operators. */
#include "ops/elementwise/elementwise.h"

orun_status infer_binary(struct rule *rule) {
    const struct elementwise *loops = rule->node->op->data;
    struct fact *a = rule->inputs[0], *b = rule->inputs[1], *result = rule->outputs[0];
    TRY(rule_broadcast(rule, rule->inputs, 2, result, 0));
    int64_t count = fact_count(result), a_count = fact_count(a), b_count = fact_count(b);
    if (!loops->symbolic || !fact_carries_elements(result) || (a_count != 1 && a_count != count) ||
        (b_count != 1 && b_count != count))
        return ORUN_OK;
    int64_t elements[MAX_ELEMENTS];
    for (int64_t i = 0; i < count; i++)
        elements[i] =
            loops->symbolic(rule->symbols, fact_element(a, i % a_count), fact_element(b, i % b_count));
    return rule_elements(rule, result, elements);
}

orun_status lower_elementwise(struct lowering *lower) {
    const struct elementwise *loops = lower->node->op->data;
    const struct view *a = lower_input(lower, 0), *b = lower_input(lower, 1);
    orun_type computed = type_for_compute(a->type);
    struct view result;
    if (computed == ORUN_FLOAT32 && loops->vector) {
        result = lower_vector(lower, a->type, loops->vector, a, b, 0, 0);
    } else {
        const struct kernel *kernel = computed == ORUN_INT64    ? loops->int64
                                      : computed == ORUN_UINT64 ? loops->uint64
                                                                : NULL;
        computed = kernel ? computed : ORUN_FLOAT64;
        result =
            lower_new_like(lower, a->type, lower_shape(lower, 0), lower->inputs, lower->node->input_count);
        lower_map(lower,
                  &(struct map_request){kernel ? kernel : loops->float64,
                                        .operands = {{&result, computed}, {a, computed}, {b, computed}}});
    }
    lower_output(lower, 0, &result);
    return ORUN_OK;
}
