/* The Graphviz form of `onnx-run info`: shapes on the edges, weights inside their nodes, subgraphs in frames.
 */
#include "info.h"
#include "value.h"

#include <stdlib.h>
#include <string.h>

/* Where a value comes from. Names repeat between subgraphs, so values are told apart by address. */
struct origin {
    const orun_value_info *value;
    char letter; /* i for an input, n for a node */
    size_t index;
};

struct drawing {
    struct task *task;
    struct origin *origins; /* sorted */
    size_t origin_count;
};

static int by_address(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)((const struct origin *)left)->value;
    uintptr_t b = (uintptr_t)((const struct origin *)right)->value;
    return (a > b) - (a < b);
}

static struct drawing find_origins(struct task *task, const orun_graph_info *graph) {
    size_t most = graph->input_count, count = 0;
    for (size_t i = 0; i < graph->node_count; i++)
        most += graph->nodes[i].output_count;
    struct origin *origins = allocate(task, most, sizeof *origins);
    for (size_t i = 0; i < graph->input_count; i++)
        origins[count++] = (struct origin){graph->inputs[i], 'i', i};
    for (size_t i = 0; i < graph->node_count; i++)
        for (size_t j = 0; j < graph->nodes[i].output_count; j++)
            if (graph->nodes[i].outputs[j])
                origins[count++] = (struct origin){graph->nodes[i].outputs[j], 'n', i};
    qsort(origins, count, sizeof *origins, by_address);
    return (struct drawing){task, origins, count};
}

static const struct origin *origin_of(const struct drawing *drawing, const orun_value_info *value) {
    return bsearch(&(struct origin){.value = value}, drawing->origins, drawing->origin_count,
                   sizeof *drawing->origins, by_address);
}

/* Prints text that is already safe for a terminal, inside a quoted DOT string. */
static void print_label(const char *text) {
    for (; *text; text++)
        if (*text == '&')
            printf("&amp;");
        else
            printf(*text == '"' || *text == '\\' ? "\\%c" : "%c", *text);
}

static void print_ports(struct task *task, char letter, const orun_value_info *const *ports, size_t count) {
    for (size_t i = 0; i < count; i++) {
        printf("  %c%zu [shape=ellipse, fillcolor=\"#fdf0d5\", label=\"", letter, i);
        print_label(escape(task, ports[i]->name));
        printf("\"];\n");
    }
}

static void print_node(const struct drawing *drawing, const orun_node_info *node, size_t index) {
    printf("  n%zu [label=\"", index);
    print_label(escape(drawing->task, node->op));
    printf(node->name[0] ? "\\n" : "");
    print_label(escape(drawing->task, node->name));
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !origin_of(drawing, node->inputs[i])) {
            printf("\\n");
            if (!node->inputs[i]->constant) { /* an input of a subgraph */
                print_label(escape(drawing->task, node->inputs[i]->name));
                printf(": ");
            }
            print_label(fact_text(drawing->task, node->inputs[i]->fact));
        }
    printf("\"];\n");
}

/* Draws the nodes at `first`'s depth and below that share its subgraph, and returns the index after them. */
static size_t print_nodes(const struct drawing *drawing, const orun_graph_info *graph, size_t first) {
    const orun_node_info *nodes = graph->nodes;
    size_t i = first;
    while (i < graph->node_count && nodes[i].depth == nodes[first].depth &&
           (!nodes[i].graph || strcmp(nodes[i].graph, nodes[first].graph) == 0)) {
        size_t holder = i++;
        print_node(drawing, &nodes[holder], holder);
        while (i < graph->node_count && nodes[i].depth > nodes[holder].depth) {
            size_t start = i;
            printf("  subgraph cluster_%zu {\n  label=\"", start);
            print_label(escape(drawing->task, nodes[start].graph));
            printf("\";\n");
            i = print_nodes(drawing, graph, start);
            printf("  }\n  n%zu -> n%zu [style=dashed, ltail=cluster_%zu];\n", i - 1, holder, start);
        }
    }
    return i;
}

static void print_edge(const struct drawing *drawing, const orun_value_info *value, char letter,
                       size_t index) {
    const struct origin *origin = origin_of(drawing, value);
    if (!origin)
        return;
    printf("  %c%zu -> %c%zu [label=\" ", origin->letter, origin->index, letter, index);
    print_label(fact_text(drawing->task, value->fact));
    printf("\"];\n");
}

void print_info_dot(struct task *task, const orun_graph_info *graph) {
    struct drawing drawing = find_origins(task, graph);
    printf("digraph model {\n"
           "  graph [compound=true, ranksep=0.3, fontname=Helvetica, fontsize=11];\n"
           "  node [shape=box, style=\"rounded,filled\", fillcolor=\"#e3eefa\", fontname=Helvetica, "
           "fontsize=11];\n"
           "  edge [fontname=Helvetica, fontsize=10];\n");
    print_ports(task, 'i', graph->inputs, graph->input_count);
    print_ports(task, 'o', graph->outputs, graph->output_count);
    print_nodes(&drawing, graph, 0);
    for (size_t i = 0; i < graph->node_count; i++)
        for (size_t j = 0; j < graph->nodes[i].input_count; j++)
            print_edge(&drawing, graph->nodes[i].inputs[j], 'n', i);
    for (size_t i = 0; i < graph->output_count; i++)
        print_edge(&drawing, graph->outputs[i], 'o', i);
    printf("}\n");
}
