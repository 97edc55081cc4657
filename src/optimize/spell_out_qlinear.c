/* The QLinear operators that can work on bytes alone are written as their standard operator between
 * DequantizeLinear and QuantizeLinear, which other rewrites then keep in bytes. */
#include "optimize/rewrite.h"

#include <string.h>

enum { OPERAND = 3, CODE = 2 }; /* inputs */

/* Moves the channels to the last axis or from there, if the root has them there. */
static struct value *move_channels(struct rewriter *rewriter, struct value *image, bool to_last) {
    if (!image || !attribute_int(rewriter->root, "channels_last", 0))
        return image;
    int rank = image->fact.shape.rank;
    if (rank < 2)
        return NULL;
    int64_t order[MAX_RANK] = {0};
    for (int axis = 1; axis < rank; axis++)
        order[axis] = to_last ? axis + 1 : axis - 1;
    order[to_last ? rank - 1 : 1] = to_last ? 1 : rank - 1;
    return ADD_NODE(rewriter, "Transpose", {image},
                    .attributes = {ints_attribute(rewriter, "perm", order, rank)});
}

static struct value *dequantized(struct rewriter *rewriter, struct value *const *operand) {
    return ADD_NODE(rewriter, "DequantizeLinear",
                    {move_channels(rewriter, operand[0], false), operand[1], operand[2]});
}

/* The root with only the attributes of its standard operator. */
static struct node without_layout(struct rewriter *rewriter) {
    const struct node *root = rewriter->root;
    struct node like = {.name = root->name};
    like.attributes = POOL_NEW(&rewriter->module->pool, struct attribute, (size_t)root->attribute_count);
    rewriter->exhausted |= !like.attributes;
    for (int i = 0; like.attributes && i < root->attribute_count; i++)
        if (strcmp(root->attributes[i].name, "channels_last") != 0)
            like.attributes[like.attribute_count++] = root->attributes[i];
    return like;
}

void rewrite_spell_out_qlinear(struct rewriter *rewriter, struct node *root) {
    bool joins = node_named(root, "QLinearConcat");
    if (!joins && !node_named(root, "QLinearSigmoid") && !node_named(root, "QLinearLeakyRelu") &&
        !node_named(root, "QLinearAveragePool") && !node_named(root, "QLinearGlobalAveragePool"))
        return;
    int count = (root->input_count - CODE) / OPERAND;
    struct value *const *code = root->inputs + (joins ? 0 : OPERAND);
    if (root->input_count != CODE + count * OPERAND || count > NEW_NODE_INPUTS || !code[1])
        return;
    struct node like = without_layout(rewriter);
    struct new_node standard = {root->op->name + sizeof "QLinear" - 1, .like = &like};
    for (int i = 0; i < count; i++)
        if (!(standard.inputs[i] = dequantized(rewriter, root->inputs + (joins ? CODE : 0) + i * OPERAND)))
            return;
    struct value *bytes =
        ADD_NODE(rewriter, "QuantizeLinear", {rewrite_add(rewriter, &standard), code[0], code[1]});
    rewrite_replace(rewriter, move_channels(rewriter, bytes, true));
}
