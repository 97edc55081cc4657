/* Mutates a model as a message, so that the mutant gets past the loader and reaches the operators. */
#include "mutation.h"

#include "kernels/isa.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

const char *pick_isa(size_t number) {
    size_t count = 1;
    while (isa_available((int)count))
        count++;
    return isa_available((int)(number % count))->name;
}

void *grown(struct mutation *m, const void *items, size_t count, size_t size) {
    void *more = pool_allocate(&m->pool, count + 1, size);
    return count ? memcpy(more, items, count * size) : more;
}

void *new_message(struct mutation *m, const ProtobufCMessageDescriptor *descriptor) {
    void *message = pool_allocate(&m->pool, 1, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    return message;
}

char *new_name(struct mutation *m) {
    char name[16];
    return pool_string(&m->pool, name, (size_t)snprintf(name, sizeof name, "v%zu", BELOW(100000)));
}

int64_t odd_integer(struct mutation *m, int64_t old) {
    static const int edges[] = {7, 8, 15, 16, 20, 24, 30, 31, 31, 32, 40, 61, 62, 63, 63, 63};
    switch (BELOW(5)) {
    case 0:
        return (int64_t)((uint64_t)old + BELOW(5) - 2);
    case 1:
        return (int64_t)BELOW(7) - 3;
    case 2:
        return (int64_t)BELOW(30);
    default: {
        uint64_t edge = UINT64_C(1) << ANY_OF(edges);
        edge += BELOW(3) - UINT64_C(1);
        return (int64_t)(BELOW(4) ? edge : -edge);
    }
    }
}

double odd_real(struct mutation *m) {
    static const double reals[] = {0,   0.5,    1,      2,    3,       1e-3,     1e-20, 1e-44,
                                   1e3, 0x1p31, 0x1p63, 1e30, FLT_MAX, INFINITY, NAN};
    double real = ANY_OF(reals);
    return BELOW(3) ? real : -real;
}

void change_text(struct mutation *m, ProtobufCBinaryData *text) {
    enum { ROOM = 16 };
    uint8_t *copy = POOL_NEW(&m->pool, uint8_t, text->len + ROOM);
    if (text->len)
        memcpy(copy, text->data, text->len);
    *text = (ProtobufCBinaryData){LLVMFuzzerMutate(copy, text->len, text->len + ROOM), copy};
}

static void survey_graph(struct mutation *m, Onnx__GraphProto *graph);

static void survey_node(struct mutation *m, Onnx__NodeProto *node) {
    (void)LIST_PUSH(&m->pool, m->nodes, node);
    for (size_t i = 0; i < node->n_input + node->n_output; i++)
        (void)LIST_PUSH(&m->pool, m->names,
                        i < node->n_input ? node->input[i] : node->output[i - node->n_input]);
    for (size_t i = 0; i < node->n_attribute; i++) {
        Onnx__AttributeProto *attribute = node->attribute[i];
        (void)LIST_PUSH(&m->pool, m->attributes, attribute);
        if (attribute->t)
            (void)LIST_PUSH(&m->pool, m->tensors, attribute->t);
        if (attribute->g)
            survey_graph(m, attribute->g);
    }
}

static void survey_graph(struct mutation *m, Onnx__GraphProto *graph) {
    for (size_t i = 0; i < graph->n_node; i++)
        survey_node(m, graph->node[i]);
    for (size_t i = 0; i < graph->n_initializer; i++)
        (void)LIST_PUSH(&m->pool, m->tensors, graph->initializer[i]);
}

static void survey(struct mutation *m) {
    m->nodes.count = m->attributes.count = m->tensors.count = m->names.count = 0;
    survey_graph(m, m->model->graph);
    for (size_t i = 0; i < m->model->n_functions; i++)
        for (size_t j = 0; j < m->model->functions[i]->n_node; j++)
            survey_node(m, m->model->functions[i]->node[j]);
}

static void change_integers(struct mutation *m, Onnx__AttributeProto *attribute) {
    if (!attribute->n_ints || !BELOW(8))
        for (size_t added = 1 + BELOW(4); added; added--)
            GROW(attribute, ints) = 1;
    int64_t *integer = &attribute->ints[BELOW(attribute->n_ints)];
    *integer = odd_integer(m, *integer);
    for (size_t i = BELOW(4) ? attribute->n_ints : 0; i < attribute->n_ints; i++)
        attribute->ints[i] = *integer;
}

static void change_value(struct mutation *m, Onnx__AttributeProto *attribute) {
    size_t *length = attribute->n_ints     ? &attribute->n_ints
                     : attribute->n_floats ? &attribute->n_floats
                                           : &attribute->n_strings;
    if (*length && !BELOW(6)) {
        *length = BELOW(2) ? *length - 1 : BELOW(*length);
        return;
    }
    switch (attribute->type) {
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT:
        attribute->has_i = true;
        attribute->i = odd_integer(m, attribute->i);
        break;
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT:
        attribute->has_f = true;
        attribute->f = (float)odd_real(m);
        break;
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRING:
        attribute->has_s = true;
        change_text(m, &attribute->s);
        break;
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INTS:
        change_integers(m, attribute);
        break;
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOATS: {
        float *real = *length && BELOW(4) ? &attribute->floats[BELOW(*length)] : &GROW(attribute, floats);
        *real = (float)odd_real(m);
        break;
    }
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRINGS:
        change_text(m, *length && BELOW(4) ? &attribute->strings[BELOW(*length)] : &GROW(attribute, strings));
        break;
    default:
        break;
    }
}

static void change_attribute(struct mutation *m) {
    Onnx__AttributeProto *attribute = ANY_IN(m->attributes);
    if (attribute)
        change_value(m, attribute);
    else
        change_elements(m);
}

/* From a declaration such as "axis:int!", unless the node has it. */
static void add_declared(struct mutation *m, Onnx__NodeProto *node, const char *declaration) {
    static const char *const types[] = {"",      "float",  "int",  "string", "tensor",
                                        "graph", "floats", "ints", "strings"};
    Onnx__AttributeProto *attribute = new_message(m, &onnx__attribute_proto__descriptor);
    attribute->name = pool_string(&m->pool, declaration, strcspn(declaration, ":"));
    for (size_t i = 0; i < node->n_attribute; i++)
        if (strcmp(node->attribute[i]->name, attribute->name) == 0)
            return;
    const char *type = declaration + strlen(attribute->name) + 1;
    type = pool_string(&m->pool, type, strcspn(type, "! "));
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(type, types[i]) == 0)
            attribute->type = i;
    attribute->has_type = true;
    change_value(m, attribute);
    GROW(node, attribute) = attribute;
}

/* Those that an operator requires, and about one more. */
static void add_attributes_of(struct mutation *m, Onnx__NodeProto *node, const orun_op_info *op) {
    size_t count = 0;
    for (const char *at = op->attributes; at && *at; at++)
        count += *at == ':';
    for (const char *at = op->attributes; at && *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        if (at[length - 1] == '!' || !BELOW(count))
            add_declared(m, node, at);
        at += length;
    }
}

/* One of those with the name, or of the standard domain for NULL. It has no name if there is none. */
static orun_op_info pick_operator(struct mutation *m, const char *name) {
    static orun_op_info ops[1024];
    static size_t count;
    while (count < COUNT_OF(ops) && orun_op_describe(count, &ops[count]))
        count++;
    orun_op_info chosen = {0};
    for (size_t i = 0, seen = 0; i < count; i++)
        if ((name ? strcmp(ops[i].name, name) == 0 : !*ops[i].domain) && !BELOW(++seen))
            chosen = ops[i];
    return chosen;
}

static void add_attributes(struct mutation *m) {
    Onnx__NodeProto *node = ANY_IN(m->nodes);
    if (!node)
        return;
    orun_op_info op = pick_operator(m, node->op_type);
    add_attributes_of(m, node, &op);
}

static void remove_attribute(struct mutation *m) {
    Onnx__NodeProto *node = ANY_IN(m->nodes);
    if (!node || !node->n_attribute)
        return;
    size_t removed = BELOW(node->n_attribute);
    node->attribute[removed] = node->attribute[--node->n_attribute];
}

static char *some_input(struct mutation *m) {
    return m->names.count && BELOW(2) ? m->names.items[BELOW(m->names.count)] : add_tensor(m);
}

static void change_inputs(struct mutation *m) {
    Onnx__NodeProto *node = ANY_IN(m->nodes);
    if (!node)
        return;
    char *name = BELOW(4) ? some_input(m) : "";
    if (!node->n_input || !BELOW(3))
        GROW(node, input) = name;
    else if (BELOW(4))
        node->input[BELOW(node->n_input)] = name;
    else
        node->n_input--;
}

static void add_output(struct mutation *m, Onnx__NodeProto *node) {
    Onnx__ValueInfoProto *output = new_message(m, &onnx__value_info_proto__descriptor);
    output->name = new_name(m);
    GROW(node, output) = output->name;
    GROW(m->model->graph, output) = output;
}

static void change_outputs(struct mutation *m) {
    Onnx__NodeProto *node = ANY_IN(m->nodes);
    Onnx__GraphProto *graph = m->model->graph;
    if (!node)
        return;
    if (!node->n_output || BELOW(2)) {
        add_output(m, node);
        return;
    }
    char **name = &node->output[BELOW(node->n_output)];
    for (size_t i = 0; i < graph->n_output; i++)
        if (strcmp(graph->output[i]->name, *name) == 0)
            graph->output[i] = graph->output[--graph->n_output];
    if (BELOW(2))
        *name = "";
    else
        node->n_output -= BELOW(2);
}

/* Any operator, on values that are there. Half the time, it takes its first input's place as an output. */
static void add_node(struct mutation *m) {
    orun_op_info op = pick_operator(m, NULL);
    Onnx__GraphProto *graph = m->model->graph;
    Onnx__NodeProto *node = new_message(m, &onnx__node_proto__descriptor);
    node->op_type = (char *)op.name;
    char *first = graph->n_output && BELOW(2) ? graph->output[--graph->n_output]->name : some_input(m);
    GROW(node, input) = first;
    while (BELOW(2)) {
        char *name = some_input(m);
        GROW(node, input) = name;
    }
    add_output(m, node);
    add_attributes_of(m, node, &op);
    GROW(graph, node) = node;
}

static void change_opset(struct mutation *m) {
    if (!m->model->n_opset_import)
        return;
    Onnx__OperatorSetIdProto *opset = m->model->opset_import[BELOW(m->model->n_opset_import)];
    opset->version = 1 + (int64_t)BELOW(*opset->domain ? 5 : 27);
}

static void *allocate(void *pool, size_t size) {
    return pool_allocate(pool, size, 1);
}

static void keep(void *pool, void *block) {
    (void)pool, (void)block;
}

size_t mutate_model(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    /* One that is listed twice is made twice as often. */
    static change *const changes[] = {
        change_attribute,  change_attribute,  change_attribute, change_attribute, add_attributes,
        add_attributes,    remove_attribute,  change_elements,  change_elements,  change_elements,
        resize_everywhere, resize_everywhere, resize_axis,      change_rank,      make_empty_and_vast,
        change_type,       change_feeding,    change_inputs,    change_outputs,   add_node,
        change_opset,      change_strides,    change_strides,   change_strides,   change_type,
        resize_everywhere};
    struct mutation mutation = {.state = seed, .pool = {.allocator = allocator_or_default(NULL)}},
                    *m = &mutation;
    m->model = onnx__model_proto__unpack(&(ProtobufCAllocator){allocate, keep, &m->pool}, size, data);
    if (m->model && m->model->graph) {
        do {
            survey(m);
            ANY_OF(changes)(m);
        } while (!BELOW(3));
        if (onnx__model_proto__get_packed_size(m->model) <= capacity)
            size = onnx__model_proto__pack(m->model, data);
    } else {
        size = LLVMFuzzerMutate(data, size, capacity);
    }
    pool_release(&m->pool);
    return size;
}
