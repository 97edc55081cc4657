/* What a model is made of. */
#ifndef API_MODEL_H
#define API_MODEL_H

#include "base/table.h"
#include "runtime/program.h"

#include <onnxrun/model.h>

struct orun_model {
    struct pool pool;
    struct program program;
    /* The module as it was loaded, if it has defaults. A session that overrides some makes its own program
     * from this, as the model's has folded them. */
    struct module *source;
    size_t input_count, default_count, output_count;
    size_t first_output, port_count; /* among the ports */
    orun_port *ports;                /* the inputs, the defaults, the outputs */
    struct table inputs, outputs;    /* from names to ports; the defaults count as inputs */
};

/* Takes over a module, whatever happens, and makes it ready. Call it in the default floating-point mode. */
orun_status model_create(struct module *module, const orun_options *options, orun_model **created,
                         orun_error *error);

#endif
