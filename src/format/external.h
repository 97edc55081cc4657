/* Weights that are kept in files beside the model. */
#ifndef FORMAT_EXTERNAL_H
#define FORMAT_EXTERNAL_H

#include "base/table.h"
#include "format/wire.h"

/* With no path, folder or files, external data is refused. */
struct external {
    const char *model_path;      /* data must be in its folder, or in that of the file that it links to */
    const char *folder;          /* for a model that has no path */
    const orun_data_file *files; /* in memory, which come before those in a folder */
    size_t file_count;
    bool lent; /* they outlive the model */
    struct pool *scratch;
    struct module *module; /* which lists the files that are read */
    struct table listed;   /* their names */
    const char *location;  /* of the file that is open, or NULL */
    struct source source;
};

/* Opens the file of a tensor that takes `size` bytes, as `external->source`, and checks that it holds them.
 */
orun_status external_find(struct external *external, const Onnx__TensorProto *tensor, uint64_t size,
                          uint64_t *offset, orun_error *error);
void external_close(struct external *external);

#endif
