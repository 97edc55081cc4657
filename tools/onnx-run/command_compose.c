/* `onnx-run compose`: makes one model of several, and saves it. */
#include "commands.h"
#include "loose_value.h"
#include "runner.h"
#include "value.h"

#include <string.h>
#include <sys/stat.h>

static const char *const combinators[] = {
    [ORUN_ADD] = "add", [ORUN_CHAIN] = "chain", [ORUN_CONCAT] = "concat"};

/* Past the last if there is none of that name. */
static size_t find_combinator(const char *name) {
    size_t index = 0;
    while (index < COUNT_OF(combinators) && strcmp(combinators[index], name) != 0)
        index++;
    return index;
}

orun_status check_compose(struct task *task, const struct options *options) {
    if (options->help || options->version || !options->operand_count)
        return ORUN_OK;
    if (find_combinator(options->operands[0]) == COUNT_OF(combinators))
        return FAIL(task, "expected add, chain or concat, not %s", quote(task, options->operands[0]));
    return options->compose.file ? ORUN_OK : FAIL(task, "say where the model goes, with -o FILE");
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* A file that is named twice is loaded once, so that its weights are shared. */
static orun_status load_operands(struct task *task, const orun_options *options, char *const *paths,
                                 size_t count, orun_graph **models) {
    for (size_t i = 0; i < count; i++) {
        for (size_t earlier = 0; earlier < i && !models[i]; earlier++)
            models[i] = is_same_file(paths[earlier], paths[i]) ? models[earlier] : NULL;
        if (!models[i])
            TRY(load_graph(task, paths[i], options, &models[i]));
    }
    return ORUN_OK;
}

static orun_status read_samples(struct task *task, const struct options *options, struct words texts,
                                const orun_value **samples, size_t *count) {
    orun_value *values = allocate(task, texts.count, sizeof *values);
    orun_port port;
    TRY(make_port(task, "sample", "float32", &port));
    for (size_t i = 0; i < texts.count; i++)
        TRY(read_loose_value(task, options, texts.items[i], port, &values[i]));
    *samples = values;
    *count = texts.count;
    return ORUN_OK;
}

static void print_ports(struct task *task, const char *side, const orun_value_info *const *ports,
                        size_t count) {
    for (size_t i = 0; i < count; i++)
        printf("%-7s%s %s\n", side, escape(task, ports[i]->name), fact_text(task, ports[i]->fact));
}

orun_status command_compose(struct task *task, const struct options *options) {
    char *const *paths = options->operands + 1;
    size_t count = options->operand_count - 1;
    orun_graph **models = allocate(task, count, sizeof *models), *graph;
    TRY(load_operands(task, &options->load, paths, count, models));
    orun_compose_options composing = {.allocator = options->load.allocator,
                                      .names = (const char *const *)paths};
    TRY(read_samples(task, options, options->compose.sample_inputs, &composing.sample_inputs,
                     &composing.sample_input_count));
    TRY(read_samples(task, options, options->compose.sample_outputs, &composing.sample_outputs,
                     &composing.sample_output_count));
    TRY(orun_compose(find_combinator(options->operands[0]), models, count, &composing, &graph, &task->error));
    own_graph(task, graph);
    const orun_graph_info *info;
    TRY(orun_graph_describe(graph, &info, &task->error));
    TRY(orun_graph_save(graph, options->compose.file, &options->compose.save, &task->error));
    print_ports(task, "input", info->inputs, info->input_count);
    print_ports(task, "output", info->outputs, info->output_count);
    return ORUN_OK;
}
