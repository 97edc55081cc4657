/* A layer in float16 or bfloat16 computes in float32 anyway, so its result stays that wide for as long as the
 * nodes that follow can take it. Each widened node is followed by a Narrow, which the next one skips. */
#include "optimize/narrow.h"

static const char *const layers[] = {"Conv", "ConvTranspose", "Gemm", "MatMul", "LSTM", "GRU", "RNN", NULL};

/* Unlike Floor or Equal, these change little where their inputs do. */
static const char *const followers[] = {"Abs",
                                        "Add",
                                        "Attention",
                                        "AveragePool",
                                        "BatchNormalization",
                                        "Clip",
                                        "Concat",
                                        "DepthToSpace",
                                        "Div",
                                        "Elu",
                                        "Erf",
                                        "Exp",
                                        "Expand",
                                        "Flatten",
                                        "Gather",
                                        "Gelu",
                                        "GlobalAveragePool",
                                        "GlobalMaxPool",
                                        "GroupNormalization",
                                        "HardSigmoid",
                                        "HardSwish",
                                        "InstanceNormalization",
                                        "LayerNormalization",
                                        "LeakyRelu",
                                        "Log",
                                        "LogSoftmax",
                                        "LRN",
                                        "Max",
                                        "MaxPool",
                                        "Min",
                                        "Mish",
                                        "Mul",
                                        "Neg",
                                        "Pad",
                                        "Pow",
                                        "PRelu",
                                        "Reciprocal",
                                        "ReduceL2",
                                        "ReduceMax",
                                        "ReduceMean",
                                        "ReduceSum",
                                        "Relu",
                                        "Reshape",
                                        "Resize",
                                        "RMSNormalization",
                                        "Sigmoid",
                                        "Slice",
                                        "Softmax",
                                        "Softplus",
                                        "Split",
                                        "Sqrt",
                                        "Squeeze",
                                        "Sub",
                                        "Sum",
                                        "Swish",
                                        "Tanh",
                                        "Transpose",
                                        "Unsqueeze",
                                        "Where",
                                        NULL};

static bool is_half(const struct value *value) {
    return value && type_in(value->fact.type, TYPE(FLOAT16) | TYPE(BFLOAT16));
}

static struct value *before_narrowing(const struct value *value) {
    return value && node_named(value->producer, "Narrow") ? value->producer->inputs[0] : NULL;
}

struct value *widen_half(struct rewriter *rewriter, struct value *input) {
    if (!is_half(input))
        return input;
    if (before_narrowing(input))
        return before_narrowing(input);
    return ADD_NODE(rewriter, "Cast", {input}, .attributes = {int_attribute(rewriter, "to", ORUN_FLOAT32)});
}

void replace_with_wide(struct rewriter *rewriter, int output, struct value *wide) {
    const struct value *old = rewriter->root->outputs[output];
    if (is_half(old) && !is_half(wide))
        wide = ADD_NODE(rewriter, "Narrow", {wide}, INTERNAL_DOMAIN,
                        .attributes = {int_attribute(rewriter, "to", old->fact.type)});
    rewrite_replace_output(rewriter, output, wide);
}

static bool follows_a_widened_node(const struct node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (before_narrowing(node->inputs[i]))
            return true;
    return false;
}

void rewrite_widen_halves(struct rewriter *rewriter, struct node *root) {
    if (node_is(root, "Cast") && root->outputs[0]->fact.type == ORUN_FLOAT32)
        rewrite_replace(rewriter, before_narrowing(root->inputs[0]));
    if (!is_half(node_output(root, 0)) ||
        !(node_among(root, layers) || (follows_a_widened_node(root) && node_among(root, followers))))
        return;
    struct node *wide = rewrite_copy(rewriter, root, widen_half);
    for (int i = 0; wide && i < root->output_count; i++)
        replace_with_wide(rewriter, i, wide->outputs[i]);
}
