/* Scan. Its body takes the states and a slice of each scan input, and gives the next states and a slice of
 * each scan output. In opset 8 every input and output has a batch axis in front, the scan axis comes next,
 * and each batch may have a length of its own. */
#include "ops/control/stack.h"

struct scan {
    bool batched;
    int states, operands, results; /* the last two count the states too, as the body's places do */
    const int64_t *input_axes, *input_directions, *output_axes, *output_directions; /* NULL for all 0 */
};

static int64_t item_for(const struct scan *scan, const int64_t *list, int place) {
    return list ? list[place - scan->states] : 0;
}

static orun_status read_list(struct rule *rule, const char *name, int count, const int64_t **list) {
    const struct attribute *written = attribute_find(rule->node, name);
    *list = written && written->count ? written->ints : NULL;
    if (*list && written->count != (size_t)count)
        return RULE_FAIL(rule, "'%s' has %zu items, but must have %d", name, written->count, count);
    return ORUN_OK;
}

static orun_status read_directions(struct rule *rule, const char *name, int count, const int64_t **list) {
    TRY(read_list(rule, name, count, list));
    for (int i = 0; *list && i < count; i++)
        if ((*list)[i] != 0 && (*list)[i] != 1)
            return RULE_FAIL(rule, "'%s' holds %" PRId64 ", but a direction is 0 or 1", name, (*list)[i]);
    return ORUN_OK;
}

static orun_status read_scan(struct rule *rule, struct scan *scan) {
    const struct node *node = rule->node;
    bool batched = node->opset < 9;
    int operands = (int)max_i64(node->input_count - batched, 0);
    int64_t scanned = attribute_int(node, "num_scan_inputs", 0);
    if (scanned < 1 || scanned > operands)
        return RULE_FAIL(rule, "'num_scan_inputs' is %" PRId64 ", but must be from 1 to %d", scanned,
                         operands);
    *scan = (struct scan){batched, operands - (int)scanned, operands, .results = node->output_count};
    if (scan->results < scan->states)
        return RULE_FAIL(rule, "it has %d states, but %d outputs", scan->states, scan->results);
    TRY(read_list(rule, "scan_input_axes", (int)scanned, &scan->input_axes));
    TRY(read_list(rule, "scan_output_axes", scan->results - scan->states, &scan->output_axes));
    TRY(read_directions(rule, batched ? "directions" : "scan_input_directions", (int)scanned,
                        &scan->input_directions));
    return read_directions(rule, "scan_output_directions", scan->results - scan->states,
                           &scan->output_directions);
}

/* The axes [first, end) that an operand of known rank has, and its slices do not. */
static orun_status sliced_axes(struct rule *rule, const struct scan *scan, int place, int *first, int *end) {
    struct fact *operand = rule->inputs[scan->batched + place];
    bool scanned = place >= scan->states;
    *first = 0;
    if (scanned && !scan->batched)
        TRY(rule_axis(rule, item_for(scan, scan->input_axes, place), operand->shape.rank, first));
    *end = *first + scan->batched + scanned;
    return rule_min_rank(rule, operand, *end);
}

/* States that the operands agree on the sizes of their sliced axes, and gives those: the number of batches
 * if there are any, and the length. */
static orun_status infer_turns(struct rule *rule, const struct scan *scan, orun_shape *turns) {
    *turns = (orun_shape){1 + scan->batched, {DIM_DYN, DIM_DYN}};
    struct fact *lengths = scan->batched ? rule_input(rule, 0) : NULL;
    TRY(rule_rank(rule, lengths, 1));
    if (lengths)
        turns->dims[0] = lengths->shape.dims[0];
    /* The second pass tells the earlier operands what the later ones knew. */
    for (int at = 0; at < 2 * scan->operands; at++) {
        int place = at < scan->operands ? at : at - scan->operands, first, end;
        struct fact *operand = rule->inputs[scan->batched + place];
        TRY(rule_kind(rule, operand, ORUN_TENSOR));
        if (!fact_has_rank(operand))
            continue;
        TRY(sliced_axes(rule, scan, place, &first, &end));
        for (int axis = first; axis < end; axis++) {
            TRY(rule_dim(rule, operand, axis, turns->dims[axis - first]));
            turns->dims[axis - first] = operand->shape.dims[axis];
        }
    }
    return rule_dim(rule, lengths, 0, turns->dims[0]);
}

static struct stacking stacking_of(const struct scan *scan, int place, const orun_shape *turns) {
    return (struct stacking){place, place, item_for(scan, scan->output_axes, place), *turns};
}

static orun_status infer_body(struct rule *rule, const struct scan *scan, struct body_facts *facts) {
    TRY(rule_subgraph_counts(rule, "body", (size_t)scan->operands, (size_t)scan->results));
    TRY(body_facts_open(rule, facts));
    for (int place = 0; place < scan->operands; place++) {
        const struct fact *operand = rule->inputs[scan->batched + place];
        int first = 0, end = 0;
        if (fact_has_rank(operand))
            TRY(sliced_axes(rule, scan, place, &first, &end));
        facts->initial[place] = (struct fact){.type = operand->type, .shape = operand->shape};
        for (int axis = first; axis < end; axis++)
            shape_remove_axis(&facts->initial[place].shape, first);
    }
    return body_facts_settle(rule, facts);
}

static orun_status infer(struct rule *rule) {
    struct scan scan;
    orun_shape turns;
    TRY(read_scan(rule, &scan));
    TRY(infer_turns(rule, &scan, &turns));
    if (!rule->infer_subgraph)
        return ORUN_OK;
    struct body_facts facts = {.carried = scan.states};
    TRY(infer_body(rule, &scan, &facts));
    if (!scan.batched)
        TRY(rule_carried(rule, &facts, turns.dims[0], turns.dims[0]));
    for (int place = 0; scan.batched && place < scan.states; place++) {
        const struct fact *state = rule->inputs[1 + place];
        TRY(rule_fact(rule, rule->outputs[place],
                      &(struct fact){.type = state->type, .shape = state->shape}));
    }
    for (int place = scan.states; place < scan.results; place++) {
        struct stacking how = stacking_of(&scan, place, &turns);
        TRY(rule_stack(rule, &facts, &how));
    }
    rule->why_dyn = "it depends on what the body gives";
    return ORUN_OK;
}

static orun_status feed(struct body *body, const struct scan *scan, int place, int64_t position) {
    int first, end;
    TRY(sliced_axes(body->host->rule, scan, place, &first, &end));
    return body_feed(body, place, body->host->inputs[scan->batched + place], first, end, position);
}

/* Scans `length` positions from `start`, in operands and results whose batches lie end to end. */
static orun_status run_turns(struct body *body, const struct scan *scan, int64_t start, int64_t length) {
    for (int64_t turn = 0; turn < length; turn++) {
        const int64_t positions[] = {start + turn, start + length - 1 - turn}; /* by direction */
        for (int place = scan->states; place < scan->operands; place++)
            TRY(feed(body, scan, place, positions[item_for(scan, scan->input_directions, place)]));
        TRY(body_run(body, turn));
        for (int place = 0; place < scan->states; place++)
            TRY(body_tensor(body, place));
        TRY(body_carry(body, 0, 0, scan->states));
        for (int place = scan->states; place < scan->results; place++)
            TRY(stack_put(body, &body->stacks[place],
                          positions[item_for(scan, scan->output_directions, place)]));
    }
    return ORUN_OK;
}

static orun_status run_whole(struct body *body, const struct scan *scan, int64_t length) {
    for (int place = 0; place < scan->states; place++)
        body->inputs[place] = *body->host->inputs[place];
    TRY(run_turns(body, scan, 0, length));
    for (int place = 0; place < scan->states; place++)
        TRY(host_output(body->host, place, &body->inputs[place]));
    return ORUN_OK;
}

/* A batched state comes out in the shape that it went in with. */
static orun_status open_state(struct host *host, int place, struct stack *stack) {
    orun_value state = *host->inputs[1 + place];
    void *data;
    TRY(host_tensor(host, place, state.type, &state.shape, &data));
    state.data = data;
    stack->slabs = slabs_of(host->isa, &state, 0, 1);
    stack->slice = state;
    shape_remove_axis(&stack->slice.shape, 0);
    return ORUN_OK;
}

static orun_status run_batch(struct body *body, const struct scan *scan, int64_t batch, int64_t longest) {
    const orun_value *lengths = body->host->inputs[0];
    int64_t length = lengths ? tensor_int(lengths, batch) : longest;
    if (length < 0 || length > longest)
        return HOST_FAIL(body->host, "'sequence_lens' holds %" PRId64 ", but must be from 0 to %" PRId64,
                         length, longest);
    for (int place = 0; place < scan->states; place++)
        TRY(feed(body, scan, place, batch));
    TRY(run_turns(body, scan, batch * longest, length));
    for (int place = 0; place < scan->states; place++) {
        const struct stack *stack = &body->stacks[place];
        const orun_value *state = &body->inputs[place];
        if (!shape_equal(&state->shape, &stack->slice.shape))
            return HOST_FAIL(body->host, "state %d goes into its body as %s, but comes out as %s", place,
                             shape_text(NULL, &stack->slice.shape).chars,
                             shape_text(NULL, &state->shape).chars);
        slab_write(&stack->slabs, batch, 1, state->data);
    }
    return ORUN_OK;
}

static orun_status run_batches(struct body *body, const struct scan *scan, int64_t batches, int64_t longest) {
    if (!longest && !body->host->inputs[0]) { /* the batches are then empty, and may be countless */
        for (int place = 0; place < scan->states; place++)
            TRY(host_output(body->host, place, body->host->inputs[1 + place]));
        return ORUN_OK;
    }
    for (int place = 0; place < scan->states; place++)
        TRY(open_state(body->host, place, &body->stacks[place]));
    for (int64_t batch = 0; batch < batches; batch++)
        TRY(run_batch(body, scan, batch, longest));
    return ORUN_OK;
}

static orun_status run(struct host *host) {
    struct scan scan;
    struct body body;
    orun_shape turns;
    TRY(read_scan(host->rule, &scan));
    TRY(infer_turns(host->rule, &scan, &turns));
    TRY(body_open(host, &body));
    for (int place = scan.states; place < scan.results; place++)
        body.stacks[place].how = stacking_of(&scan, place, &turns);
    TRY(scan.batched ? run_batches(&body, &scan, turns.dims[0], turns.dims[1])
                     : run_whole(&body, &scan, turns.dims[0]));
    for (int place = scan.states; place < scan.results; place++)
        TRY(stack_finish(&body, &body.stacks[place]));
    return ORUN_OK;
}

const struct op op_batched_scan = {
    .name = "Scan",
    .since = 8,
    .until = 9,
    .inputs = "l?_*",
    .outputs = "_*",
    .types = TYPES(CONTROL_RULES),
    .attributes = "body:graph! num_scan_inputs:int! directions:ints",
    .infer = infer,
    .run = run,
};

const struct op op_scan = {
    .name = "Scan",
    .since = 9,
    .inputs = "_*",
    .outputs = "_*",
    .types = TYPES(CONTROL_RULES),
    .attributes = "body:graph! num_scan_inputs:int! scan_input_axes:ints scan_input_directions:ints "
                  "scan_output_axes:ints scan_output_directions:ints",
    .infer = infer,
    .run = run,
};
