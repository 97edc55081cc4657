/* Plans a whole model, and fixes the inputs that its shapes turn out to depend on. */
#include "codegen/author.h"

/* Of an input that is fixed without being asked for. Anything larger is surely data. */
enum { MOST_FIXED_ELEMENTS = 64 };

static void add_inputs(struct author *author, const struct graph *graph) {
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const struct port *port = &author->script->inputs.items[i];
        struct held given = hold_new(author, new_region(author, REGION_INPUT, 0), &port->tensor);
        given.place.region->position = i;
        struct held held = port->fixed ? hold_constant(author, &port->tensor) : given;
        if (port->fixed)
            add_statement(author,
                          (struct statement){VERB_CHECK, NULL, (struct place[]){given.place, held.place}, 2,
                                             .bytes = tensor_bytes(&port->tensor)});
        deliver(author, graph->inputs.items[i], held);
    }
}

static orun_status attempt(struct author *author) {
    struct script *script = author->script;
    const struct graph *graph = author->planner.program->module->main;
    script->statements.count = 0;
    author->wanted = NULL;
    author->loop_count = author->unrolled_turns = 0;
    add_inputs(author, graph);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        struct region *region = new_region(author, REGION_OUTPUT, 0);
        region->position = i;
        author->values[graph->outputs.items[i]->id].destination = region;
    }
    TRY(add_graph(author, graph));
    for (size_t i = 0; i < graph->outputs.count; i++)
        script->outputs.items[i].tensor = author->slots[graph->outputs.items[i]->id].value;
    return ORUN_OK;
}

struct search {
    const struct author *author;
    bool *reached; /* by value id */
};

static void reach(void *context, struct value **place);

/* An input of a body comes from the same input of its node, and then from one of its own outputs. */
static void reach_body_input(struct search *search, const struct value *value) {
    const struct graph *body = value->graph;
    struct node *owner = body->owner;
    int index = 0, skipped = owner->input_count - (int)body->inputs.count, lag = node_is(owner, "Loop");
    while (body->inputs.items[index] != value)
        index++;
    if (node_input(owner, index + (int)max_i64(skipped, 0)))
        reach(search, &owner->inputs[index + (int)max_i64(skipped, 0)]);
    if (index >= lag && index - lag < (int)body->outputs.count)
        reach(search, &body->outputs.items[index - lag]);
}

/* Marks the unknown values that a value is computed from. */
static void reach(void *context, struct value **place) {
    struct search *search = context;
    const struct value *value = *place;
    if (search->reached[value->id] || value_is_weight(value) || search->author->values[value->id].known)
        return;
    search->reached[value->id] = true;
    if (value->producer)
        node_visit_reads(value->producer, reach, search);
    else if (value->graph->owner)
        reach_body_input(search, value);
}

/* After a failure. If the wanted value cannot be made known, it returns false, and the error says why. */
static bool fix_inputs(struct author *author) {
    const struct module *module = author->planner.program->module;
    struct search search = {author, JOB_NEW(author->job, bool, module->values.count)};
    reach(&search, &(struct value *){(struct value *)author->wanted});
    const struct port *missing = NULL;
    bool fixed = false;
    for (size_t i = 0; i < module->main->inputs.count; i++) {
        struct port *port = &author->script->inputs.items[i];
        if (!search.reached[module->main->inputs.items[i]->id])
            continue;
        if (shape_count(&port->tensor.shape) > MOST_FIXED_ELEMENTS)
            return false;
        missing = port->tensor.data ? missing : port;
        fixed = port->fixed = true;
    }
    if (missing)
        error_append(author->error, "; fix input %s with -i or --data", quote(missing->name).chars);
    return fixed && !missing;
}

orun_status script_plan(struct job *job, struct script *script, const struct program *program,
                        orun_error *error) {
    size_t count = program->module->values.count;
    struct author author = {job, script, .slots = JOB_NEW(job, struct slot, count),
                            .values = JOB_NEW(job, struct whereabouts, count), .error = error};
    author.streams = JOB_NEW(job, struct region *, program->node_count);
    bool started = planner_start(&author.planner, program, author.slots, job->pool.allocator);
    author.planner.for_target = true;
    orun_status status = started ? attempt(&author) : FAIL_MEMORY(error);
    while (status != ORUN_OK && author.wanted && fix_inputs(&author))
        status = attempt(&author);
    planner_release(&author.planner);
    return status;
}
