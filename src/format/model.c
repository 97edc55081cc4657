/* Loads a model: parses it, builds and checks its graphs, and reads the weights last, so that a model that
 * cannot run is refused before the slow part. */
#include "format/format.h"

#include "format/file.h"
#include "format/foreign.h"
#include "format/loader.h"
#include "format/order.h"
#include "format/remarks.h"

#include <string.h>

/* An input or output of a test case, which lies next to its model and is also protobuf. */
static bool is_tensor(struct source *source, struct pool *scratch) {
    ProtobufCMessage *message;
    return wire_parse(source, &onnx__tensor_proto__descriptor, &default_limits, scratch, &message, NULL) ==
               ORUN_OK &&
           type_valid(((const Onnx__TensorProto *)message)->data_type);
}

static orun_status parse_model(struct source *source, const orun_limits *limits, struct pool *scratch,
                               const Onnx__ModelProto **model, orun_error *error) {
    ProtobufCMessage *message = NULL;
    orun_status status = wire_parse(source, &onnx__model_proto__descriptor, limits, scratch, &message, error);
    *model = (const Onnx__ModelProto *)message;
    if (status == ORUN_OK && !(*model)->graph)
        status = FAIL(error, ORUN_ERROR_FORMAT, "the data is cut short or is not ONNX: it has no graph");
    /* Writers put the imports after the graph. */
    else if (status == ORUN_OK && (*model)->ir_version >= 3 && !(*model)->n_opset_import)
        status = FAIL(error, ORUN_ERROR_FORMAT, "the model imports no opset; it may be cut short");
    if (status != ORUN_ERROR_FORMAT)
        return status;
    const char *kind = foreign_kind(source);
    if (!kind && is_tensor(source, scratch))
        kind = "a tensor (a TensorProto); give it as an input";
    return kind ? FAIL(error, ORUN_ERROR_FORMAT, "this is not an ONNX model, but %s", kind) : status;
}

static const char *keep(struct module *module, const char *text) {
    return pool_string(&module->pool, text, strlen(text));
}

static orun_status load_metadata(struct loader *loader, const Onnx__ModelProto *proto) {
    struct module *module = loader->module;
    module->ir_version = proto->ir_version;
    module->producer = keep(module, proto->producer_name);
    module->producer_version = keep(module, proto->producer_version);
    module->version = proto->model_version;
    module->domain = keep(module, proto->domain);
    module->description = keep(module, proto->doc_string);
    module->graph_description = keep(module, proto->graph->doc_string);
    for (size_t i = 0; i < proto->n_metadata_props; i++) {
        const Onnx__StringStringEntryProto *entry = proto->metadata_props[i];
        orun_metadata pair = {keep(module, entry->key), keep(module, entry->value)};
        TRY(ALLOCATED(loader, pair.key && pair.value && LIST_PUSH(&module->pool, module->metadata, pair)));
    }
    return ALLOCATED(loader, module->producer && module->producer_version && module->domain &&
                                 module->description && module->graph_description);
}

static orun_status check_signatures(const struct module *module, orun_error *error) {
    for (size_t i = 0; i < module->graphs.count; i++)
        FOR_EACH_NODE (node, module->graphs.items[i])
            TRY(node_check_signature(node, error));
    return ORUN_OK;
}

/* `read` leads from a message to the value that has its elements. Every call of a function meets the same
 * messages, and they share one copy. */
static orun_status load_weight(struct loader *loader, const struct weight *weight, struct table *read) {
    const void *key = weight->dense ? (const void *)&weight->dense : &weight->sparse;
    const struct value *twin = table_get(read, key, sizeof(void *));
    if (twin) {
        weight->value->fact = twin->fact;
        weight->value->blob = blob_retain(twin->blob);
        return ORUN_OK;
    }
    if (loader->functions.count)
        TRY(ALLOCATED(loader, table_put(read, loader->scratch, key, sizeof(void *), weight->value)));
    orun_value tensor;
    return weight->dense ? read_tensor(&loader->tensors, weight->dense, weight->value, &tensor)
                         : read_sparse_tensor(&loader->tensors, weight->sparse, weight->value, &tensor);
}

/* Spreading an embedding table out to a byte for each element, only to pack it again, would set the peak of
 * memory. Defaults and functions are left out, because they make several values share one weight. */
static bool *find_packable_tables(struct loader *loader) {
    const struct module *module = loader->module;
    bool *packable = POOL_NEW(loader->scratch, bool, module->values.count);
    if (packable && module->only_to_run && !module->defaults.count && !loader->functions.count)
        FOR_EACH_NODE (node, module->main)
            if (node->op->flags & OP_NIBBLE_TABLE && node->inputs[0]->use_count == 1)
                packable[node->inputs[0]->id] = true;
    return packable;
}

/* By their shapes, so that nothing is read in vain. A shape that is bad in other ways is refused in its turn.
 */
static orun_status check_weights_total(const struct loader *loader) {
    const orun_limits *limits = &loader->module->limits;
    uint64_t total = loader->tensors.total, densified = loader->tensors.densified;
    for (size_t i = 0; i < loader->weights.count && total <= limits->total_bytes; i++) {
        const Onnx__TensorProto *dense = loader->weights.items[i].dense;
        const Onnx__SparseTensorProto *sparse = loader->weights.items[i].sparse;
        size_t bytes = dense ? tensor_claimed_bytes(dense->data_type, dense->dims, dense->n_dims)
                       : sparse->values
                           ? tensor_claimed_bytes(sparse->values->data_type, sparse->dims, sparse->n_dims)
                           : 0;
        bytes = bytes <= limits->tensor_bytes ? bytes : 0;
        total += bytes;
        densified += dense ? 0 : bytes;
    }
    TRY(check_densified(&loader->tensors, densified));
    return CHECK_BYTES(limits, total_bytes, "the weights", total, loader->error);
}

static orun_status load_weights(struct loader *loader) {
    TRY(check_weights_total(loader));
    const bool *packable = find_packable_tables(loader);
    TRY(ALLOCATED(loader, packable));
    struct table read = {0};
    for (size_t i = 0; i < loader->weights.count; i++) {
        const struct weight *weight = &loader->weights.items[i];
        loader->tensors.may_stay_packed = packable[weight->value->id] && weight->dense;
        orun_status status = load_weight(loader, weight, &read);
        if (status != ORUN_OK) {
            error_prepend(loader->error, "tensor %s: ", quote(weight->value->name).chars);
            return status;
        }
    }
    return ORUN_OK;
}

static orun_status load_model(struct loader *loader) {
    struct module *module = loader->module;
    const Onnx__ModelProto *proto;
    TRY(parse_model(loader->tensors.source, &module->limits, loader->scratch, &proto, loader->error));
    TRY(load_metadata(loader, proto));
    TRY(load_imports(loader, proto->opset_import, proto->n_opset_import, &loader->imports));
    for (size_t i = 0; i < proto->n_functions; i++)
        TRY(load_function(loader, proto->functions[i]));
    struct scope scope = {.graph = module->main, .imports = &loader->imports};
    TRY(load_graph(loader, &scope, proto->graph));
    TRY(ALLOCATED(loader, !symbols_exhausted(module->symbols)));
    TRY(report_missing(loader));
    TRY(check_signatures(module, loader->error));
    TRY(order_nodes(module, loader->scratch, loader->error));
    if (!module->only_to_run)
        TRY(remarks_read(module, loader->tensors.source, loader->scratch, loader->error));
    return load_weights(loader);
}

static orun_status load_source(struct module *module, struct source *source, struct external external,
                               orun_error *error) {
    struct pool scratch = {.allocator = module->pool.allocator};
    external.scratch = &scratch;
    external.module = module;
    struct loader loader = {
        .module = module,
        .scratch = &scratch,
        .tensors = {.source = source,
                    .limits = &module->limits,
                    .external = &external,
                    .pool = &module->pool,
                    .scratch = &scratch,
                    .error = error},
        .error = error,
    };
    orun_status status = load_model(&loader);
    external_close(&external);
    pool_release(&scratch);
    return status;
}

orun_status format_load_file(struct module *module, const char *path, orun_error *error) {
    struct source source;
    orun_status status = file_open(&source, path, &module->pool.allocator, error);
    /* A pipe is in no folder. */
    struct external external = {.model_path = source.file >= 0 ? path : NULL};
    if (status == ORUN_OK)
        status = load_source(module, &source, external, error);
    source_close(&source);
    if (status != ORUN_OK)
        error_prepend(error, "%s: ", escape(path).chars);
    return status;
}

orun_status format_load_memory(struct module *module, const void *bytes, size_t size,
                               const orun_options *options, orun_error *error) {
    const orun_options defaults = {0};
    options = options ? options : &defaults;
    struct source source = source_from_memory(bytes, size, options->borrow);
    struct external external = {.folder = options->data_folder,
                                .files = options->data_files,
                                .file_count = options->data_file_count,
                                .lent = options->borrow};
    return load_source(module, &source, external, error);
}
