/* FlexAttention becomes its two products and its softmax, with the nodes of its subgraphs between them. It
 * then has steps, which threads can share and which can be compiled. */
#include "optimize/rewrite.h"

#include <math.h>
#include <string.h>

enum { Q, K, V };
enum { HEADS = 1, DEPTH = 3 };

/* Whether it is sure to give what it takes, which the operator would check in each run. */
static bool keeps_fact(const struct graph *modifier) {
    return !modifier || (modifier->inputs.count == 1 && modifier->outputs.count == 1 &&
                         !fact_has_dyn(&modifier->inputs.items[0]->fact) &&
                         fact_equal(&modifier->inputs.items[0]->fact, &modifier->outputs.items[0]->fact));
}

static struct value *modify(struct rewriter *rewriter, struct graph *modifier, struct value *scores) {
    if (!scores || !modifier || modifier->outputs.items[0] == modifier->inputs.items[0])
        return scores;
    struct value *input = modifier->inputs.items[0];
    input->replacement = scores;
    scores->use_count += input->use_count;
    rewrite_inline(rewriter, modifier);
    return modifier->outputs.items[0];
}

static struct value *as_type(struct rewriter *rewriter, struct value *x, orun_type type) {
    if (!x || x->fact.type == type)
        return x;
    return ADD_NODE(rewriter, "Cast", {x}, .attributes = {int_attribute(rewriter, "to", type)});
}

static struct value *with_heads(struct rewriter *rewriter, struct value *x, int64_t heads) {
    return ADD_NODE(rewriter, "Reshape", {x, rewrite_ints(rewriter, (int64_t[]){0, heads, -1, 0}, 4)});
}

/* The heads that share a matrix of `b` are multiplied as one. */
static struct value *multiply(struct rewriter *rewriter, struct value *a, struct value *b) {
    struct value *const *inputs = rewriter->root->inputs;
    int64_t heads = fact_dim(&inputs[Q]->fact, HEADS), groups = fact_dim(&inputs[K]->fact, HEADS);
    if (heads == groups)
        return ADD_NODE(rewriter, "MatMul", {a, b});
    return with_heads(rewriter, ADD_NODE(rewriter, "MatMul", {with_heads(rewriter, a, groups), b}), heads);
}

static struct value *score(struct rewriter *rewriter, struct node *root) {
    const struct fact *q = &root->inputs[Q]->fact;
    orun_type type = type_for_compute(q->type);
    const struct attribute *given = attribute_find(root, "scale");
    double scale = given ? given->floats[0] : 1 / sqrt((double)fact_dim(q, DEPTH));
    struct value *factor =
        as_type(rewriter, rewrite_constant(rewriter, ORUN_FLOAT64, &(orun_shape){0}, &scale), type);
    struct value *columns =
        ADD_NODE(rewriter, "Transpose", {as_type(rewriter, root->inputs[K], type)},
                 .attributes = {ints_attribute(rewriter, "perm", (int64_t[]){0, 1, 3, 2}, 4)});
    return multiply(rewriter, ADD_NODE(rewriter, "Mul", {as_type(rewriter, root->inputs[Q], type), factor}),
                    columns);
}

void rewrite_spell_out_flex(struct rewriter *rewriter, struct node *root) {
    if (strcmp(root->op->name, "FlexAttention") != 0 ||
        root->op != rewriter->module->find_op("ai.onnx.preview", "FlexAttention", 1))
        return;
    const struct fact *q = &root->inputs[Q]->fact;
    struct graph *of_scores = attribute_graph(root, "score_mod"),
                 *of_shares = attribute_graph(root, "prob_mod");
    if (!q->type || fact_dim(q, HEADS) < 1 || fact_dim(q, DEPTH) < 1 ||
        fact_dim(&root->inputs[K]->fact, HEADS) < 1 || !keeps_fact(of_scores) || !keeps_fact(of_shares))
        return;
    int64_t precision = attribute_int(root, "softmax_precision", type_for_compute(q->type));
    if (!type_valid(precision))
        return;
    orun_type type = (orun_type)precision, wide = type_for_compute(type);
    struct value *scores = modify(rewriter, of_scores, as_type(rewriter, score(rewriter, root), type));
    struct value *shares = modify(rewriter, of_shares, ADD_NODE(rewriter, "Softmax", {scores}));
    struct value *y =
        multiply(rewriter, as_type(rewriter, shares, wide), as_type(rewriter, root->inputs[V], wide));
    rewrite_replace(rewriter, as_type(rewriter, y, q->type));
    rewriter->exhausted |= scores && !rewriter->fired; /* its subgraphs may be gone */
}
