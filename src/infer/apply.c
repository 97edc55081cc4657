/* Applies one node's rule to copies of its facts, and keeps the differences. */
#include "infer/inference.h"

/* The elements that a result may have and still be computed here. */
enum { MAX_FOLDED = 1024 };

static bool is_small(const struct fact *fact) {
    int64_t count = fact_count(fact);
    return fact->kind == ORUN_TENSOR && !fact->optional && fact->type && fact->type != ORUN_STRING &&
           count >= 0 && count <= MAX_FOLDED;
}

static orun_status keep_elements(struct inference *inference, struct value *value, const struct fact *fact) {
    if (value->fact.data)
        return ORUN_OK;
    if (fact->data && value->producer && is_small(&value->fact))
        return value_set_data(inference, value, fact->data);
    if ((!fact->elements && !fact->data) || !fact_carries_elements(&value->fact))
        return ORUN_OK;
    int64_t count = fact_count(&value->fact), elements[MAX_ELEMENTS];
    for (int64_t i = 0; i < count; i++)
        elements[i] = dim_resolve(inference->symbols, fact_element(fact, i));
    struct fact merged = value->fact;
    struct rule merger = {.symbols = inference->symbols, .pool = &inference->pool, .error = inference->error};
    TRY(rule_elements(&merger, &merged, elements));
    return merged.elements == value->fact.elements ? ORUN_OK
                                                   : value_set_elements(inference, value, merged.elements);
}

static orun_status start_subgraph(struct inference *inference, struct graph *graph,
                                  const struct fact *inputs) {
    for (size_t i = 0; i < graph->inputs.count; i++) {
        struct value *input = graph->inputs.items[i];
        struct fact fact = inputs[i];
        if (!fact.type && input->declared)
            fact.type = input->declared->type;
        TRY(value_refine(inference, input, &fact, &note_of(inference, input)->self));
        TRY(keep_elements(inference, input, &fact));
    }
    return ORUN_OK;
}

static orun_status infer_subgraph(struct rule *rule, struct graph *graph, const struct fact *inputs,
                                  struct fact *outputs, bool *possible) {
    struct inference *inference = rule->context;
    orun_status status = ORUN_OK;
    graph_forget(inference, graph);
    if (inference->budget > 0)
        status = start_subgraph(inference, graph, inputs);
    if (inference->budget > 0 && status == ORUN_OK)
        status = graph_settle(inference, graph);
    if (status == ORUN_ERROR_MEMORY)
        return status;
    *possible = status == ORUN_OK;
    if (!*possible)
        graph_forget(inference, graph);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        outputs[i] = graph->outputs.items[i]->fact;
        /* The rule may infer the subgraph again, which frees the data. */
        TRY(rule_detach(rule, &outputs[i]));
    }
    return ORUN_OK;
}

static bool leaves_dyn(const struct rule *rule) {
    for (int place = 0; place < rule->node->input_count + rule->node->output_count; place++)
        if (node_place(rule->node, place) && fact_has_dyn(rule->inputs[place]))
            return true;
    return false;
}

/* `outputs_teach` if the rule should run again on what it has learnt of its outputs. */
static orun_status keep_place(struct inference *inference, struct work_item *task, struct rule *rule,
                              int place, bool outputs_teach) {
    const struct fact *copy = rule->inputs[place];
    struct value *value = node_place(task->node, place);
    if (!value || value->graph != task->node->graph)
        return ORUN_OK;
    if (!fact_equal(copy, &value->fact)) {
        /* Through a meet, so that facts only get more precise even where one value is in two places. */
        struct fact fact = value->fact;
        if (!fact_meet(inference->symbols, &fact, copy, rule->may_bind))
            return RULE_FAIL(rule, "%s would have to be both %s and %s", quote(value->name).chars,
                             fact_text(rule->symbols, &fact).chars, fact_text(rule->symbols, copy).chars);
        struct fact before = value->fact;
        TRY(value_refine(inference, value, &fact, &task->origin));
        bool useful = place < task->node->input_count || outputs_teach;
        task->unfinished |= useful && !fact_equal(&before, &value->fact);
    }
    return place < task->node->input_count ? ORUN_OK : keep_elements(inference, value, copy);
}

static bool can_evaluate(const struct work_item *task, const struct rule *rule) {
    const struct node *node = task->node;
    if (task->evaluated || !node->op->lower || node->op->flags & OP_RANDOM)
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i] && (!rule->inputs[i]->data || node->inputs[i]->packed))
            return false;
    bool wanted = false;
    for (int i = 0; i < node->output_count; i++) {
        if (node->outputs[i] && !(is_small(&node->outputs[i]->fact) && is_small(rule->outputs[i])))
            return false;
        wanted |= node->outputs[i] && !node->outputs[i]->fact.data;
    }
    return wanted;
}

static orun_status evaluate_task(struct inference *inference, struct work_item *task,
                                 const struct rule *rule) {
    struct pool *pool = rule->pool;
    const struct node *node = task->node;
    void **buffers = POOL_NEW(pool, void *, (size_t)node->output_count);
    bool ok = buffers != NULL, empty = true;
    for (int i = 0; ok && i < node->output_count; i++) {
        if (!node->outputs[i])
            continue;
        size_t count = (size_t)fact_count(rule->outputs[i]);
        ok = (buffers[i] = pool_allocate(pool, count, orun_type_size(rule->outputs[i]->type))) != NULL;
        empty &= count == 0;
    }
    if (!ok)
        return FAIL_MEMORY(inference->error);
    task->evaluated = true;
    if (!module_affords_folding(inference->module, node->op->flops ? node->op->flops(rule) : 0))
        return ORUN_OK;
    orun_status status = empty ? ORUN_OK : inference->evaluate(rule, buffers);
    if (status != ORUN_OK)
        return status == ORUN_ERROR_MEMORY ? status : ORUN_OK;
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && !node->outputs[i]->fact.data)
            TRY(value_set_data(inference, node->outputs[i], buffers[i]));
    return ORUN_OK;
}

static orun_status credit_bindings(struct inference *inference, const struct work_item *task) {
    while (inference->binders.count < symbols_binding_count(inference->symbols))
        if (!LIST_PUSH(&inference->pool, inference->binders, &task->origin))
            return FAIL_MEMORY(inference->error);
    return ORUN_OK;
}

static orun_status apply_to_copies(struct inference *inference, struct work_item *task, struct rule *rule,
                                   struct fact *copies) {
    const struct node *node = task->node;
    int places = node->input_count + node->output_count;
    for (int place = 0; place < places; place++) {
        struct value *value = node_place(node, place);
        TRY(value_resolve(inference, value));
        copies[place] = value ? value->fact : fact_dyn();
        rule->inputs[place] = value || place >= node->input_count ? &copies[place] : NULL;
    }
    orun_status status = rule_apply(rule);
    TRY(credit_bindings(inference, task));
    /* A rule with subgraphs is too costly to repeat for its own outputs' sake. */
    bool outputs_teach = !task->holds_subgraph && leaves_dyn(rule);
    for (int place = 0; place < places && status == ORUN_OK; place++)
        status = keep_place(inference, task, rule, place, outputs_teach);
    TRY(credit_bindings(inference, task));
    if (status != ORUN_OK && status != ORUN_ERROR_MEMORY)
        explain_failure(inference, rule);
    TRY(status);
    task->why_dyn = rule->why_dyn;
    return inference->evaluate && can_evaluate(task, rule) ? evaluate_task(inference, task, rule) : ORUN_OK;
}

orun_status task_apply(struct inference *inference, struct work_item *task) {
    const struct node *node = task->node;
    size_t places = (size_t)node->input_count + (size_t)node->output_count;
    struct pool *pool = &inference->worklists[node->graph->id].scratch;
    pool_reset(pool);
    struct fact *copies = POOL_NEW(pool, struct fact, places);
    struct fact **facts = POOL_NEW(pool, struct fact *, places);
    if (!copies || !facts)
        return FAIL_MEMORY(inference->error);
    struct rule rule = {.node = node,
                        .inputs = facts,
                        .outputs = facts + node->input_count,
                        .symbols = inference->symbols,
                        .may_bind = inference->may_bind && !node->graph->owner,
                        .pool = pool,
                        .error = inference->error,
                        .infer_subgraph = infer_subgraph,
                        .context = inference};
    return apply_to_copies(inference, task, &rule, copies);
}
