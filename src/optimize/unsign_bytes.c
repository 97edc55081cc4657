/* The integer kernels read unsigned bytes. So a QuantizeLinear to signed ones makes those and changes their
 * sign, which a DequantizeLinear then skips. And the shape of dequantized bytes is that of the bytes. */
#include "optimize/quantized.h"

static struct value *unsigned_zero(struct rewriter *rewriter, const struct byte_code *code) {
    return rewrite_constant(rewriter, ORUN_UINT8, &(orun_shape){0},
                            &(uint8_t){(uint8_t)(code->center - INT8_MIN)});
}

/* What a node would make if it quantized to unsigned bytes. NULL unless it quantizes to signed ones. */
static struct value *quantize_unsigned(struct rewriter *rewriter, const struct node *node) {
    struct byte_code code;
    if (!quantizes_to_bytes(node, &code) || code.bytes->fact.type != ORUN_INT8 ||
        node->graph != rewriter->root->graph)
        return NULL;
    return ADD_NODE(rewriter, "QuantizeLinear",
                    {node->inputs[0], code.scale, unsigned_zero(rewriter, &code)});
}

/* It sleeps until something is dequantized, so the first QuantizeLinear is found from its reader. */
void rewrite_unsign_bytes(struct rewriter *rewriter, struct node *root) {
    struct byte_code code;
    struct value *bytes = quantize_unsigned(rewriter, root);
    if (bytes) {
        rewrite_replace(rewriter, ADD_NODE(rewriter, "SignBytes", {bytes}, INTERNAL_DOMAIN));
    } else if (dequantizes_bytes(root, &code)) {
        const struct node *source = code.bytes->producer;
        bytes = node_named(source, "SignBytes") ? source->inputs[0] : quantize_unsigned(rewriter, source);
        if (bytes)
            rewrite_replace(rewriter, ADD_NODE(rewriter, "DequantizeLinear",
                                               {bytes, code.scale, unsigned_zero(rewriter, &code)}));
    } else if (node_is(root, "Shape") && dequantizes_bytes(root->inputs[0]->producer, &code)) {
        rewrite_replace(rewriter, ADD_NODE(rewriter, "Shape", {code.bytes}, .like = root));
    }
}
