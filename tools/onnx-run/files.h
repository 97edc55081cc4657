/* Reading files and folders, and writing files whole or not at all. */
#ifndef FILES_H
#define FILES_H

#include "task.h"

/* A zero follows the last byte. */
struct bytes {
    char *data;
    size_t size;
};

bool file_exists(const char *path);
bool is_regular_file(const char *path);
bool is_folder(const char *path);
orun_status read_file(struct task *task, const char *path, struct bytes *bytes);

/* Whether open_file would find it. */
bool names_file(const char *text);

/* Opens a file, or stdin for "-", so that it can seek: a pipe is copied to a temporary file. */
orun_status open_file(struct task *task, const char *path, FILE **file);
orun_status read_stream(struct task *task, FILE *file, const char *path, struct bytes *bytes);

/* 0 for anything but a regular file. */
int64_t file_size(FILE *file);

/* Reads memory as a file. */
FILE *open_bytes(struct task *task, struct bytes bytes);

/* A path for a message, or "stdin". */
const char *file_text(struct task *task, const char *path);

/* A file in $TMPDIR that has no name, and goes with the task. */
orun_status open_scratch(struct task *task, FILE **file);

/* For an error in writing one. */
orun_status fail_scratch(struct task *task);

struct listing {
    size_t count;
    const char **paths;
};

/* What a folder holds whose name matches a shell pattern, in natural order: 2 before 10. */
orun_status list_folder(struct task *task, const char *folder, const char *pattern, struct listing *listing);

/* Makes a folder and any that are missing above it. */
orun_status make_folder(struct task *task, const char *path);

/* A file that takes its name only once all of it is written. */
struct draft {
    const char *path, *target, *temporary;
    FILE *stream;
};

orun_status draft_open(struct task *task, const char *path, struct draft *draft);

/* Fails unless all that was written has reached the file. */
orun_status draft_flush(struct task *task, const struct draft *draft);

/* Keeps the file if `status`, that of writing it, is ORUN_OK. Otherwise removes it and passes that on. */
orun_status draft_close(struct task *task, const struct draft *draft, orun_status status);

#endif
