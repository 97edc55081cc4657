/* Finds external data, and keeps a model from reading any file outside its own folder. */
#include "format/external.h"

#include "format/foreign.h"
#include "graph/graph.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Where data may be, with every link resolved. An empty string is no folder. */
struct folders {
    char given[PATH_MAX], linked[PATH_MAX];
};

static void resolve(const char *path, char *resolved) {
    if (!realpath(path, resolved))
        resolved[0] = 0;
}

/* Leaves a path's last slash, so that the root stays a path. */
static void remove_last_name(char *path) {
    char *slash = strrchr(path, '/');
    *(slash ? slash + 1 : path) = 0;
}

static void find_folders(const struct external *external, struct folders *folders) {
    if (external->folder) {
        resolve(external->folder, folders->given);
        folders->linked[0] = 0;
        return;
    }
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%s", external->model_path);
    remove_last_name(folder);
    resolve(folder[0] ? folder : ".", folders->given);
    resolve(external->model_path, folders->linked);
    remove_last_name(folders->linked);
}

static bool is_inside(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return length && strncmp(path, folder, length) == 0 && (folder[length - 1] == '/' || path[length] == '/');
}

/* Returns 0, or the system's reason. */
static int resolve_in(const char *folder, const char *location, char *resolved) {
    char path[PATH_MAX];
    if (!folder[0])
        return ENOENT;
    if ((size_t)snprintf(path, sizeof path, "%s/%s", folder, location) >= sizeof path)
        return ENAMETOOLONG;
    return realpath(path, resolved) ? 0 : errno;
}

static orun_status open_location(struct external *external, const char *location, orun_error *error) {
    if (!external->model_path && !external->folder)
        return FAIL(error, ORUN_ERROR_ARGUMENT,
                    "a model from memory or a pipe has no folder; load it by its path, or set the option "
                    "data_folder");
    if (location[0] == '/')
        return FAIL(error, ORUN_ERROR_MODEL, "the path must be relative to the model's folder");
    struct folders folders;
    find_folders(external, &folders);
    char path[PATH_MAX] = "";
    int reason = resolve_in(folders.given, location, path);
    if (reason && resolve_in(folders.linked, location, path))
        return FAIL(error, ORUN_ERROR_FILE, "%s; it belongs in the model's folder", strerror(reason));
    if (!is_inside(path, folders.given) && !is_inside(path, folders.linked))
        return FAIL(error, ORUN_ERROR_MODEL, "the path leads outside the model's folder");
    /* Opening a pipe would wait for a writer. */
    struct stat about;
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
        return FAIL(error, ORUN_ERROR_FILE, "it is not a regular file");
    orun_status status = source_open(&external->source, path, external->allocator, error);
    if (status == ORUN_OK)
        external->location = location;
    else
        source_close(&external->source);
    return status;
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

static bool list_file(struct module *module, const char *location) {
    for (size_t i = 0; i < module->data_files.count; i++)
        if (strcmp(module->data_files.items[i], location) == 0)
            return true;
    const char *copy = pool_string(&module->pool, location, strlen(location));
    return copy && LIST_PUSH(&module->pool, module->data_files, copy);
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
        if (!list_file(external->module, location))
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
