/* The file formats of values. What a reader makes belongs to the task. */
#ifndef FORMATS_H
#define FORMATS_H

#include "files.h"
#include "options.h"

/* A file's contents, and the input or output that they are for. */
struct source {
    const char *path;
    struct bytes bytes;
    const orun_fact *fact;
    const struct options *options;
};

typedef orun_status value_reader(struct task *task, const struct source *source, orun_value *value);

/* Errors of the stream itself are for the caller to find. */
typedef orun_status value_writer(struct task *task, FILE *stream, const orun_port *port,
                                 const orun_value *value);

struct format {
    const char *extension;
    value_reader *read;  /* or NULL */
    value_writer *write; /* or NULL */
};

value_reader npy_read, pb_read, json_read, image_read;
value_writer npy_write, pb_write, json_write, csv_write;

/* The format that writes files with this extension, or NULL. */
const struct format *find_format(const char *extension);

/* The reader for a file, by its extension. */
orun_status find_reader(struct task *task, const char *path, value_reader **reader);

/* The name stored in a .pb file, read as the kind of value that `fact` describes. NULL if it is not one. */
const char *pb_name(struct task *task, struct bytes bytes, const orun_fact *fact);

#endif
