/* A BatchNormalization, or arithmetic with one constant for each channel, moves into the weights and the bias
 * of the layer before it. */
#include "optimize/layer.h"

#include <math.h>

struct affine {
    double scale, shift;
};

static double element(const struct value *weight, int64_t channel) {
    return ((const float *)weight->fact.data)[fact_count(&weight->fact) > 1 ? channel : 0];
}

/* What the root does to one channel of its input `side`. */
static struct affine affine_of(const struct node *root, int side, int64_t channel) {
    double number = element(root->inputs[!side], channel);
    switch (root->op->name[0]) {
    case 'A':
        return (struct affine){1, number};
    case 'S':
        return side ? (struct affine){-1, number} : (struct affine){1, -number};
    case 'M':
        return (struct affine){number, 0};
    case 'D':
        return (struct affine){1 / number, 0};
    default:
        number /= sqrt(element(root->inputs[4], channel) + attribute_float(root, "epsilon", 1e-5F));
        return (struct affine){number, element(root->inputs[2], channel) -
                                           number * element(root->inputs[3], channel)};
    }
}

static bool is_inference_batch_norm(const struct node *root, const struct layer *layer) {
    for (int i = 1; i < root->output_count; i++)
        if (root->outputs[i])
            return false;
    for (int i = 1; i < root->input_count; i++)
        if (!is_finite_weight(root->inputs[i]) || fact_count(&root->inputs[i]->fact) != layer->channels)
            return false;
    return !attribute_int(root, "training_mode", 0) &&
           root->inputs[0]->fact.shape.rank + layer->channel_axis == 1;
}

static bool is_affine(const struct node *root, int side, const struct layer *layer) {
    if (node_is(root, "BatchNormalization"))
        return side == 0 && is_inference_batch_norm(root, layer);
    return (node_is(root, "Add") || node_is(root, "Sub") || node_is(root, "Mul") ||
            (node_is(root, "Div") && !side)) &&
           !attribute_find(root, "axis") && is_per_channel(layer, root->inputs[!side]);
}

static struct value *scale_weights(struct rewriter *rewriter, const struct layer *layer,
                                   const float *scales) {
    const struct fact *old = &layer->node->inputs[LAYER_WEIGHTS]->fact;
    struct value *scaled = rewrite_constant(rewriter, ORUN_FLOAT32, &old->shape, NULL);
    if (!scaled)
        return NULL;
    const float *restrict from = old->data;
    float *restrict to = (float *)scaled->fact.data;
    /* Every layer's weights are [group, row, channel of the group, run]. */
    bool by_rows = layer->convolution && !layer->transposed;
    int64_t width = by_rows ? 1 : old->shape.dims[1], groups = layer->channels / width;
    int64_t rows = old->shape.dims[0] / groups,
            run = shape_product(&old->shape, by_rows ? 1 : 2, old->shape.rank);
    for (int64_t row = 0; row < groups * rows; row++) {
        const float *own = scales + row / rows * width;
        for (int64_t channel = 0; channel < width; channel++, from += run, to += run)
            for (int64_t i = 0; i < run; i++)
                to[i] = from[i] * own[channel];
    }
    return scaled;
}

static void fold(struct rewriter *rewriter, const struct node *root, int side, const struct layer *layer) {
    struct new_node folded = layer_copy(layer);
    const struct value *old_bias = folded.inputs[LAYER_BIAS];
    orun_shape shape = {1, {layer->channels}};
    struct value *bias = rewrite_constant(rewriter, ORUN_FLOAT32, &shape, NULL);
    struct value *scales = rewrite_constant(rewriter, ORUN_FLOAT32, &shape, NULL);
    if (!bias || !scales || (old_bias && !value_is_weight(old_bias)))
        return;
    bool scaled = false;
    for (int64_t channel = 0; channel < layer->channels; channel++) {
        struct affine affine = affine_of(root, side, channel);
        if (!isfinite((float)affine.scale))
            return;
        scaled |= affine.scale != 1;
        ((float *)scales->fact.data)[channel] = (float)affine.scale;
        ((float *)bias->fact.data)[channel] =
            (float)((old_bias ? element(old_bias, channel) : 0) * affine.scale + affine.shift);
    }
    if (scaled && (folded.inputs[LAYER_RESIDUAL] || !value_is_weight(folded.inputs[LAYER_WEIGHTS]) ||
                   folded.inputs[LAYER_WEIGHTS]->fact.type != ORUN_FLOAT32))
        return;
    if (scaled)
        folded.inputs[LAYER_WEIGHTS] = scale_weights(rewriter, layer, scales->fact.data);
    folded.inputs[LAYER_BIAS] = bias;
    rewrite_replace(rewriter, rewrite_add(rewriter, &folded));
}

/* The new bias takes memory for each channel, and a file can declare any number of those at no cost. */
static bool is_affordable(const struct layer *layer) {
    enum { FEW_CHANNELS = 4096 };
    const struct value *weights = layer->node->inputs[LAYER_WEIGHTS];
    return layer->channels <= FEW_CHANNELS || (value_is_weight(weights) && fact_count(&weights->fact) > 0);
}

void rewrite_fold_scale(struct rewriter *rewriter, struct node *root) {
    struct layer layer;
    for (int side = 0; side < 2 && !rewriter->fired; side++)
        if (layer_find(rewriter, node_input(root, side), &layer) && is_affordable(&layer) &&
            is_affine(root, side, &layer))
            fold(rewriter, root, side, &layer);
}
