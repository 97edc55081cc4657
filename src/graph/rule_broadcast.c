/* NumPy's broadcasting, forwards and backwards. Axes count from the end here, as broadcasting aligns them. */
#include "graph/rule.h"

/* The size that an operand brings to an axis: 1 if it lacks the axis. */
static int64_t size_at(const struct fact *fact, int axis) {
    if (!fact_has_rank(fact))
        return DIM_DYN;
    return -axis <= fact->shape.rank ? fact->shape.dims[fact->shape.rank + axis] : 1;
}

static bool clash(struct symbols *symbols, int64_t a, int64_t b) {
    return dim_differ(symbols, a, b) && dim_differ(symbols, a, 1) && dim_differ(symbols, b, 1);
}

static orun_status broadcast_ranks(struct rule *rule, struct fact *const *operands, int count,
                                   struct fact *result, int *rank) {
    struct fact *unranked = NULL;
    int unranked_count = 0, ignored = *rank;
    for (int i = 0; i < count; i++) {
        if (operands[i] && !fact_has_rank(operands[i])) {
            unranked = operands[i];
            unranked_count++;
        } else if (operands[i] && operands[i]->shape.rank > *rank) {
            *rank = operands[i]->shape.rank;
        }
    }
    if (!unranked)
        return rule_rank(rule, result, *rank);
    if (!result || !fact_has_rank(result))
        return ORUN_OK;
    TRY(rule_min_rank(rule, result, *rank));
    if (unranked_count == 1 && result->shape.rank > *rank)
        TRY(rule_rank(rule, unranked, result->shape.rank));
    *rank = result->shape.rank;
    for (int i = 0; i < count && *rank == 0 && !ignored; i++)
        TRY(rule_rank(rule, operands[i], 0));
    return ORUN_OK;
}

static orun_status broadcast_axis(struct rule *rule, struct fact *const *operands, int count,
                                  struct fact *result, int axis) {
    int64_t size = 1;
    struct fact *source = NULL;
    int source_count = 0;
    bool given_dyn = false;
    for (int i = 0; i < count; i++) {
        int64_t dim = operands[i] ? size_at(operands[i], axis) : 1;
        if (dim == 1)
            continue;
        if (source && dim != size && clash(rule->symbols, size, dim))
            return RULE_CONFLICT(
                rule, CONFLICT_DIM, size, dim,
                "sizes %s and %s do not broadcast on axis %d: they must be equal, or one must be 1",
                dim_text(rule->symbols, size).chars, dim_text(rule->symbols, dim).chars, axis);
        size = dim_broadcast(rule->symbols, size, dim);
        source = operands[i];
        source_count++;
        given_dyn |= dim == DIM_DYN;
    }
    if (size == DIM_DYN && !given_dyn)
        rule->why_dyn = "it broadcasts two different sizes, either of which may be 1";
    if (!result || !fact_has_rank(result))
        return ORUN_OK;
    TRY(rule_dim(rule, result, axis, size));
    if (source_count == 1)
        return rule_same_dim(rule, source, axis, result, axis);
    for (int i = 0; i < count && size_at(result, axis) == 1; i++)
        if (operands[i] && operands[i]->shape.rank >= -axis)
            TRY(rule_dim(rule, operands[i], axis, 1));
    return ORUN_OK;
}

orun_status rule_broadcast(struct rule *rule, struct fact *const *operands, int count, struct fact *result,
                           int ignored) {
    int rank = ignored;
    TRY(broadcast_ranks(rule, operands, count, result, &rank));
    for (int axis = -rank; axis < -ignored; axis++)
        TRY(broadcast_axis(rule, operands, count, result, axis));
    return ORUN_OK;
}

orun_status rule_broadcasts_to(struct rule *rule, struct fact *fact, struct fact *target) {
    if (!fact || !target || !fact_has_rank(target))
        return ORUN_OK;
    if (target->shape.rank == 0)
        TRY(rule_rank(rule, fact, 0));
    if (fact->shape.rank > target->shape.rank)
        return RULE_CONFLICT(rule, CONFLICT_RANK, fact->shape.rank, target->shape.rank,
                             "%s has rank %d, so it does not broadcast to %s", rule_place(rule, fact).chars,
                             fact->shape.rank, shape_text(rule->symbols, &target->shape).chars);
    for (int axis = -1; axis >= -fact->shape.rank && fact_has_rank(fact); axis--) {
        int64_t dim = size_at(fact, axis), goal = size_at(target, axis);
        bool fixed = dim_differ(rule->symbols, dim, 1);
        if (fixed && dim_differ(rule->symbols, dim, goal))
            return RULE_CONFLICT(rule, CONFLICT_DIM, dim, goal, "%s is %s, which does not broadcast to %s",
                                 rule_place(rule, fact).chars, shape_text(rule->symbols, &fact->shape).chars,
                                 shape_text(rule->symbols, &target->shape).chars);
        if (fixed || goal == 1)
            TRY(rule_same_dim(rule, fact, axis, target, axis));
    }
    return ORUN_OK;
}
