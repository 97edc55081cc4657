/* Infers and builds scan outputs. */
#include "ops/control/stack.h"

#include <string.h>

/* Turns the shape of a slice into that of the stack. */
static orun_status insert_turns(struct rule *rule, const struct stacking *how, orun_shape *shape, int *axis) {
    TRY(rule_axis(rule, how->axis, shape->rank + 1, axis));
    for (int i = 0; i < how->turns.rank; i++)
        TRY(rule_insert_axis(rule, shape, *axis + i, how->turns.dims[i]));
    return ORUN_OK;
}

orun_status rule_stack(struct rule *rule, const struct body_facts *facts, const struct stacking *how) {
    struct fact slice = facts->first_outputs[how->source], *output = rule->outputs[how->output];
    TRY(rule_body_tensor(rule, facts, how->source));
    TRY(rule_kind(rule, output, ORUN_TENSOR));
    TRY(rule_type(rule, output, slice.type));
    if (fact_has_rank(&slice))
        TRY(insert_turns(rule, how, &slice.shape, &(int){0}));
    return rule_shape(rule, output, &slice.shape);
}

static orun_status admit(struct body *body, struct stack *stack) {
    TRY(body_tensor(body, stack->how.source));
    const orun_value *slice = body->outputs[stack->how.source];
    if (!stack->slice.type)
        stack->slice = *slice;
    if (slice->type == stack->slice.type && shape_equal(&slice->shape, &stack->slice.shape))
        return ORUN_OK;
    return HOST_FAIL(body->host, "output %d of its body is %s%s and then %s%s, so it cannot be stacked",
                     stack->how.source, orun_type_name(stack->slice.type),
                     shape_text(NULL, &stack->slice.shape).chars, orun_type_name(slice->type),
                     shape_text(NULL, &slice->shape).chars);
}

static orun_status open_output(struct host *host, struct stack *stack) {
    orun_value output = stack->slice;
    int axis;
    void *data;
    TRY(insert_turns(host->rule, &stack->how, &output.shape, &axis));
    TRY(host_tensor(host, stack->how.output, output.type, &output.shape, &data));
    if (stack->how.turns.rank > 1)
        memset(data, 0, tensor_bytes(&output));
    output.data = data;
    stack->slabs = slabs_of(host->isa, &output, axis, axis + stack->how.turns.rank);
    return ORUN_OK;
}

orun_status stack_put(struct body *body, struct stack *stack, int64_t position) {
    if (!node_output(body->host->node, stack->how.output))
        return ORUN_OK;
    bool first = !stack->slice.type;
    TRY(admit(body, stack));
    if (first)
        TRY(open_output(body->host, stack));
    slab_write(&stack->slabs, position, 1, body->outputs[stack->how.source]->data);
    return ORUN_OK;
}

orun_status stack_push(struct body *body, struct stack *stack) {
    if (!node_output(body->host->node, stack->how.output))
        return ORUN_OK;
    TRY(admit(body, stack));
    struct block *pile = &body->piles[stack->how.source];
    size_t bytes = tensor_bytes(&stack->slice), piled = bytes * (size_t)stack->how.turns.dims[0]++;
    TRY(CHECK_BYTES(&body->graph->module->limits, tensor_bytes, "its stacked output", (uint64_t)piled + bytes,
                    body->host->error));
    if (!block_extend(pile, &body->host->pool->allocator, piled + bytes, piled))
        return FAIL_MEMORY(body->host->error);
    memcpy((char *)pile->data + piled, body->outputs[stack->how.source]->data, bytes);
    return ORUN_OK;
}

/* What the file declares may fill in the rest, as it gives no size to any memory. What is still open is 0. */
static orun_status imagine_slice(struct body *body, struct stack *stack) {
    const struct stacking *how = &stack->how;
    const struct fact *declared = body->graph->outputs.items[how->source]->declared;
    struct fact slice = host_inferred(body->host, how->output);
    if (fact_has_rank(&slice)) {
        int axis;
        TRY(rule_axis(body->host->rule, how->axis, slice.shape.rank - how->turns.rank + 1, &axis));
        for (int i = 0; i < how->turns.rank; i++)
            shape_remove_axis(&slice.shape, axis);
    }
    if (declared && shape_count(&how->turns) == 0)
        fact_meet(NULL, &slice, declared, false);
    if (!slice.type)
        return HOST_FAIL(body->host, "its body never ran, so the type of output %d is not known",
                         how->output);
    stack->slice = (orun_value){.type = slice.type, .shape.rank = (int)max_i64(slice.shape.rank, 0)};
    for (int axis = 0; axis < slice.shape.rank; axis++)
        stack->slice.shape.dims[axis] = max_i64(slice.shape.dims[axis], 0);
    return ORUN_OK;
}

orun_status stack_finish(struct body *body, struct stack *stack) {
    if (!node_output(body->host->node, stack->how.output) || stack->slabs.data)
        return ORUN_OK;
    bool pushed = stack->slice.type != ORUN_DYN_TYPE;
    if (!pushed)
        TRY(imagine_slice(body, stack));
    TRY(open_output(body->host, stack));
    if (pushed)
        slab_write(&stack->slabs, 0, stack->slabs.length, body->piles[stack->how.source].data);
    return ORUN_OK;
}
