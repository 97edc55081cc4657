/* A loaded model with its session, and the binding of inputs to it. */
#ifndef RUNNER_H
#define RUNNER_H

#include "options.h"

struct runner {
    const struct options *options;
    orun_model *model;
    orun_session *session;
    orun_port *ports;   /* the inputs that a run needs, then those with defaults */
    bool *bound;        /* for each of the ports */
    orun_value *values; /* of those that are bound */
    size_t needed_count, port_count;
    const orun_port *outputs;
    size_t output_count;
};

/* The model and the session belong to the task. */
orun_status load_model(struct task *task, const char *path, const orun_options *options, orun_model **model);
orun_status runner_open(struct task *task, const char *path, const struct options *options,
                        struct runner *runner);

/* Binds what -i and --data give, converted to suit the model. Inputs that are still missing are an error,
 * unless `fill` asks for seeded values. Their data belongs to the task. */
orun_status bind_inputs(struct task *task, struct runner *runner, bool fill);

/* The same, but inputs may stay missing. */
orun_status bind_given(struct task *task, struct runner *runner);

/* Replaces all inputs by a folder's input_N.pb, just as they are. */
orun_status bind_data_set(struct task *task, struct runner *runner, const char *folder);

/* Makes a seeded value that suits an input, and says so. */
orun_status random_value(struct task *task, const orun_port *port, unsigned seed, orun_value *value);

#endif
