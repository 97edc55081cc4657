/* Takes a draft from its first buffer to its finished list of steps, and runs one on the spot. */
#include "lower/draft.h"

int draft_add_buffer(struct draft *draft, const struct buffer *buffer) {
    int index = (int)draft->buffers.count;
    draft->exhausted |= !LIST_PUSH(draft->pool, draft->buffers, *buffer);
    return index;
}

struct view draft_buffer(struct draft *draft, struct buffer buffer, orun_type type, const orun_shape *shape) {
    struct view view = {.type = type, .shape = *shape};
    if (!tensor_checked_bytes(type, shape, &buffer.bytes)) {
        draft->exhausted = true;
        for (int axis = 0; axis < shape->rank; axis++)
            view.shape.dims[axis] = 1; /* keeps the operator's arithmetic in range until it returns */
    }
    view.buffer = draft_add_buffer(draft, &buffer);
    view_lay_out(&view, layout_row_major());
    return view;
}

orun_status draft_node(struct draft *draft, struct rule *rule, const struct view *const *inputs,
                       struct view *outputs, struct home *const *homes) {
    struct lowering lower = draft_lowering(draft, rule->node);
    lower.rule = rule;
    lower.inputs = inputs;
    lower.outputs = outputs;
    lower.homes = homes;
    bool has_work = false;
    for (int i = 0; i < rule->node->output_count; i++) {
        if (lower_wants(&lower, i) && shape_count(lower_shape(&lower, i)))
            has_work = true;
        else if (lower_wants(&lower, i))
            outputs[i] = lower_new(&lower, lower_type(&lower, i), lower_shape(&lower, i));
    }
    if (has_work && !draft->exhausted)
        TRY(rule->node->op->lower(&lower));
    TRY(CHECK_BYTES(&rule->node->graph->module->limits, total_bytes, "the plan's tables", draft->table_bytes,
                    rule->error));
    return draft->exhausted ? FAIL_MEMORY(rule->error) : ORUN_OK;
}

void draft_export(struct draft *draft, const struct node *node, const struct view *view,
                  struct buffer target) {
    if (draft->exhausted)
        return;
    struct buffer *own = &draft->buffers.items[view->buffer];
    target.bytes = (size_t)view_count(view) * orun_type_size(view->type);
    if (own->storage == STORAGE_ARENA && own->bytes == target.bytes && view->offset == 0 &&
        view_has_layout(view, layout_row_major())) {
        *own = target;
        return;
    }
    struct lowering lower = draft_lowering(draft, node);
    struct view copy = draft_buffer(draft, target, view->type, &view->shape);
    lower_copy(&lower, &copy, view);
}

void draft_find_lifetimes(struct draft *draft) {
    for (size_t i = 0; i < draft->buffers.count; i++)
        draft->buffers.items[i].first_step = draft->buffers.items[i].last_step = -1;
    for (int at = 0; at < (int)draft->steps.count; at++) {
        const struct step *step = &draft->steps.items[at];
        for (int i = 0; i < step->buffer_count; i++) {
            if (step->places[i].buffer < 0)
                continue;
            struct buffer *buffer = &draft->buffers.items[step->places[i].buffer];
            if (buffer->first_step < 0)
                buffer->first_step = at;
            buffer->last_step = at;
        }
    }
}

orun_status draft_finish(struct draft *draft, bool fuse, orun_error *error) {
    if (!draft->exhausted) {
        draft_find_lifetimes(draft);
        draft_build_chains(draft, fuse);
    }
    if (!draft->exhausted && draft->optimized) {
        draft_find_lifetimes(draft);
        draft_build_pipelines(draft);
    }
    if (draft->exhausted)
        return FAIL_MEMORY(error);
    draft_find_lifetimes(draft);
    return ORUN_OK;
}

const char *fault_text(enum fault fault) {
    return fault == FAULT_INDEX         ? "an index is out of range"
           : fault == FAULT_DIVISION    ? "an integer is divided by zero"
           : fault == FAULT_PROBABILITY ? "a probability must be from 0 to 1, a ratio below 1, and a row's "
                                          "largest log-probability finite"
                                        : "a value is outside the range that the operator allows";
}

static enum fault run_step(const struct draft *draft, const struct step *step, char *arena, void *scratch) {
    void *buffers[STEP_BUFFERS] = {0};
    for (int i = 0; i < step->buffer_count; i++) {
        if (step->places[i].buffer < 0)
            continue;
        const struct buffer *buffer = &draft->buffers.items[step->places[i].buffer];
        buffers[i] = (buffer->data ? (char *)buffer->data : arena + buffer->offset) + step->places[i].offset;
    }
    return step->kernel->run(
        &(struct task){step->parameters, buffers, 0, step->units, scratch, .isa = draft->isa});
}

orun_status draft_run(struct draft *draft, orun_error *error) {
    size_t arena_bytes, scratch_bytes = 0;
    TRY(draft_place(draft, &arena_bytes, error));
    for (size_t i = 0; i < draft->steps.count; i++)
        if (draft->steps.items[i].scratch_bytes > scratch_bytes)
            scratch_bytes = draft->steps.items[i].scratch_bytes;
    if (draft->steps.count)
        TRY(CHECK_BYTES(&draft->steps.items[0].node->graph->module->limits, total_bytes, "its working memory",
                        (uint64_t)arena_bytes + scratch_bytes, error));
    char *arena = memory_allocate(&draft->pool->allocator, arena_bytes + scratch_bytes);
    if (!arena)
        return FAIL_MEMORY(error);
    enum fault fault = FAULT_NONE;
    for (size_t i = 0; !fault && i < draft->steps.count; i++)
        fault = run_step(draft, &draft->steps.items[i], arena, arena + arena_bytes);
    memory_release(&draft->pool->allocator, arena);
    return fault ? FAIL(error, ORUN_ERROR_INPUT, "%s", fault_text(fault)) : ORUN_OK;
}
