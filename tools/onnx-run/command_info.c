/* `onnx-run info`: describes a model without running it. */
#include "commands.h"
#include "info.h"
#include "runner.h"

static void add_costs(struct task *task, const struct options *options, struct report *report) {
    for (size_t i = 0; i < report->graph->node_count; i++) {
        double flops = report->graph->nodes[i].flops;
        report->flops += flops > 0 ? flops : 0;
        report->unknown_cost += flops < 0;
    }
    struct task planning = {0};
    orun_model *model;
    if (load_model(&planning, options->operands[0], &options->load, &model) != ORUN_OK ||
        orun_model_arena_bytes(model, &report->arena_bytes, &planning.error) != ORUN_OK)
        report->why_no_arena = format(task, "%s", planning.error.message);
    task_end(&planning);
}

orun_status command_info(struct task *task, const struct options *options) {
    orun_graph *graph;
    struct report report = {0};
    TRY(load_graph(task, options->operands[0], &options->load, &graph));
    if (options->optimized)
        TRY(orun_graph_optimize(graph, &task->error));
    TRY(orun_graph_describe(graph, &report.graph, &task->error));

    if (options->dot) {
        print_info_dot(task, report.graph);
    } else {
        add_costs(task, options, &report);
        (options->json ? print_info_json : print_info_text)(task, &report);
    }
    fflush(stdout); /* so that on a terminal the warnings come last, where they are seen */
    size_t warnings = report.graph->warning_count;
    for (size_t i = 0; i < warnings; i++)
        note("warning: %s", report.graph->warnings[i]);
    if (options->strict && warnings)
        return FAIL(task, "%zu declaration%s with what the operators compute", warnings,
                    warnings == 1 ? " disagrees" : "s disagree");
    return ORUN_OK;
}
