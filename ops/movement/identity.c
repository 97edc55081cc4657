/* Identity. */
#include "graph/host.h"
#include "lower/lower.h"

static orun_status infer(struct rule *rule) {
    struct fact known = *rule->inputs[0];
    known.data = NULL; /* each value owns its data */
    TRY(rule_fact(rule, rule->outputs[0], &known));
    return rule_same_shape(rule, rule->inputs[0], rule->outputs[0]);
}

static orun_status lower(struct lowering *lower) {
    lower_output(lower, 0, lower_input(lower, 0));
    return ORUN_OK;
}

static orun_status run(struct host *host) {
    return host_output(host, 0, host_input(host, 0));
}

const struct op op_identity = {
    .name = "Identity",
    .since = 1,
    .inputs = "T",
    .outputs = "T",
    .types = TYPES(CLASSIC_RULES('T'), NARROW_RULES('T', 19)),
    .flags = OP_CONTAINERS,
    .infer = infer,
    .lower = lower,
    .run = run,
};
