/* Finds a file's remarks in a pass of their own over its wire format, and matches them to the graph by name.
 */
#include "format/remarks.h"

#include "base/table.h"
#include "format/wire.h"
#include "graph/op.h"

#include <string.h>

#define FIELD(number) ((uint32_t)1 << (number))

/* The numbers of the standard's fields. */
enum {
    MODEL_GRAPH = 7,
    GRAPH_NODE = 1,
    GRAPH_INITIALIZER = 5,
    GRAPH_DOC = 10,
    GRAPH_INPUT = 11,
    GRAPH_OUTPUT = 12,
    GRAPH_VALUE_INFO = 13,
    NODE_OUTPUT = 2,
    NODE_NAME = 3,
    NODE_OP = 4,
    NODE_ATTRIBUTE = 5,
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_SUBGRAPH = 6,
    VALUE_INFO_NAME = 1,
    TENSOR_NAME = 8,

    GRAPH_REMARKS = FIELD(14) | FIELD(16), /* quantization_annotation, metadata_props */
    NODE_REMARKS = FIELD(6) | FIELD(9),    /* doc_string, metadata_props */
    TENSOR_REMARKS = FIELD(12) | FIELD(16),
    VALUE_INFO_REMARKS = FIELD(FIELD_DECLARED_TYPE) | FIELD(3) | FIELD(4),
    ATTRIBUTE_REMARKS = FIELD(13),
};

struct remarks {
    struct table by_subject;
};

struct search {
    struct module *module;
    struct remarks *remarks;
    struct source *source;
    struct pool *scratch;
    struct table *values; /* for each graph, by name */
    orun_error *error;
};

static orun_status take_field(const struct search *search, struct span *rest, struct span *field) {
    return wire_take_span(search->source, rest, field, search->error);
}

/* The first text in a field of this number that is not empty, or else "". */
static orun_status read_text(const struct search *search, struct span message, uint32_t number,
                             const char **text) {
    struct span field;
    do
        TRY(take_field(search, &message, &field));
    while (field.field && (field.field != number || !field.size));
    char *copy = POOL_NEW(search->scratch, char, field.size + 1);
    *text = copy;
    return copy ? source_read(search->source, field.offset, field.size, copy, search->error)
                : FAIL_MEMORY(search->error);
}

static orun_status read_value(const struct search *search, const struct graph *graph, struct span message,
                              uint32_t number, const struct value **value) {
    const char *name;
    TRY(read_text(search, message, number, &name));
    *value = table_get(&search->values[graph->id], name, strlen(name));
    return ORUN_OK;
}

/* protobuf-c wants the length in front of the bytes. */
static orun_status keep_field(const struct search *search, struct remark *remark, struct span field) {
    enum { LONGEST_LENGTH = 10 };
    struct pool *pool = &search->module->pool;
    uint8_t *bytes = field.size < INT32_MAX ? POOL_NEW(pool, uint8_t, LONGEST_LENGTH + field.size) : NULL;
    size_t used = 0;
    for (uint64_t rest = field.size; bytes && (!used || rest); rest >>= 7)
        bytes[used++] = (rest & 0x7f) | (rest >> 7 ? 0x80 : 0);
    ProtobufCMessageUnknownField kept = {field.field, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, used + field.size,
                                         bytes};
    if (!bytes || !LIST_PUSH(pool, remark->fields, kept))
        return FAIL_MEMORY(search->error);
    return source_read(search->source, field.offset, field.size, bytes + used, search->error);
}

/* Keeps the fields of a message that are in the set `numbers`. With none, an entry is made only if `always`.
 */
static orun_status keep(const struct search *search, struct span message, uint32_t numbers,
                        struct remark remark, bool always) {
    struct span field;
    do {
        TRY(take_field(search, &message, &field));
        if (field.field < 32 && numbers & FIELD(field.field))
            TRY(keep_field(search, &remark, field));
    } while (field.field);
    if (!remark.fields.count && !always)
        return ORUN_OK;
    struct pool *pool = &search->module->pool;
    struct remark *kept = pool_copy(pool, &remark, sizeof remark);
    bool ok =
        kept && table_put(&search->remarks->by_subject, pool, kept, offsetof(struct remark, fields), kept);
    return ok ? ORUN_OK : FAIL_MEMORY(search->error);
}

#define ABOUT(its_role, its_subject) \
    ((struct remark){.role = (its_role), .subject = (uintptr_t)(its_subject)})

static orun_status search_graph(const struct search *search, const struct graph *graph, struct span message);

static orun_status search_attribute(const struct search *search, const struct node *node,
                                    struct span message) {
    const char *name;
    TRY(read_text(search, message, ATTRIBUTE_NAME, &name));
    const struct attribute *attribute = attribute_find(node, name);
    if (!attribute)
        return ORUN_OK;
    TRY(keep(search, message, ATTRIBUTE_REMARKS, ABOUT(REMARK_ATTRIBUTE, attribute->name), false));
    for (struct span field; attribute->type == ATTRIBUTE_GRAPH && message.size;) {
        TRY(take_field(search, &message, &field));
        if (field.field == ATTRIBUTE_SUBGRAPH)
            TRY(search_graph(search, attribute->graph, field));
    }
    return ORUN_OK;
}

static orun_status search_node(const struct search *search, const struct graph *graph, struct span message) {
    const struct value *output;
    const char *op;
    TRY(read_value(search, graph, message, NODE_OUTPUT, &output));
    TRY(read_text(search, message, NODE_OP, &op));
    if (!output)
        return ORUN_OK;
    const struct node *node = output->producer;
    if (!node)
        return keep(search, message, NODE_REMARKS | FIELD(NODE_NAME), ABOUT(REMARK_NODE, output->id), true);
    if (strcmp(node->op->name, op) != 0) /* it was a call, and has been inlined */
        return ORUN_OK;
    TRY(keep(search, message, NODE_REMARKS, ABOUT(REMARK_NODE, output->id), false));
    for (struct span field; message.size;) {
        TRY(take_field(search, &message, &field));
        if (field.field == NODE_ATTRIBUTE)
            TRY(search_attribute(search, node, field));
    }
    return ORUN_OK;
}

static orun_status search_member(const struct search *search, const struct graph *graph, struct span member) {
    const struct value *value;
    if (member.field == GRAPH_NODE)
        return search_node(search, graph, member);
    bool tensor = member.field == GRAPH_INITIALIZER;
    if (!tensor && (member.field < GRAPH_INPUT || member.field > GRAPH_VALUE_INFO))
        return ORUN_OK;
    TRY(read_value(search, graph, member, tensor ? TENSOR_NAME : VALUE_INFO_NAME, &value));
    enum remark_role role = tensor                         ? REMARK_TENSOR
                            : member.field == GRAPH_INPUT  ? REMARK_INPUT
                            : member.field == GRAPH_OUTPUT ? REMARK_OUTPUT
                                                           : REMARK_VALUE_INFO;
    return value ? keep(search, member, tensor ? TENSOR_REMARKS : VALUE_INFO_REMARKS, ABOUT(role, value->id),
                        !tensor)
                 : ORUN_OK;
}

/* A graph may come in several messages. The module itself has the main graph's doc string. */
static orun_status search_graph(const struct search *search, const struct graph *graph, struct span message) {
    const struct remark *earlier = remarks_find(search->module, REMARK_GRAPH, graph->id);
    TRY(keep(search, message, GRAPH_REMARKS | (graph->owner ? FIELD(GRAPH_DOC) : 0),
             earlier ? *earlier : ABOUT(REMARK_GRAPH, graph->id), false));
    for (struct span field; message.size;) {
        TRY(take_field(search, &message, &field));
        TRY(search_member(search, graph, field));
    }
    return ORUN_OK;
}

orun_status remarks_read(struct module *module, struct source *source, struct pool *scratch,
                         orun_error *error) {
    struct search search = {module,
                            POOL_NEW(&module->pool, struct remarks, 1),
                            source,
                            scratch,
                            POOL_NEW(scratch, struct table, module->graphs.count),
                            error};
    bool ok = search.remarks && search.values;
    for (size_t i = 0; ok && i < module->values.count; i++) {
        struct value *value = module->values.items[i];
        ok = table_put(&search.values[value->graph->id], scratch, value->name, strlen(value->name), value);
    }
    if (!ok)
        return FAIL_MEMORY(error);
    module->remarks = search.remarks;
    for (struct span model = {.size = source->size}, field; model.size;) {
        TRY(take_field(&search, &model, &field));
        if (field.field == MODEL_GRAPH)
            TRY(search_graph(&search, module->main, field));
    }
    return ORUN_OK;
}

const struct remark *remarks_find(const struct module *module, enum remark_role role, uintptr_t subject) {
    return module->remarks ? table_get(&module->remarks->by_subject, &ABOUT(role, subject),
                                       offsetof(struct remark, fields))
                           : NULL;
}

const struct value *remarked_output(const struct node *node) {
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            return node->outputs[i];
    return NULL;
}
