/* Writing a module as an ONNX model. */
#ifndef FORMAT_SAVE_H
#define FORMAT_SAVE_H

#include "graph/graph.h"

#include <onnxrun/values.h>

struct saving {
    const struct module *module;   /* one that `standardize` has made */
    const struct module *original; /* that it was made from, which has the facts */
    bool redeclared;    /* options have changed the inputs, so the file's own shapes may not hold */
    bool external_data; /* even if the model is small enough to do without */
};

/* Where tensors go that the model does not hold. */
struct data_sink {
    const char *location;
    orun_writer *write;
    void *context;
};

/* With NULL for `data`, a model that needs it is an error. */
orun_status format_encode_model(const struct saving *saving, orun_writer *write, void *context,
                                const struct data_sink *data, orun_error *error);

/* Leaves the files that are there as they were, unless it succeeds. */
orun_status format_save_file(const struct saving *saving, const char *path, orun_error *error);

#endif
