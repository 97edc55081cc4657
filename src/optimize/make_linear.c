/* A MatMul or a plain Gemm with a matrix of weights becomes a Linear, into which more can be folded. */
#include "optimize/layer.h"
#include "optimize/quantized.h"

static bool has_plain_bias(const struct node *node) {
    const struct value *bias = node_input(node, 2);
    int64_t columns = fact_dim(&node->outputs[0]->fact, 1);
    return !bias || (value_is_weight(bias) && fact_count(&bias->fact) == columns &&
                     fact_dim(&bias->fact, -1) == columns);
}

void rewrite_make_linear(struct rewriter *rewriter, struct node *root) {
    struct value *weights = node_input(root, 1);
    if (!weights || !value_is_weight(weights) || weights->fact.type != ORUN_FLOAT32 ||
        weights->fact.shape.rank != 2 || !is_plain_product(root) || !has_plain_bias(root) ||
        root->inputs[0]->fact.shape.rank < 2)
        return;
    if (attribute_int(root, "transB", 0))
        weights = ADD_NODE(rewriter, "Transpose", {weights});
    rewrite_replace(rewriter, ADD_NODE(rewriter, "Linear", {root->inputs[0], weights, node_input(root, 2)},
                                       INTERNAL_DOMAIN));
}
