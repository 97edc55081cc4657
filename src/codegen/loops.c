/* Loop and Scan, as cycles. */
#include "codegen/cycle.h"

/* With its values carried from the node's inputs, and its stacks to come after them among the outputs. */
static struct cycle open_cycle(struct author *author, const struct node *node, int carried, int sources,
                               bool numbered) {
    struct cycle cycle = {node,
                          attribute_graph(node, "body"),
                          .numbered = numbered,
                          .carried_count = numbered + carried,
                          .source_count = sources,
                          .stack_count = node->output_count - carried};
    cycle.carried = JOB_NEW(author->job, struct held, cycle.carried_count);
    cycle.sources = JOB_NEW(author->job, struct pile, cycle.source_count);
    cycle.stacks = JOB_NEW(author->job, struct pile, cycle.stack_count);
    for (int i = 0, first = node->input_count - sources - carried; i < carried + sources; i++)
        *(i < carried ? &cycle.carried[numbered + i] : &cycle.sources[i - carried].whole) =
            held_value(author, node->inputs[first + i]);
    return cycle;
}

static struct held cycle_result(const struct cycle *cycle, int output) {
    int index = cycle->numbered + output;
    return index < cycle->carried_count ? cycle->carried[index]
                                        : cycle->stacks[index - cycle->carried_count].whole;
}

/* Stacks are made straight in their destinations. */
static orun_status finish_cycle(struct author *author, struct cycle *cycle) {
    const struct node *node = cycle->node;
    for (int i = 0, output = node->output_count - cycle->stack_count; i < cycle->stack_count; i++, output++)
        if (node->outputs[output])
            cycle->stacks[i].whole.place.region = author->values[node->outputs[output]->id].destination;
    TRY(add_cycle(author, cycle));
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            deliver(author, node->outputs[i], cycle_result(cycle, i));
    return ORUN_OK;
}

orun_status add_loop(struct author *author, const struct node *node) {
    enum { TRIP_COUNT, CONDITION, FIRST_CARRIED };
    TRY(check_operands(author, node));
    struct cycle cycle =
        open_cycle(author, node, (int)max_i64(node->input_count - FIRST_CARRIED, 0), 0, true);
    const struct value *trip_count = node_input(node, TRIP_COUNT), *condition = node_input(node, CONDITION);
    orun_value most = trip_count ? held_value(author, trip_count).tensor : (orun_value){0};
    cycle.turns = most.data ? max_i64(tensor_int(&most, 0), 0) : -1;
    cycle.limit = most.data ? NULL : trip_count;
    cycle.heeded = condition != NULL;
    cycle.carried[0] = condition ? held_value(author, condition)
                                 : hold_constant(author, &(orun_value){ORUN_BOOL, .data = "\1"});
    cycle.carried[0].tensor.shape = single_shape(cycle.body, CONDITION);
    const uint8_t *starts = cycle.carried[0].tensor.data;
    if (!cycle.turns || (starts && !*starts)) {
        cycle.turns = 0;
        cycle.heeded = false;
        cycle.limit = NULL;
    }
    return finish_cycle(author, &cycle);
}

static int64_t item_of(const struct node *node, const char *name, int index) {
    const struct attribute *list = attribute_find(node, name);
    return list && list->count ? list->ints[index] : 0;
}

/* One entry along the first axis. */
static struct held batch_of(struct held whole, int64_t batch) {
    shape_remove_axis(&whole.tensor.shape, 0);
    whole.place.offset += batch * (int64_t)tensor_bytes(&whole.tensor);
    whole.tensor.data = NULL;
    return whole;
}

/* In opset 8, each batch is a Scan of its own. */
static orun_status add_batch(struct author *author, const struct node *node, int sources, int64_t batch,
                             struct held *results) {
    struct cycle cycle = open_cycle(author, node, node->input_count - 1 - sources, sources, false);
    int64_t batches = cycle.sources[0].whole.tensor.shape.dims[0];
    for (int i = 0; i < cycle.carried_count; i++)
        cycle.carried[i] = batch_of(cycle.carried[i], batch);
    for (int i = 0; i < sources; i++)
        cycle.sources[i] =
            (struct pile){batch_of(cycle.sources[i].whole, batch), 0, item_of(node, "directions", i)};
    cycle.turns = cycle.sources[0].whole.tensor.shape.dims[0];
    TRY(add_cycle(author, &cycle));
    for (int i = 0; i < node->output_count; i++) {
        struct held result = cycle_result(&cycle, i);
        orun_value whole = result.tensor;
        if (whole.shape.rank == MAX_RANK)
            return refuse(author, node, NULL, "output %d has too many axes", i);
        memmove(whole.shape.dims + 1, whole.shape.dims,
                (size_t)whole.shape.rank++ * sizeof *whole.shape.dims);
        whole.shape.dims[0] = batches;
        results[i] = hold_new(author, results[i].place.region, &whole);
        add_copy(author, node, batch_of(results[i], batch).place, &result);
    }
    return ORUN_OK;
}

static orun_status add_batched_scan(struct author *author, const struct node *node, int sources) {
    enum { MOST_BATCHES = 256 };
    int64_t batches = held_value(author, node->inputs[1]).tensor.shape.dims[0];
    if (node->inputs[0] || batches < 1 || batches > MOST_BATCHES)
        return refuse(author, node, NULL,
                      "in opset 8, it must have from 1 to %d batches and no 'sequence_lens'", MOST_BATCHES);
    struct held *results = JOB_NEW(author->job, struct held, node->output_count);
    for (int64_t batch = 0; batch < batches; batch++)
        TRY(add_batch(author, node, sources, batch, results));
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            deliver(author, node->outputs[i], results[i]);
    return ORUN_OK;
}

orun_status add_scan(struct author *author, const struct node *node) {
    TRY(check_operands(author, node));
    int sources = (int)attribute_int(node, "num_scan_inputs", 0);
    if (node->opset < 9)
        return add_batched_scan(author, node, sources);
    struct cycle cycle = open_cycle(author, node, node->input_count - sources, sources, false);
    for (int i = 0; i < sources; i++) {
        struct pile *source = &cycle.sources[i];
        source->axis = item_of(node, "scan_input_axes", i);
        source->axis += source->axis < 0 ? source->whole.tensor.shape.rank : 0;
        source->backwards = item_of(node, "scan_input_directions", i);
        cycle.turns = source->whole.tensor.shape.dims[source->axis];
    }
    for (int i = 0; i < cycle.stack_count; i++) {
        cycle.stacks[i].axis = item_of(node, "scan_output_axes", i);
        cycle.stacks[i].backwards = item_of(node, "scan_output_directions", i);
    }
    return finish_cycle(author, &cycle);
}
