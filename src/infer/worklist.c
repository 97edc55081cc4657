/* Which rules are due, and the ways in which a value's fact changes. */
#include "infer/inference.h"

#include <string.h>

static void queue_push(struct queue *queue, struct work_item *task) {
    task->queued = true;
    task->next_queued = NULL;
    *(queue->head ? &queue->tail->next_queued : &queue->head) = task;
    queue->tail = task;
}

void task_enqueue(struct inference *inference, struct work_item *task) {
    enum { FEW_PLACES = 16 };
    if (!task || task->queued)
        return;
    struct worklist *worklist = &inference->worklists[task->node->graph->id];
    bool wide = task->holds_subgraph || task->node->input_count + task->node->output_count > FEW_PLACES;
    queue_push(wide ? &worklist->wide : &worklist->due, task);
}

struct survey {
    struct inference *inference;
    struct work_item *task;
    bool ok;
};

static void add_reader(void *context, struct value **place) {
    struct survey *survey = context;
    struct note *note = note_of(survey->inference, *place);
    if ((*place)->graph != survey->task->node->graph ||
        (note->readers && note->readers->task == survey->task))
        return;
    struct reader reader = {survey->task, note->readers};
    note->readers = pool_copy(&survey->inference->pool, &reader, sizeof reader);
    survey->ok &= note->readers != NULL;
}

static bool make_tasks(struct inference *inference, const struct graph *graph) {
    struct work_item **link = &inference->worklists[graph->id].tasks;
    FOR_EACH_NODE (node, graph) {
        if (!(*link = task_create(inference, node)))
            return false;
        link = &(*link)->next_in_graph;
    }
    return true;
}

struct work_item *task_create(struct inference *inference, struct node *node) {
    enum { BUDGET_PER_NODE = 64 };
    struct survey survey = {inference, POOL_NEW(&inference->pool, struct work_item, 1), true};
    if (!survey.task)
        return NULL;
    *survey.task = (struct work_item){.node = node, .origin.node = node};
    inference->budget += BUDGET_PER_NODE;
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            note_of(inference, node->outputs[i])->producer = survey.task;
    node_visit_reads(node, add_reader, &survey);
    for (int i = 0; i < node->attribute_count && survey.ok; i++) {
        if (node->attributes[i].type == ATTRIBUTE_GRAPH) {
            survey.task->holds_subgraph = true;
            survey.ok = make_tasks(inference, node->attributes[i].graph);
        }
    }
    return survey.ok ? survey.task : NULL;
}

bool inference_prepare(struct inference *inference) {
    const struct module *module = inference->module;
    inference->budget = SMALLEST_BUDGET;
    inference->notes = POOL_NEW(&inference->pool, struct note, module->values.count);
    inference->worklists = POOL_NEW(&inference->pool, struct worklist, module->graphs.count);
    if (!inference->notes || !inference->worklists)
        return false;
    for (size_t i = 0; i < module->values.count; i++) {
        struct note *note = &inference->notes[i];
        note->self.value = module->values.items[i];
        if (inference->explains &&
            !(note->origins = POOL_NEW(&inference->pool, const struct origin *, PART_COUNT)))
            return false;
    }
    for (size_t i = 0; i < module->graphs.count; i++)
        inference->worklists[i].scratch.allocator = module->pool.allocator;
    return make_tasks(inference, module->main);
}

void inference_release(struct inference *inference) {
    for (size_t i = 0; inference->worklists && i < inference->module->graphs.count; i++)
        pool_release(&inference->worklists[i].scratch);
    pool_release(&inference->pool);
}

static void value_forget(struct value *value) {
    if (!value)
        return;
    value_release_data(value);
    value->fact = fact_dyn();
}

void graph_forget(struct inference *inference, struct graph *graph) {
    for (size_t i = 0; i < graph->inputs.count; i++)
        value_forget(graph->inputs.items[i]);
    struct worklist *worklist = &inference->worklists[graph->id];
    worklist->due.head = worklist->wide.head = NULL;
    for (struct work_item *task = worklist->tasks; task; task = task->next_in_graph) {
        const struct node *node = task->node;
        task->evaluated = false;
        task->why_dyn = "the subgraph that holds it cannot run, or is never reached";
        queue_push(&worklist->due, task);
        for (int i = 0; i < node->output_count; i++)
            value_forget(node->outputs[i]);
        FOR_EACH_SUBGRAPH (sub, node)
            graph_forget(inference, sub->graph);
    }
}

orun_status graph_settle(struct inference *inference, struct graph *graph) {
    struct worklist *worklist = &inference->worklists[graph->id];
    while (worklist->due.head || worklist->wide.head) {
        struct queue *queue = worklist->due.head ? &worklist->due : &worklist->wide;
        struct work_item *task = queue->head;
        queue->head = task->next_queued;
        inference->budget--;
        /* It stays marked meanwhile, so that its own changes do not wake it. */
        task->unfinished = false;
        orun_status status = task_apply(inference, task);
        task->queued = false;
        TRY(status);
        if (task->unfinished)
            task_enqueue(inference, task);
    }
    return ORUN_OK;
}

void value_wake(struct inference *inference, const struct value *value) {
    const struct note *note = note_of(inference, value);
    task_enqueue(inference, note->producer);
    for (const struct reader *reader = note->readers; reader; reader = reader->next)
        task_enqueue(inference, reader->task);
}

/* Rules count on this: no size is negative, and no product of a known shape overflows. */
static orun_status check_size(const struct inference *inference, const struct value *value,
                              const struct fact *fact) {
    bool known = fact_has_rank(fact);
    for (int axis = 0; axis < fact->shape.rank; axis++) {
        known &= dim_known(fact->shape.dims[axis]);
        if (fact->shape.dims[axis] < 0 && dim_known(fact->shape.dims[axis]))
            return FAIL(inference->error, ORUN_ERROR_MODEL, "%s would be %s, which has a negative size",
                        quote(value->name).chars, fact_text(inference->symbols, fact).chars);
    }
    size_t bytes;
    if (known && !tensor_checked_bytes(fact->type, &fact->shape, &bytes))
        return FAIL(inference->error, ORUN_ERROR_LIMIT, "%s would be %s, which is too large to address",
                    quote(value->name).chars, fact_text(inference->symbols, fact).chars);
    return ORUN_OK;
}

static orun_status begin_change(struct inference *inference, struct value *value) {
    value_wake(inference, value);
    /* A subgraph is inferred afresh each time, so there is nothing to undo in it. */
    if (inference->declaring && !value->graph->owner &&
        !LIST_PUSH(&inference->pool, inference->journal, (struct undo){value, value->fact}))
        return FAIL_MEMORY(inference->error);
    return ORUN_OK;
}

orun_status value_refine(struct inference *inference, struct value *value, const struct fact *fact,
                         const struct origin *origin) {
    struct fact refined = *fact;
    refined.data = value->fact.data;
    refined.elements = value->fact.elements;
    for (int axis = 0; inference->declaring && axis < value->fact.shape.rank; axis++)
        if (value->fact.shape.dims[axis] != DIM_DYN)
            refined.shape.dims[axis] = value->fact.shape.dims[axis];
    if (fact_equal(&refined, &value->fact))
        return ORUN_OK;
    TRY(check_size(inference, value, &refined));
    TRY(begin_change(inference, value));
    if (inference->explains)
        origins_record(inference, value, &refined, origin);
    value->fact = refined;
    return ORUN_OK;
}

orun_status value_set_data(struct inference *inference, struct value *value, const void *data) {
    TRY(begin_change(inference, value));
    orun_value tensor = fact_tensor(&value->fact);
    void *copy = value_make_constant(value, tensor.type, &tensor.shape);
    if (!copy)
        return FAIL_MEMORY(inference->error);
    memcpy(copy, data, tensor_bytes(&tensor));
    return ORUN_OK;
}

orun_status value_set_elements(struct inference *inference, struct value *value, const int64_t *elements) {
    size_t count = (size_t)fact_count(&value->fact);
    bool numbers = true;
    for (size_t i = 0; i < count; i++)
        numbers &= dim_known(elements[i]);
    /* A subgraph's input must not look like a weight. */
    if (numbers && value->producer) {
        int64_t data[MAX_ELEMENTS];
        TRY(orun_convert(value->fact.type, data, ORUN_INT64, elements, count, inference->error));
        return value_set_data(inference, value, data);
    }
    TRY(begin_change(inference, value));
    value->fact.elements = pool_copy(&inference->module->pool, elements, count * sizeof *elements);
    return value->fact.elements ? ORUN_OK : FAIL_MEMORY(inference->error);
}

orun_status value_resolve(struct inference *inference, struct value *value) {
    if (!value || !symbols_binding_count(inference->symbols))
        return ORUN_OK;
    struct fact fact = value->fact;
    if (shape_resolve(inference->symbols, &fact.shape))
        TRY(value_refine(inference, value, &fact, NULL));
    if (!fact.elements)
        return ORUN_OK;
    int64_t count = fact_count(&fact), elements[MAX_ELEMENTS] = {0};
    bool changed = false;
    for (int64_t i = 0; i < count; i++) {
        elements[i] = dim_resolve(inference->symbols, fact.elements[i]);
        changed |= elements[i] != fact.elements[i];
    }
    return changed ? value_set_elements(inference, value, elements) : ORUN_OK;
}
