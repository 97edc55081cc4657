/* FlexAttention becomes a node for each of its stages, with the nodes of its subgraphs between them. It
 * then has steps, which threads can share and which can be compiled. */
#include "optimize/rewrite.h"

#include <string.h>

enum { Q, K, V };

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

static struct value *score(struct rewriter *rewriter, const struct node *root) {
    static const char *const names[] = {"scale", "softmax_precision"};
    struct new_node scores = {
        "FlexScores", {root->inputs[Q], root->inputs[K], root->inputs[V]}, .domain = INTERNAL_DOMAIN};
    for (size_t i = 0, count = 0; i < COUNT_OF(names); i++)
        if (attribute_find(root, names[i]))
            scores.attributes[count++] = *attribute_find(root, names[i]);
    return rewrite_add(rewriter, &scores);
}

void rewrite_spell_out_flex(struct rewriter *rewriter, struct node *root) {
    if (strcmp(root->op->name, "FlexAttention") != 0 ||
        root->op != rewriter->module->find_op("ai.onnx.preview", "FlexAttention", 1))
        return;
    struct graph *of_scores = attribute_graph(root, "score_mod"),
                 *of_shares = attribute_graph(root, "prob_mod");
    if (!keeps_fact(of_scores) || !keeps_fact(of_shares))
        return;
    struct value *scores = modify(rewriter, of_scores, score(rewriter, root));
    struct value *shares = modify(rewriter, of_shares, ADD_NODE(rewriter, "Softmax", {scores}));
    rewrite_replace(rewriter, ADD_NODE(rewriter, "FlexWeighing", {shares, root->inputs[V]}, INTERNAL_DOMAIN));
    rewriter->exhausted |= scores && !rewriter->fired; /* its subgraphs may be gone */
}
