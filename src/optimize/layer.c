/* Finds layers, and copies them. */
#include "optimize/layer.h"

bool layer_find(const struct rewriter *rewriter, const struct value *value, struct layer *layer) {
    const struct node *node = sole_producer(rewriter, value);
    bool transposed = node_is(node, "ConvTranspose") || node_named(node, "FusedConvTranspose");
    bool convolution = transposed || node_is(node, "Conv") || node_named(node, "FusedConv");
    bool narrow = node_named(node, "NarrowLinear");
    if ((!convolution && !narrow && !node_named(node, "Linear")) || attribute_find(node, "activation") ||
        value->fact.type != ORUN_FLOAT32 || !fact_has_rank(&value->fact))
        return false;
    *layer = (struct layer){node, convolution, transposed, convolution ? 1 - value->fact.shape.rank : -1,
                            transposed ? fact_dim(&value->fact, 1)
                            : narrow   ? attribute_int(node, "N", 0)
                                       : fact_dim(&node->inputs[LAYER_WEIGHTS]->fact, convolution ? 0 : 1)};
    return dim_known(layer->channels) && layer->channels > 0;
}

struct new_node layer_copy(const struct layer *layer) {
    struct new_node copy = {layer->transposed    ? "FusedConvTranspose"
                            : layer->convolution ? "FusedConv"
                                                 : layer->node->op->name,
                            .domain =
                                layer->convolution && !layer->transposed ? "com.microsoft" : INTERNAL_DOMAIN,
                            .like = layer->node};
    for (int i = 0; i < NEW_NODE_INPUTS; i++)
        copy.inputs[i] = node_input(layer->node, i);
    return copy;
}

bool is_per_channel(const struct layer *layer, const struct value *value) {
    if (!value_is_weight(value) || value->fact.shape.rank > layer->node->outputs[0]->fact.shape.rank)
        return false;
    int64_t count = fact_count(&value->fact);
    return (count == 1 ||
            (count == layer->channels && fact_dim(&value->fact, layer->channel_axis) == count)) &&
           is_finite_weight(value);
}

bool may_have_one_shape(const struct fact *a, const struct fact *b) {
    for (int axis = 0; axis < a->shape.rank; axis++)
        if ((fact_dim(a, axis) == 1) != (fact_dim(b, axis) == 1))
            return false;
    return a->shape.rank == b->shape.rank;
}
