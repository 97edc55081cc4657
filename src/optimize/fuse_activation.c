/* A layer applies the activation that follows it while its results are still in registers or in cache. */
#include "optimize/activation.h"
#include "optimize/layer.h"

void rewrite_fuse_activation(struct rewriter *rewriter, struct node *root) {
    struct layer layer;
    struct named_activation activation;
    if (layer_find(rewriter, node_input(root, 0), &layer) && activation_of(root, &activation))
        replace_with_activated(rewriter, layer_copy(&layer), activation);
}
