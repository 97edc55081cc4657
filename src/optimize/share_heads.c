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

/* What a value of [batch, heads, length, size] repeats each head of, `*repeats` times in a row; or NULL. */
static struct value *unrepeated(struct value *value, int64_t *repeats) {
    struct value *expanded = source_of(value, "Reshape"), *spread = source_of(expanded, "Expand");
    struct value *heads = source_of(spread, "Unsqueeze");
    if (!heads || heads->fact.shape.rank != 4)
        return NULL;
    const int64_t *dims = heads->fact.shape.dims;
    *repeats = fact_dim(&expanded->fact, 2);
    bool same =
        dims[1] > 0 && *repeats > 1 &&
        has_shape(spread, (orun_shape){5, {dims[0], dims[1], 1, dims[2], dims[3]}}) &&
        has_shape(expanded, (orun_shape){5, {dims[0], dims[1], *repeats, dims[2], dims[3]}}) &&
        has_shape(value, (orun_shape){4, {dims[0], dim_multiply(NULL, dims[1], *repeats), dims[2], dims[3]}});
    return same ? heads : NULL;
}

void rewrite_share_heads(struct rewriter *rewriter, struct node *root) {
    enum { Q, K, V, MASK, CONDITION };
    if (!node_named(root, "FusedAttention") || strcmp(root->op->domain, INTERNAL_DOMAIN) != 0 ||
        attribute_find(root, "repeats") || root->outputs[0]->fact.shape.rank != 4)
        return;
    int64_t repeats = 1, value_repeats = 1;
    struct value *keys = unrepeated(untransposed(root->inputs[K]), &repeats);
    struct value *values = unrepeated(root->inputs[V], &value_repeats);
    if (!keys || !values || repeats != value_repeats ||
        fact_dim(&keys->fact, 1) != fact_dim(&values->fact, 1))
        return;
    keys = ADD_NODE(rewriter, "Transpose", {keys},
                    .attributes = {ints_attribute(rewriter, "perm", (const int64_t[]){0, 1, 3, 2}, 4)});
    rewrite_replace(rewriter, ADD_NODE(rewriter, "FusedAttention",
                                       {root->inputs[Q], keys, values, node_input(root, MASK),
                                        node_input(root, CONDITION)},
                                       INTERNAL_DOMAIN, root, {int_attribute(rewriter, "repeats", repeats)}));
}
