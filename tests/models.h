/* Small models for the C tests, and an allocator that counts and can fail. */
#ifndef TESTS_MODELS_H
#define TESTS_MODELS_H

#include "base/memory.h"
#include "onnx.pb-c.h"

#include <onnxrun/onnxrun.h>

#include <string.h>

/* Holds the messages until they are packed. */
static struct pool drafts;

static inline void *draft(const void *message, size_t size) {
    drafts.allocator = allocator_or_default(NULL);
    return pool_copy(&drafts, message, size);
}

/* Splits at spaces. A "-" is the empty name. */
static inline char **draft_names(const char *text, size_t *count) {
    char *names[16], *rest = draft(text, strlen(text) + 1);
    for (*count = 0; (names[*count] = strtok_r(rest, " ", &rest)); ++*count)
        names[*count] += strcmp(names[*count], "-") == 0;
    return draft(names, *count * sizeof *names);
}

/* An operator with a dot in its name is in the domain before the dot. */
static inline Onnx__NodeProto *node_of(const char *op, const char *inputs, const char *outputs) {
    Onnx__NodeProto node = ONNX__NODE_PROTO__INIT;
    node.op_type = draft(op, strlen(op) + 1);
    if (strchr(op, '.'))
        node.domain = strsep(&node.op_type, ".");
    node.input = draft_names(inputs, &node.n_input);
    node.output = draft_names(outputs, &node.n_output);
    node.attribute = POOL_NEW(&drafts, Onnx__AttributeProto *, 8);
    return draft(&node, sizeof node);
}

/* Adds an attribute, for the caller to give a value. */
static inline Onnx__AttributeProto *draft_attribute(Onnx__NodeProto *node, char *name,
                                                    Onnx__AttributeProto__AttributeType type) {
    Onnx__AttributeProto attribute = ONNX__ATTRIBUTE_PROTO__INIT;
    attribute.name = name, attribute.has_type = true, attribute.type = type;
    return node->attribute[node->n_attribute++] = draft(&attribute, sizeof attribute);
}

#define ATTRIBUTE(node, name, type) draft_attribute(node, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##type)

static inline Onnx__ValueInfoProto **draft_ports(const char *text, size_t *count) {
    char **names = draft_names(text, count);
    Onnx__ValueInfoProto **ports = POOL_NEW(&drafts, Onnx__ValueInfoProto *, *count);
    for (size_t i = 0; i < *count; i++) {
        Onnx__ValueInfoProto port = ONNX__VALUE_INFO_PROTO__INIT;
        port.name = names[i];
        ports[i] = draft(&port, sizeof port);
    }
    return ports;
}

/* Nothing is declared of the inputs and outputs. */
static inline Onnx__GraphProto *draft_graph(const char *inputs, const char *outputs,
                                            Onnx__NodeProto **nodes) {
    Onnx__GraphProto graph = ONNX__GRAPH_PROTO__INIT;
    graph.input = draft_ports(inputs, &graph.n_input);
    graph.output = draft_ports(outputs, &graph.n_output);
    while (nodes[graph.n_node])
        graph.n_node++;
    graph.node = draft(nodes, graph.n_node * sizeof *nodes);
    return draft(&graph, sizeof graph);
}

#define GRAPH(inputs, outputs, ...) draft_graph(inputs, outputs, (Onnx__NodeProto *[]){__VA_ARGS__, NULL})

/* Loads a graph in opset 23, and frees the drafts. */
static inline orun_status load_draft(Onnx__GraphProto *graph, const orun_options *options, orun_model **model,
                                     orun_error *error) {
    Onnx__OperatorSetIdProto opset = ONNX__OPERATOR_SET_ID_PROTO__INIT, *opsets[] = {&opset};
    opset.has_version = true, opset.version = 23;
    Onnx__ModelProto proto = ONNX__MODEL_PROTO__INIT;
    proto.graph = graph, proto.n_opset_import = 1, proto.opset_import = opsets;
    uint8_t *bytes = POOL_NEW(&drafts, uint8_t, onnx__model_proto__get_packed_size(&proto));
    orun_status status =
        orun_model_load_memory(bytes, onnx__model_proto__pack(&proto, bytes), options, model, error);
    pool_release(&drafts);
    return status;
}

struct tally {
    size_t calls, bytes, live;
    size_t failing_call; /* counted from 1; 0 for none */
};

static inline void *tally_allocate(void *context, size_t size, size_t alignment) {
    struct tally *tally = context;
    if (++tally->calls == tally->failing_call)
        return NULL;
    tally->bytes += size, tally->live++;
    return allocator_or_default(NULL).allocate(NULL, size, alignment);
}

static inline void tally_release(void *context, void *block) {
    ((struct tally *)context)->live--;
    allocator_or_default(NULL).release(NULL, block);
}

#define TALLYING(tally) (&(orun_allocator){tally_allocate, tally_release, tally})

#endif
