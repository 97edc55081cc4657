/* Custom operators: descriptors whose `infer` and `run` call the caller's functions. */
#include "api/custom.h"

#include "graph/host.h"

#include <onnxrun/custom.h>

#include <limits.h>
#include <stdio.h>
#include <string.h>

struct orun_call {
    const orun_custom_op *custom;
    struct rule *rule;
    orun_fact *facts;  /* in `infer`: the node's inputs, then its outputs */
    struct host *host; /* in `compute` */
    uint32_t made;     /* the outputs that it has asked for, as bits */
    orun_status status;
};

/* Does something that can fail, unless an earlier thing has. */
#define ATTEMPT(call, action) ((call)->status = (call)->status == ORUN_OK ? (action) : (call)->status)

void orun_call_fail(orun_call *call, const char *format, ...) {
    char message[sizeof(orun_error) / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    ATTEMPT(call, call->host ? HOST_FAIL(call->host, "%s", message) : RULE_FAIL(call->rule, "%s", message));
}

bool orun_call_attribute(const orun_call *call, const char *name, orun_value *value) {
    const struct attribute *found = attribute_find(call->rule->node, name);
    if (!found)
        return false;
    *value = found->type == ATTRIBUTE_TENSOR ? *found->tensor : attribute_list(call->rule->node, name);
    if (found->type == ATTRIBUTE_INT || found->type == ATTRIBUTE_FLOAT || found->type == ATTRIBUTE_STRING)
        value->shape.rank = 0;
    return true;
}

int64_t orun_call_int(const orun_call *call, const char *name, int64_t fallback) {
    const struct attribute *found = attribute_find(call->rule->node, name);
    return found && found->type == ATTRIBUTE_INT ? found->ints[0] : fallback;
}

float orun_call_float(const orun_call *call, const char *name, float fallback) {
    const struct attribute *found = attribute_find(call->rule->node, name);
    return found && found->type == ATTRIBUTE_FLOAT ? found->floats[0] : fallback;
}

orun_fact *orun_call_input_fact(orun_call *call, int index) {
    return call->facts && index >= 0 && node_input(call->rule->node, index) ? &call->facts[index] : NULL;
}

orun_fact *orun_call_output_fact(orun_call *call, int index) {
    const struct node *node = call->rule->node;
    return call->facts && index >= 0 && node_output(node, index) ? &call->facts[node->input_count + index]
                                                                 : NULL;
}

static struct fact *unwrap(orun_fact *fact) {
    return fact ? &fact->fact : NULL;
}

static orun_status check_type(const orun_call *call, orun_type type) {
    return type_valid(type) ? ORUN_OK
                            : FAIL(call->rule->error, ORUN_ERROR_ARGUMENT, "%d is no element type", type);
}

void orun_require_type(orun_call *call, orun_fact *fact, orun_type type) {
    if (type != ORUN_DYN_TYPE)
        ATTEMPT(call, check_type(call, type));
    ATTEMPT(call, rule_type(call->rule, unwrap(fact), type));
}

void orun_require_rank(orun_call *call, orun_fact *fact, int rank) {
    if (rank != -1)
        ATTEMPT(call, rule_rank(call->rule, unwrap(fact), rank));
}

void orun_require_dim(orun_call *call, orun_fact *fact, int axis, int64_t size) {
    ATTEMPT(call, rule_dim(call->rule, unwrap(fact), axis, size == -1 ? DIM_DYN : dim_from(size)));
}

void orun_require_same_dim(orun_call *call, orun_fact *a, int a_axis, orun_fact *b, int b_axis) {
    ATTEMPT(call, rule_same_dim(call->rule, unwrap(a), a_axis, unwrap(b), b_axis));
}

void orun_require_same_shape(orun_call *call, orun_fact *a, orun_fact *b) {
    ATTEMPT(call, rule_same_shape(call->rule, unwrap(a), unwrap(b)));
}

const orun_value *orun_call_input(const orun_call *call, int index) {
    return call->host && index >= 0 ? host_input(call->host, index) : NULL;
}

/* Rewrites have relied on the rule, so an output is held to it. */
static orun_status make_output(orun_call *call, int index, orun_type type, const orun_shape *shape,
                               void **data) {
    orun_error *error = call->rule->error;
    size_t bytes;
    if (!call->host || index < 0 || index >= call->custom->outputs)
        return FAIL(error, ORUN_ERROR_ARGUMENT, "output %d cannot be made here", index);
    TRY(check_type(call, type));
    if (!tensor_checked_bytes(type, shape, &bytes))
        return FAIL(error, ORUN_ERROR_ARGUMENT, "the rank or a size of output %d is negative or too large",
                    index);
    const struct fact *ruled = rule_output(call->rule, index);
    struct fact made = {.type = type, .shape = *shape};
    if (ruled && !fact_meet(NULL, &made, ruled, false))
        return FAIL(error, ORUN_ERROR_ARGUMENT, "it makes output %d %s, but its rule says %s", index,
                    fact_text(NULL, &made).chars, fact_text(NULL, ruled).chars);
    call->made |= 1U << index;
    return host_tensor(call->host, index, type, shape, data);
}

void *orun_call_output(orun_call *call, int index, orun_type type, const orun_shape *shape) {
    void *data = NULL;
    ATTEMPT(call, make_output(call, index, type, shape, &data));
    return data;
}

void *orun_call_allocate(orun_call *call, size_t size) {
    void *data = call->status == ORUN_OK ? pool_allocate(call->rule->pool, 1, size) : NULL;
    ATTEMPT(call, data ? ORUN_OK : FAIL_MEMORY(call->rule->error));
    return data;
}

/* The caller's rule works on public copies of the facts. */
static orun_status infer(struct rule *rule) {
    int inputs = rule->node->input_count, count = inputs + rule->node->output_count;
    orun_fact facts[ORUN_CUSTOM_MAX_VALUES];
    struct fact *originals[ORUN_CUSTOM_MAX_VALUES], *copies[ORUN_CUSTOM_MAX_VALUES];
    for (int i = 0; i < count; i++) {
        originals[i] = i < inputs ? rule->inputs[i] : rule->outputs[i - inputs];
        TRY(rule_kind(rule, originals[i], ORUN_TENSOR));
        facts[i] = (orun_fact){originals[i] ? *originals[i] : fact_dyn(), rule->symbols};
        copies[i] = &facts[i].fact;
    }
    struct rule on_copies = *rule;
    on_copies.inputs = copies;
    on_copies.outputs = copies + inputs;
    orun_call call = {rule->node->op->data, &on_copies, .facts = facts};
    if (call.custom->infer)
        call.custom->infer(&call, call.custom->context);
    for (int i = 0; i < count; i++)
        if (originals[i])
            *originals[i] = facts[i].fact;
    rule->conflict = on_copies.conflict;
    rule->why_dyn = "the rule of a custom operator does not say";
    return call.status;
}

static orun_status run(struct host *host) {
    orun_call call = {host->node->op->data, host->rule, .host = host};
    call.custom->compute(&call, call.custom->context);
    TRY(call.status);
    for (int i = 0; i < host->node->output_count; i++)
        if (host->node->outputs[i] && !(call.made >> i & 1))
            return FAIL(host->error, ORUN_ERROR_ARGUMENT, "it did not make output %d", i);
    return ORUN_OK;
}

/* NULL if memory runs out. */
static const char *make_signature(struct pool *pool, int required, int optional) {
    char *signature = POOL_NEW(pool, char, (size_t)(required + 2 * optional + 1)), *end = signature;
    for (int i = 0; signature && i < required + optional; i++)
        end = stpcpy(end, i < required ? "_" : "_?");
    return signature;
}

/* What is wrong with it, or NULL. */
static const char *flaw(const struct module *module, const orun_custom_op *custom) {
    if (!custom->domain || !custom->name || !custom->compute)
        return "it needs a domain, a name and a compute function";
    if (custom->inputs < 0 || custom->optional_inputs < 0 || custom->outputs < 1 ||
        (int64_t)custom->inputs + custom->optional_inputs + custom->outputs > ORUN_CUSTOM_MAX_VALUES)
        return "its number of inputs or outputs is out of range";
    if (!declares_plain_attributes(custom->attributes))
        return "its attributes are not a list such as \"axis:int! alpha:float\"";
    if (strcmp(custom->domain, "ai.onnx") == 0 || strcmp(custom->domain, INTERNAL_DOMAIN) == 0)
        return "its domain is reserved";
    if (module_find_op(module, custom->domain, custom->name, INT_MAX))
        return "another operator has its domain and name";
    return NULL;
}

static bool add(struct module *module, const orun_custom_op *custom) {
    struct pool *pool = &module->pool;
    const char *attributes = custom->attributes ? custom->attributes : "";
    struct op op = {
        .domain = pool_string(pool, custom->domain, strlen(custom->domain)),
        .name = pool_string(pool, custom->name, strlen(custom->name)),
        .inputs = make_signature(pool, custom->inputs, custom->optional_inputs),
        .outputs = make_signature(pool, 1, custom->outputs - 1),
        .attributes = pool_string(pool, attributes, strlen(attributes)),
        .flags = OP_RANDOM, /* it may have state, so no rewrite may take two nodes for one */
        .infer = infer,
        .run = run,
        .data = pool_copy(pool, custom, sizeof *custom),
    };
    const struct op *kept = pool_copy(pool, &op, sizeof op);
    return kept && op.domain && op.name && op.inputs && op.outputs && op.attributes && op.data &&
           LIST_PUSH(pool, module->custom_ops, kept);
}

orun_status custom_register(struct module *module, const orun_options *options, orun_error *error) {
    for (size_t i = 0; i < options->custom_op_count; i++) {
        const char *found = flaw(module, &options->custom_ops[i]);
        if (found)
            return FAIL(error, ORUN_ERROR_ARGUMENT, "custom operator %zu is not valid: %s", i, found);
        if (!add(module, &options->custom_ops[i]))
            return FAIL_MEMORY(error);
    }
    return ORUN_OK;
}
