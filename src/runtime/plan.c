/* The second half of making a plan: lowering a traced stretch, and keeping only what a run needs. */
#include "runtime/growth.h"
#include "runtime/trace.h"

/* A view of the value's own slot. */
static struct view slot_view(const struct trace *trace, struct draft *draft, const struct traced *traced) {
    size_t id = traced->value->id;
    orun_shape room = slot_room(&trace->planner->slots[id], &traced->fact.shape);
    struct view view =
        draft_buffer(draft, (struct buffer){.storage = STORAGE_SLOT, .slot = id}, traced->fact.type, &room);
    view.shape = draft->exhausted ? view.shape : traced->fact.shape;
    return view;
}

static const struct view *view_of(const struct trace *trace, struct draft *draft, struct traced *traced) {
    if (traced->has_view)
        return &traced->view;
    const struct fact *fact = &traced->fact;
    traced->has_view = true;
    if (traced->origin == FROM_MODEL)
        traced->view.buffer =
            draft_add_buffer(draft, &(struct buffer){STORAGE_WEIGHT, traced->bytes, .data = fact->data});
    else if (fact->data)
        traced->view =
            draft_buffer(draft, (struct buffer){STORAGE_TABLE, .data = fact->data}, fact->type, &fact->shape);
    else
        traced->view = slot_view(trace, draft, traced);
    return &traced->view;
}

/* Room for the operands of any one node. */
struct operands {
    const struct view **inputs;
    struct view *outputs;
    struct home **homes;
};

static orun_status lower_node(struct trace *trace, struct draft *draft, struct rule *rule,
                              struct operands room) {
    const struct node *node = rule->node;
    for (int i = 0; i < node->input_count; i++)
        room.inputs[i] = rule->inputs[i] ? view_of(trace, draft, traced_of(rule->inputs[i])) : NULL;
    for (int i = 0; i < node->output_count; i++) {
        traced_of(rule->outputs[i])->has_view = true;
        room.homes[i] = node->outputs[i] ? &traced_of(rule->outputs[i])->home : NULL;
    }
    bool in_place = node->output_count == 1;
    struct view *outputs = in_place ? &traced_of(rule->outputs[0])->view : room.outputs;
    orun_status status = draft_node(draft, rule, room.inputs, outputs, room.homes);
    if (status != ORUN_OK)
        rule_explain(rule);
    for (int i = 0; !in_place && i < node->output_count; i++)
        traced_of(rule->outputs[i])->view = outputs[i];
    return status;
}

static orun_status lower_nodes(struct trace *trace, struct draft *draft) {
    struct operands room = {POOL_NEW(draft->pool, const struct view *, (size_t)trace->most_inputs),
                            POOL_NEW(draft->pool, struct view, (size_t)trace->most_outputs),
                            POOL_NEW(draft->pool, struct home *, (size_t)trace->most_outputs)};
    if (!room.inputs || !room.outputs || !room.homes)
        return FAIL_MEMORY(trace->error);
    for (size_t i = 0; i < trace->nodes.count; i++)
        if (trace->nodes.items[i].needed)
            TRY(lower_node(trace, draft, &trace->nodes.items[i].rule, room));
    return ORUN_OK;
}

/* A value that is joined more than once stays with the first. */
static void house_parts(const struct rule *rule) {
    const struct node *node = rule->node;
    int axis = node->op->joined_axis(rule);
    int64_t start = 0;
    for (int i = 0; i < node->input_count; start += rule->inputs[i++]->shape.dims[axis]) {
        struct home *part = &traced_of(rule->inputs[i])->home;
        if (!part->whole)
            *part = (struct home){part->fact, &traced_of(rule->outputs[0])->home, axis, .start = start};
    }
}

/* Has a cache be made in its slot, or on top of its past while that has room. */
static void house_cache(const struct trace *trace, struct draft *draft, struct traced *cache) {
    const struct planner *planner = trace->planner;
    const struct slot *slot = &planner->slots[cache->value->id];
    if (!slot->past)
        return;
    struct view view = slot_grows_in_place(slot, &cache->fact.shape)
                           ? *view_of(trace, draft, planner->traced[slot->past - planner->slots])
                           : slot_view(trace, draft, cache);
    view.shape = cache->fact.shape;
    cache->home.view = pool_copy(draft->pool, &view, sizeof view);
    draft->exhausted |= !cache->home.view;
}

static void export_value(const struct trace *trace, struct draft *draft, struct traced *traced) {
    const struct view *view = view_of(trace, draft, traced);
    const struct value *value = traced->value;
    struct lowering lower = draft_lowering(draft, value->producer);
    if (!trace->planner->slots[value->id].past)
        draft_export(draft, value->producer, view,
                     (struct buffer){.storage = STORAGE_SLOT, .slot = value->id});
    else if (!draft->exhausted && !view_equal(view, traced->home.view))
        lower_copy(&lower, traced->home.view, view);
}

orun_status lower_stretch(struct trace *trace, struct draft *draft) {
    for (size_t i = 0; draft->optimized && i < trace->nodes.count; i++)
        if (trace->nodes.items[i].needed && trace->nodes.items[i].rule.node->op->joined_axis)
            house_parts(&trace->nodes.items[i].rule);
    for (size_t i = 0; i < trace->values.count; i++)
        if (trace->values.items[i]->written)
            house_cache(trace, draft, trace->values.items[i]);
    TRY(lower_nodes(trace, draft));
    for (size_t i = 0; i < trace->values.count; i++)
        if (trace->values.items[i]->written)
            export_value(trace, draft, trace->values.items[i]);
    return draft_finish(draft, draft->optimized, trace->error);
}

static bool keep_crossings(struct plan *plan, const struct trace *trace) {
    for (size_t i = 0; i < trace->values.count; i++) {
        plan->read_count += trace->values.items[i]->origin == FROM_SLOT;
        plan->write_count += trace->values.items[i]->written;
    }
    plan->reads = POOL_NEW(&plan->pool, struct crossing, plan->read_count + plan->write_count);
    if (!plan->reads)
        return false;
    plan->writes = plan->reads + plan->read_count;
    struct crossing *read = plan->reads, *write = plan->writes;
    for (size_t i = 0; i < trace->values.count; i++) {
        struct traced *traced = trace->values.items[i];
        const struct fact *fact = &traced->fact;
        struct crossing *crossing = traced->origin == FROM_SLOT ? read++ : traced->written ? write++ : NULL;
        if (!crossing)
            continue;
        traced->base = BASE_FIRST_SLOT + (int)(crossing - plan->reads);
        const struct slot *slot = &trace->planner->slots[traced->value->id];
        *crossing =
            (struct crossing){traced->value->id,
                              {.type = fact->type, .shape = fact->shape},
                              .from_shapes = !slot->roomy && fact->data && fact_carries_elements(fact),
                              .roomy = slot->roomy};
        if (traced->origin != FROM_SLOT)
            continue;
        plan->fleeting |= slot->roomy;
        crossing->value.kind = slot->value.kind;
        if (fact->data &&
            !(crossing->value.data = pool_copy(&plan->pool, fact->data, tensor_bytes(&crossing->value))))
            return false;
    }
    return true;
}

/* Gives each buffer that a step uses its address. */
static bool keep_buffers(struct plan *plan, const struct trace *trace, const struct draft *draft,
                         struct address *addresses) {
    int next_base = BASE_FIRST_SLOT + (int)(plan->read_count + plan->write_count);
    plan->bases = POOL_NEW(&plan->pool, char *, (size_t)next_base + draft->buffers.count);
    for (size_t i = 0; plan->bases && i < draft->buffers.count; i++) {
        const struct buffer *buffer = &draft->buffers.items[i];
        if (buffer->first_step < 0)
            continue;
        if (buffer->storage == STORAGE_ARENA) {
            addresses[i] = (struct address){BASE_ARENA, (int64_t)buffer->offset};
        } else if (buffer->storage == STORAGE_SLOT) {
            addresses[i].base = trace->planner->traced[buffer->slot]->base;
        } else {
            bool copied = buffer->storage == STORAGE_TABLE;
            plan->bases[next_base] =
                copied ? pool_copy(&plan->pool, buffer->data, buffer->bytes) : (char *)buffer->data;
            if (!plan->bases[next_base])
                return false;
            addresses[i].base = next_base++;
        }
    }
    return plan->bases != NULL;
}

static bool keep_steps(struct plan *plan, const struct draft *draft, const struct address *buffers) {
    plan->step_count = draft->steps.count;
    plan->steps = POOL_NEW(&plan->pool, struct planned_step, plan->step_count);
    for (size_t at = 0; plan->steps && at < plan->step_count; at++) {
        const struct step *step = &draft->steps.items[at];
        struct address *addresses = POOL_NEW(&plan->pool, struct address, (size_t)step->buffer_count);
        const void *parameters = pool_copy(&plan->pool, step->parameters, step->parameter_bytes);
        if (!addresses || !parameters)
            return false;
        for (int i = 0; i < step->buffer_count; i++) {
            struct buffer_place place = step->places[i];
            if (place.buffer >= 0)
                addresses[i] =
                    (struct address){buffers[place.buffer].base, buffers[place.buffer].offset + place.offset};
        }
        plan->steps[at] = (struct planned_step){step->kernel, parameters,  addresses,   step->buffer_count,
                                                step->units,  step->flops, step->bytes, step->node};
        if (step->scratch_bytes > plan->scratch_bytes)
            plan->scratch_bytes = align_up(step->scratch_bytes, MEMORY_ALIGNMENT);
    }
    return plan->steps != NULL;
}

static orun_status fill_in(struct plan *plan, struct trace *trace, const struct node *first) {
    const struct program *program = trace->planner->program;
    struct draft draft = {&trace->planner->pool,
                          program->isa,
                          program->optimized,
                          .derived = program->derived,
                          .streams = trace->planner->streams,
                          .seed = trace->planner->seed};
    TRY(trace_stretch(trace, first));
    TRY(lower_stretch(trace, &draft));
    TRY(draft_place(&draft, &plan->arena_bytes, trace->error));
    plan->stop = trace->stop;
    plan->stop_is_direct = trace->stop_is_direct;
    struct address *addresses = POOL_NEW(draft.pool, struct address, draft.buffers.count);
    bool kept = addresses && keep_crossings(plan, trace) && keep_buffers(plan, trace, &draft, addresses) &&
                keep_steps(plan, &draft, addresses);
    return kept ? ORUN_OK : FAIL_MEMORY(trace->error);
}

bool planner_start(struct planner *planner, const struct program *program, const struct slot *slots,
                   orun_allocator allocator) {
    *planner = (struct planner){program, slots, .pool.allocator = allocator, .lasting.allocator = allocator};
    planner->traced = POOL_NEW(&planner->lasting, struct traced *, program->module->values.count);
    planner->digests = POOL_NEW(&planner->lasting, uint64_t, program->node_count);
    planner->streams = POOL_NEW(&planner->lasting, uint64_t, program->node_count);
    return planner->traced && planner->digests && planner->streams;
}

void planner_release(struct planner *planner) {
    pool_release(&planner->pool);
    pool_release(&planner->lasting);
}

orun_status plan_create(struct planner *planner, const struct node *first, struct pool memory,
                        struct plan **plan, orun_error *error) {
    *plan = POOL_NEW(&memory, struct plan, 1);
    if (!*plan) {
        pool_release(&memory);
        return FAIL_MEMORY(error);
    }
    (*plan)->pool = memory;
    struct trace trace = trace_start(planner, error);
    orun_status status = fill_in(*plan, &trace, first);
    trace_end(&trace);
    if (status != ORUN_OK)
        plan_free(*plan);
    return status;
}

void plan_free(struct plan *plan) {
    pool_release(&plan->pool);
}
