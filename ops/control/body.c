/* Runs a body, and moves values in and out of it in memory that the node keeps between runs. */
#include "ops/control/stack.h"

#include <string.h>

orun_status body_open(struct host *host, struct body *body) {
    const struct graph *graph = attribute_graph(host->node, "body");
    size_t inputs = graph->inputs.count, outputs = graph->outputs.count;
    size_t bytes = inputs * sizeof *body->inputs + outputs * (sizeof *body->stacks + sizeof *body->outputs);
    void *memory;
    TRY(host_scratch(host, bytes, &memory));
    *body = (struct body){.host = host, .graph = graph, .inputs = memset(memory, 0, bytes)};
    body->stacks = (struct stack *)(body->inputs + inputs);
    body->outputs = (const orun_value **)(body->stacks + outputs);
    TRY(host_blocks(host, inputs + outputs, &body->blocks));
    body->piles = body->blocks + inputs;
    return ORUN_OK;
}

orun_status body_run(struct body *body, int64_t turn) {
    orun_status status = host_call(body->host, body->graph, body->inputs, body->outputs);
    if (status != ORUN_OK)
        error_append(body->host->error, "\n  in turn %" PRId64, turn);
    return status;
}

/* Points an input at a block that fits it. NULL if memory runs out. */
static void *reserve_input(struct body *body, int input) {
    struct block *block = &body->blocks[input];
    if (!block_reserve(block, &body->host->pool->allocator, tensor_bytes(&body->inputs[input])))
        return NULL;
    body->inputs[input].data = block->data;
    return block->data;
}

orun_status body_carry(struct body *body, int first_input, int first_output, int count) {
    for (int i = 0; i < count; i++) {
        orun_value *input = &body->inputs[first_input + i];
        const orun_value *output = body->outputs[first_output + i];
        bool held = input->kind != ORUN_NONE && output->kind != ORUN_NONE;
        if (held && (input->kind != output->kind || (input->type && input->type != output->type))) {
            struct fact before = fact_of(input), after = fact_of(output);
            return HOST_FAIL(body->host, "carried value %d goes into its body as %s, but comes out as %s", i,
                             fact_text(NULL, &before).chars, fact_text(NULL, &after).chars);
        }
        *input = *output;
        if (input->kind != ORUN_TENSOR)
            continue;
        /* The block that is given back fits this result too, so that the next run allocates nothing. */
        if (!reserve_input(body, first_input + i))
            return FAIL_MEMORY(body->host->error);
        struct block *result = host_result(body->host, body->graph, first_output + i),
                     spare = body->blocks[first_input + i];
        body->blocks[first_input + i] = *result;
        *result = spare;
        input->data = output->data;
    }
    return ORUN_OK;
}

orun_status body_feed(struct body *body, int input, const orun_value *tensor, int first, int end,
                      int64_t position) {
    struct slabs slabs = slabs_of(body->host->isa, tensor, first, end);
    orun_value *slice = &body->inputs[input];
    *slice = *tensor;
    for (int axis = first; axis < end; axis++)
        shape_remove_axis(&slice->shape, first);
    if (slabs.outer == 1) {
        slice->data = slab_start(&slabs, position);
        return ORUN_OK;
    }
    void *data = reserve_input(body, input);
    if (!data)
        return FAIL_MEMORY(body->host->error);
    slab_read(&slabs, position, 1, data);
    return ORUN_OK;
}

orun_status body_tensor(const struct body *body, int output) {
    if (body->outputs[output]->kind == ORUN_TENSOR)
        return ORUN_OK;
    struct fact fact = fact_of(body->outputs[output]);
    return HOST_FAIL(body->host, "output %d of its body must be a tensor, but is %s", output,
                     fact_text(NULL, &fact).chars);
}
