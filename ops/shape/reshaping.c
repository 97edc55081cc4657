/* What the operators share that take a shape as an input, or that change nothing but a shape. */
#include "ops/shape/reshaping.h"

orun_status rule_list_per_axis(struct rule *rule, const char *attribute, int input, struct fact *fact,
                               struct ints *list) {
    struct fact *source = rule_input(rule, input);
    if (source && source->shape.rank == 1 && fact_has_rank(fact) && fact_count(source) < 0)
        TRY(rule_dim(rule, source, 0, fact->shape.rank));
    TRY(rule_ints(rule, attribute, input, list));
    if (!list->given)
        return RULE_FAIL(rule, "input %d is missing", input);
    return list->count < 0 ? ORUN_OK : rule_rank(rule, fact, list->count);
}

orun_status rule_product(struct rule *rule, struct fact *fact, int first, int end, int64_t product) {
    orun_shape rest = fact->shape;
    int open = first;
    while (open < end && rest.dims[open] != DIM_DYN)
        open++;
    if (open < end) {
        rest.dims[open] = 1;
        int64_t factor = dim_product(rule->symbols, &rest, first, end);
        if (end - first == 1 || (factor != DIM_DYN && dim_differ(rule->symbols, factor, 0)))
            TRY(rule_dim(rule, fact, open, dim_divide(rule->symbols, product, factor)));
    }
    int64_t own = dim_product(rule->symbols, &fact->shape, first, end), meet;
    if (dim_meet(rule->symbols, own, product, rule->may_bind, &meet))
        return ORUN_OK;
    return RULE_CONFLICT(rule, CONFLICT_DIM, own, product, "%s, of shape %s, cannot hold %s elements",
                         rule_place(rule, fact).chars, shape_text(rule->symbols, &fact->shape).chars,
                         dim_text(rule->symbols, product).chars);
}

orun_status lower_as_reshape(struct lowering *lower) {
    struct view y = lower_reshape(lower, lower_input(lower, 0), lower_shape(lower, 0));
    lower_output(lower, 0, &y);
    return ORUN_OK;
}
