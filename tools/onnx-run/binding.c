/* Decides which input each given value is for, and fits the value to it. */
#include "binding.h"

#include "suggest.h"
#include "value.h"

#include <stdlib.h>
#include <string.h>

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
    add_first_axis(shape);
    return ORUN_OK;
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

size_t first_free_port(const struct runner *runner) {
    for (size_t port = 0; port < runner->needed_count; port++)
        if (!runner->bound[port] && !runner->tied_inputs[port])
            return port;
    for (size_t port = 0; port < runner->needed_count; port++)
        if (!runner->bound[port])
            return port;
    return runner->port_count; /* a default is overridden only by name */
}

orun_status claim_port(struct task *task, struct runner *runner, size_t port) {
    if (port >= runner->port_count)
        return FAIL(task, "no input is left for it; the model takes %s", inputs_text(task, runner, false));
    if (runner->bound[port])
        return FAIL(task, "the input %s is given twice", quote(task, runner->ports[port].name));
    runner->bound[port] = true;
    return ORUN_OK;
}

static orun_status bind_value(struct task *task, struct runner *runner, struct request request) {
    TRY(claim_port(task, runner, request.port));
    request.source.fact = runner->ports[request.port].fact;
    orun_value value;
    TRY(request.format->read(task, &request.source, &value));
    if (request.format->read == pb_read) /* its values own their elements */
        release_early(task, request.source.bytes.data);
    if (!request.exact)
        TRY(fit_tensor(task, request.source.fact, &value));
    return set_input(task, runner, request.port, &value);
}

/* Where a member of a bundle goes. numpy.savez names arrays arr_0, arr_1... if they are given no names. */
static size_t port_of_member(struct task *task, const struct runner *runner, struct request request,
                             const struct bundle *bundle, size_t index) {
    size_t named = find_port(runner, bundle->names.items[index]), free_count = 0;
    if (request.named)
        return bundle->names.count == 1 || named == request.port ? request.port : runner->port_count;
    for (size_t i = 0; i < runner->needed_count; i++)
        free_count += !runner->bound[i] && !runner->tied_inputs[i];
    bool in_order = (bundle->names.count == 1 && free_count == 1) ||
                    strcmp(bundle->names.items[index], format(task, "arr_%zu", index)) == 0;
    return named == runner->port_count && in_order ? first_free_port(runner) : named;
}

static orun_status bind_members(struct task *task, struct runner *runner, struct request request,
                                const struct bundle *bundle) {
    struct words unused = {0};
    for (size_t i = 0; i < bundle->names.count; i++) {
        struct request member = {.source = bundle->members[i],
                                 .format = request.format,
                                 .port = port_of_member(task, runner, request, bundle, i)};
        member.source.path = request.source.path;
        if (member.port == runner->port_count)
            append_word(task, &unused, bundle->names.items[i]);
        else
            TRY(within(task, quote(task, bundle->names.items[i]), bind_value(task, runner, member)));
    }
    if (unused.count == bundle->names.count && request.named)
        return FAIL(task, "it holds %s, of which none is %s", words_text(task, unused),
                    quote(task, runner->ports[request.port].name));
    for (size_t i = 0; !request.named && i < unused.count; i++)
        for (size_t port = 0; port < runner->port_count; port++)
            if (unused.count == bundle->names.count ||
                (!runner->bound[port] &&
                 *suggestion(task, unused.items[i], (struct words){1, &runner->ports[port].name})))
                return fail_no_input(task, runner, unused.items[i]);
    if (unused.count && !request.named)
        tell(task, &request.source,
             format(task, "left out %s, which the model does not take", words_text(task, unused)));
    return ORUN_OK;
}

static orun_status bind_bytes(struct task *task, struct runner *runner, struct request request) {
    struct bundle bundle = {0};
    if (request.format->read == pb_read && !request.named)
        request.port = port_of_pb(task, runner, request.source.bytes, request.port);
    if (request.port < runner->port_count)
        request.source.fact = runner->ports[request.port].fact;
    if (request.format->unpack)
        TRY(request.format->unpack(task, &request.source, &bundle));
    bool for_inputs = bundle.names.count && !(bundle.may_be_value && request.named);
    for (size_t i = 0; bundle.may_be_value && i < bundle.names.count; i++)
        for_inputs &= find_port(runner, bundle.names.items[i]) < runner->port_count;
    return for_inputs ? bind_members(task, runner, request, &bundle) : bind_value(task, runner, request);
}

static orun_status bind_file(struct task *task, struct runner *runner, struct request request,
                             struct queue *queue) {
    TRY(open_source(task, &request.source, &request.format));
    if (request.format->read)
        return bind_bytes(task, runner, request);
    if (request.named || request.format->content == SOUND)
        TRY(claim_port(task, runner, request.port));
    queue->requests = with_room(task, queue->requests, queue->count, sizeof request);
    queue->requests[queue->count++] = request;
    return ORUN_OK;
}

static orun_status bind_folder(struct task *task, struct runner *runner, const char *folder, bool exact) {
    struct listing files;
    TRY(list_folder(task, folder, "input_[0-9]*.pb", &files));
    for (size_t i = 0; i < files.count; i++) {
        struct request request = {{.path = files.paths[i]},
                                  find_format("pb"),
                                  strtoul(strrchr(files.paths[i], '_') + 1, NULL, 10),
                                  .exact = exact};
        TRY(read_file(task, files.paths[i], &request.source.bytes));
        TRY(within(task, escape(task, basename(files.paths[i])), bind_bytes(task, runner, request)));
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
    struct request request = {.source = {argument, .options = runner->options, .quiet = runner->quiet}};
    for (size_t i = 0; i < runner->port_count; i++) {
        size_t length = strlen(runner->ports[i].name);
        if (strncmp(argument, runner->ports[i].name, length) == 0 && argument[length] == '=' &&
            argument + length >= request.source.path && !file_exists(argument)) {
            request.source.path = argument + length + 1;
            request.port = i;
            request.named = true;
        }
    }
    return request;
}

orun_status argument_value(struct task *task, const struct runner *runner, const char *argument,
                           const char **value) {
    const char *text = *value = split_argument(runner, argument).source.path;
    if (names_file(text) || looks_like_json(text))
        return ORUN_OK;
    if (text == argument && strchr(text, '='))
        return fail_no_input(task, runner, format(task, "%.*s", (int)strcspn(text, "="), text));
    return FAIL(task, "%s is neither a file nor a JSON literal", quote(task, text));
}

static orun_status bind_argument(struct task *task, struct runner *runner, struct request request,
                                 struct queue *queue) {
    const char *text = request.source.path;
    if (!request.named)
        request.port = first_free_port(runner);
    if (names_file(text))
        return within(task, file_text(task, text), bind_file(task, runner, request, queue));
    request.format = find_format("json");
    request.source.path =
        request.port < runner->port_count
            ? format(task, "the literal for %s", quote(task, runner->ports[request.port].name))
            : "the literal";
    request.source.bytes = (struct bytes){format(task, "%s", text), strlen(text)};
    return within(task, request.source.path, bind_bytes(task, runner, request));
}

static orun_status bind_arguments(struct task *task, struct runner *runner, bool table_later) {
    const struct options *options = runner->options;
    struct queue queue = {0};
    if (options->data_folder)
        TRY(bind_folder(task, runner, options->data_folder, false));
    for (int named = 1; named >= 0; named--) /* so that the unnamed take the inputs that are left */
        for (size_t i = 0; i < options->inputs.count; i++) {
            struct request request = split_argument(runner, options->inputs.items[i]);
            TRY(argument_value(task, runner, options->inputs.items[i], &request.source.path));
            if (request.named == named)
                TRY(bind_argument(task, runner, request, &queue));
        }
    return bind_queue(task, runner, &queue, table_later);
}

static orun_status bind_missing(struct task *task, struct runner *runner, bool fill, const char *advice) {
    for (size_t i = 0; i < runner->needed_count; i++) {
        orun_value value;
        if (runner->bound[i] || !runner->tied_inputs[i])
            continue;
        TRY(zero_value(task, &runner->ports[i], runner->quiet, &value));
        TRY(set_input(task, runner, i, &value));
    }
    for (size_t i = 0; i < runner->needed_count; i++) {
        orun_value value = {.kind = ORUN_NONE};
        if (runner->bound[i])
            continue;
        if (fill)
            TRY(random_value(task, &runner->ports[i], (unsigned)i, runner->quiet, &value));
        else if (!orun_fact_optional(runner->ports[i].fact))
            return FAIL(task, "missing input %s%s", inputs_text(task, runner, true), advice);
        TRY(set_input(task, runner, i, &value));
    }
    return ORUN_OK;
}

static const char *advice_on_missing(struct task *task, const struct runner *runner) {
    if (runner->table)
        return advice_on_columns(task, runner);
    if (runner->track_count)
        return "; use -i NAME=VALUE, --rate HZ for a sample rate, or --tie OUTPUT=INPUT for a state";
    return "; use -i [NAME=]VALUE, --data DIR or --random";
}

orun_status bind_given(struct task *task, struct runner *runner) {
    return bind_arguments(task, runner, false);
}

orun_status bind_inputs(struct task *task, struct runner *runner, bool fill) {
    TRY(bind_given(task, runner));
    return bind_missing(task, runner, fill, advice_on_missing(task, runner));
}

orun_status open_inputs(struct task *task, struct runner *runner) {
    TRY(bind_arguments(task, runner, true));
    return bind_missing(task, runner, runner->options->random, advice_on_missing(task, runner));
}

orun_status bind_data_set(struct task *task, struct runner *runner, const char *folder) {
    TRY(unset_inputs(task, runner));
    TRY(bind_folder(task, runner, folder, true));
    return bind_missing(task, runner, false, "");
}
