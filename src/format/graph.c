/* Loads a graph's initializers, inputs, outputs and declarations, around its nodes. */
#include "format/declaration.h"
#include "format/loader.h"

static bool is_main(const struct scope *scope) {
    return scope->graph == scope->graph->module->main;
}

static orun_status load_initializer(struct loader *loader, struct scope *scope, const char *name,
                                    struct weight weight) {
    struct binding *binding;
    TRY(scope_define(loader, scope, name, &binding));
    binding->made = true;
    weight.value = binding->value;
    return ALLOCATED(loader, LIST_PUSH(loader->scratch, loader->weights, weight));
}

static orun_status keep_declaration(struct loader *loader, struct value *value, const struct fact *fact) {
    value->declared = pool_copy(&loader->module->pool, fact, sizeof *fact);
    return ALLOCATED(loader, value->declared);
}

/* A declaration that the engine can do without. One that no fact can express says nothing. */
static orun_status load_label(struct loader *loader, struct value *value, const Onnx__TypeProto *type) {
    struct fact fact;
    if (value->declared || read_declaration(type, NULL, &fact, NULL) != ORUN_OK)
        return ORUN_OK;
    return fact.kind == ORUN_DYN_KIND && !fact.optional ? ORUN_OK : keep_declaration(loader, value, &fact);
}

static orun_status declare_main_input(struct loader *loader, struct value *value,
                                      const Onnx__TypeProto *type) {
    struct fact fact;
    orun_status status = read_declaration(type, loader->module->symbols, &fact, loader->error);
    if (status == ORUN_OK)
        return keep_declaration(loader, value, &fact);
    error_prepend(loader->error, "input %s: ", quote(value->name).chars);
    return status;
}

static orun_status load_input(struct loader *loader, struct scope *scope, const Onnx__ValueInfoProto *proto) {
    struct module *module = loader->module;
    struct binding *binding = scope_own(scope, proto->name);
    if (!binding || binding->listed) {
        TRY(scope_define(loader, scope, proto->name, &binding));
        TRY(ALLOCATED(loader, graph_add_input(scope->graph, binding->value)));
    } else if (is_main(scope)) {
        TRY(ALLOCATED(loader, LIST_PUSH(&module->pool, module->defaults, binding->value)));
    }
    binding->made = binding->listed = true;
    return is_main(scope) ? declare_main_input(loader, binding->value, proto->type)
                          : load_label(loader, binding->value, proto->type);
}

static orun_status load_output(struct loader *loader, struct scope *scope,
                               const Onnx__ValueInfoProto *proto) {
    struct value *value;
    orun_status status = scope_read(loader, scope, proto->name, &value);
    if (status != ORUN_OK) {
        error_prepend(loader->error, "output ");
        return status;
    }
    if (!value)
        return LOAD_FAIL(loader, "output %zu has no value", scope->graph->outputs.count);
    TRY(ALLOCATED(loader, graph_add_output(scope->graph, value)));
    /* What a branch says of an outer value need hold only when that branch is taken. */
    return value->graph == scope->graph ? load_label(loader, value, proto->type) : ORUN_OK;
}

orun_status load_graph(struct loader *loader, struct scope *scope, const Onnx__GraphProto *proto) {
    scope->graph->name = scope_copy_name(scope, proto->name);
    TRY(ALLOCATED(loader, scope->graph->name));
    for (size_t i = 0; i < proto->n_initializer; i++) {
        const Onnx__TensorProto *dense = proto->initializer[i];
        TRY(load_initializer(loader, scope, dense->name, (struct weight){.dense = dense}));
    }
    for (size_t i = 0; i < proto->n_sparse_initializer; i++) {
        const Onnx__SparseTensorProto *sparse = proto->sparse_initializer[i];
        const char *name = sparse->values ? sparse->values->name : "";
        TRY(load_initializer(loader, scope, name, (struct weight){.sparse = sparse}));
    }
    for (size_t i = 0; i < proto->n_input; i++)
        TRY(load_input(loader, scope, proto->input[i]));
    TRY(load_nodes(loader, scope, proto->node, proto->n_node));
    for (size_t i = 0; i < proto->n_output; i++)
        TRY(load_output(loader, scope, proto->output[i]));
    /* Tools that edit graphs leave entries for values that are gone. */
    for (size_t i = 0; i < proto->n_value_info; i++) {
        const struct binding *binding = scope_own(scope, proto->value_info[i]->name);
        if (binding)
            TRY(load_label(loader, binding->value, proto->value_info[i]->type));
    }
    return ORUN_OK;
}
