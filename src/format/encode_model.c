/* Turns a module into a ModelProto, and writes that. */
#include "format/encoder.h"
#include "format/limits.h"
#include "format/remarks.h"
#include "format/save.h"
#include "graph/op.h"

#include <inttypes.h>
#include <string.h>

/* Building goes on when memory runs out, with messages that lead nowhere, and fails at the end. */
struct drafter {
    struct encoder encoder;
    const struct saving *saving;
    orun_status status;
    LIST(Onnx__TensorProto *) tensors;
    LIST(const struct value *) * unlisted; /* for each graph: its weights, and values with a value_info */
};

static bool check_memory(struct drafter *drafter, bool ok) {
    if (!ok && drafter->status == ORUN_OK)
        drafter->status = FAIL_MEMORY(drafter->encoder.error);
    return ok;
}

static void *allocate(struct drafter *drafter, size_t count, size_t size) {
    void *objects = pool_allocate(&drafter->encoder.pool, count, size);
    return check_memory(drafter, objects) ? objects : NULL;
}

static void *new_message(struct drafter *drafter, const ProtobufCMessageDescriptor *type) {
    void *message = encoder_message(&drafter->encoder, type);
    return check_memory(drafter, message) ? message : NULL;
}

#define NEW(drafter, type) new_message(drafter, &onnx__##type##__descriptor)
#define POINTERS(drafter, count) allocate(drafter, count, sizeof(void *))

/* protobuf-c leaves out a field that still points at its default. */
static void set_text(char **field, const char *text) {
    if (text[0])
        *field = (char *)text;
}

static const struct remark *find_remark(const struct drafter *drafter, enum remark_role role,
                                        uintptr_t subject) {
    return remarks_find(drafter->saving->original, role, subject);
}

static void add_remarks(ProtobufCMessage *message, const struct remark *remark) {
    message->n_unknown_fields = remark ? remark->fields.count : 0;
    message->unknown_fields = remark ? remark->fields.items : NULL;
}

static Onnx__StringStringEntryProto *draft_entry(struct drafter *drafter, const char *key,
                                                 const char *value) {
    Onnx__StringStringEntryProto *entry = NEW(drafter, string_string_entry_proto);
    if (entry)
        entry->key = (char *)key, entry->value = (char *)value;
    return entry;
}

static Onnx__TensorProto *draft_tensor(struct drafter *drafter, orun_value tensor) {
    Onnx__TensorProto *proto = NULL;
    if (drafter->status == ORUN_OK)
        drafter->status = encoder_tensor(&drafter->encoder, &tensor, &proto);
    check_memory(drafter, LIST_PUSH(&drafter->encoder.pool, drafter->tensors, proto));
    return proto;
}

/* An expression becomes a name too, as other tools write them. */
static const char *name_dimension(struct drafter *drafter, int64_t dim) {
    const struct symbols *symbols = drafter->saving->original->symbols;
    if (dim == DIM_DYN || dim_name(symbols, dim))
        return dim_name(symbols, dim);
    struct printer measure = {0};
    dim_print(symbols, dim, &measure);
    char *text = allocate(drafter, measure.length + 1, 1);
    if (text)
        dim_print(symbols, dim, &(struct printer){text, measure.length + 1, 0});
    return text;
}

static Onnx__TensorShapeProto *draft_shape(struct drafter *drafter, const orun_shape *shape) {
    Onnx__TensorShapeProto *proto = NEW(drafter, tensor_shape_proto);
    if (!proto || !(proto->dim = POINTERS(drafter, shape->rank)))
        return NULL;
    for (int axis = 0; axis < shape->rank; axis++) {
        Onnx__TensorShapeProto__Dimension *dim = NEW(drafter, tensor_shape_proto__dimension);
        if (!dim)
            return NULL;
        proto->dim[proto->n_dim++] = dim;
        if (dim_known(shape->dims[axis])) {
            dim->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
            dim->dim_value = shape->dims[axis];
        } else if ((dim->dim_param = (char *)name_dimension(drafter, shape->dims[axis]))) {
            dim->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
        }
    }
    return proto;
}

/* Peels off one of [optional] [sequence of] [map to] tensor at a time. NULL without an element type. */
static Onnx__TypeProto *draft_type(struct drafter *drafter, struct fact fact) {
    Onnx__TypeProto *proto = fact.type ? NEW(drafter, type_proto) : NULL;
    if (!proto)
        return NULL;
    if (fact.optional) {
        proto->value_case = ONNX__TYPE_PROTO__VALUE_OPTIONAL_TYPE;
        fact.optional = false;
        if ((proto->optional_type = NEW(drafter, type_proto__optional)))
            proto->optional_type->elem_type = draft_type(drafter, fact);
    } else if (fact.kind == ORUN_SEQUENCE) {
        proto->value_case = ONNX__TYPE_PROTO__VALUE_SEQUENCE_TYPE;
        fact.kind = ORUN_TENSOR;
        if ((proto->sequence_type = NEW(drafter, type_proto__sequence)))
            proto->sequence_type->elem_type = draft_type(drafter, fact);
    } else if (fact.key_type) {
        proto->value_case = ONNX__TYPE_PROTO__VALUE_MAP_TYPE;
        if (!(proto->map_type = NEW(drafter, type_proto__map)))
            return NULL;
        proto->map_type->has_key_type = true, proto->map_type->key_type = fact.key_type;
        fact.key_type = ORUN_DYN_TYPE;
        proto->map_type->value_type = draft_type(drafter, fact);
    } else {
        proto->value_case = ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
        if (!(proto->tensor_type = NEW(drafter, type_proto__tensor)))
            return NULL;
        proto->tensor_type->has_elem_type = true, proto->tensor_type->elem_type = fact.type;
        proto->tensor_type->shape = fact_has_rank(&fact) ? draft_shape(drafter, &fact.shape) : NULL;
    }
    return proto;
}

/* What is inferred in a subgraph holds only for the turns that were tried, and a default may be given any
 * value that its declaration allows. So those two keep what they declare. */
static struct fact fact_to_declare(const struct drafter *drafter, const struct value *value,
                                   enum remark_role role) {
    const struct module *original = drafter->saving->original;
    if (value->id >= original->values.count)
        return value->declared ? *value->declared : fact_dyn();
    value = original->values.items[value->id];
    bool as_declared = value->graph->owner || (role == REMARK_INPUT && value_is_weight(value));
    if (as_declared && value->declared)
        return *value->declared;
    return value->graph->owner ? fact_dyn() : value->fact;
}

static Onnx__ValueInfoProto *draft_value_info(struct drafter *drafter, const struct value *value,
                                              enum remark_role role) {
    const struct remark *remark = find_remark(drafter, role, value->id);
    size_t count = remark ? remark->fields.count : 0;
    Onnx__ValueInfoProto *proto = NEW(drafter, value_info_proto);
    if (!proto || !(proto->base.unknown_fields = allocate(drafter, count, sizeof *remark->fields.items)))
        return NULL;
    proto->name = (char *)value->name;
    for (size_t i = 0; i < count; i++)
        if (remark->fields.items[i].tag != FIELD_DECLARED_TYPE || !drafter->saving->redeclared)
            proto->base.unknown_fields[proto->base.n_unknown_fields++] = remark->fields.items[i];
    if (!remark || drafter->saving->redeclared)
        proto->type = draft_type(drafter, fact_to_declare(drafter, value, role));
    return proto;
}

static Onnx__GraphProto *draft_graph(struct drafter *drafter, const struct graph *graph);

#define STORED(name) ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##name

static Onnx__AttributeProto *draft_attribute(struct drafter *drafter, const struct attribute *attribute) {
    static const uint8_t stored[] = {
        [ATTRIBUTE_INT] = STORED(INT),        [ATTRIBUTE_INTS] = STORED(INTS),
        [ATTRIBUTE_FLOAT] = STORED(FLOAT),    [ATTRIBUTE_FLOATS] = STORED(FLOATS),
        [ATTRIBUTE_STRING] = STORED(STRING),  [ATTRIBUTE_STRINGS] = STORED(STRINGS),
        [ATTRIBUTE_TENSOR] = STORED(TENSOR),  [ATTRIBUTE_GRAPH] = STORED(GRAPH),
        [ATTRIBUTE_TYPE] = STORED(TYPE_PROTO)};
    Onnx__AttributeProto *proto = NEW(drafter, attribute_proto);
    if (!proto)
        return NULL;
    proto->name = (char *)attribute->name;
    proto->has_type = true, proto->type = stored[attribute->type];
    add_remarks(&proto->base, find_remark(drafter, REMARK_ATTRIBUTE, (uintptr_t)attribute->name));
    switch (attribute->type) {
    case ATTRIBUTE_INT:
        proto->has_i = true, proto->i = attribute->ints[0];
        break;
    case ATTRIBUTE_INTS:
        proto->n_ints = attribute->count, proto->ints = (int64_t *)attribute->ints;
        break;
    case ATTRIBUTE_FLOAT:
        proto->has_f = true, proto->f = attribute->floats[0];
        break;
    case ATTRIBUTE_FLOATS:
        proto->n_floats = attribute->count, proto->floats = (float *)attribute->floats;
        break;
    case ATTRIBUTE_STRING:
        proto->has_s = true;
        proto->s = (ProtobufCBinaryData){attribute->strings->size, (uint8_t *)attribute->strings->data};
        break;
    case ATTRIBUTE_STRINGS:
        proto->n_strings = attribute->count;
        proto->strings = encoder_strings(&drafter->encoder, attribute->strings, attribute->count);
        check_memory(drafter, proto->strings);
        break;
    case ATTRIBUTE_TENSOR:
        proto->t = draft_tensor(drafter, *attribute->tensor);
        break;
    case ATTRIBUTE_GRAPH:
        proto->g = draft_graph(drafter, attribute->graph);
        break;
    default:
        proto->tp = draft_type(drafter, *attribute->fact);
    }
    return proto;
}

static char **draft_names(struct drafter *drafter, struct value *const *values, int count) {
    char **names = POINTERS(drafter, count);
    for (int i = 0; names && i < count; i++)
        names[i] = values[i] ? (char *)values[i]->name : "";
    return names;
}

static Onnx__NodeProto *draft_node(struct drafter *drafter, const struct node *node) {
    Onnx__NodeProto *proto = NEW(drafter, node_proto);
    if (!proto || !(proto->attribute = POINTERS(drafter, node->attribute_count)))
        return NULL;
    set_text(&proto->name, node->name);
    set_text(&proto->op_type, node->op->name);
    set_text(&proto->domain, op_domain(node->op));
    proto->n_input = node->input_count, proto->input = draft_names(drafter, node->inputs, node->input_count);
    proto->n_output = node->output_count;
    proto->output = draft_names(drafter, node->outputs, node->output_count);
    for (int i = 0; i < node->attribute_count; i++)
        proto->attribute[proto->n_attribute++] = draft_attribute(drafter, &node->attributes[i]);
    if (remarked_output(node))
        add_remarks(&proto->base, find_remark(drafter, REMARK_NODE, remarked_output(node)->id));
    return proto;
}

/* A weight goes back into the form that it had: a Constant, or else an initializer. */
static void draft_weight(struct drafter *drafter, const struct value *weight, Onnx__GraphProto *graph) {
    static const struct op constant = {.name = "Constant"};
    orun_value tensor = fact_tensor(&weight->fact);
    if (find_remark(drafter, REMARK_NODE, weight->id)) {
        struct attribute attribute = {"value", ATTRIBUTE_TENSOR, .tensor = &tensor};
        graph->node[graph->n_node++] = draft_node(
            drafter, &(struct node){&constant, "", .output_count = 1, .outputs = (struct value **)&weight,
                                    .attribute_count = 1, .attributes = &attribute});
        return;
    }
    Onnx__TensorProto *proto = graph->initializer[graph->n_initializer++] = draft_tensor(drafter, tensor);
    if (proto) {
        proto->name = (char *)weight->name;
        add_remarks(&proto->base, find_remark(drafter, REMARK_TENSOR, weight->id));
    }
}

static Onnx__GraphProto *draft_graph(struct drafter *drafter, const struct graph *graph) {
    const struct module *module = graph->module;
    size_t unlisted = drafter->unlisted[graph->id].count, most_nodes = unlisted;
    size_t defaults = graph->owner ? 0 : module->defaults.count;
    FOR_EACH_NODE (node, graph)
        most_nodes++;
    Onnx__GraphProto *proto = NEW(drafter, graph_proto);
    if (!proto || !(proto->node = POINTERS(drafter, most_nodes)) ||
        !(proto->initializer = POINTERS(drafter, unlisted)) ||
        !(proto->value_info = POINTERS(drafter, unlisted)) ||
        !(proto->input = POINTERS(drafter, graph->inputs.count + defaults)) ||
        !(proto->output = POINTERS(drafter, graph->outputs.count)))
        return NULL;
    set_text(&proto->name, graph->name);
    set_text(&proto->doc_string, graph->owner ? "" : module->graph_description);
    add_remarks(&proto->base, find_remark(drafter, REMARK_GRAPH, graph->id));
    for (size_t i = 0; i < unlisted; i++) {
        const struct value *value = drafter->unlisted[graph->id].items[i];
        if (value_is_weight(value))
            draft_weight(drafter, value, proto);
        if (find_remark(drafter, REMARK_VALUE_INFO, value->id))
            proto->value_info[proto->n_value_info++] = draft_value_info(drafter, value, REMARK_VALUE_INFO);
    }
    FOR_EACH_NODE (node, graph)
        proto->node[proto->n_node++] = draft_node(drafter, node);
    for (size_t i = 0; i < graph->inputs.count; i++)
        proto->input[proto->n_input++] = draft_value_info(drafter, graph->inputs.items[i], REMARK_INPUT);
    for (size_t i = 0; i < defaults; i++)
        proto->input[proto->n_input++] = draft_value_info(drafter, module->defaults.items[i], REMARK_INPUT);
    for (size_t i = 0; i < graph->outputs.count; i++)
        proto->output[proto->n_output++] = draft_value_info(drafter, graph->outputs.items[i], REMARK_OUTPUT);
    return proto;
}

static bool find_unlisted(struct drafter *drafter, const struct module *module) {
    drafter->unlisted = allocate(drafter, module->graphs.count, sizeof *drafter->unlisted);
    for (size_t i = 0; drafter->status == ORUN_OK && i < module->values.count; i++) {
        const struct value *value = module->values.items[i];
        if (value_is_weight(value) || find_remark(drafter, REMARK_VALUE_INFO, i))
            check_memory(drafter,
                         LIST_PUSH(&drafter->encoder.pool, drafter->unlisted[value->graph->id], value));
    }
    return drafter->status == ORUN_OK;
}

static Onnx__ModelProto *draft_model(struct drafter *drafter, const struct module *module) {
    Onnx__ModelProto *proto = NEW(drafter, model_proto);
    if (!proto || !(proto->opset_import = POINTERS(drafter, module->opsets.count)) ||
        !(proto->metadata_props = POINTERS(drafter, module->metadata.count)) ||
        !find_unlisted(drafter, module) || !(proto->graph = draft_graph(drafter, module->main)))
        return NULL;
    /* Before IR 4, an initializer must be an input as well. */
    bool needs_four = proto->graph->n_initializer > module->defaults.count;
    proto->has_ir_version = true, proto->ir_version = max_i64(module->ir_version, needs_four ? 4 : 3);
    proto->has_model_version = module->version != 0, proto->model_version = module->version;
    set_text(&proto->producer_name, module->producer);
    set_text(&proto->producer_version, module->producer_version);
    set_text(&proto->domain, module->domain);
    set_text(&proto->doc_string, module->description);
    for (size_t i = 0; i < module->opsets.count; i++) {
        Onnx__OperatorSetIdProto *opset = NEW(drafter, operator_set_id_proto);
        if (!opset)
            return NULL;
        opset->domain = (char *)module->opsets.items[i].domain;
        opset->has_version = true, opset->version = module->opsets.items[i].version;
        proto->opset_import[proto->n_opset_import++] = opset;
    }
    for (const orun_metadata *entry = module->metadata.items;
         proto->n_metadata_props < module->metadata.count; entry++)
        proto->metadata_props[proto->n_metadata_props++] = draft_entry(drafter, entry->key, entry->value);
    return proto;
}

static Onnx__StringStringEntryProto *draft_size(struct drafter *drafter, const char *key, uint64_t size) {
    enum { DIGITS = 21 };
    char *text = allocate(drafter, DIGITS, 1);
    if (text)
        print(&(struct printer){text, DIGITS, 0}, "%" PRIu64, size);
    return draft_entry(drafter, key, text);
}

/* Each tensor starts on a page, so that a reader can map it. */
static orun_status move_tensors_out(struct drafter *drafter, const struct data_sink *data) {
    enum { SMALLEST_EXTERNAL = 1024, PAGE = 4096, ENTRIES = 3 };
    const void *zeros = allocate(drafter, PAGE, 1);
    uint64_t offset = 0;
    for (size_t i = 0; i < drafter->tensors.count && drafter->status == ORUN_OK; i++) {
        Onnx__TensorProto *tensor = drafter->tensors.items[i];
        size_t size = tensor->raw_data.len, padding = -offset % PAGE;
        if (size < SMALLEST_EXTERNAL || !(tensor->external_data = POINTERS(drafter, ENTRIES)))
            continue;
        if (!data->write(data->context, zeros, padding) ||
            !data->write(data->context, tensor->raw_data.data, size))
            return FAIL(drafter->encoder.error, ORUN_ERROR_FILE, "the weights could not be written");
        tensor->has_raw_data = false;
        tensor->has_data_location = true, tensor->data_location = ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL;
        tensor->n_external_data = ENTRIES;
        tensor->external_data[0] = draft_entry(drafter, "location", data->location);
        tensor->external_data[1] = draft_size(drafter, "offset", offset + padding);
        tensor->external_data[2] = draft_size(drafter, "length", size);
        offset += padding + size;
    }
    return drafter->status;
}

static orun_status encode_model(struct drafter *drafter, const struct data_sink *data) {
    const Onnx__ModelProto *proto = draft_model(drafter, drafter->saving->module);
    TRY(drafter->status);
    if (data && (drafter->saving->external_data ||
                 protobuf_c_message_get_packed_size(&proto->base) > MIB(MAX_STREAM_MIB)))
        TRY(move_tensors_out(drafter, data));
    return encoder_write(&drafter->encoder, &proto->base, "model");
}

orun_status format_encode_model(const struct saving *saving, orun_writer *write, void *context,
                                const struct data_sink *data, orun_error *error) {
    struct drafter drafter = {{.write = write,
                               .context = context,
                               .pool.allocator = saving->module->pool.allocator,
                               .error = error},
                              .saving = saving};
    orun_status status = encode_model(&drafter, data);
    pool_release(&drafter.encoder.pool);
    return status;
}
