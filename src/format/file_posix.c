/* Reads files, and keeps a model from reading any outside its own folder. */
#include "format/file.h"

#include "base/tensor.h"
#include "format/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FAIL_SYSTEM(error) FAIL(error, ORUN_ERROR_FILE, "%s", strerror(errno))

static orun_status read_to_end(const struct source *source, struct block *bytes, size_t *size,
                               orun_error *error) {
    while (*size <= MIB(MAX_STREAM_MIB)) {
        if (!block_extend(bytes, source->allocator, max_i64(*size + 1, SOURCE_WINDOW), *size))
            return FAIL_MEMORY(error);
        ssize_t count = read(source->file, (char *)bytes->data + *size, bytes->size - *size);
        if (count == 0)
            return ORUN_OK;
        if (count > 0)
            *size += count;
        else if (errno != EINTR)
            return FAIL_SYSTEM(error);
    }
    return FAIL(error, ORUN_ERROR_LIMIT, "the stream is longer than the limit of %d MiB", MAX_STREAM_MIB);
}

static orun_status hold_whole(struct source *source, orun_error *error) {
    const orun_allocator *allocator = source->allocator;
    struct block bytes = {0};
    size_t size = 0;
    orun_status status = read_to_end(source, &bytes, &size, error);
    close(source->file);
    *source = source_from_memory(bytes.data, size, false);
    source->buffer = bytes.data;
    source->allocator = allocator;
    return status;
}

orun_status file_open(struct source *source, const char *path, const orun_allocator *allocator,
                      orun_error *error) {
    *source = (struct source){.file = open(path, O_RDONLY | O_CLOEXEC), .allocator = allocator};
    struct stat about;
    if (source->file < 0 || fstat(source->file, &about) != 0)
        return FAIL_SYSTEM(error);
    if (S_ISDIR(about.st_mode))
        return FAIL(error, ORUN_ERROR_FILE, "this is a folder; name the .onnx file in it");
    if (!S_ISREG(about.st_mode))
        return hold_whole(source, error);
    source->size = about.st_size;
    source->window = source->buffer = memory_allocate(allocator, SOURCE_WINDOW);
    return source->buffer ? ORUN_OK : FAIL_MEMORY(error);
}

void file_close(int file) {
    close(file);
}

orun_status file_read(int file, uint64_t offset, size_t size, uint8_t *to, orun_error *error) {
    enum { LARGEST_READ = 1 << 30 }; /* some systems refuse 2 GiB at once */
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(file, to + done, min_i64(size - done, LARGEST_READ), (off_t)(offset + done));
        if (count == 0)
            return FAIL(error, ORUN_ERROR_FILE, "the file became shorter while it was being read");
        if (count > 0)
            done += count;
        else if (errno != EINTR)
            return FAIL_SYSTEM(error);
    }
    return ORUN_OK;
}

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

/* The standard forbids it. Resolving it would also tell which files exist outside the folder. */
static bool goes_up(const char *path) {
    for (const char *dots = path; (dots = strstr(dots, "..")); dots++)
        if ((dots == path || dots[-1] == '/') && (!dots[2] || dots[2] == '/'))
            return true;
    return false;
}

orun_status file_open_beside(struct external *external, const char *location, orun_error *error) {
    if (location[0] == '/')
        return FAIL(error, ORUN_ERROR_MODEL, "the path must be relative to the model's folder");
    if (goes_up(location))
        return FAIL(error, ORUN_ERROR_MODEL,
                    "the path has '..', which could lead outside the model's folder");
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
    orun_status status = file_open(&external->source, path, &external->scratch->allocator, error);
    if (status != ORUN_OK)
        source_close(&external->source);
    return status;
}
