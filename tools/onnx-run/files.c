/* Files and folders, with errors that name the path. */
#include "files.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static orun_status fail_system(struct task *task, const char *action, const char *path) {
    const char *reason = strerror(errno);
    return FAIL(task, "cannot %s %s: %s", action, quote(task, path), reason);
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool names_file(const char *text) {
    return strcmp(text, "-") == 0 || file_exists(text);
}

bool is_regular_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int64_t file_size(FILE *file) {
    struct stat about;
    return fstat(fileno(file), &about) == 0 && S_ISREG(about.st_mode) ? about.st_size : 0;
}

/* A regular file takes one read. A pipe has no size, so its buffer grows until a read leaves room. */
static bool read_to_end(FILE *file, struct bytes *bytes) {
    for (size_t capacity = (size_t)file_size(file) + BUFSIZ;; capacity *= 2) {
        char *grown = realloc(bytes->data, capacity);
        if (!grown)
            return false;
        bytes->data = grown;
        bytes->size += fread(grown + bytes->size, 1, capacity - bytes->size, file);
        if (bytes->size < capacity) {
            grown[bytes->size] = 0;
            return !ferror(file);
        }
    }
}

orun_status read_stream(struct task *task, FILE *file, const char *path, struct bytes *bytes) {
    *bytes = (struct bytes){0};
    orun_status status = read_to_end(file, bytes) ? ORUN_OK : fail_system(task, "read", path);
    own(task, bytes->data, free);
    return status;
}

orun_status read_file(struct task *task, const char *path, struct bytes *bytes) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return fail_system(task, "read", path);
    orun_status status = read_stream(task, file, path, bytes);
    fclose(file);
    return status;
}

static void release_file(void *file) {
    fclose(file);
}

FILE *open_bytes(struct task *task, struct bytes bytes) {
    return own(task, fmemopen(bytes.data, bytes.size, "rb"), release_file);
}

static const char *scratch_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : P_tmpdir;
}

orun_status fail_scratch(struct task *task) {
    return fail_system(task, "write a temporary file in", scratch_folder());
}

orun_status open_scratch(struct task *task, FILE **file) {
    char *path = format(task, "%s/onnx-run-XXXXXX", scratch_folder());
    int descriptor = mkstemp(path);
    if (descriptor < 0)
        return fail_scratch(task);
    unlink(path);
    *file = own(task, fdopen(descriptor, "w+b"), release_file);
    return ORUN_OK;
}

orun_status open_file(struct task *task, const char *path, FILE **file) {
    FILE *opened = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (!opened)
        return fail_system(task, "read", path);
    *file = opened == stdin ? stdin : own(task, opened, release_file);
    if (file_size(opened) > 0 && ftello(opened) == 0)
        return ORUN_OK;
    TRY(open_scratch(task, file));
    char block[1 << 16];
    for (size_t size; (size = fread(block, 1, sizeof block, opened));)
        if (fwrite(block, 1, size, *file) != size)
            return fail_scratch(task);
    if (ferror(opened))
        return fail_system(task, "read", path);
    return fflush(*file) == 0 && fseeko(*file, 0, SEEK_SET) == 0 ? ORUN_OK : fail_scratch(task);
}

const char *file_text(struct task *task, const char *path) {
    return strcmp(path, "-") == 0 ? "stdin" : escape(task, path);
}

orun_status list_folder(struct task *task, const char *folder, const char *pattern, struct listing *listing) {
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return fail_system(task, "list", folder);
    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    *listing = (struct listing){0, allocate(task, (size_t)count, sizeof *listing->paths)};
    for (int i = 0; i < count; i++) {
        if (fnmatch(pattern, entries[i]->d_name, FNM_PERIOD) == 0)
            listing->paths[listing->count++] = format(task, "%s%s%s", folder, separator, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return ORUN_OK;
}

orun_status make_folder(struct task *task, const char *path) {
    size_t length = strlen(path);
    for (size_t end = length ? 1 : 0; end <= length; end++) {
        if (end < length && path[end] != '/')
            continue;
        const char *prefix = format(task, "%.*s", (int)end, path);
        if (!is_folder(prefix) && mkdir(prefix, 0777) != 0)
            return fail_system(task, "make the folder", prefix);
    }
    return ORUN_OK;
}

/* Renaming would replace a link, and not write through it, and would put a file in the place of a device or a
 * pipe. */
orun_status draft_open(struct task *task, const char *path, struct draft *draft) {
    struct stat about;
    bool direct = stat(path, &about) == 0 && !S_ISREG(about.st_mode);
    char *target = realpath(path, NULL);
    *draft = (struct draft){.path = path, .target = target ? own(task, target, free) : path};
    draft->temporary = direct ? NULL : format(task, "%s.%ld.part", draft->target, (long)getpid());
    draft->stream = direct ? fopen(path, "wb") : fopen(draft->temporary, "wbx");
    return draft->stream ? ORUN_OK : fail_system(task, "write", path);
}

orun_status draft_flush(struct task *task, const struct draft *draft) {
    return fflush(draft->stream) == 0 && !ferror(draft->stream) ? ORUN_OK
                                                                : fail_system(task, "write", draft->path);
}

orun_status draft_close(struct task *task, const struct draft *draft, orun_status status) {
    bool damaged = ferror(draft->stream);
    if (fclose(draft->stream) != 0 || damaged ||
        (status == ORUN_OK && draft->temporary && rename(draft->temporary, draft->target) != 0))
        status = fail_system(task, "write", draft->path);
    if (status != ORUN_OK && draft->temporary)
        remove(draft->temporary);
    return status;
}
