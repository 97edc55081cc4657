/* Finds attention where it is written out, as MatMul(Softmax(mask(scale(MatMul(scale(Q), scale(K))))), V). */
#include "optimize/pattern.h"
#include "optimize/rewrite.h"

#include <math.h>

struct found {
    struct value *q, *k, *mask;
    float query_scale, scale, fill;
    bool hides; /* the value of a Where's condition that picks the fill */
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

static bool find_scores(const struct rewriter *rewriter, struct value *scores, struct found *found) {
    const struct node *node = sole_producer(rewriter, scores);
    for (int side = 0; node_is(node, "Add") && !node->attribute_count && side < 2; side++) {
        found->mask = node->inputs[!side];
        if (find_product(rewriter, node->inputs[side], found))
            return true;
    }
    for (int side = 1; node_is(node, "Where") && side <= 2; side++) {
        double fill;
        if (!is_number(node->inputs[3 - side], node->inputs[side], &fill))
            continue;
        *found = (struct found){.mask = node->inputs[0], .fill = (float)fill, .hides = side == 2};
        return find_product(rewriter, node->inputs[side], found);
    }
    found->mask = NULL;
    return find_product(rewriter, scores, found);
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
        !is_along_last_axis(probabilities->producer) || !find_scores(rewriter, MATCHED(match, 's'), &found))
        return;
    const float numbers[] = {found.query_scale, found.scale, found.fill};
    rewrite_replace(rewriter,
                    ADD_NODE(rewriter, "FusedAttention", {found.q, found.k, v, found.mask}, INTERNAL_DOMAIN,
                             .attributes = {floats_attribute(rewriter, "numbers", numbers, 3),
                                            int_attribute(rewriter, "hides", found.hides),
                                            int_attribute(rewriter, "zero_nan", guarded)}));
}
