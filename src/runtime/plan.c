/* The second half of making a plan: lowering a traced stretch, and keeping only what a run needs. */
#include "runtime/growth.h"
#include "runtime/trace.h"

#include <string.h>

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

static orun_status lower_node(struct trace *trace, struct draft *draft, struct rule *rule) {
    const struct node *node = rule->node;
    struct traced **traced = trace->planner->traced;
    const struct view **inputs = POOL_NEW(draft->pool, const struct view *, (size_t)node->input_count);
    struct view *outputs = POOL_NEW(draft->pool, struct view, (size_t)node->output_count);
    struct home **homes = POOL_NEW(draft->pool, struct home *, (size_t)node->output_count);
    if (!inputs || !outputs || !homes)
        return FAIL_MEMORY(trace->error);
    for (int i = 0; i < node->output_count; i++)
        homes[i] = node->outputs[i] ? &traced[node->outputs[i]->id]->home : NULL;
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            inputs[i] = view_of(trace, draft, traced[node->inputs[i]->id]);
    orun_status status = draft_node(draft, rule, inputs, outputs, homes);
    if (status != ORUN_OK)
        rule_explain(rule);
    for (int i = 0; i < node->output_count; i++) {
        if (node->outputs[i]) {
            traced[node->outputs[i]->id]->view = outputs[i];
            traced[node->outputs[i]->id]->has_view = true;
        }
    }
    return status;
}

/* A value that is joined more than once stays with the first. */
static void house_parts(struct traced **traced, const struct rule *rule) {
    const struct node *node = rule->node;
    int axis = node->op->joined_axis(rule);
    int64_t start = 0;
    for (int i = 0; i < node->input_count; start += rule->inputs[i++]->shape.dims[axis]) {
        struct home *part = &traced[node->inputs[i]->id]->home;
        if (!part->whole)
            *part = (struct home){part->fact, &traced[node->outputs[0]->id]->home, axis, .start = start};
    }
}

/* Has a cache be made in its slot, or on top of its past while that has room. */
static void house_cache(const struct trace *trace, struct draft *draft, struct traced *cache) {
    const struct planner *planner = trace->planner;
    const struct slot *slot = &planner->slots[cache->value->id];
    if (!slot->past || !trace_writes(trace, cache))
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
            house_parts(trace->planner->traced, &trace->nodes.items[i].rule);
    for (size_t i = 0; i < trace->values.count; i++)
        house_cache(trace, draft, trace->values.items[i]);
    for (size_t i = 0; i < trace->nodes.count; i++)
        if (trace->nodes.items[i].needed)
            TRY(lower_node(trace, draft, &trace->nodes.items[i].rule));
    for (size_t i = 0; i < trace->values.count; i++)
        if (trace_writes(trace, trace->values.items[i]))
            export_value(trace, draft, trace->values.items[i]);
    return draft_finish(draft, draft->optimized, trace->error);
}

static bool keep_crossings(struct plan *plan, const struct trace *trace) {
    for (size_t i = 0; i < trace->values.count; i++) {
        plan->read_count += trace->values.items[i]->origin == FROM_SLOT;
        plan->write_count += trace_writes(trace, trace->values.items[i]);
    }
    plan->reads = POOL_NEW(&plan->pool, struct crossing, plan->read_count + plan->write_count);
    if (!plan->reads)
        return false;
    plan->writes = plan->reads + plan->read_count;
    struct crossing *read = plan->reads, *write = plan->writes;
    for (size_t i = 0; i < trace->values.count; i++) {
        struct traced *traced = trace->values.items[i];
        const struct fact *fact = &traced->fact;
        struct crossing *crossing = traced->origin == FROM_SLOT   ? read++
                                    : trace_writes(trace, traced) ? write++
                                                                  : NULL;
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
            if (step->places[i].buffer >= 0) {
                addresses[i] = buffers[step->places[i].buffer];
                addresses[i].offset += step->places[i].offset;
            }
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

orun_status plan_create(struct planner *planner, const struct node *first, struct plan **plan,
                        orun_error *error) {
    struct pool pool = {.allocator = planner->pool.allocator};
    *plan = POOL_NEW(&pool, struct plan, 1);
    if (!*plan)
        return FAIL_MEMORY(error);
    (*plan)->pool = pool;
    pool_reset(&planner->pool);
    struct trace trace = {.planner = planner, .error = error};
    orun_status status = fill_in(*plan, &trace, first);
    for (size_t i = 0; i < trace.values.count; i++)
        planner->traced[trace.values.items[i]->value->id] = NULL;
    if (status != ORUN_OK) {
        plan_free(*plan);
        *plan = NULL;
    }
    return status;
}

void plan_free(struct plan *plan) {
    pool_release(&plan->pool);
}

bool plan_applies(const struct plan *plan, const struct slot *slots) {
    for (const struct crossing *read = plan->reads; read < plan->reads + plan->read_count; read++) {
        const orun_value *wanted = &read->value, *found = &slots[read->slot].value;
        if (found->kind != wanted->kind || slots[read->slot].roomy != read->roomy)
            return false;
        if (found->kind != ORUN_TENSOR)
            continue;
        if (found->type != wanted->type || !shape_equal(&found->shape, &wanted->shape) ||
            (wanted->data && memcmp(found->data, wanted->data, tensor_bytes(wanted)) != 0))
            return false;
    }
    return true;
}
