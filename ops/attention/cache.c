/* The caches of keys and values, which grow along their last axis but one. */
#include "ops/attention/attend.h"

orun_status rule_caches(struct rule *rule, int past_key, orun_shape *shapes) {
    if (!rule_input(rule, past_key) != !rule_input(rule, past_key + 1))
        return RULE_FAIL(rule, "past_key and past_value must be given together");
    for (int i = 0; i < 2; i++) {
        struct fact *past = rule_input(rule, past_key + i);
        if (past) {
            orun_shape any_length = shapes[i];
            any_length.dims[2] = DIM_DYN;
            TRY(rule_shape(rule, past, &any_length));
            TRY(rule_same_dim(rule, past, 2, rule->inputs[past_key], 2));
            shapes[i].dims[2] = dim_add(rule->symbols, fact_dim(past, 2), shapes[i].dims[2]);
        }
        TRY(rule_shape(rule, rule_output(rule, 1 + i), &shapes[i]));
    }
    return ORUN_OK;
}

struct view lower_longer_cache(struct lowering *lower, const struct view *past, int64_t length, int output) {
    int axis = past->shape.rank - 2;
    orun_shape shape = past->shape;
    shape.dims[axis] = length;
    struct view present = lower_wants(lower, output) ? lower_destination(lower, output, layout_row_major())
                                                     : lower_new(lower, past->type, &shape);
    struct view earlier = view_slice(&present, axis, 0, past->shape.dims[axis], 1);
    if (!view_equal(&earlier, past))
        lower_copy(lower, &earlier, past);
    lower_output(lower, output, &present);
    return present;
}

struct view lower_present(struct lowering *lower, const struct view *past, const struct view *latest,
                          int output) {
    if (!past) {
        lower_output(lower, output, latest);
        return *latest;
    }
    int axis = past->shape.rank - 2;
    int64_t old = past->shape.dims[axis], added = latest->shape.dims[axis];
    struct view present = lower_longer_cache(lower, past, old + added, output);
    struct view later = view_slice(&present, axis, old, added, 1);
    lower_copy(lower, &later, latest);
    return present;
}

double attention_flops(const struct rule *rule, int past_key) {
    const struct fact *past = rule_input(rule, past_key), *k = rule_input(rule, 1), *q = rule->inputs[0];
    int64_t keys = fact_dim(k ? k : q, -2) + (past ? fact_dim(past, -2) : 0);
    return 2 * (double)keys *
           ((double)fact_count(k ? q : rule->outputs[0]) + (double)fact_count(rule->outputs[0]));
}
