/* Keeps one inference open while nodes are added. */
#include "infer/extend.h"

#include "infer/inference.h"

#include <string.h>

struct growing {
    struct inference inference; /* first, since callers hold its address */
    size_t note_count, note_capacity, worklist_count, worklist_capacity;
};

struct inference *inference_open(struct module *module, node_evaluator *evaluate, orun_error *error) {
    struct growing *growing = POOL_NEW(&module->pool, struct growing, 1);
    if (!growing)
        return NULL;
    growing->inference = (struct inference){.module = module,
                                            .symbols = module->symbols,
                                            .evaluate = evaluate,
                                            .error = error,
                                            .pool.allocator = module->pool.allocator,
                                            .budget = SMALLEST_BUDGET,
                                            .may_bind = true};
    return &growing->inference;
}

void inference_close(struct inference *inference) {
    if (!inference)
        return;
    symbols_unbind(inference->symbols, 0);
    for (size_t i = 0; i < ((struct growing *)inference)->worklist_count; i++)
        pool_release(&inference->worklists[i].scratch);
    pool_release(&inference->pool);
}

/* Gives new values their notes, and new graphs their worklists. Notes that move stay in the pool, so origins
 * that point into them stay good. */
static orun_status catch_up(struct inference *inference) {
    struct growing *growing = (struct growing *)inference;
    const struct module *module = inference->module;
    for (size_t *count = &growing->note_count; *count < module->values.count; ++*count) {
        if (!list_make_room(&inference->pool, &inference->notes, *count, &growing->note_capacity,
                            sizeof *inference->notes))
            return FAIL_MEMORY(inference->error);
        inference->notes[*count] = (struct note){.self.value = module->values.items[*count]};
    }
    for (size_t *count = &growing->worklist_count; *count < module->graphs.count; ++*count) {
        if (!list_make_room(&inference->pool, &inference->worklists, *count, &growing->worklist_capacity,
                            sizeof *inference->worklists))
            return FAIL_MEMORY(inference->error);
        inference->worklists[*count] = (struct worklist){.scratch.allocator = module->pool.allocator};
    }
    return ORUN_OK;
}

static orun_status settle(struct inference *inference, struct graph *graph) {
    TRY(graph_settle(inference, graph));
    return symbols_exhausted(inference->symbols) ? FAIL_MEMORY(inference->error) : ORUN_OK;
}

orun_status inference_add(struct inference *inference, struct node *node) {
    TRY(catch_up(inference));
    struct work_item *task = task_create(inference, node);
    if (!task)
        return FAIL_MEMORY(inference->error);
    task_enqueue(inference, task);
    return settle(inference, node->graph);
}

orun_status inference_state(struct inference *inference, struct value *value, const struct fact *fact) {
    TRY(catch_up(inference));
    TRY(value_resolve(inference, value));
    struct fact meet = value->fact;
    if (!fact_meet(inference->symbols, &meet, fact, !value->graph->owner))
        return FAIL(inference->error, ORUN_ERROR_MODEL, "%s is %s, so it cannot be %s",
                    quote(value->name).chars, fact_text(inference->symbols, &value->fact).chars,
                    fact_text(inference->symbols, fact).chars);
    TRY(value_refine(inference, value, &meet, &note_of(inference, value)->self));
    return settle(inference, value->graph);
}
