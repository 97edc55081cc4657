/* What the normalization operators share. */
#include "ops/normalize/normalize.h"

orun_status read_stash_type(struct rule *rule, orun_type *type) {
    int64_t number = attribute_int(rule->node, "stash_type", ORUN_FLOAT32);
    if (!type_valid(number) || !type_in((orun_type)number, FLOATS))
        return RULE_FAIL(rule, "stash_type is %" PRId64 ", but must name %s", number,
                         type_set_text(FLOATS).chars);
    *type = (orun_type)number;
    return ORUN_OK;
}

orun_status choose_computed_type(struct rule *rule, orun_type *type) {
    TRY(read_stash_type(rule, type));
    if (*type != ORUN_FLOAT64)
        *type = type_for_compute(rule->inputs[0]->type);
    return ORUN_OK;
}

struct view along_channels(const struct view *view, int rank) {
    struct view result = *view;
    while (result.shape.rank < rank - 1)
        result = view_insert_axis(&result, result.shape.rank, 1);
    return result;
}

double normalization_flops(const struct rule *rule) {
    enum { PER_ELEMENT = 7 };
    return PER_ELEMENT * (double)fact_count(rule->inputs[0]);
}
