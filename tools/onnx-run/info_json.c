/* The JSON form of `onnx-run info`. Values and nodes are written as they are made, a line each. */
#include "info.h"
#include "json.h"
#include "value.h"

#include <string.h>

static json_t *dim_json(struct task *task, const orun_fact *fact, int axis) {
    if (orun_fact_dim(fact, axis) >= 0)
        return json_integer(orun_fact_dim(fact, axis));
    char probe;
    size_t size = orun_fact_print_dim(fact, axis, &probe, 1) + 1;
    char *text = allocate(task, size, 1);
    orun_fact_print_dim(fact, axis, text, size);
    return json_name(task, strcmp(text, "?") == 0 ? NULL : text);
}

static json_t *value_json(const orun_value_info *value) {
    struct task task = {0};
    const orun_fact *fact = value->fact;
    json_t *shape = orun_fact_rank(fact) < 0 ? json_null() : json_array();
    for (int axis = 0; axis < orun_fact_rank(fact); axis++)
        json_array_append_new(shape, dim_json(&task, fact, axis));
    orun_type type = orun_fact_type(fact);
    json_t *object = json_pack("{so ss? so ss}", "name", json_name(&task, value->name), "dtype",
                               type == ORUN_DYN_TYPE ? NULL : orun_type_name(type), "shape", shape, "fact",
                               fact_text(&task, fact));
    if (value->why_dyn)
        json_object_set_new(object, "why_dyn", json_name(&task, value->why_dyn));
    task_end(&task);
    return object;
}

static void print_values(const char *key, const orun_value_info *const *values, size_t count) {
    printf("\"%s\": [", key);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? ",\n  " : "\n  ", stdout);
        dump_json(stdout, value_json(values[i]));
    }
    fputs("],\n ", stdout);
}

static json_t *names_json(struct task *task, const orun_value_info *const *values, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_name(task, values[i] ? values[i]->name : ""));
    return list;
}

static void print_nodes(struct task *task, const orun_graph_info *graph) {
    fputs("\"nodes\": [", stdout);
    for (const orun_node_info *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        fputs(node > graph->nodes ? ",\n  " : "\n  ", stdout);
        dump_json(stdout, json_pack("{so so so si so so so so}", "name", json_name(task, node->name),
                                    "domain", json_name(task, node->domain), "op", json_name(task, node->op),
                                    "depth", node->depth, "graph", json_name(task, node->graph), "inputs",
                                    names_json(task, node->inputs, node->input_count), "outputs",
                                    names_json(task, node->outputs, node->output_count), "flops",
                                    node->flops < 0 ? json_null() : json_real(node->flops)));
    }
    putchar(']');
}

void print_info_json(struct task *task, const struct report *report) {
    const orun_graph_info *graph = report->graph;
    json_t *opsets = json_array(), *metadata = json_array(), *warnings = json_array();
    for (size_t i = 0; i < graph->opset_count; i++)
        json_array_append_new(opsets, json_pack("{so sI}", "domain", json_name(task, graph->opsets[i].domain),
                                                "version", (json_int_t)graph->opsets[i].version));
    for (size_t i = 0; i < graph->metadata_count; i++)
        json_array_append_new(metadata, json_pack("{so so}", "key", json_name(task, graph->metadata[i].key),
                                                  "value", json_name(task, graph->metadata[i].value)));
    for (size_t i = 0; i < graph->warning_count; i++)
        json_array_append_new(warnings, json_name(task, graph->warnings[i]));
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"name", json_name(task, graph->name)},
        {"producer", json_name(task, graph->producer)},
        {"producer_version", json_name(task, graph->producer_version)},
        {"ir_version", json_integer(graph->ir_version)},
        {"opsets", opsets},
        {"metadata", metadata},
        {"parameters", json_integer(graph->parameter_count)},
        {"parameter_bytes", json_integer(graph->parameter_bytes)},
        {"flops", report->unknown_cost ? json_null() : json_real(report->flops)},
        {"arena_bytes", report->why_no_arena ? json_null() : json_integer((json_int_t)report->arena_bytes)},
        {"warnings", warnings},
    };
    putchar('{');
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        printf("\"%s\": ", members[i].key);
        dump_json(stdout, members[i].value);
        fputs(",\n ", stdout);
    }
    print_values("inputs", graph->inputs, graph->input_count);
    print_values("defaults", graph->defaults, graph->default_count);
    print_values("outputs", graph->outputs, graph->output_count);
    print_values("values", graph->values, graph->value_count);
    print_nodes(task, graph);
    puts("}");
}
