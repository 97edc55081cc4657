/* Heads, in shape rules and in views. */
#include "ops/attention/attend.h"

#include <math.h>
#include <string.h>

struct view view_heads(const struct view *x, int64_t heads) {
    if (x->shape.rank == 4)
        return *x;
    struct view split = view_split_axis(x, 2, heads);
    return view_swap_axes(&split, 1, 2);
}

struct view lower_merge_heads(struct lowering *lower, const struct view *heads, const orun_shape *shape) {
    if (shape->rank == 4)
        return lower_reshape(lower, heads, shape);
    int order[MAX_RANK] = {0, heads->shape.rank - 2}; /* the heads may be in groups */
    for (int axis = 2; axis < heads->shape.rank; axis++)
        order[axis] = axis + 1 < heads->shape.rank ? axis - 1 : axis;
    struct view tokens = view_transpose(heads, order);
    return lower_reshape(lower, &tokens, shape);
}

struct view view_groups(const struct view *x, int64_t groups) {
    struct view heads = *x;
    while (heads.shape.rank < 4)
        heads = view_insert_axis(&heads, 0, 1);
    return view_split_axis(&heads, 1, heads.shape.dims[1] == 1 ? 1 : groups);
}

double attention_scale(const struct node *node, int64_t depth) {
    double scale = attribute_float(node, "scale", 0);
    bool given = node->op->domain && strcmp(node->op->domain, "com.microsoft") == 0
                     ? scale != 0
                     : attribute_find(node, "scale") != NULL;
    return given ? scale : 1 / sqrt((double)depth);
}

struct scoring read_scoring(const struct node *node, int64_t depth) {
    double scale = attention_scale(node, depth), softcap = attribute_float(node, "softcap", 0);
    double cap = softcap > 0 ? softcap : 1;
    return (struct scoring){scale / cap, cap, -INFINITY, -INFINITY, softcap > 0, RESCUE_MASKED};
}

orun_status rule_features_off(struct rule *rule, const char *const *attributes) {
    for (; *attributes; attributes++)
        if (attribute_int(rule->node, *attributes, 0) > 0)
            return RULE_UNSUPPORTED(rule, "attribute '%s' is not supported", *attributes);
    return ORUN_OK;
}

orun_status rule_head_count(struct rule *rule, const char *attribute, int64_t *heads) {
    *heads = attribute_int(rule->node, attribute, 0);
    return *heads > 0 ? ORUN_OK : RULE_FAIL(rule, "attribute '%s' must be given, and be positive", attribute);
}

orun_status rule_head_size(struct rule *rule, struct fact *x, int64_t heads, int64_t *size) {
    int64_t hidden = fact_dim(x, -1);
    *size = dim_divide(rule->symbols, hidden, heads);
    if (dim_known(hidden) && hidden % heads)
        return RULE_FAIL(rule, "the last axis of %s cannot be cut into %" PRId64 " heads",
                         rule_place(rule, x).chars, heads);
    return ORUN_OK;
}

orun_status rule_groups(struct rule *rule, int64_t query_heads, int64_t key_heads) {
    if (dim_known(query_heads) && dim_known(key_heads) && (!key_heads || query_heads % key_heads))
        return RULE_FAIL(rule, "%" PRId64 " heads cannot be shared evenly among %" PRId64 " heads of keys",
                         query_heads, key_heads);
    return ORUN_OK;
}

orun_status rule_attention(struct rule *rule, struct fact *q, struct fact *k, struct fact *v,
                           struct fact *y) {
    struct fact *all[] = {q, k, v, y};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        TRY(rule_rank(rule, all[i], 4));
    TRY(rule_same_dims(rule, k, 0, v, 0, 3));
    TRY(rule_same_dim(rule, q, 0, k, 0));
    TRY(rule_same_dim(rule, q, 3, k, 3));
    TRY(rule_same_dims(rule, q, 0, y, 0, 3));
    TRY(rule_same_dim(rule, v, 3, y, 3));
    return rule_groups(rule, fact_dim(q, 1), fact_dim(k, 1));
}

orun_status rule_softmax_precision(struct rule *rule, orun_type fallback, orun_type *precision) {
    int64_t written = attribute_int(rule->node, "softmax_precision", 0);
    if (written && !(type_valid(written) && type_in((orun_type)written, FLOATS)))
        return RULE_FAIL(rule, "attribute 'softmax_precision' is %" PRId64 ", but must stand for %s", written,
                         type_set_text(FLOATS).chars);
    *precision = written ? (orun_type)written : fallback;
    return ORUN_OK;
}
