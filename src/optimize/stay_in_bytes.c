/* What lies between a DequantizeLinear and a QuantizeLinear is done on the bytes. The root is the
 * QuantizeLinear, which moves up through whatever only selects elements, until it meets its match. A
 * Split has several of those, so its DequantizeLinear moves down instead. */
#include "optimize/activation.h"
#include "optimize/quantized.h"

#include <string.h>

enum { DEEPEST = 8, CODES = 256 };

static struct value *quantize_as_root(struct rewriter *rewriter, struct value *x) {
    const struct node *root = rewriter->root;
    struct byte_code code;
    return quantizes_to_bytes(root, &code)
               ? ADD_NODE(rewriter, "QuantizeLinear", {x, code.scale, code_zero(rewriter, &code)})
               : NULL;
}

static bool is_arithmetic(const struct node *node) {
    static const char *const names[] = {"Add", "Sub", "Mul", "Div", NULL};
    return node_among(node, names) && !node->attribute_count;
}

/* Whether each element of the result is the same function of that element of the first input. */
static bool is_function(const struct node *node) {
    static const char *const names[] = {"Abs", "Erf", "Exp", "Log", "Neg", "Softsign", "Sqrt", NULL};
    struct named_activation activation;
    if (is_arithmetic(node))
        return is_finite_weight(node->inputs[1]) && fact_count(&node->inputs[1]->fact) == 1 &&
               node->inputs[1]->fact.shape.rank <= 1 && node->inputs[0]->fact.shape.rank >= 1;
    return node_among(node, names) ||
           (activation_of(node, &activation) && !(node_is(node, "Clip") && node->attribute_count));
}

/* Whether a value is a function of dequantized bytes, and of which. Those of a table are left to fold. */
static bool follows_from_bytes(const struct rewriter *rewriter, const struct value *value,
                               struct byte_code *code) {
    for (int depth = 0; depth < DEEPEST; depth++, value = value->producer->inputs[0]) {
        if (dequantizes_bytes(value->producer, code))
            return !value_is_weight(code->bytes);
        if (!is_function(sole_producer(rewriter, value)))
            break;
    }
    return false;
}

/* That function of every byte, as nodes that will be folded. */
static struct value *tabulate(struct rewriter *rewriter, const struct node *node) {
    struct value *x;
    if (node_is(node, "DequantizeLinear")) {
        uint8_t codes[CODES];
        for (int i = 0; i < CODES; i++)
            codes[i] = (uint8_t)i;
        x = rewrite_constant(rewriter, node->inputs[0]->fact.type, &(orun_shape){1, {CODES}}, codes);
    } else {
        x = tabulate(rewriter, node->inputs[0]->producer);
    }
    return ADD_NODE(rewriter, node->op->name, {x, node_input(node, 1), node_input(node, 2)}, node->op->domain,
                    .like = node_is(node, "DequantizeLinear") ? NULL : node);
}

static bool combines_bytes(const struct node *node, struct byte_code *a, struct byte_code *b) {
    return is_arithmetic(node) && (node_is(node, "Add") || node_is(node, "Mul")) &&
           dequantizes_bytes(node->inputs[0]->producer, a) &&
           dequantizes_bytes(node->inputs[1]->producer, b) && a->bytes->fact.type == ORUN_UINT8 &&
           b->bytes->fact.type == ORUN_UINT8;
}

static bool extrapolates(const struct node *resize) {
    return strcmp(attribute_string(resize, "coordinate_transformation_mode", ""), "tf_crop_and_resize") == 0;
}

static bool picks_nearest(const struct node *resize) {
    return strcmp(attribute_string(resize, "mode", "nearest"), "nearest") == 0;
}

/* The operator that takes a node's weighted sums of dequantized bytes straight to bytes, or NULL. */
static const char *blends_bytes(const struct node *node, struct byte_code *x) {
    enum { FIRST_GENERAL_RESIZE = 11, MOST_POOLED_AXES = 2 };
    const char *name = NULL;
    if (node_is(node, "Resize") && node->opset >= FIRST_GENERAL_RESIZE && !picks_nearest(node) &&
        !extrapolates(node))
        name = "QuantizedResize";
    else if (node_is(node, "GlobalAveragePool") ||
             (node_is(node, "AveragePool") &&
              attribute_find(node, "kernel_shape")->count <= MOST_POOLED_AXES))
        name = "QuantizedAveragePool";
    return name && dequantizes_bytes(node->inputs[0]->producer, x) ? name : NULL;
}

/* Whether quantizing its inputs instead of its result changes nothing. */
static bool only_selects(const struct node *node) {
    static const char *const names[] = {
        "Concat", "DepthToSpace", "Expand",  "Flatten", "Gather",    "MaxPool",   "Reshape",
        "Slice",  "SpaceToDepth", "Squeeze", "Tile",    "Transpose", "Unsqueeze", NULL};
    if (node_is(node, "Resize"))
        return picks_nearest(node) && !extrapolates(node);
    return node_among(node, names) && !node_output(node, 1);
}

/* Whether a value would be quantized with no step in float32. */
static bool comes_from_bytes(const struct rewriter *rewriter, const struct value *value, int depth) {
    const struct node *node = sole_producer(rewriter, value);
    struct byte_code code;
    if (follows_from_bytes(rewriter, value, &code) || can_requantize(integer_layer_of(rewriter, value)) ||
        blends_bytes(node, &code))
        return true;
    if (depth == DEEPEST || !only_selects(node))
        return false;
    for (int i = 0; i < (node_is(node, "Concat") ? node->input_count : 1); i++)
        if (!comes_from_bytes(rewriter, node->inputs[i], depth + 1))
            return false;
    return true;
}

static struct value *quantize_if_selected(struct rewriter *rewriter, struct value *input) {
    const struct node *node = rewriter->root->inputs[0]->producer;
    return node_is(node, "Concat") || input == node->inputs[0] ? quantize_as_root(rewriter, input) : input;
}

static struct value *select_bytes(struct rewriter *rewriter, const struct node *node) {
    /* MaxPool takes bytes only in later opsets. */
    if (node_is(node, "MaxPool"))
        return ADD_NODE(rewriter, "MaxPool", {quantize_as_root(rewriter, node->inputs[0])}, .like = node);
    const struct node *copy = rewrite_copy(rewriter, node, quantize_if_selected);
    return copy ? copy->outputs[0] : NULL;
}

/* NULL if there is no way. */
static struct value *in_bytes(struct rewriter *rewriter, const struct value *x, const struct byte_code *y) {
    const struct node *node = sole_producer(rewriter, x);
    struct byte_code a, b;
    if (dequantizes_bytes(x->producer, &a) && a.bytes->fact.type == ORUN_UINT8 && a.step == y->step &&
        a.center == y->center)
        return a.bytes;
    if (follows_from_bytes(rewriter, x, &a))
        return ADD_NODE(rewriter, "LookUpBytes",
                        {a.bytes, quantize_as_root(rewriter, tabulate(rewriter, x->producer))},
                        INTERNAL_DOMAIN);
    if (combines_bytes(node, &a, &b))
        return ADD_NODE(rewriter, node_is(node, "Add") ? "QLinearAdd" : "QLinearMul",
                        {a.bytes, a.scale, a.zero, b.bytes, b.scale, b.zero, y->scale, y->zero},
                        "com.microsoft");
    const char *blending = blends_bytes(node, &a);
    if (blending) {
        const float codes[] = {(float)a.step, (float)a.center, (float)y->step, (float)y->center};
        return ADD_NODE(rewriter, blending, {a.bytes, NULL, node_input(node, 2), node_input(node, 3)},
                        INTERNAL_DOMAIN, node, {floats_attribute(rewriter, "codes", codes, COUNT_OF(codes))});
    }
    /* Zero has a code of its own, so quantizing before a Relu as well changes nothing. */
    if (node_is(node, "Relu") && combines_bytes(sole_producer(rewriter, node->inputs[0]), &a, &b)) {
        struct value *bytes = quantize_as_root(rewriter, node->inputs[0]);
        if (y->center == 0)
            return bytes;
        struct value *real = ADD_NODE(rewriter, "DequantizeLinear", {bytes, y->scale, y->zero});
        return quantize_as_root(rewriter, ADD_NODE(rewriter, "Relu", {real}));
    }
    return only_selects(node) && comes_from_bytes(rewriter, x, 0) ? select_bytes(rewriter, node) : NULL;
}

static struct value *bytes_if_split(struct rewriter *rewriter, struct value *input) {
    return input == rewriter->root->inputs[0] ? input->producer->inputs[0] : input;
}

static void split_bytes(struct rewriter *rewriter, const struct byte_code *x) {
    const struct node *copy = rewrite_copy(rewriter, rewriter->root, bytes_if_split);
    for (int i = 0; copy && i < copy->output_count; i++)
        if (copy->outputs[i])
            rewrite_replace_output(
                rewriter, i, ADD_NODE(rewriter, "DequantizeLinear", {copy->outputs[i], x->scale, x->zero}));
}

void rewrite_stay_in_bytes(struct rewriter *rewriter, struct node *root) {
    struct byte_code code;
    if (quantizes_to_bytes(root, &code) && code.bytes->fact.type == ORUN_UINT8)
        rewrite_replace(rewriter, in_bytes(rewriter, root->inputs[0], &code));
    else if (node_is(root, "Split") && dequantizes_bytes(root->inputs[0]->producer, &code))
        split_bytes(rewriter, &code);
}
