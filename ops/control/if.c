/* If. A branch that cannot run is an error only where it is sure to be taken. */
#include "ops/control/body.h"

/* By the value of the condition. */
static const char *const branches[] = {"else_branch", "then_branch"};

static orun_status join_branches(struct rule *rule, struct fact *joined, const struct fact *other) {
    for (int i = 0; i < rule->node->output_count; i++) {
        if (!facts_alike(&joined[i], &other[i]))
            return RULE_FAIL(rule, "output %d is %s from then_branch, but %s from else_branch", i,
                             fact_text(rule->symbols, &other[i]).chars,
                             fact_text(rule->symbols, &joined[i]).chars);
        fact_join(&joined[i], &other[i]);
    }
    rule->why_dyn = "it depends on the branch that is taken";
    return ORUN_OK;
}

static orun_status infer_branches(struct rule *rule) {
    int count = rule->node->output_count;
    int64_t condition = fact_element(rule->inputs[0], 0);
    struct fact *facts = POOL_NEW(rule->pool, struct fact, 2 * (size_t)count);
    if (!facts)
        return FAIL_MEMORY(rule->error);
    struct fact *results[2] = {facts, facts + count};
    bool possible[2] = {false, false};
    for (int taken = 0; taken < 2; taken++)
        if (!dim_known(condition) || taken == (condition != 0))
            TRY(rule->infer_subgraph(rule, attribute_graph(rule->node, branches[taken]), NULL, results[taken],
                                     &possible[taken]));
    if (!possible[0] && !possible[1])
        return rule_subgraph_fails(rule, branches[condition != 0]);
    if (possible[0] && possible[1])
        TRY(join_branches(rule, results[0], results[1]));
    for (int i = 0; i < count; i++)
        TRY(rule_fact(rule, rule->outputs[i], &results[!possible[0]][i]));
    return ORUN_OK;
}

static orun_status infer(struct rule *rule) {
    TRY(rule_single(rule, rule->inputs[0]));
    if (!rule->infer_subgraph)
        return ORUN_OK;
    for (int taken = 0; taken < 2; taken++)
        TRY(rule_subgraph_counts(rule, branches[taken], 0, (size_t)rule->node->output_count));
    return infer_branches(rule);
}

static orun_status run(struct host *host) {
    const struct graph *branch = attribute_graph(host->node, branches[condition_holds(host->inputs[0])]);
    void *memory;
    TRY(host_scratch(host, branch->outputs.count * sizeof(orun_value *), &memory));
    const orun_value **results = memory;
    TRY(host_call(host, branch, NULL, results));
    for (int i = 0; i < host->node->output_count; i++)
        if (results[i])
            TRY(host_output(host, i, results[i]));
    return ORUN_OK;
}

const struct op op_if = {
    .name = "If",
    .since = 1,
    .inputs = "b",
    .outputs = "_*",
    .types = TYPES(CONTROL_RULES),
    .attributes = "then_branch:graph! else_branch:graph!",
    .infer = infer,
    .run = run,
};
