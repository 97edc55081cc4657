/* Where several heads of queries attend to one head of keys and values, exporters copy those for each. That
 * would copy a decoder's whole cache for every token, so FusedAttention reads the originals instead. */
#include "optimize/rewrite.h"

#include <string.h>

/* The input of the node that makes a value, if that is the named operator; else NULL. */
static struct value *source_of(const struct value *value, const char *name) {
    return value && node_is(value->producer, name) ? value->producer->inputs[0] : NULL;
}

static bool swaps_last_axes(const struct node *transpose) {
    const struct attribute *order = attribute_find(transpose, "perm");
    int64_t rank = order ? (int64_t)order->count : 0;
    for (int64_t axis = 0; axis < rank; axis++)
        if (order->ints[axis] != (axis < rank - 2 ? axis : 2 * rank - 3 - axis))
            return false;
    return rank >= 2;
}

/* What K is the transpose of, or NULL. PyTorch's newer exporter folds the heads into the batch to transpose.
 */
static struct value *untransposed(struct value *k) {
    if (source_of(k, "Transpose"))
        return swaps_last_axes(k->producer) ? source_of(k, "Transpose") : NULL;
    struct value *swapped = source_of(k, "Reshape"), *folded = source_of(swapped, "Transpose");
    struct value *keys = source_of(folded, "Reshape");
    if (!keys || !swaps_last_axes(swapped->producer) || keys->fact.shape.rank != 4)
        return NULL;
    const int64_t *dims = keys->fact.shape.dims;
    bool same = has_shape(k, (orun_shape){4, {dims[0], dims[1], dims[3], dims[2]}}) &&
                fact_dim(&folded->fact, -2) == dims[2] && fact_dim(&folded->fact, -1) == dims[3];
    return same ? keys : NULL;
}

enum { REPEAT_AXIS = 2 };

/* Whether a size is that of an axis of an Expand's result, or the one that the Expand asks for there. */
static bool is_expanded_size(const struct value *expanded, int axis, int64_t size) {
    const struct fact *asked = &expanded->producer->inputs[1]->fact;
    return size != DIM_DYN && (size == fact_dim(&expanded->fact, axis) ||
                               (fact_count(asked) == 5 && size == fact_element(asked, axis)));
}

/* If a value of [batch, heads, length, size] has each head several times in a row, returns the one that it is
 * reshaped from, which has an axis for those repeats. No axis of that is shorter than the Expand asks, so
 * none can be longer if the elements are to add up. */
static struct value *with_repeats(struct value *value) {
    struct value *expanded = source_of(value, "Reshape"), *spread = source_of(expanded, "Expand");
    if (!spread || spread->fact.shape.rank != 5 || expanded->fact.shape.rank != 5 ||
        value->fact.shape.rank != 4 || fact_dim(&spread->fact, REPEAT_AXIS) != 1)
        return NULL;
    const int64_t *dims = value->fact.shape.dims;
    int64_t heads = fact_dim(&expanded->fact, 1), repeats = fact_dim(&expanded->fact, REPEAT_AXIS);
    bool merges = heads > 0 && repeats > 1 && dims[1] > 0 && dims[1] == dim_multiply(NULL, heads, repeats) &&
                  is_expanded_size(expanded, 0, dims[0]) && is_expanded_size(expanded, 3, dims[2]) &&
                  is_expanded_size(expanded, 4, dims[3]);
    return merges ? expanded : NULL;
}

/* The Expand may broadcast other axes too, for all that is known. It then stays, as a view. */
static struct value *first_repeat(struct rewriter *rewriter, struct value *expanded) {
    const int64_t *dims = expanded->fact.shape.dims;
    struct value *heads = source_of(source_of(expanded, "Expand"), "Unsqueeze");
    if (heads && has_shape(heads, (orun_shape){4, {dims[0], dims[1], dims[3], dims[4]}}) &&
        has_shape(source_of(expanded, "Expand"), (orun_shape){5, {dims[0], dims[1], 1, dims[3], dims[4]}}))
        return heads;
    struct value *axis = rewrite_ints(rewriter, &(int64_t){REPEAT_AXIS}, 1);
    struct value *first = ADD_NODE(
        rewriter, "Slice",
        {expanded, rewrite_ints(rewriter, &(int64_t){0}, 1), rewrite_ints(rewriter, &(int64_t){1}, 1), axis});
    return ADD_NODE(rewriter, "Squeeze", {first, axis});
}

void rewrite_share_heads(struct rewriter *rewriter, struct node *root) {
    enum { Q, K, V, MASK, CONDITION };
    if (!node_named(root, "FusedAttention") || strcmp(root->op->domain, INTERNAL_DOMAIN) != 0 ||
        attribute_find(root, "repeats") || root->outputs[0]->fact.shape.rank != 4)
        return;
    struct value *keys = with_repeats(untransposed(root->inputs[K])), *values = with_repeats(root->inputs[V]);
    int64_t repeats = keys ? fact_dim(&keys->fact, REPEAT_AXIS) : 0;
    if (!keys || !values || repeats != fact_dim(&values->fact, REPEAT_AXIS) ||
        fact_dim(&keys->fact, 1) != fact_dim(&values->fact, 1))
        return;
    values = first_repeat(rewriter, values);
    keys = ADD_NODE(rewriter, "Transpose", {first_repeat(rewriter, keys)},
                    .attributes = {ints_attribute(rewriter, "perm", (const int64_t[]){0, 1, 3, 2}, 4)});
    rewrite_replace(rewriter, ADD_NODE(rewriter, "FusedAttention",
                                       {root->inputs[Q], keys, values, node_input(root, MASK),
                                        node_input(root, CONDITION)},
                                       INTERNAL_DOMAIN, root, {int_attribute(rewriter, "repeats", repeats)}));
}
