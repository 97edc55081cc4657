/* The readable form of `onnx-run info`. The totals come last, where a long list of nodes leaves them in view.
 */
#include "info.h"
#include "value.h"

#include <inttypes.h>
#include <string.h>

static void print_ports(struct task *task, const char *heading, const orun_value_info *const *ports,
                        size_t count) {
    enum { WIDEST_NAME = 40 };
    int width = 0;
    for (size_t i = 0; i < count; i++) {
        int length = (int)strnlen(escape(task, ports[i]->name), WIDEST_NAME);
        width = length > width ? length : width;
    }
    for (size_t i = 0; i < count; i++)
        printf("%-12s%-*s  %s\n", i ? "" : heading, width, escape(task, ports[i]->name),
               fact_text(task, ports[i]->fact));
}

static void print_facts(struct task *task, const orun_value_info *const *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        printf("%s%s", i ? ", " : "", values[i] ? fact_text(task, values[i]->fact) : "_");
}

/* Weights are counted where they are used, so a shared one counts at each use. */
static int64_t node_parameters(const orun_node_info *node) {
    int64_t count = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        const orun_value *constant = node->inputs[i] ? node->inputs[i]->constant : NULL;
        if (constant && constant->kind == ORUN_TENSOR)
            count += orun_shape_count(&constant->shape);
    }
    return count;
}

static void print_node(const orun_node_info *node, const orun_node_info *previous) {
    struct task task = {0};
    int indent = 2 * node->depth;
    if (node->graph &&
        (previous->depth < node->depth || !previous->graph || strcmp(previous->graph, node->graph) != 0))
        printf("%21s%*s%s:\n", "", indent - 1, "", escape(&task, node->graph));
    int64_t parameters = node_parameters(node);
    printf("%8s %10s  %*s",
           node->flops < 0   ? "?"
           : node->flops > 0 ? amount_text(&task, node->flops, "")
                             : "",
           parameters ? format(&task, "%" PRId64, parameters) : "", indent, "");
    const char *name =
        node->name[0] || !node->output_count || !node->outputs[0] ? node->name : node->outputs[0]->name;
    printf("%s %s: ", escape(&task, node->op), quote(&task, name));
    print_facts(&task, node->inputs, node->input_count);
    printf(node->input_count ? " -> " : "-> ");
    print_facts(&task, node->outputs, node->output_count);
    putchar('\n');
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->why_dyn)
            printf("%23s%*s%s is not fully known: %s\n", "", indent, "", quote(&task, node->outputs[i]->name),
                   escape(&task, node->outputs[i]->why_dyn));
    task_end(&task);
}

static void print_origin(struct task *task, const orun_graph_info *graph) {
    enum { LONGEST_VALUE = 80 };
    printf("graph       %s, IR version %" PRId64 "\n", quote(task, graph->name), graph->ir_version);
    if (graph->producer[0])
        printf("producer    %s %s\n", escape(task, graph->producer), escape(task, graph->producer_version));
    for (size_t i = 0; i < graph->opset_count; i++) {
        const orun_opset *opset = &graph->opsets[i];
        printf("%-12s%s %" PRId64 "\n", i ? "" : "opsets",
               opset->domain[0] ? escape(task, opset->domain) : "ai.onnx", opset->version);
    }
    for (size_t i = 0; i < graph->metadata_count; i++) {
        const char *value = graph->metadata[i].value;
        size_t length = strnlen(value, LONGEST_VALUE);
        while (length && (value[length] & 0xC0) == 0x80) /* not within a character */
            length--;
        printf("%-12s%s: %s%s\n", i ? "" : "metadata", escape(task, graph->metadata[i].key),
               escape_bytes(task, value, length), value[length] ? "..." : "");
    }
}

void print_info_text(struct task *task, const struct report *report) {
    const orun_graph_info *graph = report->graph;
    printf("    FLOP parameters  node\n");
    for (size_t i = 0; i < graph->node_count; i++)
        print_node(&graph->nodes[i], &graph->nodes[i ? i - 1 : 0]);
    putchar('\n');
    print_origin(task, graph);
    print_ports(task, "inputs", graph->inputs, graph->input_count);
    if (graph->default_count)
        printf("defaults    %zu more input%s, which --json lists\n", graph->default_count,
               graph->default_count == 1 ? "" : "s");
    print_ports(task, "outputs", graph->outputs, graph->output_count);
    printf("nodes       %zu\n", graph->node_count);
    printf("parameters  %" PRId64 " (%s)\n", graph->parameter_count,
           amount_text(task, (double)graph->parameter_bytes, "B"));
    if (report->unknown_cost)
        printf("arithmetic  unknown in %zu of the nodes, whose shapes are not fixed\n", report->unknown_cost);
    else
        printf("arithmetic  %s\n", amount_text(task, report->flops, "FLOP"));
    if (report->why_no_arena)
        printf("arena       unknown: %s\n", report->why_no_arena);
    else
        printf("arena       %s\n", amount_text(task, (double)report->arena_bytes, "B"));
}
