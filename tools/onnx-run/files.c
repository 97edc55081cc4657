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

bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A regular file takes one read. A pipe has no size, so its buffer grows until a read leaves room. */
static bool read_to_end(FILE *file, struct bytes *bytes) {
    struct stat about;
    bool sized = fstat(fileno(file), &about) == 0 && S_ISREG(about.st_mode);
    for (size_t capacity = (sized ? (size_t)about.st_size : 0) + BUFSIZ;; capacity *= 2) {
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

orun_status read_file(struct task *task, const char *path, struct bytes *bytes) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return fail_system(task, "read", path);
    *bytes = (struct bytes){0};
    orun_status status = read_to_end(file, bytes) ? ORUN_OK : fail_system(task, "read", path);
    fclose(file);
    own(task, bytes->data, free);
    return status;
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

orun_status draft_open(struct task *task, const char *path, struct draft *draft) {
    draft->path = path;
    draft->temporary = format(task, "%s.%ld.part", path, (long)getpid());
    draft->stream = fopen(draft->temporary, "wbx");
    return draft->stream ? ORUN_OK : fail_system(task, "write", path);
}

orun_status draft_close(struct task *task, const struct draft *draft, orun_status status) {
    bool damaged = ferror(draft->stream);
    if (fclose(draft->stream) != 0 || damaged ||
        (status == ORUN_OK && rename(draft->temporary, draft->path) != 0))
        status = fail_system(task, "write", draft->path);
    if (status != ORUN_OK)
        remove(draft->temporary);
    return status;
}
