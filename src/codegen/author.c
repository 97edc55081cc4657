/* Has the planner lower each stretch of a graph, and takes its steps into the script. */
#include "codegen/author.h"

#include "runtime/trace.h"

#include <stdio.h>

orun_status refuse(struct author *author, const struct node *node, const struct value *wanted,
                   const char *format, ...) {
    char reason[sizeof author->error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    author->wanted = wanted;
    return FAIL(author->error, ORUN_ERROR_UNSUPPORTED, "%s cannot be compiled: %s", node_text(node).chars,
                reason);
}

struct region *new_region(struct author *author, enum region_kind kind, size_t bytes) {
    struct region *region = job_copy(author->job, &(struct region){kind, .bytes = bytes}, sizeof *region);
    JOB_PUSH(author->job, author->script->regions, region);
    return region;
}

/* Equal constants are stored once. `lasting` says that the bytes outlive the job. */
static struct region *constant_region(struct author *author, const void *data, size_t bytes, bool lasting) {
    struct region *region = table_get(&author->constants, data, bytes);
    if (region)
        return region;
    region = new_region(author, REGION_CONSTANT, bytes);
    region->data = lasting ? data : job_copy(author->job, data, bytes);
    job_check(author->job, table_put(&author->constants, &author->job->pool, region->data, bytes, region));
    return region;
}

struct held hold_new(struct author *author, struct region *region, const orun_value *like) {
    struct held held = {{.type = like->type, .shape = like->shape}, {.region = region}};
    if (!region)
        held.place.region = new_region(author, REGION_ARENA, 0);
    if (held.place.region->bytes < tensor_bytes(like))
        held.place.region->bytes = tensor_bytes(like);
    return held;
}

struct held hold_constant(struct author *author, const orun_value *tensor) {
    struct held held = {*tensor,
                        {.region = constant_region(author, tensor->data, tensor_bytes(tensor), false)}};
    held.tensor.data = held.place.region->data;
    return held;
}

struct held held_value(struct author *author, const struct value *value) {
    if (!value_is_weight(value))
        return (struct held){author->slots[value->id].value, author->values[value->id].place};
    orun_value weight = fact_tensor(&value->fact);
    return hold_constant(author, &weight);
}

void add_statement(struct author *author, struct statement statement) {
    statement.places =
        job_copy(author->job, statement.places, (size_t)statement.place_count * sizeof *statement.places);
    JOB_PUSH(author->job, author->script->statements, statement);
}

void add_copy(struct author *author, const struct node *node, struct place to, const struct held *from) {
    add_statement(author, (struct statement){VERB_COPY, node, (struct place[]){to, from->place}, 2,
                                             .bytes = tensor_bytes(&from->tensor), .count = 1});
}

void deliver(struct author *author, const struct value *value, struct held held) {
    struct whereabouts *where = &author->values[value->id];
    where->place = held.place;
    if (where->destination && where->destination != held.place.region) {
        where->place = hold_new(author, where->destination, &held.tensor).place;
        add_copy(author, value->producer, where->place, &held);
    }
    if (!shape_count(&held.tensor.shape))
        held.tensor.data = "";
    where->known = held.tensor.data != NULL;
    author->slots[value->id] = (struct slot){.value = held.tensor, .from_shapes = where->known};
}

/* A result that is known now stays a constant, unless it has a destination. */
static void take_result(struct author *author, const struct traced *traced) {
    struct region *destination = author->values[traced->value->id].destination;
    orun_value tensor = fact_tensor(&traced->fact);
    struct held held = tensor.data ? hold_constant(author, &tensor) : hold_new(author, destination, &tensor);
    if (destination)
        held.place = hold_new(author, destination, &tensor).place;
    deliver(author, traced->value, held);
}

static orun_status take_values(struct author *author, const struct trace *trace) {
    for (size_t i = 0; i < trace->values.count; i++) {
        const struct traced *traced = trace->values.items[i];
        const struct value *value = traced->value;
        if (traced->origin == FROM_STRETCH && traced->needed && traced->fact.type == ORUN_STRING)
            return refuse(author, value->producer, NULL, "it makes strings");
        author->values[value->id].known = traced->fact.data != NULL;
        if (traced->written)
            take_result(author, traced);
    }
    return ORUN_OK;
}

static struct region *stream_region(struct author *author, size_t position) {
    if (!author->streams[position]) {
        author->streams[position] = new_region(author, REGION_STREAM, sizeof(uint64_t));
        author->streams[position]->position = position;
    }
    return author->streams[position];
}

static struct place place_of_buffer(struct author *author, const struct buffer *buffer) {
    if (buffer->storage == STORAGE_SLOT)
        return author->values[buffer->slot].place;
    if (buffer->storage == STORAGE_STATE)
        return (struct place){.region = stream_region(author, (size_t)((const uint64_t *)buffer->data -
                                                                       author->planner.streams))};
    if (buffer->storage == STORAGE_ARENA)
        return (struct place){.region = new_region(author, REGION_ARENA, buffer->bytes)};
    return (struct place){
        .region = constant_region(author, buffer->data, buffer->bytes, buffer->storage == STORAGE_WEIGHT)};
}

static void take_step(struct author *author, const struct draft *draft, const struct step *step,
                      struct place *buffers) {
    struct place places[1 + STEP_BUFFERS] = {0};
    for (int i = 0; i < step->buffer_count; i++) {
        int index = step->places[i].buffer;
        if (index < 0)
            continue;
        const struct buffer *buffer = &draft->buffers.items[index];
        if (!buffers[index].region)
            buffers[index] = place_of_buffer(author, buffer);
        if (buffer->storage == STORAGE_SLOT && buffers[index].region->kind == REGION_CONSTANT)
            return; /* it would write out a result that stays a constant */
        places[1 + i] = buffers[index];
        places[1 + i].offset += step->places[i].offset;
    }
    if (step->scratch_bytes) {
        places[0].region = new_region(author, REGION_ARENA, step->scratch_bytes);
        places[0].region->is_scratch = true;
    }
    add_statement(author,
                  (struct statement){VERB_STEP, step->node, places, 1 + step->buffer_count, step->kernel,
                                     job_copy(author->job, step->parameters, step->parameter_bytes),
                                     step->parameter_bytes, .count = step->units});
}

static orun_status take_stretch(struct author *author, struct trace *trace, const struct node *first) {
    const struct program *program = author->planner.program;
    struct draft draft = {&author->planner.pool, program->isa, program->optimized,
                          .derived = program->derived, .streams = author->planner.streams};
    TRY(trace_stretch(trace, first));
    TRY(lower_stretch(trace, &draft));
    TRY(take_values(author, trace));
    struct place *buffers = JOB_NEW(author->job, struct place, draft.buffers.count);
    for (size_t i = 0; i < draft.steps.count; i++)
        take_step(author, &draft, &draft.steps.items[i], buffers);
    return ORUN_OK;
}

/* Moves `*node` on to the first that the planner could not take. */
static orun_status add_stretch(struct author *author, const struct node **node) {
    struct trace trace = trace_start(&author->planner, author->error);
    orun_status status = take_stretch(author, &trace, *node);
    trace_end(&trace);
    *node = trace.stop;
    return status;
}

orun_status check_operands(struct author *author, const struct node *node) {
    struct rule rule;
    job_check(author->job, rule_create(&rule, node, &author->job->pool, author->error));
    for (int i = 0; i < node->input_count; i++) {
        if (!node->inputs[i])
            continue;
        orun_value tensor = held_value(author, node->inputs[i]).tensor;
        if (tensor.type == ORUN_STRING)
            return refuse(author, node, NULL, "it works on strings");
        *rule.inputs[i] = fact_of(&tensor);
    }
    return rule_apply_at_run(&rule);
}

static orun_status refuse_node(struct author *author, const struct node *node) {
    const struct op *op = node->op;
    for (int i = 0; op->lower && i < node->input_count && i < 32; i++) {
        const struct value *input = node->inputs[i];
        if (input && op->deciding_inputs & INPUT(i) && !held_value(author, input).tensor.data)
            return refuse(author, node, input, "its plan depends on the elements of %s",
                          quote(input->name).chars);
    }
    for (int i = 0; i < node->input_count + node->output_count; i++) {
        const struct value *value =
            i < node->input_count ? node->inputs[i] : node->outputs[i - node->input_count];
        if (value &&
            (value->fact.kind == ORUN_SEQUENCE || value->fact.kind == ORUN_MAP || value->fact.optional))
            return refuse(author, node, NULL, "it works on sequences, maps or optionals");
        if (value && value->fact.type == ORUN_STRING)
            return refuse(author, node, NULL, "it works on strings");
    }
    if (node_output(node, 0) && fact_count(&node->outputs[0]->fact) < 0)
        return refuse(author, node, NULL, "the shape of its result depends on the data");
    return refuse(author, node, NULL, "it needs the library to run");
}

orun_status add_graph(struct author *author, const struct graph *graph) {
    for (const struct node *node = graph->first; node; node = node->next) {
        TRY(add_stretch(author, &node));
        if (!node)
            break;
        TRY((node_is(node, "If")     ? add_if
             : node_is(node, "Loop") ? add_loop
             : node_is(node, "Scan") ? add_scan
                                     : refuse_node)(author, node));
    }
    return ORUN_OK;
}
