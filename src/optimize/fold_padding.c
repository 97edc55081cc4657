/* A Pad of zeros around an image becomes the padding of the Conv that reads it. Pools are left alone: their
 * padding is not zeros, but nothing at all. */
#include "optimize/rewrite.h"

#include <string.h>

/* Fills in an amount before each axis, and then one after each. */
static bool read_zero_padding(const struct node *pad, int rank, int64_t *amounts) {
    const struct attribute *attribute = attribute_find(pad, "pads");
    const struct value *input = node_input(pad, 1);
    double fill = attribute_float(pad, "value", 0);
    if (strcmp(attribute_string(pad, "mode", "constant"), "constant") != 0 || node_input(pad, 3) ||
        (node_input(pad, 2) && !is_scalar(pad->inputs[2], &fill)) || fill != 0 ||
        (attribute ? (int64_t)attribute->count
         : input   ? fact_count(&input->fact)
                   : 0) != 2 * rank)
        return false;
    for (int i = 0; i < 2 * rank; i++) {
        amounts[i] = attribute ? attribute->ints[i] : fact_element(&input->fact, i);
        if (amounts[i] < 0 || amounts[i] > (i % rank < 2 ? 0 : INT32_MAX))
            return false;
    }
    return true;
}

/* A Conv may skip its own padding, where zero times an infinity or a NaN would have been NaN. */
static bool is_finite(const struct value *weights) {
    const struct node *node = weights->producer;
    if (node_is(node, "DequantizeLinear"))
        return type_in(node->inputs[0]->fact.type, INTEGERS) && is_finite_weight(node->inputs[1]);
    return is_finite_weight(weights);
}

void rewrite_fold_padding(struct rewriter *rewriter, struct node *root) {
    if (!node_is(root, "Conv") || !node_is(root->inputs[0]->producer, "Pad"))
        return;
    const struct node *pad = root->inputs[0]->producer;
    const struct attribute *own = attribute_find(root, "pads");
    const char *automatic = attribute_string(root, "auto_pad", "NOTSET");
    int rank = root->inputs[0]->fact.shape.rank, spatial = rank - 2;
    int64_t amounts[2 * MAX_RANK] = {0}, pads[2 * MAX_RANK];
    if (spatial < 1 || strncmp(automatic, "SAME", 4) == 0 || !read_zero_padding(pad, rank, amounts) ||
        !is_finite(root->inputs[1]))
        return;
    bool padded = own && own->count == 2 * (size_t)spatial && strcmp(automatic, "VALID") != 0;
    for (int i = 0; i < 2 * spatial; i++)
        pads[i] = amounts[i + (i < spatial ? 2 : 4)] + (padded ? own->ints[i] : 0);
    rewrite_replace(rewriter, ADD_NODE(rewriter, "Conv",
                                       {pad->inputs[0], root->inputs[1], node_input(root, 2)}, .like = root,
                                       .attributes = {ints_attribute(rewriter, "pads", pads, 2 * spatial),
                                                      string_attribute(rewriter, "auto_pad", "NOTSET")}));
}
