/* The statements that shape rules are made of. */
#include "graph/rule.h"

orun_status rule_type(struct rule *rule, struct fact *fact, orun_type type) {
    if (!fact || !type)
        return ORUN_OK;
    if (fact->type && fact->type != type)
        return RULE_CONFLICT(rule, CONFLICT_TYPE, fact->type, type, "%s is %s, but must be %s",
                             rule_place(rule, fact).chars, orun_type_name(fact->type), orun_type_name(type));
    fact->type = type;
    return ORUN_OK;
}

orun_status rule_dtype(struct rule *rule, struct fact *fact, const char *attribute, orun_type fallback) {
    const struct attribute *written = attribute_find(rule->node, attribute);
    if (written && !type_valid(written->ints[0]))
        return RULE_FAIL(rule, "'%s' is %" PRId64 ", which is no element type", attribute, written->ints[0]);
    return rule_type(rule, fact, written ? (orun_type)written->ints[0] : fallback);
}

orun_status rule_rank(struct rule *rule, struct fact *fact, int64_t rank) {
    if (!fact || !dim_known(rank) || (fact_has_rank(fact) && fact->shape.rank == rank))
        return ORUN_OK;
    if (rank < 0)
        return RULE_FAIL(rule, "%s would have rank %" PRId64, rule_place(rule, fact).chars, rank);
    if (fact_has_rank(fact))
        return RULE_CONFLICT(rule, CONFLICT_RANK, fact->shape.rank, rank,
                             "%s has rank %d, but must have rank %" PRId64, rule_place(rule, fact).chars,
                             fact->shape.rank, rank);
    if (rank > MAX_RANK)
        return FAIL(rule->error, ORUN_ERROR_LIMIT, "%s would have rank %" PRId64 ", but the limit is %d",
                    rule_place(rule, fact).chars, rank, MAX_RANK);
    fact->shape.rank = (int)rank;
    for (int axis = 0; axis < rank; axis++)
        fact->shape.dims[axis] = DIM_DYN;
    return ORUN_OK;
}

orun_status rule_min_rank(struct rule *rule, struct fact *fact, int rank) {
    if (!fact || !fact_has_rank(fact) || fact->shape.rank >= rank)
        return ORUN_OK;
    return RULE_CONFLICT(rule, CONFLICT_RANK, fact->shape.rank, fact->shape.rank,
                         "%s has rank %d, but must have at least rank %d", rule_place(rule, fact).chars,
                         fact->shape.rank, rank);
}

/* Makes an axis of a fact non-negative, or fails. The rank must be known. */
static orun_status locate(struct rule *rule, struct fact *fact, int *axis) {
    if (*axis < -fact->shape.rank || *axis >= fact->shape.rank)
        return RULE_CONFLICT(rule, CONFLICT_RANK, fact->shape.rank, fact->shape.rank,
                             "%s has rank %d, so it has no axis %d", rule_place(rule, fact).chars,
                             fact->shape.rank, *axis);
    *axis += *axis < 0 ? fact->shape.rank : 0;
    return ORUN_OK;
}

orun_status rule_dim(struct rule *rule, struct fact *fact, int axis, int64_t dim) {
    if (!fact || !fact_has_rank(fact))
        return ORUN_OK;
    TRY(locate(rule, fact, &axis));
    int64_t *size = &fact->shape.dims[axis];
    if (dim < 0 && dim_known(dim))
        return RULE_FAIL(rule, "axis %d of %s would have the negative size %" PRId64, axis,
                         rule_place(rule, fact).chars, dim);
    if (*size == DIM_DYN)
        *size = dim;
    if (*size == dim || dim_meet(rule->symbols, *size, dim, rule->may_bind, size))
        return ORUN_OK;
    return RULE_CONFLICT(rule, CONFLICT_DIM, *size, dim, "axis %d of %s is %s, but must be %s", axis,
                         rule_place(rule, fact).chars,
                         dim_text(rule->symbols, dim_resolve(rule->symbols, *size)).chars,
                         dim_text(rule->symbols, dim_resolve(rule->symbols, dim)).chars);
}

orun_status rule_shape(struct rule *rule, struct fact *fact, const orun_shape *shape) {
    if (shape->rank == RANK_DYN)
        return ORUN_OK;
    TRY(rule_rank(rule, fact, shape->rank));
    for (int axis = 0; fact && axis < shape->rank; axis++)
        TRY(rule_dim(rule, fact, axis, shape->dims[axis]));
    return ORUN_OK;
}

orun_status rule_fact(struct rule *rule, struct fact *fact, const struct fact *known) {
    if (!fact || !known)
        return ORUN_OK;
    TRY(rule_type(rule, fact, known->type));
    TRY(rule_shape(rule, fact, &known->shape));
    if (!fact_meet(rule->symbols, fact, known, rule->may_bind))
        return RULE_FAIL(rule, "%s is %s, but must be %s", rule_place(rule, fact).chars,
                         fact_text(rule->symbols, fact).chars, fact_text(rule->symbols, known).chars);
    return known->elements ? rule_elements(rule, fact, known->elements) : ORUN_OK;
}

orun_status rule_same_dim(struct rule *rule, struct fact *a, int a_axis, struct fact *b, int b_axis) {
    if (!a || !b || !fact_has_rank(a) || !fact_has_rank(b))
        return ORUN_OK;
    TRY(locate(rule, a, &a_axis));
    TRY(locate(rule, b, &b_axis));
    int64_t *left = &a->shape.dims[a_axis], *right = &b->shape.dims[b_axis], meet;
    if (!dim_meet(rule->symbols, *left, *right, rule->may_bind, &meet))
        return RULE_CONFLICT(rule, CONFLICT_DIM, *left, *right,
                             "axis %d of %s is %s and axis %d of %s is %s, but they must be equal", a_axis,
                             rule_place(rule, a).chars,
                             dim_text(rule->symbols, dim_resolve(rule->symbols, *left)).chars, b_axis,
                             rule_place(rule, b).chars,
                             dim_text(rule->symbols, dim_resolve(rule->symbols, *right)).chars);
    *left = *right = meet;
    return ORUN_OK;
}

orun_status rule_same_dims(struct rule *rule, struct fact *a, int a_first, struct fact *b, int b_first,
                           int count) {
    for (int i = 0; i < count; i++)
        TRY(rule_same_dim(rule, a, a_first + i, b, b_first + i));
    return ORUN_OK;
}

orun_status rule_ranks(struct rule *rule, struct fact *a, struct fact *b, int difference) {
    if (!a || !b)
        return ORUN_OK;
    if (!fact_has_rank(a))
        return fact_has_rank(b) ? rule_rank(rule, a, (int64_t)b->shape.rank - difference) : ORUN_OK;
    TRY(rule_min_rank(rule, a, -difference));
    return rule_rank(rule, b, (int64_t)a->shape.rank + difference);
}

orun_status rule_same_shape(struct rule *rule, struct fact *a, struct fact *b) {
    TRY(rule_ranks(rule, a, b, 0));
    return a ? rule_same_dims(rule, a, 0, b, 0, a->shape.rank) : ORUN_OK;
}

orun_status rule_single(struct rule *rule, struct fact *fact) {
    for (int axis = 0; fact && axis < fact->shape.rank; axis++)
        TRY(rule_dim(rule, fact, axis, 1));
    return ORUN_OK;
}

orun_status infer_same_shape(struct rule *rule) {
    return rule_same_shape(rule, rule->inputs[0], rule->outputs[0]);
}

orun_status rule_axis(struct rule *rule, int64_t axis, int rank, int *normal) {
    if (axis < -rank || axis >= rank)
        return RULE_CONFLICT(rule, CONFLICT_RANK, rank, rank, "axis %" PRId64 " is out of range for rank %d",
                             axis, rank);
    *normal = (int)(axis < 0 ? axis + rank : axis);
    return ORUN_OK;
}

orun_status rule_insert_axis(struct rule *rule, orun_shape *shape, int axis, int64_t dim) {
    if (shape->rank == MAX_RANK)
        return FAIL(rule->error, ORUN_ERROR_LIMIT, "the rank would be past the limit of %d", MAX_RANK);
    for (int at = shape->rank++; at > axis; at--)
        shape->dims[at] = shape->dims[at - 1];
    shape->dims[axis] = dim;
    return ORUN_OK;
}

orun_status rule_ints(struct rule *rule, const char *attribute, int input, struct ints *list) {
    const struct attribute *written = attribute ? attribute_find(rule->node, attribute) : NULL;
    const struct fact *fact = written || input < 0 ? NULL : rule_input(rule, input);
    if (fact && fact->shape.rank > 1)
        return RULE_CONFLICT(rule, CONFLICT_RANK, fact->shape.rank, fact->shape.rank,
                             "input %d must be a list, but has rank %d", input, fact->shape.rank);
    int64_t count = written ? (int64_t)written->count : fact ? fact_count(fact) : 0;
    if (count > MAX_ELEMENTS)
        return FAIL(rule->error, ORUN_ERROR_LIMIT, "%s has %" PRId64 " items, but the limit is %d",
                    written ? quote(attribute).chars : rule_place(rule, fact).chars, count, MAX_ELEMENTS);
    list->given = written || fact;
    list->known = count >= 0;
    list->count = (int)count;
    for (int i = 0; i < count; i++) {
        list->at[i] = written ? dim_from(written->ints[i]) : fact_element(fact, i);
        list->known &= dim_known(list->at[i]);
    }
    return ORUN_OK;
}

orun_status rule_axes(struct rule *rule, const struct ints *axes, int rank, unsigned *set) {
    *set = 0;
    if (rank > MAX_RANK)
        return FAIL(rule->error, ORUN_ERROR_LIMIT, "the rank would be %d, but the limit is %d", rank,
                    MAX_RANK);
    for (int i = 0; i < axes->count; i++) {
        int axis;
        TRY(rule_axis(rule, axes->at[i], rank, &axis));
        if (*set >> axis & 1)
            return RULE_FAIL(rule, "axis %d is given twice", axis);
        *set |= 1U << axis;
    }
    return ORUN_OK;
}

bool fact_carries_elements(const struct fact *fact) {
    if (fact->kind != ORUN_TENSOR || fact->optional || !type_in(fact->type, INTEGERS | TYPE(BOOL)))
        return false;
    int64_t count = fact_count(fact);
    return count >= 0 && count <= MAX_ELEMENTS;
}

/* Exporters keep sizes in int32, so an expression is taken to fit in that. */
static bool type_holds(struct symbols *symbols, orun_type type, int64_t dim) {
    if (type == ORUN_INT64 || (type == ORUN_INT32 && !dim_known(dim)))
        return true;
    bool is_signed = type_in(type, SIGNED_INTEGERS);
    int bits = type == ORUN_BOOL ? 1 : type_bits(type) - is_signed;
    int64_t largest = INT64_MAX >> max_i64(63 - bits, 0);
    return dim_at_most(symbols, is_signed ? -largest - 1 : 0, dim) && dim_at_most(symbols, dim, largest);
}

orun_status rule_elements(struct rule *rule, struct fact *fact, const int64_t *elements) {
    if (!fact || fact->data || !fact_carries_elements(fact))
        return ORUN_OK;
    int64_t count = fact_count(fact), merged[MAX_ELEMENTS];
    bool learnt = count == 0 && !fact->elements;
    for (int64_t i = 0; i < count; i++) {
        merged[i] = fact->elements ? fact->elements[i] : DIM_DYN;
        bool better =
            merged[i] == DIM_DYN ? elements[i] != DIM_DYN : !dim_known(merged[i]) && dim_known(elements[i]);
        if (better && type_holds(rule->symbols, fact->type, elements[i])) {
            merged[i] = elements[i];
            learnt = true;
        }
    }
    if (!learnt)
        return ORUN_OK;
    fact->elements = pool_copy(rule->pool, merged, (size_t)count * sizeof *merged);
    return fact->elements ? ORUN_OK : FAIL_MEMORY(rule->error);
}

orun_status rule_detach(struct rule *rule, struct fact *copy) {
    bool converts = copy->data && fact_carries_elements(copy);
    int64_t elements[MAX_ELEMENTS] = {0};
    for (int64_t i = 0, count = converts ? fact_count(copy) : 0; i < count; i++)
        elements[i] = fact_element(copy, i);
    copy->data = NULL;
    return converts ? rule_elements(rule, copy, elements) : ORUN_OK;
}
