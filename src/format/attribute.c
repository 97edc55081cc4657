/* Loads attributes, and Constant nodes, whose one attribute is their value. */
#include "format/declaration.h"
#include "format/loader.h"

#include <string.h>

#define STORED(name) ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##name

/* Without a stated type, the field that is present tells; ATTRIBUTE_OTHER if none is. Some writers leave out
 * a zero, and others write one into every field. */
static orun_status read_stored_type(struct loader *loader, const Onnx__AttributeProto *proto,
                                    enum attribute_type *type) {
    const struct {
        Onnx__AttributeProto__AttributeType stored;
        enum attribute_type type;
        bool filled, present;
    } forms[] = {
        {STORED(INT), ATTRIBUTE_INT, proto->i != 0, proto->has_i},
        {STORED(INTS), ATTRIBUTE_INTS, proto->n_ints, proto->n_ints},
        {STORED(FLOAT), ATTRIBUTE_FLOAT, proto->f != 0, proto->has_f},
        {STORED(FLOATS), ATTRIBUTE_FLOATS, proto->n_floats, proto->n_floats},
        {STORED(STRING), ATTRIBUTE_STRING, proto->s.len, proto->has_s},
        {STORED(STRINGS), ATTRIBUTE_STRINGS, proto->n_strings, proto->n_strings},
        {STORED(TENSOR), ATTRIBUTE_TENSOR, proto->t, proto->t},
        {STORED(SPARSE_TENSOR), ATTRIBUTE_TENSOR, proto->sparse_tensor, proto->sparse_tensor},
        {STORED(GRAPH), ATTRIBUTE_GRAPH, proto->g, proto->g},
        {STORED(TYPE_PROTO), ATTRIBUTE_TYPE, proto->tp, proto->tp},
    };
    *type = ATTRIBUTE_OTHER;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (proto->type == STORED(UNDEFINED) ? forms[i].present && *type == ATTRIBUTE_OTHER
                                             : proto->type == forms[i].stored)
            *type = forms[i].type;
        else if (forms[i].filled)
            return LOAD_FAIL(loader, "attribute %s has a value in a field that is not that of its type",
                             quote(proto->name).chars);
    }
    return ORUN_OK;
}

static bool is_list(enum attribute_type type) {
    return type == ATTRIBUTE_INTS || type == ATTRIBUTE_FLOATS || type == ATTRIBUTE_STRINGS;
}

/* Writers guess the type of an empty list, and the oldest write nothing at all for one, or for a zero. Such
 * an attribute has the type that is expected of it. */
static orun_status read_type(struct loader *loader, const Onnx__AttributeProto *proto,
                             enum attribute_type expected, enum attribute_type *type) {
    TRY(read_stored_type(loader, proto, type));
    bool empty_list = is_list(*type) && !proto->n_ints && !proto->n_floats && !proto->n_strings;
    bool blank = *type == ATTRIBUTE_OTHER && proto->type == STORED(UNDEFINED);
    if (blank || (empty_list && is_list(expected)))
        *type = expected;
    return ORUN_OK;
}

/* Numbers and strings. A scalar that is absent is zero or empty. */
static orun_status load_elements(struct loader *loader, const Onnx__AttributeProto *proto,
                                 struct attribute *attribute) {
    struct pool *pool = &loader->module->pool;
    bool list = is_list(attribute->type);
    if (attribute->type == ATTRIBUTE_INT || attribute->type == ATTRIBUTE_INTS) {
        attribute->count = list ? proto->n_ints : 1;
        attribute->ints = pool_copy(pool, list ? proto->ints : &proto->i, attribute->count * sizeof(int64_t));
        return ALLOCATED(loader, attribute->ints);
    }
    if (attribute->type == ATTRIBUTE_FLOAT || attribute->type == ATTRIBUTE_FLOATS) {
        attribute->count = list ? proto->n_floats : 1;
        attribute->floats =
            pool_copy(pool, list ? proto->floats : &proto->f, attribute->count * sizeof(float));
        return ALLOCATED(loader, attribute->floats);
    }
    attribute->count = list ? proto->n_strings : 1;
    orun_string *strings = POOL_NEW(pool, orun_string, attribute->count);
    attribute->strings = strings;
    return ALLOCATED(
        loader, strings && copy_strings(pool, list ? proto->strings : &proto->s, attribute->count, strings));
}

static orun_status load_tensor(struct loader *loader, const Onnx__AttributeProto *proto,
                               struct attribute *attribute) {
    if (!proto->t && !proto->sparse_tensor)
        return LOAD_FAIL(loader, "it has no tensor");
    orun_value *tensor = POOL_NEW(&loader->module->pool, orun_value, 1);
    TRY(ALLOCATED(loader, tensor));
    attribute->tensor = tensor;
    return proto->t ? read_tensor(&loader->tensors, proto->t, NULL, tensor)
                    : read_sparse_tensor(&loader->tensors, proto->sparse_tensor, NULL, tensor);
}

static orun_status load_type(struct loader *loader, const Onnx__AttributeProto *proto,
                             struct attribute *attribute) {
    struct fact *fact = POOL_NEW(&loader->module->pool, struct fact, 1);
    TRY(ALLOCATED(loader, fact));
    attribute->fact = fact;
    return read_declaration(proto->tp, NULL, fact, loader->error);
}

static orun_status load_subgraph(struct loader *loader, struct argument argument, struct node *owner,
                                 struct attribute *attribute) {
    if (!argument.proto->g)
        return LOAD_FAIL(loader, "it has no graph");
    attribute->graph = graph_create(loader->module, owner);
    TRY(ALLOCATED(loader, attribute->graph));
    struct scope *outer = argument.scope;
    struct scope scope = {
        .outer = outer, .graph = attribute->graph, .imports = outer->imports, .call = outer->call};
    TRY(scope_nest(loader));
    TRY(load_graph(loader, &scope, argument.proto->g));
    loader->nesting--;
    return ORUN_OK;
}

static orun_status load_content(struct loader *loader, struct argument argument, struct node *node,
                                struct attribute *attribute) {
    switch (attribute->type) {
    case ATTRIBUTE_TENSOR:
        return load_tensor(loader, argument.proto, attribute);
    case ATTRIBUTE_GRAPH:
        return load_subgraph(loader, argument, node, attribute);
    case ATTRIBUTE_TYPE:
        return load_type(loader, argument.proto, attribute);
    case ATTRIBUTE_OTHER:
        return ORUN_OK;
    default:
        return load_elements(loader, argument.proto, attribute);
    }
}

/* These have no bearing on any result: the standard keeps names with two underscores for tools' own notes,
 * and before opset 6 `consumed_inputs` said which buffers could be reused. */
static bool is_remark(const char *name, int opset) {
    return strncmp(name, "__", 2) == 0 || (opset < 6 && strcmp(name, "consumed_inputs") == 0);
}

orun_status load_attributes(struct loader *loader, struct scope *scope, const Onnx__NodeProto *proto,
                            struct node *node) {
    struct pool *pool = &loader->module->pool;
    node->attributes = POOL_NEW(pool, struct attribute, proto->n_attribute);
    TRY(ALLOCATED(loader, node->attributes));
    for (size_t i = 0; i < proto->n_attribute; i++) {
        const char *name = proto->attribute[i]->name;
        struct argument argument;
        TRY(resolve_attribute(loader, scope, proto->attribute[i], &argument));
        if (!argument.proto || is_remark(name, node->opset) || (!node->op && !argument.proto->g))
            continue;
        struct attribute *attribute = &node->attributes[node->attribute_count++];
        *attribute = (struct attribute){.name = pool_string(pool, name, strlen(name)), .count = 1};
        TRY(ALLOCATED(loader, attribute->name));
        TRY(read_type(loader, argument.proto, node->op ? op_attribute_type(node->op, name) : ATTRIBUTE_GRAPH,
                      &attribute->type));
        orun_status status = load_content(loader, argument, node, attribute);
        if (status != ORUN_OK && has_room_for_place(loader))
            error_prepend(loader->error, "attribute %s: ", quote(name).chars);
        TRY(status);
    }
    return ORUN_OK;
}

static const struct constant_form {
    const char *name;
    enum attribute_type type;
    orun_type element;
} constant_forms[] = {
    {"value", ATTRIBUTE_TENSOR, ORUN_DYN_TYPE},      {"sparse_value", ATTRIBUTE_TENSOR, ORUN_DYN_TYPE},
    {"value_int", ATTRIBUTE_INT, ORUN_INT64},        {"value_ints", ATTRIBUTE_INTS, ORUN_INT64},
    {"value_float", ATTRIBUTE_FLOAT, ORUN_FLOAT32},  {"value_floats", ATTRIBUTE_FLOATS, ORUN_FLOAT32},
    {"value_string", ATTRIBUTE_STRING, ORUN_STRING}, {"value_strings", ATTRIBUTE_STRINGS, ORUN_STRING},
};

static orun_status load_constant_form(struct loader *loader, const char *name,
                                      const Onnx__AttributeProto *proto, struct value *value) {
    const struct constant_form *form = constant_forms;
    while (strcmp(form->name, name) != 0)
        if (++form == constant_forms + COUNT_OF(constant_forms))
            return FAIL(loader->error, ORUN_ERROR_UNSUPPORTED, "attribute %s is not one that Constant takes",
                        quote(name).chars);
    struct attribute attribute = {0};
    TRY(read_type(loader, proto, form->type, &attribute.type));
    bool tensor = form->type == ATTRIBUTE_TENSOR;
    if (attribute.type != form->type || (tensor && !proto->t && !proto->sparse_tensor))
        return LOAD_FAIL(loader, "attribute '%s' does not hold what its name says", name);
    if (tensor)
        return ALLOCATED(loader, LIST_PUSH(loader->scratch, loader->weights,
                                           (struct weight){value, proto->t, proto->sparse_tensor}));
    TRY(load_elements(loader, proto, &attribute));
    value->fact = (struct fact){.type = form->element,
                                .shape = {is_list(form->type) ? 1 : 0, {(int64_t)attribute.count}},
                                .data = attribute.ints};
    return ORUN_OK;
}

orun_status load_constant(struct loader *loader, struct scope *scope, const Onnx__NodeProto *proto,
                          struct value *value) {
    size_t count = 0;
    for (size_t i = 0; i < proto->n_attribute; i++) {
        const char *name = proto->attribute[i]->name;
        struct argument argument;
        TRY(resolve_attribute(loader, scope, proto->attribute[i], &argument));
        if (argument.proto && !is_remark(name, 1) && count++ == 0)
            TRY(load_constant_form(loader, name, argument.proto, value));
    }
    return count == 1 ? ORUN_OK : LOAD_FAIL(loader, "it has %zu values, but must have one", count);
}
