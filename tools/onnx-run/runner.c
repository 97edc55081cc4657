/* Opens a model, decides which input each given value is for, and fits the value to it. */
#include "runner.h"

#include "formats.h"
#include "value.h"

#include <stdlib.h>
#include <string.h>

static void release_model(void *model) {
    orun_model_free(model);
}

static void release_session(void *session) {
    orun_session_free(session);
}

orun_status load_model(struct task *task, const char *path, const orun_options *options, orun_model **model) {
    TRY(orun_model_load(path, options, model, &task->error));
    own(task, *model, release_model);
    return ORUN_OK;
}

orun_status runner_open(struct task *task, const char *path, const struct options *options,
                        struct runner *runner) {
    *runner = (struct runner){.options = options};
    TRY(load_model(task, path, &options->load, &runner->model));
    orun_session_options session_options = {.threads = options->threads};
    TRY(orun_session_create(runner->model, &session_options, &runner->session, &task->error));
    own(task, runner->session, release_session);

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
    return ORUN_OK;
}

/* Such as "'x' float32[1,3], 'mask' bool[1]". */
static const char *inputs_text(struct task *task, const struct runner *runner, bool only_missing) {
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

static orun_status fit_tensor(struct task *task, const orun_fact *fact, orun_value *tensor) {
    if (tensor->kind != ORUN_TENSOR || orun_fact_kind(fact) != ORUN_TENSOR)
        return ORUN_OK;
    if (orun_fact_type(fact) != ORUN_DYN_TYPE)
        TRY(convert_tensor(task, tensor, orun_fact_type(fact)));
    orun_shape *shape = &tensor->shape;
    if (orun_fact_rank(fact) != shape->rank + 1 ||
        (orun_fact_dim(fact, 0) != 1 && orun_fact_dim(fact, 0) >= 0))
        return ORUN_OK;
    for (int axis = 0; axis < shape->rank; axis++)
        if (orun_fact_dim(fact, axis + 1) >= 0 && orun_fact_dim(fact, axis + 1) != shape->dims[axis])
            return ORUN_OK; /* the library's error should show the shape as it was given */
    memmove(shape->dims + 1, shape->dims, (size_t)shape->rank++ * sizeof *shape->dims);
    shape->dims[0] = 1;
    return ORUN_OK;
}

static orun_status set_input(struct task *task, struct runner *runner, size_t index,
                             const orun_value *value) {
    if (runner->bound[index])
        return FAIL(task, "the input %s is given twice", quote(task, runner->ports[index].name));
    runner->bound[index] = true;
    runner->values[index] = *value;
    return orun_set_input(runner->session, runner->ports[index].name, value, &task->error);
}

/* The port that a .pb file names, or else `position`. Its name can be read only as the right message. */
static size_t port_of_pb(struct task *task, const struct runner *runner, struct bytes bytes,
                         size_t position) {
    if (runner->port_count == 1 && position == 0)
        return 0;
    const char *tensor_name = pb_name(task, bytes, NULL);
    for (size_t i = 0; i < runner->port_count; i++) {
        const orun_fact *fact = runner->ports[i].fact;
        bool plain = orun_fact_kind(fact) == ORUN_TENSOR && !orun_fact_optional(fact);
        const char *name = plain ? tensor_name : pb_name(task, bytes, fact);
        if (name && strcmp(name, runner->ports[i].name) == 0)
            return i;
    }
    return position;
}

/* One value on its way to an input. */
struct request {
    const char *text; /* a path or a JSON literal */
    size_t port;
    bool named; /* whether the user chose the port; if not, a .pb file may */
    bool exact; /* no conversion, and no batch axis */
};

static orun_status bind_source(struct task *task, struct runner *runner, struct request request) {
    struct source source = {.path = request.text, .options = runner->options};
    value_reader *reader = json_read;
    if (file_exists(request.text)) {
        TRY(read_file(task, request.text, &source.bytes));
        TRY(find_reader(task, request.text, &reader));
    } else {
        source.bytes = (struct bytes){format(task, "%s", request.text), strlen(request.text)};
    }
    if (reader == pb_read && !request.named)
        request.port = port_of_pb(task, runner, source.bytes, request.port);
    if (request.port >= runner->port_count)
        return FAIL(task, "no input is left for it; the model takes %s", inputs_text(task, runner, false));
    source.fact = runner->ports[request.port].fact;
    orun_value value;
    TRY(reader(task, &source, &value));
    if (reader == pb_read) /* its values own their elements */
        release_early(task, source.bytes.data);
    if (!request.exact)
        TRY(fit_tensor(task, source.fact, &value));
    return set_input(task, runner, request.port, &value);
}

static orun_status bind_folder(struct task *task, struct runner *runner, const char *folder, bool exact) {
    struct listing files;
    TRY(list_folder(task, folder, "input_[0-9]*.pb", &files));
    for (size_t i = 0; i < files.count; i++) {
        size_t position = strtoul(strrchr(files.paths[i], '_') + 1, NULL, 10);
        TRY(within(task, escape(task, basename(files.paths[i])),
                   bind_source(task, runner, (struct request){files.paths[i], position, false, exact})));
    }
    return ORUN_OK;
}

static bool looks_like_json(const char *text) {
    static const char *const words[] = {"true", "false", "null"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcmp(text, words[i]) == 0)
            return true;
    text += strspn(text, " \t\r\n");
    return *text && (strchr("[{\"", *text) || !text[strspn(text, "0123456789+-.eE ")]);
}

/* Names, paths and literals may all hold `=`, so the longest name of an input that fits decides. */
static struct request split_argument(const struct runner *runner, const char *argument) {
    struct request request = {.text = argument};
    for (size_t i = 0; i < runner->port_count; i++) {
        size_t length = strlen(runner->ports[i].name);
        if (strncmp(argument, runner->ports[i].name, length) == 0 && argument[length] == '=' &&
            argument + length >= request.text)
            request = (struct request){argument + length + 1, i, true, false};
    }
    return request;
}

static orun_status bind_argument(struct task *task, struct runner *runner, struct request request) {
    const char *text = request.text;
    if (!file_exists(text) && !looks_like_json(text)) {
        if (!request.named && strchr(text, '='))
            return FAIL(task, "the model has no input %s; it takes %s",
                        quote(task, format(task, "%.*s", (int)strcspn(text, "="), text)),
                        inputs_text(task, runner, false));
        return FAIL(task, "%s is neither a file nor a JSON literal", quote(task, text));
    }
    while (!request.named && request.port < runner->needed_count && runner->bound[request.port])
        request.port++;
    if (!request.named && request.port == runner->needed_count)
        request.port = runner->port_count; /* a default is overridden only by name */
    const char *context =
        file_exists(text) ? escape(task, text)
        : request.port < runner->port_count
            ? format(task, "the literal for %s", quote(task, runner->ports[request.port].name))
            : "the literal";
    return within(task, context, bind_source(task, runner, request));
}

static orun_status bind_missing(struct task *task, struct runner *runner, bool fill, const char *advice) {
    for (size_t i = 0; i < runner->needed_count; i++) {
        orun_value value = {.kind = ORUN_NONE};
        if (runner->bound[i])
            continue;
        if (fill)
            TRY(random_value(task, &runner->ports[i], (unsigned)i, &value));
        else if (!orun_fact_optional(runner->ports[i].fact))
            return FAIL(task, "missing input %s%s", inputs_text(task, runner, true), advice);
        TRY(set_input(task, runner, i, &value));
    }
    return ORUN_OK;
}

orun_status bind_given(struct task *task, struct runner *runner) {
    const struct options *options = runner->options;
    if (options->data_folder)
        TRY(bind_folder(task, runner, options->data_folder, false));
    for (int named = 1; named >= 0; named--) /* so that the unnamed take the inputs that are left */
        for (size_t i = 0; i < options->inputs.count; i++) {
            struct request request = split_argument(runner, options->inputs.items[i]);
            if (request.named == named)
                TRY(bind_argument(task, runner, request));
        }
    return ORUN_OK;
}

orun_status bind_inputs(struct task *task, struct runner *runner, bool fill) {
    TRY(bind_given(task, runner));
    return bind_missing(task, runner, fill, "; use -i [NAME=]VALUE, --data DIR or --random");
}

orun_status bind_data_set(struct task *task, struct runner *runner, const char *folder) {
    for (size_t i = 0; i < runner->port_count; i++) {
        if (runner->bound[i])
            TRY(orun_set_input(runner->session, runner->ports[i].name, NULL, &task->error));
        runner->bound[i] = false;
    }
    TRY(bind_folder(task, runner, folder, true));
    return bind_missing(task, runner, false, "");
}
