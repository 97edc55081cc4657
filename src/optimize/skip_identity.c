/* Nodes that pass their input on as it is. They cost no time, but would hide patterns. */
#include "optimize/rewrite.h"

static bool same_known_shape(const struct fact *a, const struct fact *b) {
    return !fact_has_dyn(a) && fact_equal(a, b);
}

static bool is_identity(const struct node *node) {
    const struct fact *x = &node->inputs[0]->fact, *y = &node->outputs[0]->fact;
    if (x->optional) /* the others refuse one that holds nothing */
        return node_is(node, "Identity");
    if (node_is(node, "Dropout"))
        return !node_input(node, 2) && (!node_output(node, 1) || !node->outputs[1]->use_count);
    if (node_is(node, "Cast"))
        return x->type == y->type && type_in(x->type, CLASSIC_TYPES);
    /* With a symbolic shape these would also check, in a run, what inference only supposes. */
    if (node_is(node, "Reshape") || node_is(node, "Expand"))
        return same_known_shape(x, y) && fact_count(x) >= 0 &&
               (!node_input(node, 1) || value_is_weight(node->inputs[1]));
    return node_is(node, "Identity");
}

void rewrite_skip_identity(struct rewriter *rewriter, struct node *root) {
    if (node_input(root, 0) && node_output(root, 0) && is_identity(root))
        rewrite_replace(rewriter, root->inputs[0]);
}
