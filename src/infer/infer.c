/* The course of an inference: seed the inputs, settle, substitute bindings, then try the declarations. */
#include "infer/inference.h"

static orun_status seed_input(struct inference *inference, struct value *input, bool share_names) {
    struct fact fact = input->declared ? *input->declared : fact_dyn();
    for (int axis = 0; axis < fact.shape.rank; axis++) {
        int64_t *dim = &fact.shape.dims[axis];
        /* The members of a sequence need not agree, so no symbol stands for all of them. */
        if (fact.kind != ORUN_TENSOR)
            *dim = dim_from(*dim);
        else if (!share_names && !dim_known(*dim))
            *dim = dim_fresh(inference->symbols, *dim);
    }
    return value_refine(inference, input, &fact, &note_of(inference, input)->self);
}

static orun_status resolve_graph(struct inference *inference, const struct graph *graph) {
    for (size_t i = 0; i < graph->inputs.count; i++)
        TRY(value_resolve(inference, graph->inputs.items[i]));
    FOR_EACH_NODE (node, graph)
        for (int i = 0; i < node->output_count; i++)
            TRY(value_resolve(inference, node->outputs[i]));
    return ORUN_OK;
}

/* A binding touches facts anywhere, so it costs a sweep of the graph. The last round binds nothing new, which
 * keeps the time linear. */
static orun_status reach_fixed_point(struct inference *inference) {
    enum { ROUNDS = 8 };
    struct graph *main = inference->module->main;
    size_t substituted = 0;
    for (int round = 1;; round++) {
        inference->may_bind = round < ROUNDS;
        TRY(graph_settle(inference, main));
        if (substituted == symbols_binding_count(inference->symbols))
            return ORUN_OK;
        substituted = symbols_binding_count(inference->symbols);
        TRY(resolve_graph(inference, main));
    }
}

static orun_status name_dyn_sizes(struct inference *inference, struct value *value) {
    if (!value || value->fact.kind != ORUN_TENSOR || value->fact.optional || inference->budget <= 0)
        return ORUN_OK;
    for (int axis = 0; axis < value->fact.shape.rank; axis++) {
        if (value->fact.shape.dims[axis] != DIM_DYN)
            continue;
        struct fact fact = value->fact;
        fact.shape.dims[axis] = dim_fresh(inference->symbols, dim_symbol(inference->symbols, "?"));
        TRY(value_refine(inference, value, &fact, &note_of(inference, value)->self));
        TRY(graph_settle(inference, value->graph));
    }
    return ORUN_OK;
}

/* In the order of the nodes, so that a size is named where it first appears. */
static orun_status name_graph_sizes(struct inference *inference, const struct graph *graph) {
    FOR_EACH_NODE (node, graph)
        for (int i = 0; i < node->output_count; i++)
            TRY(name_dyn_sizes(inference, node->outputs[i]));
    return ORUN_OK;
}

/* This comes last, as a branch is inferred afresh whenever its If is. One that turns out wrong cannot run. */
static orun_status name_branch_sizes(struct inference *inference, const struct graph *graph) {
    FOR_EACH_NODE (node, graph) {
        for (int i = 0; node_is(node, "If") && i < node->attribute_count; i++) {
            struct graph *branch = node->attributes[i].graph;
            orun_status status = name_graph_sizes(inference, branch);
            if (status == ORUN_ERROR_MEMORY)
                return status;
            if (status != ORUN_OK)
                graph_forget(inference, branch);
            TRY(name_branch_sizes(inference, branch));
        }
    }
    return ORUN_OK;
}

static orun_status track_dyn_sizes(struct inference *inference) {
    inference->may_bind = true;
    TRY(name_graph_sizes(inference, inference->module->main));
    TRY(reach_fixed_point(inference));
    return name_branch_sizes(inference, inference->module->main);
}

static orun_status infer_main(struct inference *inference, enum infer_trust trust, bool share_names) {
    struct graph *main = inference->module->main;
    if (!inference_prepare(inference))
        return FAIL_MEMORY(inference->error);
    graph_forget(inference, main);
    for (size_t i = 0; i < main->inputs.count; i++)
        TRY(seed_input(inference, main->inputs.items[i], share_names));
    TRY(reach_fixed_point(inference));
    if (trust == TRUST_TRACKED)
        TRY(track_dyn_sizes(inference));
    if (trust == TRUST_DECLARED)
        TRY(declarations_apply(inference));
    explain_dyn(inference, main);
    return symbols_exhausted(inference->symbols) ? FAIL_MEMORY(inference->error) : ORUN_OK;
}

static orun_status attempt(struct module *module, enum infer_trust trust, bool share_names, bool explains,
                           node_evaluator *evaluate, orun_error *error) {
    struct inference inference = {.module = module,
                                  .symbols = module->symbols,
                                  .evaluate = evaluate,
                                  .error = error,
                                  .explains = explains,
                                  .pool.allocator = module->pool.allocator};
    orun_status status = infer_main(&inference, trust, share_names);
    /* The facts hold all that the bindings said. Without them, printing a fact changes nothing, so threads
     * can share it. */
    symbols_unbind(module->symbols, 0);
    inference_release(&inference);
    return status;
}

orun_status infer_module(struct module *module, enum infer_trust trust, node_evaluator *evaluate,
                         orun_error *error) {
    /* Warnings need messages even if the caller does not, and success leaves `error` be. */
    orun_error failure;
    bool declared = trust == TRUST_DECLARED;
    orun_status status = attempt(module, trust, declared, declared, evaluate, &failure);
    if (status == ORUN_ERROR_MODEL && !declared)
        status = attempt(module, trust, false, true, evaluate, &failure);
    if (status == ORUN_ERROR_MODEL && declared) {
        orun_error warning = failure;
        error_prepend(&warning, "the inputs use one name for sizes that differ, as shown by ");
        status = attempt(module, trust, false, true, evaluate, &failure);
        if (status == ORUN_OK)
            status = module_warn(module, &warning, &failure);
    }
    if (status != ORUN_OK && error)
        *error = failure;
    return status;
}
