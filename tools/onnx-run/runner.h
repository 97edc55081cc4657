/* A loaded model with its session, and the binding of inputs to it. */
#ifndef RUNNER_H
#define RUNNER_H

#include "results.h"

struct runner {
    const struct options *options;
    const char *path;
    orun_model *model;
    orun_session *session;
    orun_port *ports;   /* the inputs that a run needs, then those with defaults */
    bool *bound;        /* for each of the ports */
    orun_value *values; /* of those that are bound */
    size_t needed_count, port_count;
    const orun_port *outputs; /* the model's own, then those of --dump */
    size_t output_count;
    bool *tied_inputs, *tied_outputs;
    struct watch *watch; /* for --dump and --check-nan, or NULL */
    bool quiet;          /* whether to leave unsaid what is done to the inputs */

    /* What takes more than one run: a table that is not yet read, or recordings at their first frame. */
    struct table *table;
    struct track *tracks;
    size_t track_count;
};

/* These give an object to the task, and return it. */
orun_model *own_model(struct task *task, orun_model *model);
orun_graph *own_graph(struct task *task, orun_graph *graph);

/* What these make belongs to the task. */
orun_status open_session(struct task *task, const orun_model *model, const orun_session_options *options,
                         orun_session **session);
orun_status load_model(struct task *task, const char *path, const orun_options *options, orun_model **model);
orun_status load_graph(struct task *task, const char *path, const orun_options *options, orun_graph **graph);
orun_status runner_open(struct task *task, const char *path, const struct options *options,
                        struct runner *runner);

/* `port_count` if there is none of that name. */
size_t find_port(const struct runner *runner, const char *name);

/* Says that there is none, and which may have been meant. */
orun_status fail_no_input(struct task *task, const struct runner *runner, const char *name);

/* Such as "'x' float32[1,3], 'mask' bool[1]". */
const char *inputs_text(struct task *task, const struct runner *runner, bool only_missing);

/* Gives a port its value, again if need be. */
orun_status set_input(struct task *task, struct runner *runner, size_t port, const orun_value *value);
orun_status unset_inputs(struct task *task, struct runner *runner);

/* Runs the model, and looks for NaN if asked to. */
orun_status run_once(struct task *task, struct runner *runner);

/* Binds what -i and --data give, converted to suit the model: all of a table, and the first frame of a
 * recording. Inputs that are still missing are an error, unless `fill` asks for seeded values. Their data
 * belongs to the task. */
orun_status bind_inputs(struct task *task, struct runner *runner, bool fill);

/* The same, but inputs may stay missing. */
orun_status bind_given(struct task *task, struct runner *runner);

/* Like bind_inputs, but a lone table is left for run_inputs to read. */
orun_status open_inputs(struct task *task, struct runner *runner);

/* Runs as often as those inputs need. The results last until the next run. */
orun_status run_inputs(struct task *task, struct runner *runner, struct results *results);

/* Replaces all inputs by a folder's input_N.pb, just as they are. */
orun_status bind_data_set(struct task *task, struct runner *runner, const char *folder);

/* What follows NAME= in an argument of -i, or all of it. Fails if it names an input that there is not. */
orun_status argument_value(struct task *task, const struct runner *runner, const char *argument,
                           const char **value);

/* Makes a seeded value that suits an input, or one of zeros, and says so unless `quiet`. */
orun_status random_value(struct task *task, const orun_port *port, unsigned seed, bool quiet,
                         orun_value *value);
orun_status zero_value(struct task *task, const orun_port *port, bool quiet, orun_value *value);

#endif
