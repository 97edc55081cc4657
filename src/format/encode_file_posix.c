/* Saves a model, and its external data, by writing new files beside the old ones and then renaming them. */
#include "format/save.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file on its way to `path`. It is created by its first write. */
struct draft_file {
    char path[PATH_MAX], temporary[PATH_MAX]; /* the second is "" while there is no such file */
    bool in_place;                            /* a pipe or a device, which cannot be replaced */
    int file;                                 /* or -1 */
    int failure;                              /* the first errno */
    size_t buffered;
    char buffer[1 << 16];
};

/* Notes why a system call has failed, unless an earlier one has. */
static bool check(struct draft_file *draft, bool succeeded) {
    if (!succeeded && !draft->failure)
        draft->failure = errno;
    return succeeded;
}

/* Creates a file with a new name in the folder of `path`. Unlike mkstemp, this obeys the umask. */
static int create_beside(const char *path, char *created) {
    const char *slash = strrchr(path, '/');
    int folder_length = slash ? (int)(slash + 1 - path) : 0;
    for (unsigned attempt = 0;; attempt++) {
        struct printer printer = {created, PATH_MAX, 0};
        print(&printer, "%.*s.onnx-run-%ld-%u", folder_length, path, (long)getpid(), attempt);
        errno = ENAMETOOLONG;
        int file =
            printer.length < PATH_MAX ? open(created, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
        if (file >= 0)
            return file;
        if (errno != EEXIST) {
            created[0] = 0;
            return -1;
        }
    }
}

/* A file that is replaced keeps its permissions, and one that is read-only is not replaced. */
static bool open_draft(struct draft_file *draft) {
    struct stat about;
    bool exists = stat(draft->path, &about) == 0 && S_ISREG(about.st_mode);
    if (draft->in_place)
        draft->file = open(draft->path, O_WRONLY | O_CLOEXEC);
    else if (!exists || access(draft->path, W_OK) == 0)
        draft->file = create_beside(draft->path, draft->temporary);
    if (draft->file >= 0 && exists)
        (void)fchmod(draft->file, about.st_mode & 0777); /* some file systems have no permissions */
    return check(draft, draft->file >= 0);
}

static bool write_all(struct draft_file *draft, const char *bytes, size_t size) {
    while (size && !draft->failure) {
        ssize_t count = write(draft->file, bytes, size < INT_MAX ? size : INT_MAX);
        if (check(draft, count >= 0 || errno == EINTR) && count > 0)
            bytes += count, size -= (size_t)count;
    }
    return !draft->failure;
}

static bool flush(struct draft_file *draft) {
    size_t size = draft->buffered;
    draft->buffered = 0;
    return write_all(draft, draft->buffer, size);
}

static bool write_draft(void *context, const void *bytes, size_t size) {
    struct draft_file *draft = context;
    if (draft->file < 0 && !open_draft(draft))
        return false;
    if (size > sizeof draft->buffer - draft->buffered)
        return flush(draft) && write_all(draft, bytes, size);
    memcpy(draft->buffer + draft->buffered, bytes, size);
    draft->buffered += size;
    return true;
}

/* Returns whether all of it is on the disk. */
static bool close_draft(struct draft_file *draft, bool wanted) {
    if (draft->file < 0)
        return wanted;
    wanted = wanted && flush(draft) && (draft->in_place || check(draft, fsync(draft->file) == 0));
    return check(draft, close(draft->file) == 0) && wanted;
}

static bool put_in_place(struct draft_file *draft) {
    if (draft->temporary[0] && !check(draft, rename(draft->temporary, draft->path) == 0))
        return false;
    draft->temporary[0] = 0;
    return true;
}

/* The old data is set aside until the model is in place too, so that a failure can put it back. */
static bool put_both_in_place(struct draft_file *model, struct draft_file *data) {
    if (!data->temporary[0] || access(data->path, F_OK) != 0)
        return put_in_place(data) && put_in_place(model);
    char aside[PATH_MAX];
    int file = create_beside(data->path, aside);
    if (!check(data, file >= 0))
        return false;
    close(file);
    bool moved = check(data, rename(data->path, aside) == 0);
    bool placed = moved && put_in_place(data) && put_in_place(model);
    if (moved && !placed)
        (void)rename(aside, data->path);
    else
        unlink(aside);
    return placed;
}

/* Saving through a link replaces the file that it leads to. */
static bool name_drafts(const char *path, struct draft_file *model, struct draft_file *data) {
    struct stat about;
    model->in_place = stat(path, &about) == 0 && !S_ISREG(about.st_mode);
    if (model->in_place || !realpath(path, model->path))
        print(&(struct printer){model->path, PATH_MAX, 0}, "%s", path);
    struct printer printer = {data->path, PATH_MAX, 0};
    print(&printer, "%s.data", model->path);
    errno = ENAMETOOLONG;
    return check(model, printer.length < PATH_MAX);
}

static orun_status save(const struct saving *saving, struct draft_file *model, struct draft_file *data,
                        orun_error *error) {
    const char *slash = strrchr(data->path, '/');
    struct data_sink sink = {slash ? slash + 1 : data->path, write_draft, data};
    if (model->in_place && saving->external_data)
        return FAIL(error, ORUN_ERROR_ARGUMENT, "only a regular file can have external data");
    orun_status status =
        format_encode_model(saving, write_draft, model, model->in_place ? NULL : &sink, error);
    bool complete = close_draft(model, close_draft(data, status == ORUN_OK));
    if (complete && put_both_in_place(model, data))
        return ORUN_OK;
    if (data->temporary[0])
        unlink(data->temporary);
    if (model->temporary[0])
        unlink(model->temporary);
    return status;
}

orun_status format_save_file(const struct saving *saving, const char *path, orun_error *error) {
    struct pool pool = {.allocator = saving->module->pool.allocator};
    struct draft_file *model = POOL_NEW(&pool, struct draft_file, 2);
    if (!model)
        return FAIL_MEMORY(error);
    struct draft_file *data = model + 1;
    model->file = data->file = -1;
    orun_status status = name_drafts(path, model, data) ? save(saving, model, data, error) : ORUN_OK;
    if (model->failure || data->failure)
        status = FAIL(error, ORUN_ERROR_FILE, "%s", strerror(data->failure ? data->failure : model->failure));
    if (status != ORUN_OK)
        error_prepend(error, "%s: ", escape(data->failure ? data->path : path).chars);
    pool_release(&pool);
    return status;
}
