/* The results of a node become weights, if inference has worked them out or if all its inputs are weights. */
#include "optimize/narrow.h"

static bool all_known(const struct node *node) {
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && !node->outputs[i]->fact.data)
            return false;
    return true;
}

static bool reads_only_weights(const struct node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !value_is_weight(node->inputs[i]))
            return false;
    return true;
}

/* Folding must not blow a small file up into a huge model, nor hold up a load that no timeout can stop. */
static bool worth_folding(struct module *module, const struct rule *rule) {
    enum { MOST_GROWTH = 8, ALWAYS_WORTH = 1 << 20 /* bytes */ };
    const struct node *node = rule->node;
    double budget = ALWAYS_WORTH, work = 0;
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            work += (double)fact_count(rule->inputs[i]) * (double)orun_type_size(rule->inputs[i]->type);
    budget += MOST_GROWTH * work;
    for (int i = 0; i < node->output_count; i++) {
        const struct fact *fact = rule_output(rule, i);
        size_t bytes = 0;
        if (fact && (fact->kind != ORUN_TENSOR || !fact->type || fact->type == ORUN_STRING ||
                     !tensor_checked_bytes(fact->type, &fact->shape, &bytes)))
            return false;
        budget -= (double)bytes;
        work += (double)bytes;
    }
    return budget >= 0 &&
           module_affords_folding(module, work + (node->op->flops ? node->op->flops(rule) : 0));
}

/* Any error but a lack of memory is for a run to report, if it comes this way. */
static bool evaluate(struct rewriter *rewriter, const struct rule *rule, struct pool *scratch) {
    const struct node *node = rule->node;
    void **outputs = POOL_NEW(scratch, void *, node->output_count);
    bool ready = outputs != NULL;
    for (int i = 0; ready && i < node->output_count; i++) {
        if (node->outputs[i]) {
            outputs[i] =
                value_make_constant(node->outputs[i], rule->outputs[i]->type, &rule->outputs[i]->shape);
            ready = outputs[i] != NULL;
        }
    }
    orun_status status = ready ? rewriter->evaluate(rule, outputs) : ORUN_ERROR_MEMORY;
    rewriter->exhausted |= status == ORUN_ERROR_MEMORY;
    for (int i = 0; status != ORUN_OK && i < node->output_count; i++)
        if (node->outputs[i])
            value_release_data(node->outputs[i]);
    return status == ORUN_OK;
}

/* Gives the outputs of a node that reads only weights their data, or returns false. */
static bool fold(struct rewriter *rewriter, const struct node *node) {
    struct pool scratch = {.allocator = rewriter->module->pool.allocator};
    struct rule rule;
    bool folded = rewrite_apply_rule(rewriter, node, &scratch, &rule) &&
                  worth_folding(rewriter->module, &rule) && evaluate(rewriter, &rule, &scratch);
    pool_release(&scratch);
    return folded;
}

/* The layer that reads them has a sweep in which to take the integers instead. */
static bool must_wait(const struct rewriter *rewriter, const struct node *node) {
    return rewriter->first_sweep && node_is(node, "DequantizeLinear") && reads_only_weights(node) &&
           type_in(node->inputs[0]->fact.type, BYTE_INTEGERS | TYPE(INT32));
}

void rewrite_fold_constants(struct rewriter *rewriter, struct node *root) {
    if (!root->op->lower || root->op->flags & OP_RANDOM)
        return;
    if (must_wait(rewriter, root)) {
        rewriter->reinfer = true;
        return;
    }
    if (!all_known(root)) {
        bool sized = root->outputs[0] && fact_count(&root->outputs[0]->fact) >= 0;
        if (!reads_only_weights(root) || widens_for_products(root) || !fold(rewriter, root))
            return;
        rewriter->reinfer |= !sized;
    }
    /* The values stay where they are read, and only lose their producer. */
    rewriter->fired = true;
}
