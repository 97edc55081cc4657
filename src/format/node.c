/* Loads a list of nodes in the file's order. All outputs are defined first, so that any order resolves. */
#include "format/loader.h"

#include <inttypes.h>
#include <string.h>

/* The outputs of a NodeProto, with NULL where one is left out. */
struct outputs {
    struct binding **bindings;
    struct value **values;
};

/* How many nodes, or inputs of one node, ahead of its use a name is announced to the table. */
enum { AHEAD = 8 };

static void expect_names(const struct scope *scope, char *const *names, size_t count) {
    for (size_t i = 0; i < count && i < AHEAD; i++)
        table_expect(&scope->names, names[i]);
}

static orun_status define_outputs(struct loader *loader, struct scope *scope, const Onnx__NodeProto *proto,
                                  struct outputs outputs) {
    for (size_t i = 0; i < proto->n_output; i++) {
        if (!proto->output[i][0])
            continue;
        struct binding *binding = scope->call ? scope_own(scope, proto->output[i]) : NULL;
        if (binding && binding->awaited)
            binding->awaited = false;
        else
            TRY(scope_define(loader, scope, proto->output[i], &binding));
        outputs.bindings[i] = binding;
        outputs.values[i] = binding->value;
    }
    return ORUN_OK;
}

static orun_status load_operation(struct loader *loader, struct scope *scope, const Onnx__NodeProto *proto,
                                  const struct callee *callee, struct value *const *outputs) {
    if (++loader->node_count > loader->module->limits.nodes)
        return FAIL(loader->error, ORUN_ERROR_LIMIT,
                    "with its functions inlined, the model has more nodes than the limit `nodes`, %" PRIu64,
                    loader->module->limits.nodes);
    /* Where outputs repeat, as Split's do, their number has a meaning even if the last are left out. */
    int output_count = (int)proto->n_output;
    while (output_count && !outputs[output_count - 1] && callee->op && !strchr(callee->op->outputs, '*'))
        output_count--;
    struct node *node =
        node_create(scope->graph, callee->op, callee->opset, (int)proto->n_input, output_count);
    TRY(ALLOCATED(loader, node));
    node->name = scope_copy_name(scope, proto->name);
    TRY(ALLOCATED(loader, node->name));
    for (int i = 0; i < node->input_count; i++) {
        if (i + AHEAD < node->input_count)
            table_expect(&scope->names, proto->input[i + AHEAD]);
        struct value *input;
        TRY(scope_read(loader, scope, proto->input[i], &input));
        node_set_input(node, i, input);
    }
    while (node->input_count && !node->inputs[node->input_count - 1])
        node->input_count--;
    for (int i = 0; i < output_count; i++)
        node_set_output(node, i, outputs[i]);
    node_insert(node, NULL);
    return load_attributes(loader, scope, proto, node);
}

/* A node whose operator is missing is loaded too, as its subgraphs may lack others. The load then fails. */
static orun_status load_node(struct loader *loader, struct scope *scope, const Onnx__NodeProto *proto,
                             struct value *const *outputs) {
    struct callee callee;
    TRY(find_callee(loader, scope->imports, proto, &callee));
    if (callee.function)
        return inline_call(loader, scope, proto, callee.function, outputs);
    if (!callee.constant)
        return load_operation(loader, scope, proto, &callee, outputs);
    if (proto->n_input || proto->n_output != 1 || !outputs[0])
        return LOAD_FAIL(loader, "it must have one output and no inputs");
    return load_constant(loader, scope, proto, outputs[0]);
}

bool has_room_for_place(const struct loader *loader) {
    return loader->error && strlen(loader->error->message) < 2 * sizeof(struct text);
}

static orun_status fail_in_node(const struct loader *loader, const Onnx__NodeProto *proto,
                                orun_status status) {
    orun_error *error = loader->error;
    if (!has_room_for_place(loader))
        return status;
    struct text type = escape(proto->op_type);
    if (proto->name[0] || !proto->n_output)
        error_prepend(error, "node %s (%s): ", quote(proto->name).chars, type.chars);
    else
        error_prepend(error, "the %s that makes %s: ", type.chars, quote(proto->output[0]).chars);
    return status;
}

orun_status load_nodes(struct loader *loader, struct scope *scope, Onnx__NodeProto *const *protos,
                       size_t count) {
    size_t output_count = 0;
    for (size_t i = 0; i < count; i++)
        output_count += protos[i]->n_output;
    struct binding **bindings = POOL_NEW(loader->scratch, struct binding *, output_count);
    struct value **values = POOL_NEW(loader->scratch, struct value *, output_count);
    TRY(ALLOCATED(loader, bindings && values && table_reserve(&scope->names, loader->scratch, output_count)));
    for (size_t i = 0, first = 0; i < count; first += protos[i++]->n_output) {
        if (i + AHEAD < count)
            expect_names(scope, protos[i + AHEAD]->output, protos[i + AHEAD]->n_output);
        orun_status status =
            define_outputs(loader, scope, protos[i], (struct outputs){bindings + first, values + first});
        if (status != ORUN_OK)
            return fail_in_node(loader, protos[i], status);
        TRY(check_inlining(loader));
    }
    for (size_t i = 0, first = 0; i < count; first += protos[i++]->n_output) {
        if (i + AHEAD < count)
            expect_names(scope, protos[i + AHEAD]->input, protos[i + AHEAD]->n_input);
        orun_status status = load_node(loader, scope, protos[i], values + first);
        if (status != ORUN_OK)
            return fail_in_node(loader, protos[i], status);
        TRY(check_inlining(loader));
        for (size_t j = first; j < first + protos[i]->n_output; j++)
            if (bindings[j])
                bindings[j]->made = true;
    }
    return ORUN_OK;
}
