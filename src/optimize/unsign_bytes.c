/* The integer kernels read unsigned bytes. So a QuantizeLinear to signed ones makes those and changes their
 * sign, which a DequantizeLinear then skips. And the shape of dequantized bytes is that of the bytes. */
#include "optimize/quantized.h"

static struct value *unsigned_zero(struct rewriter *rewriter, const struct byte_code *code) {
    return rewrite_constant(rewriter, ORUN_UINT8, &(orun_shape){0},
                            &(uint8_t){(uint8_t)(code->center - INT8_MIN)});
}

void rewrite_unsign_bytes(struct rewriter *rewriter, struct node *root) {
    struct byte_code code;
    if (quantizes_to_bytes(root, &code) && code.bytes->fact.type == ORUN_INT8) {
        struct value *bytes = ADD_NODE(rewriter, "QuantizeLinear",
                                       {root->inputs[0], code.scale, unsigned_zero(rewriter, &code)});
        rewrite_replace(rewriter, ADD_NODE(rewriter, "SignBytes", {bytes}, INTERNAL_DOMAIN));
    } else if (dequantizes_bytes(root, &code) && node_named(code.bytes->producer, "SignBytes")) {
        rewrite_replace(rewriter, ADD_NODE(rewriter, "DequantizeLinear",
                                           {code.bytes->producer->inputs[0], code.scale,
                                            unsigned_zero(rewriter, &code)}));
    } else if (node_is(root, "Shape") && dequantizes_bytes(root->inputs[0]->producer, &code)) {
        rewrite_replace(rewriter, ADD_NODE(rewriter, "Shape", {code.bytes}, .like = root));
    }
}
