/* Reads a batch of sequences, has the library run it, and reports the results. */
#include "sequences.h"

#include "binding.h"
#include "loose_value.h"
#include "value.h"

#include <string.h>

/* The rank of one sequence. */
static int rank_of(const orun_port *port) {
    return orun_fact_rank(port->fact) > 0 ? orun_fact_rank(port->fact) : 2;
}

/* JSON's `[]` does not say what its rows would be like, so it takes them from `like`. */
static void shape_empty(orun_value *tensor, int rank, const orun_shape *like) {
    if (element_count(tensor) || tensor->shape.rank >= rank || rank > ORUN_MAX_RANK)
        return;
    for (; tensor->shape.rank < rank; tensor->shape.rank++) {
        int axis = like->rank - (rank - tensor->shape.rank);
        tensor->shape.dims[tensor->shape.rank] = axis > 0 && like->dims[axis] > 0 ? like->dims[axis] : 0;
    }
}

static orun_status fit_rows(struct task *task, const orun_port *port, int rank, const orun_shape *like,
                            orun_value *rows) {
    if (rows->kind != ORUN_TENSOR)
        return FAIL(task, "expected a tensor of rows, not a %s", value_text(task, rows));
    shape_empty(rows, rank, like);
    return orun_fact_type(port->fact) ? convert_tensor(task, rows, orun_fact_type(port->fact)) : ORUN_OK;
}

static orun_status fit_list(struct task *task, const orun_port *port, const orun_value *list) {
    orun_value *items = (orun_value *)list->items;
    orun_shape like = fact_shape(port->fact);
    for (size_t i = list->count; i--;)
        like = items[i].shape.rank == rank_of(port) ? items[i].shape : like;
    for (size_t i = 0; i < list->count; i++)
        TRY(fit_rows(task, port, rank_of(port), &like, &items[i]));
    return ORUN_OK;
}

static orun_status run(struct task *task, struct runner *runner, size_t port, const orun_batch *batch,
                       const orun_batch **batches) {
    TRY(claim_port(task, runner, port));
    TRY(bind_inputs(task, runner, runner->options->random));
    return orun_run_batch(runner->session, runner->ports[port].name, batch, runner->options->sequences.gap,
                          batches, &task->error);
}

/* Of one sequence of a list, or with SIZE_MAX of the whole batch. */
static struct results results_of(struct task *task, const struct runner *runner, const orun_batch *batches,
                                 size_t sequence) {
    struct results results = {allocate(task, runner->output_count, sizeof *results.items),
                              .count = runner->output_count};
    bool by_rows = sequence != SIZE_MAX || batches->form == ORUN_PLAIN || batches->form == ORUN_RAGGED;
    for (size_t i = 0; i < results.count; i++) {
        orun_value whole = sequence == SIZE_MAX ? batches[i].value : batches[i].value.items[sequence];
        results.items[i] =
            (struct result){runner->outputs[i], i, whole, .by_rows = by_rows, .options = runner->options};
        results.rows = by_rows ? (size_t)whole.shape.dims[0] : 0;
    }
    return results;
}

orun_status run_file_sequences(struct task *task, struct runner *runner, struct reporter *reporter,
                               const char *prefix, struct words files, const char *const *folders) {
    size_t port = prefix[0] ? find_port(runner, format(task, "%.*s", (int)strlen(prefix) - 1, prefix)) : 0;
    if (port >= runner->port_count)
        return claim_port(task, runner, port);
    if (runner->options->sequences.lengths)
        return FAIL(task, "--lengths is for one value that holds all the sequences, not for several files");
    orun_value *items = allocate(task, files.count, sizeof *items);
    for (size_t i = 0; i < files.count; i++)
        TRY(read_loose_value(task, runner->options, files.items[i], runner->ports[port], &items[i]));
    orun_batch batch = {ORUN_LISTED, .value = {.kind = ORUN_SEQUENCE, .count = files.count, .items = items}};
    const orun_batch *batches;
    TRY(fit_list(task, &runner->ports[port], &batch.value));
    for (size_t i = 1; i < files.count; i++) {
        orun_value first = some_rows(items, 0, 0), other = some_rows(&items[i], 0, 0);
        if (strcmp(value_text(task, &first), value_text(task, &other)) != 0)
            return FAIL(task, "%s is %s and %s is %s, but their rows must be alike",
                        quote(task, files.items[0]), value_text(task, items), quote(task, files.items[i]),
                        value_text(task, &items[i]));
    }
    TRY(run(task, runner, port, &batch, &batches));
    for (size_t i = 0; i < files.count; i++) {
        struct results results = results_of(task, runner, batches, i);
        TRY(report_results(task, reporter, &results, files.items[i], folders[i]));
    }
    return ORUN_OK;
}

/* A file, a JSON list, or numbers with commas between. */
static orun_status read_lengths(struct task *task, const char *text, orun_batch *batch) {
    orun_port port;
    orun_value lengths;
    TRY(make_port(task, "lengths", "int64[?]", &port));
    text = text[strspn(text, "0123456789-, ")] || strcmp(text, "-") == 0 ? text : format(task, "[%s]", text);
    TRY(read_loose_value(task, &(struct options){0}, text, port, &lengths));
    if (lengths.shape.rank != 1)
        return FAIL(task, "expected a list, not %s", value_text(task, &lengths));
    TRY(convert_tensor(task, &lengths, ORUN_INT64));
    batch->lengths = lengths.data;
    batch->count = element_count(&lengths);
    return ORUN_OK;
}

static orun_status read_with_lengths(struct task *task, const struct options *options, const char *text,
                                     const orun_port *port, orun_batch *batch) {
    orun_shape like = fact_shape(port->fact);
    TRY(within(task, "--lengths", read_lengths(task, options->sequences.lengths, batch)));
    TRY(read_loose_value(task, options, text, *port, &batch->value));
    bool padded = options->sequences.time_major || batch->value.shape.rank > rank_of(port);
    batch->form = !padded ? ORUN_RAGGED : options->sequences.time_major ? ORUN_TIME_MAJOR : ORUN_BATCH_MAJOR;
    return fit_rows(task, port, rank_of(port) + padded, &like, &batch->value);
}

static orun_status stack_rows(struct task *task, orun_value *list) {
    const orun_value *rows = list->items;
    size_t count = list->count, bytes = element_count(rows) * orun_type_size(rows->type);
    for (size_t i = 0; i < count; i++)
        if (rows[i].shape.rank == ORUN_MAX_RANK ||
            strcmp(value_text(task, rows), value_text(task, &rows[i])) != 0)
            return FAIL(task, "expected a list of sequences or of rows that are alike, not of %s and %s",
                        value_text(task, rows), value_text(task, &rows[i]));
    orun_shape shape = rows->shape;
    add_first_axis(&shape);
    shape.dims[0] = (int64_t)count;
    char *data = new_tensor(task, rows->type, shape, list);
    for (size_t i = 0; i < count; i++)
        memcpy(data + i * bytes, rows[i].data, bytes);
    return ORUN_OK;
}

/* Only JSON can hold sequences of different lengths. It is read as a list of them, whose members may turn out
 * to be rows. */
static orun_status read_without_lengths(struct task *task, const struct options *options, const char *text,
                                        const orun_port *port, orun_batch *batch) {
    const struct format *named =
        options->input_format ? find_format(options->input_format) : format_of_path(text);
    orun_port list = *port;
    if (named == find_format("json") || !file_exists(text))
        TRY(make_port(task, port->name,
                      format(task, "sequence<%s>", orun_type_name(orun_fact_type(port->fact))), &list));
    orun_value *value = &batch->value;
    TRY(read_loose_value(task, options, text, list, value));
    bool listed = value->kind == ORUN_SEQUENCE;
    for (size_t i = 0; listed && i < value->count; i++)
        listed = value->items[i].shape.rank >= rank_of(port) || !element_count(&value->items[i]);
    batch->form = listed ? ORUN_LISTED : ORUN_PLAIN;
    if (listed)
        return fit_list(task, port, value);
    if (value->kind == ORUN_SEQUENCE)
        TRY(stack_rows(task, value));
    if (value->shape.rank > rank_of(port))
        return FAIL(task, "a padded batch, such as this %s, needs --lengths", value_text(task, value));
    return fit_rows(task, port, rank_of(port), &value->shape, value);
}

/* Takes the argument of -i that is for the first input out of `options`. NULL if there is none. */
static orun_status take_batch(struct task *task, const struct runner *runner, struct options *options,
                              const char **text) {
    const char *prefix = format(task, "%s=", runner->ports->name);
    *text = NULL;
    options->inputs = (struct words){0};
    for (size_t i = 0; i < runner->options->inputs.count; i++) {
        const char *argument = runner->options->inputs.items[i], *value;
        TRY(argument_value(task, runner, argument, &value));
        if (!*text && (value == argument || strncmp(argument, prefix, strlen(prefix)) == 0))
            *text = value;
        else
            append_word(task, &options->inputs, argument);
    }
    return ORUN_OK;
}

orun_status run_batch_value(struct task *task, struct runner *runner, struct reporter *reporter) {
    struct options *others = allocate(task, 1, sizeof *others);
    const char *text = NULL;
    *others = *runner->options;
    if (runner->needed_count)
        TRY(take_batch(task, runner, others, &text));
    if (!text)
        return FAIL(task, "--sequences needs a batch for the model's first input, after -i");
    runner->options = others;
    orun_batch batch = {0};
    const orun_batch *batches;
    TRY((others->sequences.lengths ? read_with_lengths : read_without_lengths)(task, others, text,
                                                                               runner->ports, &batch));
    TRY(run(task, runner, 0, &batch, &batches));
    struct results results = results_of(task, runner, batches, SIZE_MAX);
    return report_results(task, reporter, &results, NULL, others->output_folder);
}
