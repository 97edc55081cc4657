/* Loop. Its body takes the turn's number, the condition and the carried values. It gives the next condition,
 * the carried values and a slice of each scan output. */
#include "ops/control/stack.h"

enum { TRIP_COUNT, CONDITION, FIRST_CARRIED }; /* the inputs of both the node and its body */

static int count_carried(const struct node *node) {
    return (int)max_i64(node->input_count - FIRST_CARRIED, 0);
}

static struct stacking stacking_of(int output, int64_t turns) {
    return (struct stacking){.source = 1 + output, .output = output, .turns = {1, {turns}}};
}

/* The turn's number and the condition are scalars, but some exporters declare and use them as lists. */
static orun_shape single_shape(const struct node *node, int input) {
    const struct fact *declared = attribute_graph(node, "body")->inputs.items[input]->declared;
    return (orun_shape){declared && declared->shape.rank == 1, {1}};
}

static orun_status infer_body(struct rule *rule, struct body_facts *facts) {
    static const int64_t holds = 1;
    TRY(body_facts_open(rule, facts));
    facts->initial[TRIP_COUNT] =
        (struct fact){.type = ORUN_INT64, .shape = single_shape(rule->node, TRIP_COUNT)};
    facts->initial[CONDITION] = (struct fact){.type = ORUN_BOOL,
                                              .shape = single_shape(rule->node, CONDITION),
                                              .elements = rule_input(rule, CONDITION) ? &holds : NULL};
    for (int i = FIRST_CARRIED; i < rule->node->input_count; i++)
        facts->initial[i] = *rule->inputs[i];
    TRY(body_facts_settle(rule, facts));
    const struct fact *next = &facts->first_outputs[0];
    if (!facts_alike(next, &facts->initial[CONDITION]) || fact_count(next) == 0 || fact_count(next) > 1)
        return RULE_FAIL(rule, "the condition from its body must be one bool, but is %s",
                         fact_text(rule->symbols, next).chars);
    return ORUN_OK;
}

/* Bounds the number of turns. `most` may be Dyn. */
static void bound_turns(struct rule *rule, const struct body_facts *facts, int64_t *fewest, int64_t *most) {
    const struct fact *trip_count = rule_input(rule, TRIP_COUNT), *condition = rule_input(rule, CONDITION);
    int64_t limit = trip_count ? dim_max(rule->symbols, fact_element(trip_count, 0), 0) : DIM_DYN;
    int64_t once = trip_count ? dim_min(rule->symbols, limit, 1) : 1;
    int64_t starts = condition ? fact_element(condition, 0) : 1;
    bool never_stops = !condition || fact_element(&facts->outputs[0], 0) == 1;
    *most = starts == 0 ? 0 : condition && fact_element(&facts->first_outputs[0], 0) == 0 ? once : limit;
    *fewest = starts != 1 ? 0 : never_stops && trip_count ? limit : once;
}

static orun_status infer(struct rule *rule) {
    const struct node *node = rule->node;
    TRY(rule_single(rule, rule_input(rule, TRIP_COUNT)));
    TRY(rule_single(rule, rule_input(rule, CONDITION)));
    if (!rule->infer_subgraph)
        return ORUN_OK;
    struct body_facts facts = {
        .carried = count_carried(node), .first_input = FIRST_CARRIED, .first_output = 1};
    if (!node_input(node, TRIP_COUNT) && !node_input(node, CONDITION))
        return RULE_FAIL(rule, "it has neither a trip count nor a condition, so it would never end");
    if (node->output_count < facts.carried)
        return RULE_FAIL(rule, "it carries %d values, but has %d outputs", facts.carried, node->output_count);
    TRY(rule_subgraph_counts(rule, "body", FIRST_CARRIED + (size_t)facts.carried,
                             1 + (size_t)node->output_count));
    TRY(infer_body(rule, &facts));
    int64_t fewest, most;
    bound_turns(rule, &facts, &fewest, &most);
    TRY(rule_carried(rule, &facts, fewest, most));
    for (int i = facts.carried; i < node->output_count; i++) {
        struct stacking how = stacking_of(i, fewest == most ? most : DIM_DYN);
        TRY(rule_stack(rule, &facts, &how));
    }
    rule->why_dyn = "it depends on the number of turns";
    return ORUN_OK;
}

static orun_status read_condition(const struct body *body, uint8_t *holds) {
    const orun_value *condition = body->outputs[0];
    TRY(body_tensor(body, 0));
    if (condition->type != ORUN_BOOL || shape_count(&condition->shape) != 1)
        return HOST_FAIL(body->host, "the condition from its body must be one bool, but is %s%s",
                         orun_type_name(condition->type), shape_text(NULL, &condition->shape).chars);
    *holds = condition_holds(condition);
    return ORUN_OK;
}

/* Without a condition of its own, the loop passes the body's on from turn to turn but does not heed it. */
static orun_status run_turns(struct body *body, int carried) {
    const struct node *node = body->host->node;
    const orun_value *trip_count = host_input(body->host, TRIP_COUNT);
    const orun_value *condition = host_input(body->host, CONDITION);
    int64_t limit = trip_count ? tensor_int(trip_count, 0) : INT64_MAX, turn = 0;
    uint8_t holds = !condition || condition_holds(condition);
    body->inputs[TRIP_COUNT] =
        (orun_value){.type = ORUN_INT64, .shape = single_shape(node, TRIP_COUNT), .data = &turn};
    body->inputs[CONDITION] =
        (orun_value){.type = ORUN_BOOL, .shape = single_shape(node, CONDITION), .data = &holds};
    for (; turn < limit && (holds || !condition); turn++) {
        TRY(body_run(body, turn));
        TRY(read_condition(body, &holds));
        TRY(body_carry(body, FIRST_CARRIED, 1, carried));
        for (int i = carried; i < node->output_count; i++)
            TRY(stack_push(body, &body->stacks[i]));
    }
    return ORUN_OK;
}

static orun_status output_carried(struct host *host, int index, const orun_value *value) {
    if (value->kind == ORUN_NONE && node_output(host->node, index)) {
        struct fact inferred = host_inferred(host, index);
        if (inferred.kind != ORUN_DYN_KIND && !inferred.optional)
            return HOST_FAIL(host, "output %d is not optional, but would hold nothing", index);
    }
    return host_output(host, index, value);
}

static orun_status run(struct host *host) {
    int carried = count_carried(host->node), outputs = host->node->output_count;
    struct body body;
    TRY(body_open(host, &body));
    for (int i = FIRST_CARRIED; i < host->node->input_count; i++)
        body.inputs[i] = *host->inputs[i];
    for (int i = carried; i < outputs; i++)
        body.stacks[i].how = stacking_of(i, 0);
    TRY(run_turns(&body, carried));
    for (int i = 0; i < carried; i++)
        TRY(output_carried(host, i, &body.inputs[FIRST_CARRIED + i]));
    for (int i = carried; i < outputs; i++)
        TRY(stack_finish(&body, &body.stacks[i]));
    return ORUN_OK;
}

const struct op op_loop = {
    .name = "Loop",
    .since = 1,
    .inputs = "l?b?_*",
    .outputs = "_*",
    .types = TYPES(CONTROL_RULES),
    .attributes = "body:graph!",
    .infer = infer,
    .run = run,
};
