/* Where. */
#include "ops/elementwise/elementwise.h"

extern const struct kernel map_where;

static orun_status infer_where(struct rule *rule) {
    struct fact *result = rule->outputs[0];
    TRY(rule_broadcast(rule, rule->inputs, 3, result, 0));
    if (!fact_carries_elements(result))
        return ORUN_OK;
    int64_t elements[MAX_ELEMENTS], count = fact_count(result);
    for (int64_t i = 0; i < count; i++) {
        int64_t condition = broadcast_element(rule->inputs[0], result, i);
        int64_t yes = broadcast_element(rule->inputs[1], result, i),
                no = broadcast_element(rule->inputs[2], result, i);
        elements[i] = condition == 0 ? no : condition == 1 || yes == no ? yes : DIM_DYN;
    }
    return rule_elements(rule, result, elements);
}

static orun_status lower_where(struct lowering *lower) {
    const struct view *condition = lower->inputs[0], *yes = lower->inputs[1], *no = lower->inputs[2];
    struct view result = lower_new_like(lower, yes->type, lower_shape(lower, 0),
                                        (const struct view *[]){yes, no, condition}, 3);
    lower_map(lower, &(struct map_request){
                         &map_where,
                         .operands = {{.view = &result}, {.view = condition}, {.view = yes}, {.view = no}}});
    lower_output(lower, 0, &result);
    return ORUN_OK;
}

const struct op op_where = {
    .name = "Where",
    .since = 9,
    .inputs = "bTT",
    .outputs = "T",
    .types = TYPES({'T', CLASSIC_TYPES, 9}, {'T', TYPE(BFLOAT16), 16}),
    .infer = infer_where,
    .lower = lower_where,
};
