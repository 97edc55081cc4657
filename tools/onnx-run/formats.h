/* The file formats of values. What a reader makes belongs to the task. */
#ifndef FORMATS_H
#define FORMATS_H

#include "files.h"
#include "results.h"

/* A file, and the input or output that it is for. */
struct source {
    const char *path;
    FILE *file;          /* can seek; NULL for a literal or a member of a bundle */
    struct bytes bytes;  /* all of it, for a format that reads a value */
    struct json_t *json; /* for a member of a JSON bundle */
    const orun_fact *fact;
    const struct options *options;
    bool quiet; /* whether to leave unsaid what is done to it */
};

typedef orun_status value_reader(struct task *task, const struct source *source, orun_value *value);

/* A file with values for several inputs. */
struct bundle {
    struct words names;
    struct source *members;
    bool may_be_value; /* it is one value, unless all the names are those of inputs */
};

/* Leaves the bundle empty if the file is one value after all. */
typedef orun_status bundle_reader(struct task *task, const struct source *source, struct bundle *bundle);

/* Errors of the stream itself are for the caller to find. */
typedef orun_status result_writer(struct task *task, FILE *stream, struct result *result);

enum content {
    TENSOR_BYTES,
    TENSOR_TEXT,
    OTHER_BYTES, /* this and the rest give way to --input-format */
    TABLE,       /* see formats/table.h */
    SOUND        /* see formats/sound.h */
};

struct format {
    const char *extensions; /* with spaces between */
    enum content content;
    value_reader *read;
    result_writer *write;
    bool (*suits)(const struct result *result); /* NULL if `write` is for any result */
    bundle_reader *unpack;
};

value_reader npy_read, pb_read, json_read, raw_read, image_read;
bundle_reader npz_unpack, json_unpack_members;
result_writer npy_write, pb_write, json_write, raw_write, table_write, png_write, wav_write, flac_write;
bool looks_like_picture(const struct result *result);
bool looks_like_sound(const struct result *result);

/* The format with this extension, or NULL. */
const struct format *find_format(const char *extension);

/* The format that a path's extension names, or NULL. */
const struct format *format_of_path(const char *path);

/* Opens the file at the source's path, and finds its format. If that has a reader, it reads the bytes too. */
orun_status open_source(struct task *task, struct source *source, const struct format **chosen);

/* The name stored in a .pb file, read as the kind of value that `fact` describes. NULL if it is not one. */
const char *pb_name(struct task *task, struct bytes bytes, const orun_fact *fact);

/* Says what was done to a source. */
void tell(struct task *task, const struct source *source, const char *done);

#endif
