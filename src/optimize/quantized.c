/* Reads conversions to and from bytes, and finds integer layers. */
#include "optimize/quantized.h"

#include <math.h>
#include <string.h>

static bool read_code(const struct node *node, struct value *bytes, const struct value *real,
                      struct byte_code *code) {
    *code = (struct byte_code){bytes, node->inputs[1], node_input(node, 2), 0, 0};
    return bytes && real && type_in(bytes->fact.type, BYTE_INTEGERS) && real->fact.type == ORUN_FLOAT32 &&
           code->scale->fact.type == ORUN_FLOAT32 && !attribute_int(node, "precision", 0) &&
           is_scalar(code->scale, &code->step) && code->step > 0 && isnormal((float)code->step) &&
           (!code->zero || is_scalar(code->zero, &code->center));
}

bool quantizes_to_bytes(const struct node *node, struct byte_code *code) {
    return node_is(node, "QuantizeLinear") && read_code(node, node->outputs[0], node->inputs[0], code);
}

bool dequantizes_bytes(const struct node *node, struct byte_code *code) {
    return node_is(node, "DequantizeLinear") && read_code(node, node->inputs[0], node->outputs[0], code);
}

bool fits_axis(const struct value *list, const struct value *w, int axis) {
    return !list || fact_count(&list->fact) == 1 || fact_count(&list->fact) == fact_dim(&w->fact, axis);
}

bool dequantizes_along(const struct node *node, int axis) {
    if (!node_is(node, "DequantizeLinear") || !value_is_weight(node->inputs[0]) ||
        !is_finite_weight(node->inputs[1]) || attribute_int(node, "block_size", 0))
        return false;
    const struct value *zero = node_input(node, 2);
    int64_t written = attribute_int(node, "axis", 1);
    bool single = fact_count(&node->inputs[1]->fact) == 1 && (!zero || fact_count(&zero->fact) == 1);
    return (!zero || value_is_weight(zero)) && fits_axis(zero, node->inputs[0], axis) &&
           fits_axis(node->inputs[1], node->inputs[0], axis) &&
           (single || written == axis || written + node->inputs[0]->fact.shape.rank == axis);
}

bool is_plain_product(const struct node *node) {
    return node_is(node, "MatMul") ||
           (node_is(node, "Gemm") && attribute_float(node, "alpha", 1) == 1 &&
            attribute_float(node, "beta", 1) == 1 && !attribute_int(node, "transA", 0));
}

struct value *code_zero(struct rewriter *rewriter, const struct byte_code *code) {
    return code->zero ? code->zero
                      : rewrite_constant(rewriter, code->bytes->fact.type, &(orun_shape){0}, &(uint8_t){0});
}

const struct node *integer_layer_of(const struct rewriter *rewriter, const struct value *value) {
    const struct node *node = sole_producer(rewriter, value);
    bool layer = node_named(node, "QuantizedConv") || node_named(node, "QuantizedMatMul");
    return layer && value->fact.type == ORUN_FLOAT32 ? node : NULL;
}

bool can_requantize(const struct node *layer) {
    if (!layer || node_input(layer, INTEGER_LAYER_RESIDUAL))
        return false;
    const char *activation = attribute_string(layer, "activation", "Relu");
    const struct attribute *parameters = attribute_find(layer, "activation_params");
    if (strcmp(activation, "LeakyRelu") == 0)
        return parameters->floats[0] >= 0 && parameters->floats[0] <= 1;
    if (strcmp(activation, "Clip") == 0)
        return parameters->floats[0] < parameters->floats[1];
    return strcmp(activation, "Relu") == 0;
}

bool lies_along_channels(const struct value *value, const struct value *result, bool convolution) {
    int rank = result->fact.shape.rank, axis = convolution ? 1 - rank : -1;
    int64_t count = fact_count(&value->fact);
    return count > 0 && value->fact.shape.rank <= rank &&
           (count == 1 || (count == fact_dim(&result->fact, axis) && count == fact_dim(&value->fact, axis)));
}
