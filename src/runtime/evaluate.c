/* Folding is a plan of one node, run on the spot. */
#include "runtime/evaluate.h"

#include "base/os.h"
#include "lower/draft.h"

static orun_status evaluate_in(struct draft *draft, struct rule rule, void *const *outputs) {
    const struct node *node = rule.node;
    const struct view **inputs = POOL_NEW(draft->pool, const struct view *, (size_t)node->input_count);
    struct view *views = POOL_NEW(draft->pool, struct view, (size_t)node->input_count + node->output_count);
    if (!inputs || !views)
        return FAIL_MEMORY(rule.error);
    for (int i = 0; i < node->input_count; i++) {
        const struct fact *fact = rule.inputs[i];
        if (!fact)
            continue;
        struct buffer buffer = {.storage = STORAGE_WEIGHT, .data = fact->data};
        views[i] = draft_buffer(draft, buffer, fact->type, &fact->shape);
        inputs[i] = &views[i];
    }
    struct view *results = views + node->input_count;
    TRY(draft_node(draft, &rule, inputs, results, NULL));
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            draft_export(draft, node, &results[i],
                         (struct buffer){.storage = STORAGE_WEIGHT, .data = outputs[i]});
    TRY(draft_finish(draft, true, rule.error));
    return draft_run(draft, rule.error);
}

orun_status evaluate_on(const struct isa *isa, const struct rule *rule, void *const *outputs) {
    struct pool pool = {.allocator = rule->pool->allocator};
    uint64_t float_mode = os_enter_default_float_mode();
    orun_status status = evaluate_in(&(struct draft){.pool = &pool, .isa = isa}, *rule, outputs);
    os_restore_float_mode(float_mode);
    pool_release(&pool);
    return status;
}

/* Before a run, a rule lets pass what it cannot count, and gives a shape to what only `run` can compute. So
 * it is applied again as a plan would apply it, which is what `lower` relies on. */
static orun_status apply_as_planned(const struct rule *inferred, struct pool *pool, struct rule *rule) {
    const struct node *node = inferred->node;
    if (!rule_create(rule, node, pool, inferred->error))
        return FAIL_MEMORY(inferred->error);
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            *rule->inputs[i] = *inferred->inputs[i];
    TRY(rule_apply(rule));
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && !shape_equal(&rule->outputs[i]->shape, &inferred->outputs[i]->shape))
            return RULE_UNSUPPORTED(rule, "only a run can compute it");
    return ORUN_OK;
}

orun_status evaluate_node(const struct rule *rule, void *const *outputs) {
    /* Arithmetic is scalar, so that a saved graph is the same on every CPU. A transposition is so anyway. */
    const struct isa *isa = &isa_scalar;
    for (int i = 1; node_is(rule->node, "Transpose") && isa_available(i); i++)
        isa = isa_available(i);
    struct pool pool = {.allocator = rule->pool->allocator};
    struct rule planned;
    orun_status status = apply_as_planned(rule, &pool, &planned);
    if (status == ORUN_OK)
        status = evaluate_on(isa, &planned, outputs);
    pool_release(&pool);
    return status;
}
