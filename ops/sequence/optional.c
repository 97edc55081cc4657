/* Optional, OptionalHasElement and OptionalGetElement. An optional that holds a value is just that value. */
#include "lower/lower.h"
#include "ops/sequence/sequence.h"

#define OPTIONAL_TYPES TYPES({'T', CLASSIC_TYPES, 15}, {'T', ALL_TYPES, 28})

/* The output is `known`, apart from its elements and from whether it may hold nothing. */
static orun_status state_output(struct rule *rule, struct fact known, bool optional) {
    known.optional = optional;
    known.data = NULL;
    known.elements = NULL;
    return rule_fact(rule, rule->outputs[0], &known);
}

static orun_status infer_optional(struct rule *rule) {
    const struct attribute *type = attribute_find(rule->node, "type");
    struct fact *held = rule_input(rule, 0);
    if (!held && !type)
        return RULE_FAIL(rule, "it needs an input or the attribute 'type'");
    if (held && type) {
        TRY(rule_type(rule, held, type->fact->type));
        if (type->fact->kind != ORUN_DYN_KIND)
            TRY(rule_kind(rule, held, type->fact->kind));
    }
    return state_output(rule, held ? *held : *type->fact, true);
}

static orun_status run_optional(struct host *host) {
    const orun_value *held = host_input(host, 0);
    if (!held || !input_outlasts_containers(host, 0))
        return host_output(host, 0, held ? held : &(orun_value){.kind = ORUN_NONE});
    host_share(host, 0, held);
    return ORUN_OK;
}

const struct op op_optional = {
    .name = "Optional",
    .since = 15,
    .inputs = "T?",
    .outputs = "T",
    .types = OPTIONAL_TYPES,
    .attributes = "type:type",
    .flags = OP_CONTAINERS,
    .infer = infer_optional,
    .run = run_optional,
};

static orun_status infer_has_element(struct rule *rule) {
    const struct fact *optional = rule_input(rule, 0);
    TRY(rule_kind(rule, rule->outputs[0], ORUN_TENSOR));
    TRY(rule_rank(rule, rule->outputs[0], 0));
    bool certain = !optional || (optional->kind != ORUN_DYN_KIND && !optional->optional);
    /* A run has no use for elements, and they would take memory. */
    return certain && rule->symbols ? rule_elements(rule, rule->outputs[0], &(int64_t){optional != NULL})
                                    : ORUN_OK;
}

/* Plans take the cases where the input is a tensor, or is left out. */
static orun_status lower_has_element(struct lowering *lower) {
    struct view has = lower_scalar(lower, ORUN_BOOL, lower_input(lower, 0) != NULL);
    lower_output(lower, 0, &has);
    return ORUN_OK;
}

static orun_status run_has_element(struct host *host) {
    uint8_t has = host_input(host, 0) && host->inputs[0]->kind != ORUN_NONE;
    return host_output(host, 0, &(orun_value){.type = ORUN_BOOL, .data = &has});
}

const struct op op_optional_has_element = {
    .name = "OptionalHasElement",
    .since = 15,
    .inputs = "T?",
    .outputs = "b",
    .types = OPTIONAL_TYPES,
    .flags = OP_CONTAINERS,
    .infer = infer_has_element,
    .lower = lower_has_element,
    .run = run_has_element,
};

static orun_status infer_get_element(struct rule *rule) {
    return state_output(rule, *rule->inputs[0], false);
}

static orun_status lower_get_element(struct lowering *lower) {
    lower_output(lower, 0, lower->inputs[0]);
    return ORUN_OK;
}

static orun_status run_get_element(struct host *host) {
    if (host->inputs[0]->kind == ORUN_NONE)
        return HOST_FAIL(host, "the optional holds nothing");
    return host_output(host, 0, host->inputs[0]);
}

const struct op op_optional_get_element = {
    .name = "OptionalGetElement",
    .since = 15,
    .inputs = "T",
    .outputs = "T",
    .types = OPTIONAL_TYPES,
    .flags = OP_CONTAINERS,
    .infer = infer_get_element,
    .lower = lower_get_element,
    .run = run_get_element,
};
