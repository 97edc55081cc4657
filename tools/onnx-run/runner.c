/* Opens a model, ties its state, and runs it. */
#include "runner.h"

#include "suggest.h"
#include "value.h"
#include "watch.h"

#include <string.h>

static void release_model(void *model) {
    orun_model_free(model);
}

static void release_session(void *session) {
    orun_session_free(session);
}

static void release_graph(void *graph) {
    orun_graph_free(graph);
}

orun_model *own_model(struct task *task, orun_model *model) {
    return own(task, model, release_model);
}

orun_graph *own_graph(struct task *task, orun_graph *graph) {
    return own(task, graph, release_graph);
}

orun_status load_model(struct task *task, const char *path, const orun_options *options, orun_model **model) {
    TRY(orun_model_load(path, options, model, &task->error));
    own_model(task, *model);
    return ORUN_OK;
}

orun_status load_graph(struct task *task, const char *path, const orun_options *options, orun_graph **graph) {
    TRY(orun_graph_load(path, options, graph, &task->error));
    own_graph(task, *graph);
    return ORUN_OK;
}

orun_status open_session(struct task *task, const orun_model *model, const orun_session_options *options,
                         orun_session **session) {
    TRY(orun_session_create(model, options, session, &task->error));
    own(task, *session, release_session);
    return ORUN_OK;
}

size_t find_port(const struct runner *runner, const char *name) {
    size_t port = 0;
    while (port < runner->port_count && strcmp(runner->ports[port].name, name) != 0)
        port++;
    return port;
}

const char *inputs_text(struct task *task, const struct runner *runner, bool only_missing) {
    enum { MOST_SHOWN = 16 };
    const char *text = NULL;
    for (size_t i = 0, shown = 0; i < runner->needed_count; i++) {
        if (only_missing && runner->bound[i])
            continue;
        if (shown++ == MOST_SHOWN)
            return format(task, "%s, ...", text);
        text = format(task, "%s%s%s %s", text ? text : "", text ? ", " : "",
                      quote(task, runner->ports[i].name), fact_text(task, runner->ports[i].fact));
    }
    return text ? text : "none";
}

static struct words names_of(struct task *task, const orun_port *ports, size_t count) {
    struct words names = {0};
    for (size_t i = 0; i < count; i++)
        append_word(task, &names, ports[i].name);
    return names;
}

orun_status fail_no_input(struct task *task, const struct runner *runner, const char *name) {
    return FAIL(task, "the model has no input %s; it takes %s%s", quote(task, name),
                inputs_text(task, runner, false),
                suggestion(task, name, names_of(task, runner->ports, runner->port_count)));
}

static orun_status tie(struct task *task, struct runner *runner, const char *pair) {
    const char *equals = strchr(pair, '=');
    if (!equals)
        return FAIL(task, "expected OUTPUT=INPUT, not %s", quote(task, pair));
    const char *name = format(task, "%.*s", (int)(equals - pair), pair);
    size_t output = 0, input = find_port(runner, equals + 1);
    while (output < runner->output_count && strcmp(runner->outputs[output].name, name) != 0)
        output++;
    if (output == runner->output_count) {
        struct words names = names_of(task, runner->outputs, runner->output_count);
        return FAIL(task, "the model has no output %s; it gives %s%s", quote(task, name),
                    words_text(task, names), suggestion(task, name, names));
    }
    if (input == runner->port_count)
        return fail_no_input(task, runner, equals + 1);
    runner->tied_inputs[input] = runner->tied_outputs[output] = true;
    return orun_tie(runner->session, name, equals + 1, &task->error);
}

orun_status runner_open(struct task *task, const char *path, const struct options *options,
                        struct runner *runner) {
    *runner = (struct runner){.options = options, .path = path};
    orun_options load = options->load;
    if (options->dumps.count || options->check_nan)
        TRY(open_watch(task, path, options, &load, &runner->watch));
    TRY(load_model(task, path, &load, &runner->model));
    orun_session_options session_options = {.timeout = options->timeout, .threads = options->threads};
    TRY(open_session(task, runner->model, &session_options, &runner->session));

    size_t needed, default_count;
    const orun_port *inputs = orun_model_inputs(runner->model, &needed);
    const orun_port *defaults = orun_model_defaults(runner->model, &default_count);
    runner->needed_count = needed;
    runner->port_count = needed + default_count;
    runner->ports = allocate(task, runner->port_count, sizeof *runner->ports);
    runner->values = allocate(task, runner->port_count, sizeof *runner->values);
    runner->bound = allocate(task, runner->port_count, sizeof *runner->bound);
    for (size_t i = 0; i < runner->port_count; i++)
        runner->ports[i] = i < needed ? inputs[i] : defaults[i - needed];
    runner->outputs = orun_model_outputs(runner->model, &runner->output_count);
    if (runner->watch)
        runner->output_count = runner->watch->shown_count;
    runner->tied_inputs = allocate(task, runner->port_count, sizeof(bool));
    runner->tied_outputs = allocate(task, runner->output_count, sizeof(bool));
    for (size_t i = 0; i < options->ties.count; i++)
        TRY(within(task, "--tie", tie(task, runner, options->ties.items[i])));
    return ORUN_OK;
}

orun_status set_input(struct task *task, struct runner *runner, size_t port, const orun_value *value) {
    runner->bound[port] = true;
    runner->values[port] = *value;
    return orun_set_input(runner->session, runner->ports[port].name, value, &task->error);
}

orun_status unset_inputs(struct task *task, struct runner *runner) {
    for (size_t i = 0; i < runner->port_count; i++) {
        if (runner->bound[i])
            TRY(orun_set_input(runner->session, runner->ports[i].name, NULL, &task->error));
        runner->bound[i] = false;
    }
    return ORUN_OK;
}

orun_status run_once(struct task *task, struct runner *runner) {
    TRY(orun_run(runner->session, &task->error));
    return runner->options->check_nan ? find_nan(task, runner->watch, runner->session) : ORUN_OK;
}
