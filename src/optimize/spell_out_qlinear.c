/* The QLinear operators that can work on bytes alone are written as their standard operator between
 * DequantizeLinear and QuantizeLinear, which other rewrites then keep in bytes. */
#include "optimize/rewrite.h"

static struct value *dequantized(struct rewriter *rewriter, struct value *const *operand) {
    return ADD_NODE(rewriter, "DequantizeLinear", {operand[0], operand[1], operand[2]});
}

void rewrite_spell_out_qlinear(struct rewriter *rewriter, struct node *root) {
    enum { OPERAND = 3, CODE = 2 }; /* inputs */
    bool joins = node_named(root, "QLinearConcat");
    if (!joins && !node_named(root, "QLinearSigmoid") && !node_named(root, "QLinearLeakyRelu"))
        return;
    int count = (root->input_count - CODE) / OPERAND;
    struct value *const *code = root->inputs + (joins ? 0 : OPERAND);
    if (root->input_count != CODE + count * OPERAND || count > NEW_NODE_INPUTS || !code[1])
        return;
    struct new_node standard = {root->op->name + sizeof "QLinear" - 1, .like = root};
    for (int i = 0; i < count; i++)
        if (!(standard.inputs[i] = dequantized(rewriter, root->inputs + (joins ? CODE : 0) + i * OPERAND)))
            return;
    rewrite_replace(
        rewriter, ADD_NODE(rewriter, "QuantizeLinear", {rewrite_add(rewriter, &standard), code[0], code[1]}));
}
