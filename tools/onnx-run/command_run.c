/* `onnx-run MODEL`: runs a model once, and shows or saves its outputs. */
#include "commands.h"
#include "formats.h"
#include "json.h"
#include "runner.h"
#include "summary.h"

static orun_status save_outputs(struct task *task, const struct runner *runner) {
    const struct options *options = runner->options;
    const struct format *chosen = find_format(options->format ? options->format : "npy");
    TRY(make_folder(task, options->output_folder));
    for (size_t i = 0; i < runner->output_count; i++) {
        const orun_port *port = &runner->outputs[i];
        const char *path = format(task, "%s/output_%zu.%s", options->output_folder, i, chosen->extension);
        struct draft draft;
        TRY(draft_open(task, path, &draft));
        orun_status status = chosen->write(task, draft.stream, port, orun_output(runner->session, i));
        TRY(within(task, format(task, "output %s", quote(task, port->name)),
                   draft_close(task, &draft, status)));
    }
    return ORUN_OK;
}

static void print_outputs_json(struct task *task, const struct runner *runner) {
    printf("{\"outputs\": [");
    for (size_t i = 0; i < runner->output_count; i++) {
        const orun_value *value = orun_output(runner->session, i);
        printf(i ? ", {" : "{");
        write_json_members(task, stdout, runner->outputs[i].name, value);
        print_top_json(task, value, runner->options->top);
        putchar('}');
    }
    printf("]}\n");
}

orun_status command_run(struct task *task, const struct options *options) {
    struct runner runner;
    TRY(runner_open(task, options->operands[0], options, &runner));
    TRY(bind_inputs(task, &runner, options->random));
    TRY(orun_run(runner.session, &task->error));
    if (options->output_folder)
        TRY(save_outputs(task, &runner));
    if (options->json)
        print_outputs_json(task, &runner);
    else
        for (size_t i = 0; i < runner.output_count; i++)
            print_summary(task, runner.outputs[i].name, orun_output(runner.session, i), options->top);
    return ORUN_OK;
}
