/* A layer adds the other operand of an Add as it stores its results. */
#include "optimize/layer.h"

void rewrite_fuse_residual(struct rewriter *rewriter, struct node *root) {
    if (!(node_is(root, "Add") || node_is(root, "Sum")) || root->input_count != 2 || root->attribute_count ||
        !may_have_one_shape(&root->inputs[0]->fact, &root->inputs[1]->fact))
        return;
    /* The layer moves to the place of the Add, so take the one that is already there, if either is. */
    int nearest = root->inputs[1]->producer == root->previous;
    for (int i = 0; i < 2 && !rewriter->fired; i++) {
        struct layer layer;
        if (!layer_find(rewriter, root->inputs[nearest ^ i], &layer) ||
            node_input(layer.node, LAYER_RESIDUAL))
            continue;
        struct new_node fused = layer_copy(&layer);
        fused.inputs[LAYER_RESIDUAL] = root->inputs[!(nearest ^ i)];
        rewrite_replace(rewriter, rewrite_add(rewriter, &fused));
    }
}
