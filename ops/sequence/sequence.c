/* SequenceEmpty, SequenceConstruct and SequenceLength, and what all sequence operators share. */
#include "ops/sequence/sequence.h"

orun_status rule_sequence(struct rule *rule, struct fact *fact) {
    TRY(rule_kind(rule, fact, ORUN_SEQUENCE));
    if (fact->key_type)
        return RULE_FAIL(rule, "%s must be a sequence of tensors, but holds maps",
                         rule_place(rule, fact).chars);
    return ORUN_OK;
}

orun_status sequence_output(struct host *host, int index, orun_type type, size_t count,
                            orun_value **members) {
    *members = POOL_NEW(host->pool, orun_value, count);
    if (!*members)
        return FAIL_MEMORY(host->error);
    return host_output(host, index,
                       &(orun_value){.kind = ORUN_SEQUENCE, .type = type, .count = count, .items = *members});
}

orun_status member_copy(struct host *host, const orun_value *tensor, orun_value *member) {
    *member = *tensor;
    member->data = pool_copy(host->pool, tensor->data, tensor_bytes(tensor));
    return member->data ? ORUN_OK : FAIL_MEMORY(host->error);
}

bool input_outlasts_containers(const struct host *host, int input) {
    const struct graph *main = host->node->graph->module->main;
    for (size_t i = 0; i < main->outputs.count; i++)
        if (main->outputs.items[i]->fact.kind != ORUN_TENSOR || main->outputs.items[i]->fact.optional)
            return false;
    return host->node->inputs[input]->graph == main;
}

orun_status member_of_input(struct host *host, int input, orun_value *member) {
    *member = *host->inputs[input];
    return input_outlasts_containers(host, input) ? ORUN_OK : member_copy(host, host->inputs[input], member);
}

static orun_status infer_empty(struct rule *rule) {
    TRY(rule_dtype(rule, rule->outputs[0], "dtype", ORUN_FLOAT32));
    return rule_sequence(rule, rule->outputs[0]);
}

static orun_status infer_construct(struct rule *rule) {
    struct fact member = member_fact(rule->inputs[0]);
    for (int i = 0; i < rule->node->input_count; i++) {
        TRY(rule_kind(rule, rule->inputs[i], ORUN_TENSOR));
        fact_join(&member, rule->inputs[i]);
    }
    rule->why_dyn = "the members of the sequence may differ in shape";
    TRY(rule_sequence(rule, rule->outputs[0]));
    return rule_shape(rule, rule->outputs[0], &member.shape);
}

static orun_status run_construct(struct host *host) {
    orun_value *members;
    TRY(sequence_output(host, 0, host->rule->outputs[0]->type, (size_t)host->node->input_count, &members));
    for (int i = 0; i < host->node->input_count; i++)
        TRY(member_of_input(host, i, &members[i]));
    return ORUN_OK;
}

const struct op op_sequence_empty = {
    .name = "SequenceEmpty",
    .since = 11,
    .inputs = "",
    .outputs = "T",
    .types = SEQUENCE_TYPES,
    .attributes = "dtype:int",
    .flags = OP_CONTAINERS,
    .infer = infer_empty,
    .run = run_construct,
};

const struct op op_sequence_construct = {
    .name = "SequenceConstruct",
    .since = 11,
    .inputs = "T*",
    .outputs = "T",
    .types = SEQUENCE_TYPES,
    .flags = OP_CONTAINERS,
    .infer = infer_construct,
    .run = run_construct,
};

static orun_status infer_length(struct rule *rule) {
    rule->why_dyn = "it depends on the length of a sequence";
    TRY(rule_sequence(rule, rule->inputs[0]));
    TRY(rule_kind(rule, rule->outputs[0], ORUN_TENSOR));
    return rule_rank(rule, rule->outputs[0], 0);
}

static orun_status run_length(struct host *host) {
    int64_t length = (int64_t)host->inputs[0]->count;
    return host_output(host, 0, &(orun_value){.type = ORUN_INT64, .data = &length});
}

const struct op op_sequence_length = {
    .name = "SequenceLength",
    .since = 11,
    .inputs = "T",
    .outputs = "l",
    .types = SEQUENCE_TYPES,
    .flags = OP_CONTAINERS,
    .infer = infer_length,
    .run = run_length,
};
