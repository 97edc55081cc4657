/* A Conv, a MatMul or a Gemm of dequantized bytes becomes an integer layer with a float32 result. So does a
 * ConvInteger or a MatMulInteger whose sums are scaled, which is how dynamic quantization is written. */
#include "optimize/quantized.h"

#include <math.h>

static bool suits_kernels(const struct value *w, bool convolution) {
    enum { MOST_AXES = 5 };
    int rank = w->fact.shape.rank;
    return value_is_weight(w) && type_in(w->fact.type, BYTE_INTEGERS) && fact_count(&w->fact) > 0 &&
           (convolution ? rank > 2 && rank <= MOST_AXES : rank == 2);
}

static double element_or_only(const struct value *list, int64_t index) {
    return list ? fact_real(&list->fact, fact_count(&list->fact) > 1 ? index : 0) : 0;
}

/* Whether a bias is int32 in the scale of the sums, and so can be added to those. */
static bool joins_sums(const struct value *bias, double x_step, const struct value *w_scale,
                       int64_t channels) {
    const struct node *node = bias->producer;
    if (!dequantizes_along(node, bias->fact.shape.rank - 1) || node->inputs[0]->fact.type != ORUN_INT32)
        return false;
    for (int64_t i = 0; i < channels; i++) {
        double step = x_step * element_or_only(w_scale, i);
        if (element_or_only(node_input(node, 2), i) != 0 ||
            fabs(element_or_only(node->inputs[1], i) - step) > 0x1p-22 * fabs(step))
            return false;
    }
    return true;
}

static bool is_layer_product(const struct node *node) {
    const struct value *bias = node_input(node, 2);
    return is_plain_product(node) && (!bias || lies_along_channels(bias, node->outputs[0], false));
}

static struct new_node new_layer(const struct node *product, bool convolution) {
    return (struct new_node){convolution ? "QuantizedConv" : "QuantizedMatMul", .domain = INTERNAL_DOMAIN,
                             .like = node_is(product, "Gemm") ? NULL : product};
}

static void replace_dequantized(struct rewriter *rewriter, struct node *root, bool convolution) {
    bool transposed = attribute_int(root, "transB", 0);
    int axis = convolution || transposed ? 0 : 1;
    const struct node *w = root->inputs[1]->producer;
    struct byte_code x;
    if (!dequantizes_bytes(root->inputs[0]->producer, &x) || !dequantizes_along(w, axis) ||
        !suits_kernels(w->inputs[0], convolution) || !fits_axis(node_input(root, 2), w->inputs[0], axis))
        return;
    struct new_node layer = new_layer(root, convolution);
    layer.inputs[INTEGER_LAYER_X] = x.bytes;
    layer.inputs[INTEGER_LAYER_X_SCALE] = x.scale;
    layer.inputs[INTEGER_LAYER_X_ZERO] = x.zero;
    for (int i = 0; i < w->input_count; i++)
        layer.inputs[INTEGER_LAYER_W + i] = w->inputs[i];
    struct value *bias = node_input(root, 2);
    if (bias && joins_sums(bias, x.step, w->inputs[1], fact_dim(&w->inputs[0]->fact, axis)))
        layer.inputs[INTEGER_LAYER_SUM_BIAS] = bias->producer->inputs[0];
    else
        layer.inputs[INTEGER_LAYER_BIAS] = bias;
    if (transposed)
        layer.attributes[0] = int_attribute(rewriter, "transB", 1);
    rewrite_replace(rewriter, rewrite_add(rewriter, &layer));
}

static void replace_scaled(struct rewriter *rewriter, const struct value *sums, struct value *scale) {
    const struct node *cast = sole_producer(rewriter, sums);
    if (!node_is(cast, "Cast") || sums->fact.type != ORUN_FLOAT32)
        return;
    const struct node *product = sole_producer(rewriter, cast->inputs[0]);
    bool convolution = node_is(product, "ConvInteger");
    if (!convolution && !node_is(product, "MatMulInteger"))
        return;
    struct value *x_zero = node_input(product, 2), *w_zero = node_input(product, 3);
    if (!suits_kernels(product->inputs[1], convolution) || !lies_along_channels(scale, sums, convolution) ||
        (x_zero && fact_count(&x_zero->fact) != 1) || !fits_axis(w_zero, product->inputs[1], !convolution))
        return;
    struct new_node layer = new_layer(product, convolution);
    layer.inputs[INTEGER_LAYER_X] = product->inputs[0];
    layer.inputs[INTEGER_LAYER_X_ZERO] = x_zero;
    layer.inputs[INTEGER_LAYER_W] = product->inputs[1];
    layer.inputs[INTEGER_LAYER_W_SCALE] = scale;
    layer.inputs[INTEGER_LAYER_W_ZERO] = w_zero;
    rewrite_replace(rewriter, rewrite_add(rewriter, &layer));
}

void rewrite_make_integer_layer(struct rewriter *rewriter, struct node *root) {
    if (node_is(root, "Conv") || is_layer_product(root))
        replace_dequantized(rewriter, root, node_is(root, "Conv"));
    for (int i = 0; i < 2 && node_is(root, "Mul") && !root->attribute_count && !rewriter->fired; i++)
        replace_scaled(rewriter, root->inputs[i], root->inputs[!i]);
}
