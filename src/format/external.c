/* Finds the bytes of external data, in the caller's memory or in a file. */
#include "format/external.h"

#include "format/file.h"
#include "format/foreign.h"
#include "graph/graph.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static orun_status open_location(struct external *external, const char *location, orun_error *error) {
    for (size_t i = 0; i < external->file_count; i++) {
        const orun_data_file *file = &external->files[i];
        if (file->location && strcmp(file->location, location) == 0) {
            external->source = source_from_memory(file->bytes, file->size, external->lent);
            return ORUN_OK;
        }
    }
    if (external->model_path || external->folder)
        return file_open_beside(external, location, error);
    return FAIL(error, ORUN_ERROR_ARGUMENT, "%s",
                external->file_count
                    ? "it is not among the option data_files"
                    : "a model from memory or a pipe has no folder; load it by its path, or set "
                      "the option data_folder or data_files");
}

void external_close(struct external *external) {
    if (external->location)
        source_close(&external->source);
    external->location = NULL;
}

static const char *find_entry(const Onnx__TensorProto *tensor, const char *key) {
    for (size_t i = tensor->n_external_data; i-- > 0;)
        if (strcmp(tensor->external_data[i]->key, key) == 0)
            return tensor->external_data[i]->value;
    return "";
}

/* Leaves `number` as it is if there is no such entry. */
static orun_status read_number(const Onnx__TensorProto *tensor, const char *key, uint64_t *number,
                               orun_error *error) {
    const char *text = find_entry(tensor, key);
    if (text[strspn(text, "0123456789")])
        return FAIL(error, ORUN_ERROR_MODEL, "its %s is %s, which is no size", key, quote(text).chars);
    if (text[0])
        *number = strtoull(text, NULL, 10); /* saturates, to more than any file holds */
    return ORUN_OK;
}

static bool list_file(struct external *external, const char *location) {
    struct module *module = external->module;
    size_t length = strlen(location);
    if (table_get(&external->listed, location, length))
        return true;
    char *copy = pool_string(&module->pool, location, length);
    return copy && table_put(&external->listed, external->scratch, copy, length, copy) &&
           LIST_PUSH(&module->pool, module->data_files, copy);
}

static orun_status find_range(struct external *external, const Onnx__TensorProto *tensor,
                              const char *location, uint64_t size, uint64_t *offset, orun_error *error) {
    uint64_t length = size;
    *offset = 0;
    TRY(read_number(tensor, "offset", offset, error));
    TRY(read_number(tensor, "length", &length, error));
    if (length != size)
        return FAIL(error, ORUN_ERROR_MODEL,
                    "its length is %" PRIu64 " bytes, but the tensor's type and shape need %" PRIu64, length,
                    size);
    if (!external->location || strcmp(external->location, location) != 0) {
        external_close(external);
        TRY(open_location(external, location, error));
        external->location = location;
        if (!list_file(external, location))
            return FAIL_MEMORY(error);
    }
    uint64_t available = external->source.size;
    if (*offset <= available && size <= available - *offset)
        return ORUN_OK;
    error_set(error, ORUN_ERROR_FORMAT,
              "the file is cut short: it has %" PRIu64 " bytes, but the tensor needs %" PRIu64
              " from offset %" PRIu64,
              available, size, *offset);
    const char *kind = foreign_kind(&external->source);
    if (kind)
        error_append(error, "\nIt looks like %s", kind);
    return ORUN_ERROR_FORMAT;
}

orun_status external_find(struct external *external, const Onnx__TensorProto *tensor, uint64_t size,
                          uint64_t *offset, orun_error *error) {
    const char *location = find_entry(tensor, "location");
    if (!location[0])
        return FAIL(error, ORUN_ERROR_MODEL, "its data is external, but has no location");
    orun_status status = find_range(external, tensor, location, size, offset, error);
    if (status != ORUN_OK)
        error_prepend(error, "external data %s: ", quote(location).chars);
    return status;
}
