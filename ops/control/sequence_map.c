/* SequenceMap. Its body takes a member of each input that is a sequence, and the other inputs whole. */
#include "ops/control/body.h"
#include "ops/sequence/sequence.h"

static orun_status infer_body(struct rule *rule) {
    const struct node *node = rule->node;
    struct body_facts facts = {0};
    TRY(rule_subgraph_counts(rule, "body", (size_t)node->input_count, (size_t)node->output_count));
    TRY(body_facts_open(rule, &facts));
    for (int i = 0; i < node->input_count; i++)
        facts.initial[i] = member_fact(rule->inputs[i]);
    TRY(body_facts_settle(rule, &facts));
    for (int i = 0; i < node->output_count; i++) {
        TRY(rule_body_tensor(rule, &facts, i));
        TRY(rule_sequence(rule, rule->outputs[i]));
        TRY(rule_type(rule, rule->outputs[i], facts.outputs[i].type));
        TRY(rule_shape(rule, rule->outputs[i], &facts.outputs[i].shape));
    }
    rule->why_dyn = "the members of the sequence may differ in shape";
    return ORUN_OK;
}

static orun_status infer(struct rule *rule) {
    TRY(rule_sequence(rule, rule->inputs[0]));
    for (int i = 1; i < rule->node->input_count; i++) {
        struct fact *input = rule->inputs[i];
        /* In a run, a Dyn kind is an optional that holds nothing. */
        if (input->kind != ORUN_TENSOR && (input->kind != ORUN_DYN_KIND || !rule->infer_subgraph))
            TRY(rule_sequence(rule, input));
    }
    return rule->infer_subgraph ? infer_body(rule) : ORUN_OK;
}

/* `members` has those of each output in turn. */
static orun_status run_turn(struct body *body, size_t turn, orun_value *members) {
    struct host *host = body->host;
    size_t count = host->inputs[0]->count;
    for (int i = 0; i < host->node->input_count; i++)
        body->inputs[i] =
            host->inputs[i]->kind == ORUN_SEQUENCE ? host->inputs[i]->items[turn] : *host->inputs[i];
    TRY(body_run(body, (int64_t)turn));
    for (int i = 0; i < host->node->output_count; i++, members += count) {
        TRY(body_tensor(body, i));
        TRY(member_copy(host, body->outputs[i], &members[turn]));
        if (members[turn].type != members[0].type)
            return HOST_FAIL(host, "output %d of its body is %s and then %s", i,
                             orun_type_name(members[0].type), orun_type_name(members[turn].type));
    }
    return ORUN_OK;
}

static orun_status run(struct host *host) {
    size_t count = host->inputs[0]->count;
    for (int i = 1; i < host->node->input_count; i++)
        if (host->inputs[i]->kind == ORUN_SEQUENCE && host->inputs[i]->count != count)
            return HOST_FAIL(host, "input 0 has %zu members, but input %d has %zu", count, i,
                             host->inputs[i]->count);
    struct body body;
    TRY(body_open(host, &body));
    orun_value *members =
        pool_allocate(host->pool, count, (size_t)host->node->output_count * sizeof *members);
    if (!members)
        return FAIL_MEMORY(host->error);
    for (size_t turn = 0; turn < count; turn++)
        TRY(run_turn(&body, turn, members));
    for (int i = 0; i < host->node->output_count; i++, members += count) {
        if (!host->node->outputs[i])
            continue;
        orun_type type = count ? members[0].type : host_inferred(host, i).type;
        TRY(host_output(
            host, i, &(orun_value){.kind = ORUN_SEQUENCE, .type = type, .count = count, .items = members}));
    }
    return ORUN_OK;
}

const struct op op_sequence_map = {
    .name = "SequenceMap",
    .since = 17,
    .inputs = "__*",
    .outputs = "_*",
    .types = TYPES({'_', CLASSIC_TYPES, 17}),
    .attributes = "body:graph!",
    .infer = infer,
    .run = run,
};
