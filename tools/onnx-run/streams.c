/* Binds tables and recordings, and runs a model over their rows and frames. */
#include "binding.h"
#include "formats/sound.h"
#include "formats/table.h"
#include "progress.h"
#include "suggest.h"
#include "value.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>

enum { CELLS_AT_ONCE = 1 << 17, FEWEST_ROWS = 64, MOST_ROWS = 4096 };

struct track {
    size_t port;
    struct recording recording;
};

static orun_status bind_rows(struct task *task, struct runner *runner, const struct table *table,
                             size_t first, size_t count) {
    for (const struct field *field = table->fields; field < table->fields + table->input_count; field++) {
        orun_value rows = field_rows(field, first, count);
        TRY(set_input(task, runner, find_port(runner, field->port.name), &rows));
    }
    return ORUN_OK;
}

static orun_status check_listed_inputs(struct task *task, const struct runner *runner) {
    struct words lists = runner->options->table.columns;
    for (size_t i = 0, unnamed = 0; i < lists.count; i++) {
        const char *equals = strrchr(lists.items[i], '=');
        const char *name =
            equals ? format(task, "%.*s", (int)(equals - lists.items[i]), lists.items[i]) : NULL;
        if (name && find_port(runner, name) == runner->port_count)
            return fail_no_input(task, runner, name);
        if (!name && unnamed++)
            return FAIL(task, "only one list can be without NAME=; put commas between its columns");
    }
    return ORUN_OK;
}

static orun_status bind_table(struct task *task, struct runner *runner, const struct request *request,
                              bool later) {
    TRY(within(task, "--columns", check_listed_inputs(task, runner)));
    orun_port *ports = allocate(task, runner->port_count, sizeof *ports);
    size_t count = 0;
    for (size_t i = 0; i < runner->port_count; i++)
        if (request->named ? i == request->port
                           : i < runner->needed_count && !runner->bound[i] && !runner->tied_inputs[i])
            ports[count++] = runner->ports[i];
    if (!count)
        return claim_port(task, runner, runner->port_count);
    struct table *table = allocate(task, 1, sizeof *table);
    TRY(open_table(task, &request->source, ports, count, table));
    for (size_t i = 0; i < table->input_count; i++)
        runner->bound[find_port(runner, table->fields[i].port.name)] = true;
    if (later) {
        runner->table = table;
        return ORUN_OK;
    }
    TRY(read_rows(task, table, SIZE_MAX, &count));
    describe_table(task, table);
    return bind_rows(task, runner, table, 0, count);
}

const char *advice_on_columns(struct task *task, const struct runner *runner) {
    const struct survey *survey = &runner->table->survey;
    size_t port = first_free_port(runner);
    if (port == runner->port_count)
        return "";
    if (!survey->header)
        return "; the table has no header to name its columns, so use --columns NAME=NUMBER";
    return format(task, "; the table's columns are %s, and --columns NAME=COLUMN chooses one%s",
                  words_text(task, survey->names), suggestion(task, runner->ports[port].name, survey->names));
}

static size_t find_rate_port(struct task *task, const struct runner *runner) {
    static const char *const names[] = {"sr", "samplerate", "samplingrate"};
    for (size_t port = 0; port < runner->needed_count; port++) {
        orun_shape shape = fact_shape(runner->ports[port].fact);
        for (size_t i = 0; shape.rank >= 0 && orun_shape_count(&shape) == 1 && i < COUNT_OF(names); i++)
            if (strcmp(loose_name(task, runner->ports[port].name), names[i]) == 0)
                return port;
    }
    return runner->port_count;
}

/* A model may have an input for the rate. That and --rate each stand for the other. */
static orun_status agree_on_rate(struct task *task, struct runner *runner, int *rate) {
    *rate = runner->options->sound.rate;
    size_t port = find_rate_port(task, runner);
    if (port == runner->port_count || !is_real(orun_fact_type(runner->ports[port].fact)))
        return ORUN_OK;
    if (!runner->bound[port] && *rate) {
        orun_value value;
        *(int32_t *)new_tensor(task, ORUN_INT32, fact_shape(runner->ports[port].fact), &value) = *rate;
        TRY(convert_tensor(task, &value, orun_fact_type(runner->ports[port].fact)));
        return set_input(task, runner, port, &value);
    }
    if (!runner->bound[port] || !runner->values[port].data)
        return ORUN_OK;
    double given = number_at(&runner->values[port], 0);
    if (!(given >= 1 && given <= INT_MAX && given == trunc(given)) || (*rate && given != *rate))
        return FAIL(task, "the input %s is %g, which is not %s", quote(task, runner->ports[port].name), given,
                    *rate ? "the --rate" : "a sample rate");
    *rate = (int)given;
    return ORUN_OK;
}

static orun_status bind_frame(struct task *task, struct runner *runner, struct track *track) {
    orun_value frame;
    TRY(next_frame(task, &track->recording, &frame));
    return set_input(task, runner, track->port, &frame);
}

static orun_status bind_recording(struct task *task, struct runner *runner, const struct request *request) {
    struct source source = request->source;
    source.fact = runner->ports[request->port].fact;
    runner->tracks = with_room(task, runner->tracks, runner->track_count, sizeof *runner->tracks);
    struct track *track = &runner->tracks[runner->track_count++];
    track->port = request->port;
    int rate;
    TRY(agree_on_rate(task, runner, &rate));
    if (!rate && track != runner->tracks)
        rate = runner->tracks->recording.framing.rate;
    TRY(open_recording(task, &source, rate, &track->recording));
    return bind_frame(task, runner, track);
}

orun_status bind_queue(struct task *task, struct runner *runner, const struct queue *queue,
                       bool table_later) {
    runner->table = NULL;
    runner->tracks = NULL;
    runner->track_count = 0;
    for (size_t i = 0; i < queue->count; i++) {
        const struct request *request = &queue->requests[i];
        TRY(within(task, file_text(task, request->source.path),
                   request->format->content == SOUND
                       ? bind_recording(task, runner, request)
                       : bind_table(task, runner, request, table_later && queue->count == 1)));
    }
    if (runner->options->table.keep && !runner->table)
        return FAIL(task, "--keep needs one table as the input");
    return ORUN_OK;
}

/* A state is no result of a stream. */
static orun_status start_results(struct task *task, const struct runner *runner, bool joined,
                                 struct results *results) {
    const struct table *table = runner->table;
    *results = (struct results){allocate(task, runner->output_count, sizeof *results->items), .rows = 0};
    if (runner->track_count)
        results->framing = runner->tracks->recording.framing;
    for (size_t i = 0; i < runner->output_count; i++)
        if (!joined || !runner->tied_outputs[i] || runner->output_count == runner->options->ties.count)
            results->items[results->count++] = (struct result){
                runner->outputs[i], i, .options = runner->options, .framing = results->framing};
    results->kept_count = table ? table->field_count - table->input_count : 0;
    results->kept = allocate(task, results->kept_count, sizeof *results->kept);
    for (size_t i = 0; i < results->kept_count; i++)
        results->kept[i].port = table->fields[table->input_count + i].port;
    for (size_t i = 0; joined && i < results->count + results->kept_count; i++)
        TRY(open_spool(task, result_or_kept(results, i)));
    return ORUN_OK;
}

static void set_rows(struct results *results, size_t rows) {
    for (size_t i = 0; i < results->count; i++)
        if (row_count(&results->items[i].whole) != (int64_t)rows)
            return;
    results->rows = rows;
    for (size_t i = 0; i < results->count + results->kept_count; i++)
        result_or_kept(results, i)->by_rows = true;
}

static orun_status finish_results(struct task *task, struct results *results, size_t rows) {
    for (size_t i = 0; i < results->count + results->kept_count; i++)
        TRY(finish_pieces(task, result_or_kept(results, i)));
    set_rows(results, rows);
    return ORUN_OK;
}

static orun_status run_whole(struct task *task, struct runner *runner, struct results *results) {
    TRY(run_once(task, runner));
    TRY(start_results(task, runner, false, results));
    for (size_t i = 0; i < results->count; i++)
        results->items[i].whole = *orun_output(runner->session, i);
    return ORUN_OK;
}

static orun_status add_outputs(struct task *task, const struct runner *runner, struct results *results,
                               size_t rows) {
    for (struct result *result = results->items; result < results->items + results->count; result++)
        TRY(add_piece(task, result, orun_output(runner->session, result->position), rows));
    return ORUN_OK;
}

static orun_status run_frame(struct task *task, struct runner *runner, size_t frame,
                             struct results *results) {
    for (size_t i = 0; frame && i < runner->track_count; i++)
        if (runner->tracks[i].recording.frame_count > 1 || runner->options->sound.frame)
            TRY(bind_frame(task, runner, &runner->tracks[i]));
    TRY(run_once(task, runner));
    return add_outputs(task, runner, results, 1);
}

static orun_status run_frames(struct task *task, struct runner *runner, size_t count,
                              struct results *results) {
    TRY(start_results(task, runner, true, results));
    for (size_t frame = 0; frame < count; frame++) {
        struct task part = {0};
        if (end_part(task, &part, run_frame(&part, runner, frame, results)) != ORUN_OK)
            return FAIL(task, "frame %zu: %s", frame, task->error.message);
        if (!runner->quiet)
            show_progress((double)frame / (double)count, frame, "frames");
    }
    return finish_results(task, results, count);
}

/* Asks the graph, with a symbol for the number of the table's rows and the sizes of all else as they are. */
static orun_status prove_rows_separate(struct task *task, const struct runner *runner) {
    const struct table *table = runner->table;
    orun_shape_option *shapes = allocate(task, runner->port_count, sizeof *shapes);
    orun_options load = runner->options->load;
    load.shapes = shapes;
    load.shape_count = load.dim_count = 0;
    load.extra_outputs = runner->options->dumps.items;
    load.extra_output_count = runner->options->dumps.count;
    for (size_t port = 0; port < runner->port_count; port++) {
        const char *name = runner->ports[port].name;
        if (port >= runner->needed_count && runner->bound[port])
            return FAIL(task, "the default of %s is overridden", quote(task, name));
        if (port >= runner->needed_count)
            continue;
        const struct field *field = table->fields, *end = field + table->input_count;
        while (field < end && field->port.name != name)
            field++;
        const orun_shape *shape = field < end ? &field->value.shape : &runner->values[port].shape;
        const char *dims = field < end ? "table_rows" : "";
        for (int axis = field < end; axis < shape->rank; axis++)
            dims = format(task, "%s%s%" PRId64, dims, axis ? "," : "", shape->dims[axis]);
        shapes[load.shape_count++] = (orun_shape_option){name, dims};
    }
    if (!is_regular_file(runner->path))
        return FAIL(task, "the model cannot be read again to see whether it mixes the rows");
    orun_graph *graph;
    TRY(load_graph(task, runner->path, &load, &graph));
    return orun_graph_check_rows(graph, "table_rows", &task->error);
}

static orun_status run_rows(struct task *task, struct runner *runner, size_t count, struct results *results) {
    const struct table *table = runner->table;
    size_t step = table->pace == ONE_ROW ? 1 : count;
    for (size_t first = 0; first < count; first += step) {
        TRY(bind_rows(task, runner, table, first, step));
        if (run_once(task, runner) != ORUN_OK)
            return FAIL(task, "from data row %zu: %s", table->rows.count - count + first + 1,
                        task->error.message);
        TRY(add_outputs(task, runner, results, step));
        for (size_t i = 0; i < results->kept_count; i++) {
            orun_value rows = some_rows(&table->fields[table->input_count + i].value, first, step);
            TRY(add_piece(task, &results->kept[i], &rows, step));
        }
    }
    return ORUN_OK;
}

static orun_status read_table(struct task *task, struct table *table, size_t most, size_t *count) {
    return within(task, file_text(task, table->source.path), read_rows(task, table, most, count));
}

static orun_status read_and_run(struct task *task, struct runner *runner, size_t most,
                                struct results *results) {
    size_t count;
    TRY(read_table(task, runner->table, most, &count));
    return run_rows(task, runner, count, results);
}

/* The table has just read all of its rows. */
static orun_status run_whole_table(struct task *task, struct runner *runner, struct results *results) {
    const struct table *table = runner->table;
    describe_table(task, table);
    TRY(within(task, file_text(task, table->source.path),
               bind_rows(task, runner, table, 0, table->rows.count)));
    TRY(run_whole(task, runner, results));
    set_rows(results, table->rows.count);
    for (size_t i = 0; i < results->kept_count; i++)
        results->kept[i].whole = table->fields[table->input_count + i].value;
    if (results->kept_count && !results->rows)
        return FAIL(task, "--keep needs outputs that have a row for each of the table's");
    return ORUN_OK;
}

static size_t rows_at_once(const struct table *table) {
    size_t rows = CELLS_AT_ONCE / table->survey.names.count,
           given = (size_t)table->source.options->table.rows;
    if (table->pace == ALL_ROWS || given)
        return table->pace == ALL_ROWS ? SIZE_MAX : given;
    return rows < FEWEST_ROWS ? FEWEST_ROWS : rows > MOST_ROWS ? MOST_ROWS : rows;
}

static bool may_run_in_parts(const struct runner *runner) {
    if (runner->table->pace == ONE_ROW || runner->options->table.rows)
        return true;
    struct task task = {0};
    bool proven = prove_rows_separate(&task, runner) == ORUN_OK;
    if (!proven)
        tell(&task, &runner->table->source,
             format(&task, "all rows are run at once, since %s; --rows N runs N at a time",
                    task.error.message));
    task_end(&task);
    return proven;
}

static orun_status run_table(struct task *task, struct runner *runner, struct results *results) {
    struct table *table = runner->table;
    if (table->pace == ANY_ROWS && runner->options->ties.count && !runner->options->table.rows)
        table->pace = ONE_ROW;
    size_t most = rows_at_once(table), count;
    TRY(read_table(task, table, most, &count));
    if (table->ended && (table->pace != ONE_ROW || count == 1))
        return run_whole_table(task, runner, results);
    if (!may_run_in_parts(runner)) {
        TRY(rewind_table(task, table));
        TRY(read_table(task, table, SIZE_MAX, &count));
        return run_whole_table(task, runner, results);
    }
    TRY(start_results(task, runner, true, results));
    TRY(run_rows(task, runner, count, results));
    for (double size = (double)file_size(table->source.file); !table->ended;) {
        struct task part = {0};
        TRY(end_part(task, &part, read_and_run(&part, runner, most, results)));
        if (!runner->quiet)
            show_progress((double)ftello(table->source.file) / size, table->rows.count, "rows");
    }
    describe_table(task, table);
    if (table->pace == ONE_ROW)
        tell(task, &table->source, "ran one row at a time");
    return finish_results(task, results, table->rows.count);
}

orun_status run_inputs(struct task *task, struct runner *runner, struct results *results) {
    size_t frames = 0;
    for (size_t i = 0; i < runner->track_count; i++)
        frames = runner->tracks[i].recording.frame_count > frames ? runner->tracks[i].recording.frame_count
                                                                  : frames;
    orun_status status = runner->table ? run_table(task, runner, results)
                         : frames > 1  ? run_frames(task, runner, frames, results)
                                       : run_whole(task, runner, results);
    clear_progress();
    return status;
}
