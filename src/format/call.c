/* Inlines a call of one of the model's functions: the body's nodes go into the caller's graph. */
#include "format/loader.h"

#include <string.h>

/* Grows with both the memory and the time that the load has taken. */
static size_t cost(const struct loader *loader) {
    return loader->module->pool.capacity + loader->scratch->capacity + loader->reread;
}

orun_status check_inlining(const struct loader *loader) {
    uint64_t bytes = loader->open_calls ? loader->inlined + cost(loader) - loader->call_start : 0;
    return CHECK_BYTES(&loader->module->limits, expanded_bytes, "inlining the model's functions", bytes,
                       loader->error);
}

orun_status resolve_attribute(struct loader *loader, struct scope *scope, const Onnx__AttributeProto *proto,
                              struct argument *argument) {
    const char *name = proto->ref_attr_name;
    *argument = (struct argument){proto, scope};
    if (!name[0])
        return ORUN_OK;
    if (!scope->call)
        return LOAD_FAIL(loader, "attribute %s refers to %s, but is in no function", quote(proto->name).chars,
                         quote(name).chars);
    const struct argument *given = table_get(&scope->call->arguments, name, strlen(name));
    if (given)
        *argument = *given;
    else
        argument->proto = table_get(&scope->call->function->defaults, name, strlen(name));
    if (argument->proto)
        loader->reread += protobuf_c_message_get_packed_size(&argument->proto->base);
    return check_inlining(loader);
}

static orun_status pass_attributes(struct loader *loader, struct scope *caller, const Onnx__NodeProto *node,
                                   struct call *call) {
    struct argument *arguments = POOL_NEW(loader->scratch, struct argument, node->n_attribute);
    TRY(ALLOCATED(loader, arguments));
    for (size_t i = 0; i < node->n_attribute; i++) {
        const char *name = node->attribute[i]->name;
        if (table_get(&call->arguments, name, strlen(name)))
            return LOAD_FAIL(loader, "attribute %s is given twice", quote(name).chars);
        TRY(resolve_attribute(loader, caller, node->attribute[i], &arguments[i]));
        if (arguments[i].proto)
            TRY(ALLOCATED(loader,
                          table_put(&call->arguments, loader->scratch, name, strlen(name), &arguments[i])));
    }
    return ORUN_OK;
}

static orun_status pass_inputs(struct loader *loader, const struct scope *caller, const Onnx__NodeProto *node,
                               struct scope *body) {
    const Onnx__FunctionProto *function = body->call->function->proto;
    for (size_t i = 0; i < function->n_input; i++) {
        struct value *value;
        struct binding *binding;
        TRY(scope_read(loader, caller, i < node->n_input ? node->input[i] : "", &value));
        TRY(scope_bind(loader, body, function->input[i], value, &binding));
        binding->made = binding->listed = true;
    }
    return ORUN_OK;
}

/* For an output that no node of the body can make: the function returns an input, or one value twice. */
static orun_status copy_output(struct loader *loader, struct scope *body, struct value *from,
                               struct value *to) {
    Onnx__NodeProto identity = ONNX__NODE_PROTO__INIT;
    identity.op_type = "Identity";
    struct callee callee;
    TRY(find_callee(loader, body->imports, &identity, &callee));
    if (!callee.op && !loader->missing.count)
        return LOAD_FAIL(loader, "the function returns a value unchanged, which needs the Identity operator");
    struct node *node = node_create(body->graph, callee.op, callee.opset, 1, 1);
    TRY(ALLOCATED(loader, node));
    node_set_input(node, 0, from);
    node_set_output(node, 0, to);
    node_insert(node, NULL);
    return ORUN_OK;
}

static orun_status load_body(struct loader *loader, struct scope *body, struct value *const *outputs,
                             size_t output_count) {
    const Onnx__FunctionProto *function = body->call->function->proto;
    for (size_t i = 0; i < output_count; i++) {
        if (outputs[i] && !scope_own(body, function->output[i])) {
            struct binding *binding;
            TRY(scope_bind(loader, body, function->output[i], outputs[i], &binding));
            binding->awaited = true;
        }
    }
    TRY(load_nodes(loader, body, function->node, function->n_node));
    for (size_t i = 0; i < output_count; i++) {
        if (!outputs[i])
            continue;
        const struct binding *binding = scope_own(body, function->output[i]);
        if (binding->awaited || !binding->value)
            return LOAD_FAIL(loader, "nothing in the function makes its output %s",
                             quote(function->output[i]).chars);
        if (binding->value != outputs[i] || binding->listed)
            TRY(copy_output(loader, body, binding->value, outputs[i]));
    }
    return ORUN_OK;
}

static orun_status check_count(struct loader *loader, const char *what, size_t given, size_t most) {
    if (given <= most)
        return ORUN_OK;
    return LOAD_FAIL(loader, "it has %zu %s, but the function has %zu", given, what, most);
}

static orun_status expand(struct loader *loader, struct scope *caller, const Onnx__NodeProto *node,
                          struct function *function, struct value *const *outputs) {
    TRY(check_count(loader, "inputs", node->n_input, function->proto->n_input));
    TRY(check_count(loader, "outputs", node->n_output, function->proto->n_output));
    char prefix[sizeof(struct text)];
    print(&(struct printer){prefix, sizeof prefix, 0}, "%s#%zu/", escape(function->proto->name).chars,
          ++function->call_count);
    struct call call = {.function = function, .prefix = prefix};
    struct scope body = {.graph = caller->graph, .imports = &function->imports, .call = &call};
    loader->reread += function->size;
    TRY(check_inlining(loader));
    TRY(pass_attributes(loader, caller, node, &call));
    TRY(pass_inputs(loader, caller, node, &body));
    return load_body(loader, &body, outputs, node->n_output);
}

orun_status inline_call(struct loader *loader, struct scope *scope, const Onnx__NodeProto *node,
                        struct function *function, struct value *const *outputs) {
    /* A function that calls itself ends here too. */
    TRY(scope_nest(loader));
    if (loader->open_calls++ == 0)
        loader->call_start = cost(loader);
    TRY(expand(loader, scope, node, function, outputs));
    if (--loader->open_calls == 0)
        loader->inlined += cost(loader) - loader->call_start;
    loader->nesting--;
    return ORUN_OK;
}
