/* An integer layer takes in the bias, the residual, the activation and the QuantizeLinear that follow it. */
#include "optimize/activation.h"
#include "optimize/layer.h"
#include "optimize/quantized.h"

static struct new_node copy_of(const struct node *layer) {
    struct new_node copy = {layer->op->name, .domain = INTERNAL_DOMAIN, .like = layer};
    for (int i = 0; i < layer->input_count; i++)
        copy.inputs[i] = layer->inputs[i];
    return copy;
}

static void take_addend(struct rewriter *rewriter, const struct value *result, struct value *addend) {
    const struct node *layer = integer_layer_of(rewriter, result);
    if (!layer || attribute_find(layer, "activation") || node_input(layer, INTEGER_LAYER_RESIDUAL))
        return;
    struct new_node extended = copy_of(layer);
    if (!extended.inputs[INTEGER_LAYER_BIAS] &&
        lies_along_channels(addend, result, node_named(layer, "QuantizedConv")))
        extended.inputs[INTEGER_LAYER_BIAS] = addend;
    else if (may_have_one_shape(&result->fact, &addend->fact))
        extended.inputs[INTEGER_LAYER_RESIDUAL] = addend;
    else
        return;
    rewrite_replace(rewriter, rewrite_add(rewriter, &extended));
}

void rewrite_extend_integer_layer(struct rewriter *rewriter, struct node *root) {
    for (int i = 0; i < 2 && node_is(root, "Add") && !root->attribute_count && !rewriter->fired; i++)
        take_addend(rewriter, root->inputs[i], root->inputs[!i]);
    const struct node *layer = rewriter->fired ? NULL : integer_layer_of(rewriter, node_input(root, 0));
    struct named_activation activation;
    struct byte_code y;
    if (layer && !attribute_find(layer, "activation") && activation_of(root, &activation)) {
        replace_with_activated(rewriter, copy_of(layer), activation);
    } else if (layer && can_requantize(layer) && quantizes_to_bytes(root, &y)) {
        struct new_node extended = copy_of(layer);
        extended.inputs[INTEGER_LAYER_Y_SCALE] = y.scale;
        extended.inputs[INTEGER_LAYER_Y_ZERO] = code_zero(rewriter, &y);
        rewrite_replace(rewriter, rewrite_add(rewriter, &extended));
    }
}
