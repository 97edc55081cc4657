/* Finds attention where it is written out, as MatMul(Softmax(mask(scale(MatMul(scale(Q), scale(K))))), V). */
#include "optimize/pattern.h"
#include "optimize/rewrite.h"

#include <math.h>

/* The steps between the product and the Softmax, in their order. Any may be absent. */
struct found {
    struct value *q, *k;
    float query_scale, scale;
    struct value *condition, *fill;   /* of a Where */
    bool hides;                       /* the value of the condition that picks the fill */
    struct value *masks[2];           /* that are added, the last one first */
    struct node *unfolding, *folding; /* Reshapes around the one mask */
};

/* Whether it is one number that broadcasts to a matrix without changing its shape. */
static bool is_number(const struct value *value, const struct value *matrix, double *number) {
    return is_scalar(value, number) && value->fact.shape.rank <= matrix->fact.shape.rank;
}

/* If a value is another times a constant of at most `largest`, returns that and multiplies `scale` by this.
 */
static struct value *peel_scale(const struct rewriter *rewriter, struct value *value, double largest,
                                float *scale) {
    const struct node *node = sole_producer(rewriter, value);
    bool divides = node_is(node, "Div");
    for (int side = divides; (divides || node_is(node, "Mul")) && side < 2; side++) {
        double factor;
        if (node->attribute_count || !is_number(node->inputs[side], node->inputs[!side], &factor))
            continue;
        factor = divides ? 1 / factor : factor;
        if (fabs(factor) <= largest && isnormal((float)(*scale * factor))) {
            *scale = (float)(*scale * factor);
            return node->inputs[!side];
        }
    }
    return value;
}

/* A factor moves from K to Q, or joins another, only if it shrinks, and so can cause no overflow. */
static bool find_product(const struct rewriter *rewriter, struct value *scores, struct found *found) {
    found->query_scale = found->scale = 1;
    const struct node *product =
        sole_producer(rewriter, peel_scale(rewriter, scores, INFINITY, &found->scale));
    if (!node_is(product, "MatMul"))
        return false;
    found->q = peel_scale(rewriter, product->inputs[0], 1, &found->query_scale);
    found->k = peel_scale(rewriter, product->inputs[1], 1, &found->query_scale);
    return found->q->fact.shape.rank >= 2 && found->k->fact.shape.rank >= 2;
}

static bool find_filled(const struct rewriter *rewriter, struct value *scores, struct found *found) {
    const struct node *node = sole_producer(rewriter, scores);
    for (int side = 1; node_is(node, "Where") && side <= 2; side++) {
        double fill;
        if (!is_number(node->inputs[3 - side], node->inputs[side], &fill) ||
            !find_product(rewriter, node->inputs[side], found))
            continue;
        found->condition = node->inputs[0];
        found->fill = node->inputs[3 - side];
        found->hides = side == 2;
        return true;
    }
    return find_product(rewriter, scores, found);
}

static bool find_masked(const struct rewriter *rewriter, struct value *scores, size_t added,
                        struct found *found) {
    const struct node *node = added < COUNT_OF(found->masks) ? sole_producer(rewriter, scores) : NULL;
    for (int side = 0; node && node_is(node, "Add") && !node->attribute_count && side < 2; side++) {
        if (find_masked(rewriter, node->inputs[side], added + 1, found)) {
            found->masks[added] = node->inputs[!side];
            return true;
        }
    }
    return find_filled(rewriter, scores, found);
}

/* Whether a Reshape's shape is spelled out, with no 0 or -1, and so will do for another tensor too. */
static bool spells_shape(const struct node *reshape) {
    orun_shape shape = reshape->outputs[0]->fact.shape;
    for (int axis = 0; node_input(reshape, 1) && axis < shape.rank; axis++)
        shape.dims[axis] = fact_element(&reshape->inputs[1]->fact, axis);
    return node_input(reshape, 1) && has_shape(reshape->outputs[0], shape);
}

/* Models that fold the heads into the batch unfold the scores only to add the mask. */
static bool find_folded(const struct rewriter *rewriter, struct value *scores, struct found *found) {
    struct node *folding = sole_producer(rewriter, scores);
    if (!node_is(folding, "Reshape") || !spells_shape(folding))
        return false;
    const struct node *sum = sole_producer(rewriter, folding->inputs[0]);
    for (int side = 0; node_is(sum, "Add") && !sum->attribute_count && side < 2; side++) {
        struct node *unfolding = sole_producer(rewriter, sum->inputs[side]);
        if (!node_is(unfolding, "Reshape") || !spells_shape(unfolding) ||
            !has_shape(unfolding->inputs[0], scores->fact.shape) ||
            !find_product(rewriter, unfolding->inputs[0], found))
            continue;
        found->masks[0] = sum->inputs[!side];
        found->unfolding = unfolding;
        found->folding = folding;
        return true;
    }
    return false;
}

/* All that is added to the scores, as one mask. Where the fill stands, it takes the place of the product. */
static struct value *join_masks(struct rewriter *rewriter, const struct found *found) {
    struct value *mask = found->masks[0];
    if (found->folding) {
        mask = ADD_NODE(rewriter, "Expand", {mask, found->unfolding->inputs[1]});
        mask = ADD_NODE(rewriter, "Reshape", {mask, found->folding->inputs[1]}, .like = found->folding);
    }
    if (found->masks[1])
        mask = ADD_NODE(rewriter, "Add", {found->masks[1], mask});
    if (!found->condition)
        return mask;
    struct value *filled = ADD_NODE(rewriter, "Add", {found->fill, mask});
    return ADD_NODE(rewriter, "Where",
                    {found->condition, found->hides ? filled : mask, found->hides ? mask : filled});
}

static bool is_along_last_axis(const struct node *softmax) {
    int64_t axis = attribute_int(softmax, "axis", softmax->opset < 13 ? 1 : -1);
    return axis == -1 || (axis > 0 && axis == softmax->inputs[0]->fact.shape.rank - 1);
}

void rewrite_recognize_attention(struct rewriter *rewriter, struct node *root) {
    struct match match;
    double zero;
    /* PyTorch's scaled_dot_product_attention guards against rows that are wholly masked. */
    bool guarded = pattern_match(root, "MatMul(Where(IsNaN(p),Z,p=Softmax(s)),v)", &match) &&
                   is_number(MATCHED(match, 'Z'), MATCHED(match, 'p'), &zero) && zero == 0;
    if (!guarded && !pattern_match(root, "MatMul(p=Softmax(s),v)", &match))
        return;
    struct value *probabilities = MATCHED(match, 'p'), *v = MATCHED(match, 'v');
    struct found found = {0};
    if (probabilities->use_count != 1U + guarded || v->fact.type != ORUN_FLOAT32 || v->fact.shape.rank < 2 ||
        !is_along_last_axis(probabilities->producer) ||
        !(find_folded(rewriter, MATCHED(match, 's'), &found) ||
          find_masked(rewriter, MATCHED(match, 's'), 0, &found)))
        return;
    struct value *mask = found.masks[0] ? join_masks(rewriter, &found) : NULL;
    if (found.masks[0] && !mask)
        return;
    double fill = 0;
    is_scalar(found.fill, &fill);
    const float numbers[] = {found.query_scale, found.scale, (float)fill};
    rewrite_replace(rewriter, ADD_NODE(rewriter, "FusedAttention",
                                       {found.q, found.k, v, mask, found.condition}, INTERNAL_DOMAIN,
                                       .attributes = {floats_attribute(rewriter, "numbers", numbers, 3),
                                                      int_attribute(rewriter, "hides", found.hides),
                                                      int_attribute(rewriter, "zero_nan", guarded)}));
}
