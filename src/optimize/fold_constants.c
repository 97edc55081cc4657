/* The results of a node become weights, if inference has worked them out or if all its inputs are weights. */
#include "optimize/narrow.h"

static bool all_known(const struct node *node) {
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && !node->outputs[i]->fact.data)
            return false;
    return true;
}

static bool reads_only_weights(const struct node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !value_is_weight(node->inputs[i]))
            return false;
    return true;
}

/* The layer that reads them has a sweep in which to take the integers instead. */
static bool must_wait(const struct rewriter *rewriter, const struct node *node) {
    return rewriter->first_sweep && node_is(node, "DequantizeLinear") && reads_only_weights(node) &&
           type_in(node->inputs[0]->fact.type, BYTE_INTEGERS | TYPE(INT32));
}

void rewrite_fold_constants(struct rewriter *rewriter, struct node *root) {
    if (!root->op->lower || root->op->flags & OP_RANDOM)
        return;
    if (must_wait(rewriter, root)) {
        rewriter->reinfer = true;
        return;
    }
    if (!all_known(root)) {
        bool sized = root->outputs[0] && fact_count(&root->outputs[0]->fact) >= 0;
        if (!reads_only_weights(root) || widens_for_products(root) || !rewrite_infer(rewriter, root, true))
            return;
        rewriter->reinfer |= !sized;
    }
    /* The values stay where they are read, and only lose their producer. */
    rewriter->fired = true;
}
