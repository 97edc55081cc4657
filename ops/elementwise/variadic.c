/* Max, Min, Sum and Mean, which fold any number of inputs into one. */
#include "ops/elementwise/elementwise.h"

extern const struct kernel map_max_int8, map_max_uint8, map_max_uint64, map_min_int8, map_min_uint8,
    map_min_uint64;

const struct elementwise max_loops = {VECTOR_MAX, ORDERED(max), .symbolic = dim_max};
const struct elementwise min_loops = {VECTOR_MIN, ORDERED(min), .symbolic = dim_min};

static orun_status infer_variadic(struct rule *rule) {
    const struct node *node = rule->node;
    for (int i = 0; i < node->input_count && node->opset < 8; i++)
        TRY(rule_same_shape(rule, rule->inputs[i], rule->outputs[0]));
    TRY(rule_broadcast(rule, rule->inputs, node->input_count, rule->outputs[0], 0));
    return rule_fold_elements(rule, node->op->data);
}

/* Partial results of the narrow floats are kept in float32. Only the last is of the given type. */
static struct view fold(struct lowering *lower, orun_type type) {
    struct view result = *lower->inputs[0];
    orun_type partial = type_in(type, FLOATS) ? type_for_compute(type) : type;
    for (int i = 1, last = lower->node->input_count - 1; i <= last; i++)
        result =
            lower_loops(lower, lower->node->op->data, i == last ? type : partial, &result, lower->inputs[i]);
    return result;
}

static orun_status lower_variadic(struct lowering *lower) {
    struct view result = fold(lower, lower_type(lower, 0));
    lower_output(lower, 0, &result);
    return ORUN_OK;
}

static orun_status lower_mean(struct lowering *lower) {
    orun_type type = lower_type(lower, 0), computed = type_for_compute(type);
    struct view count = lower_scalar(lower, computed, lower->node->input_count), sum = fold(lower, computed);
    struct view mean = lower_loops(lower, &divide_loops, type, &sum, &count);
    lower_output(lower, 0, &mean);
    return ORUN_OK;
}

#define VARIADIC \
    .since = 1, .inputs = "T*", .outputs = "T", .attributes = CONSUMED_INPUTS, .infer = infer_variadic
#define EXTREME VARIADIC, .types = TYPES(FLOAT_RULES('T', 13), {'T', INTEGERS, 12}), .lower = lower_variadic
#define SUM VARIADIC, .types = TYPES(FLOAT_RULES('T', 13)), .data = &add_loops

const struct op op_max = {.name = "Max", EXTREME, .data = &max_loops};
const struct op op_min = {.name = "Min", EXTREME, .data = &min_loops};
const struct op op_sum = {.name = "Sum", SUM, .lower = lower_variadic};
const struct op op_mean = {.name = "Mean", SUM, .lower = lower_mean};
