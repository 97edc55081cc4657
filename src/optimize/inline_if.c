/* An If whose condition is known gives way to the nodes of the branch that it takes. */
#include "optimize/rewrite.h"

/* Inference drops the facts of a branch that cannot run. That is an error only for a run that reaches it. */
static bool is_possible(const struct graph *branch) {
    for (size_t i = 0; i < branch->outputs.count; i++)
        if (branch->outputs.items[i]->fact.kind == ORUN_DYN_KIND)
            return false;
    return true;
}

void rewrite_inline_if(struct rewriter *rewriter, struct node *root) {
    if (!node_is(root, "If") || !value_is_weight(root->inputs[0]) || fact_count(&root->inputs[0]->fact) != 1)
        return;
    struct graph *branch =
        attribute_graph(root, fact_element(&root->inputs[0]->fact, 0) ? "then_branch" : "else_branch");
    if (branch->inputs.count || branch->outputs.count != (size_t)root->output_count || !is_possible(branch))
        return;
    rewrite_inline(rewriter, branch);
    for (int i = 0; i < root->output_count; i++)
        rewrite_replace_output(rewriter, i, branch->outputs.items[i]);
}
