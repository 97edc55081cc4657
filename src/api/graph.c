/* Loads a graph for inspection, and describes it as <onnxrun/graph.h> says. */
#include "api/graph.h"

#include "api/load.h"
#include "infer/rows.h"
#include "optimize/optimize.h"
#include "runtime/evaluate.h"

#include <string.h>

/* All that is said of one value. */
struct entry {
    orun_value_info info;
    orun_fact fact;
    orun_value constant;
};

struct orun_graph {
    struct module *module;
    bool optimized, redeclared;
    struct pool pool; /* of the description */
    bool exhausted;
    orun_graph_info info;
    struct entry **entries; /* by value id, made on first mention */
    LIST(orun_node_info) nodes;
    LIST(const orun_value_info *) values;
};

orun_status graph_wrap(struct module *module, orun_graph **graph, orun_error *error) {
    *graph = NULL;
    orun_status status = infer_module(module, TRUST_DECLARED, evaluate_node, error);
    if (status == ORUN_OK)
        *graph = POOL_NEW(&module->pool, orun_graph, 1);
    if (!*graph) {
        module_free(module);
        return status != ORUN_OK ? status : FAIL_MEMORY(error);
    }
    **graph = (orun_graph){.module = module, .pool.allocator = module->pool.allocator};
    return ORUN_OK;
}

orun_status graph_module(const orun_graph *graph, const struct module **module, orun_error *error) {
    if (!graph)
        return FAIL(error, ORUN_ERROR_ARGUMENT, "the graph is NULL");
    *module = graph->module;
    return graph->optimized ? FAIL(error, ORUN_ERROR_UNSUPPORTED,
                                   "an optimized graph can only be described; use it as it was loaded")
                            : ORUN_OK;
}

bool graph_redeclared(const orun_graph *graph) {
    return graph->redeclared;
}

static orun_status load_graph(const char *path, const void *bytes, size_t size, const orun_options *options,
                              orun_graph **graph, orun_error *error) {
    struct module *module;
    *graph = NULL;
    TRY(load_module(path, bytes, size, options, false, &module, error));
    TRY(graph_wrap(module, graph, error));
    (*graph)->redeclared = options && (options->dim_count || options->shape_count);
    return ORUN_OK;
}

orun_status orun_graph_load(const char *path, const orun_options *options, orun_graph **graph,
                            orun_error *error) {
    return load_graph(path ? path : "", NULL, 0, options, graph, error);
}

orun_status orun_graph_load_memory(const void *bytes, size_t size, const orun_options *options,
                                   orun_graph **graph, orun_error *error) {
    return load_graph(NULL, bytes, size, options, graph, error);
}

static void drop_description(orun_graph *graph) {
    pool_release(&graph->pool);
    *graph = (orun_graph){graph->module, graph->optimized, graph->redeclared, .pool = graph->pool};
}

void orun_graph_free(orun_graph *graph) {
    if (!graph)
        return;
    drop_description(graph);
    module_free(graph->module);
}

orun_status orun_graph_optimize(orun_graph *graph, orun_error *error) {
    struct module *module = graph->module;
    size_t warning_count = module->warnings.count;
    graph->optimized = true;
    drop_description(graph);
    TRY(optimize_module(module, evaluate_node, error));
    TRY(infer_module(module, TRUST_DECLARED, evaluate_node, error));
    module->warnings.count = warning_count; /* loading has already found these */
    return ORUN_OK;
}

orun_status orun_graph_check_rows(const orun_graph *graph, const char *symbol, orun_error *error) {
    const struct module *source;
    TRY(graph_module(graph, &source, error));
    struct module *module = module_clone(source);
    if (!module)
        return FAIL_MEMORY(error);
    orun_status status = infer_separate_rows(module, symbol, evaluate_node, error);
    module_free(module);
    return status;
}

/* Describing goes on when memory runs out, and fails at the end. */
static void *allocate(orun_graph *graph, size_t count, size_t size) {
    void *objects = pool_allocate(&graph->pool, count, size);
    graph->exhausted |= !objects;
    return objects;
}

static const char *describe_dyn(orun_graph *graph, const struct value *value) {
    const struct value *source = value->dyn_source;
    if (!value->why_dyn || !fact_has_dyn(&value->fact))
        return NULL;
    if (source == value)
        return value->why_dyn;
    char reason[2 * sizeof(struct text)];
    print(&(struct printer){reason, sizeof reason, 0}, "it follows from %s: %s", quote(source->name).chars,
          value->why_dyn);
    const char *copy = pool_string(&graph->pool, reason, strlen(reason));
    graph->exhausted |= !copy;
    return copy;
}

static const orun_value_info *describe_value(orun_graph *graph, const struct value *value) {
    if (!value)
        return NULL;
    struct entry *entry = graph->entries[value->id];
    if (entry)
        return &entry->info;
    entry = graph->entries[value->id] = allocate(graph, 1, sizeof *entry);
    if (!entry)
        return NULL;
    entry->fact = (orun_fact){value->fact, graph->module->symbols};
    entry->info = (orun_value_info){.name = value->name, .fact = &entry->fact};
    if (value->producer || !value->fact.data) {
        entry->info.why_dyn = describe_dyn(graph, value);
        return &entry->info;
    }
    entry->constant = fact_tensor(&value->fact);
    entry->info.constant = &entry->constant;
    graph->info.parameter_count += fact_count(&value->fact);
    graph->info.parameter_bytes += (int64_t)tensor_bytes(&entry->constant);
    if (value->packed)
        entry->constant.data = NULL;
    return &entry->info;
}

static const orun_value_info **describe_values(orun_graph *graph, struct value *const *values, size_t count) {
    const orun_value_info **infos = allocate(graph, count, sizeof *infos);
    for (size_t i = 0; infos && i < count; i++)
        infos[i] = describe_value(graph, values[i]);
    return infos;
}

static double count_flops(orun_graph *graph, const struct node *node) {
    if (!node->op->flops)
        return 0;
    int places = node->input_count + node->output_count;
    struct fact **facts = allocate(graph, (size_t)places, sizeof *facts), left_out = fact_dyn();
    for (int i = 0; facts && i < places; i++) {
        bool input = i < node->input_count;
        struct value *value = input ? node->inputs[i] : node->outputs[i - node->input_count];
        if (value && fact_count(&value->fact) < 0)
            return -1;
        facts[i] = value ? &value->fact : input ? NULL : &left_out;
    }
    if (!facts)
        return -1;
    return node->op->flops(&(struct rule){
        .node = node, .inputs = facts, .outputs = facts + node->input_count, .pool = &graph->pool});
}

static void describe_nodes(orun_graph *graph, const struct graph *source, int depth, const char *attribute) {
    FOR_EACH_NODE (node, source) {
        orun_node_info info = {.name = node->name,
                               .domain = op_domain(node->op),
                               .op = node->op->name,
                               .depth = depth,
                               .graph = attribute,
                               .input_count = (size_t)node->input_count,
                               .output_count = (size_t)node->output_count,
                               .flops = count_flops(graph, node)};
        info.inputs = describe_values(graph, node->inputs, info.input_count);
        info.outputs = describe_values(graph, node->outputs, info.output_count);
        graph->exhausted |= !LIST_PUSH(&graph->pool, graph->nodes, info);
        for (int i = 0; !graph->exhausted && i < node->output_count; i++)
            if (info.outputs[i])
                graph->exhausted |= !LIST_PUSH(&graph->pool, graph->values, info.outputs[i]);
        FOR_EACH_SUBGRAPH (sub, node)
            describe_nodes(graph, sub->graph, depth + 1, sub->name);
    }
}

static void describe_module(orun_graph *graph) {
    const struct module *module = graph->module;
    const struct graph *main = module->main;
    orun_graph_info *info = &graph->info;
    *info = (orun_graph_info){.name = main->name,
                              .producer = module->producer,
                              .producer_version = module->producer_version,
                              .ir_version = module->ir_version,
                              .opset_count = module->opsets.count,
                              .opsets = module->opsets.items,
                              .metadata_count = module->metadata.count,
                              .metadata = module->metadata.items,
                              .warning_count = module->warnings.count,
                              .warnings = module->warnings.items,
                              .input_count = main->inputs.count,
                              .default_count = module->defaults.count,
                              .output_count = main->outputs.count};
    info->inputs = describe_values(graph, main->inputs.items, info->input_count);
    info->defaults = describe_values(graph, module->defaults.items, info->default_count);
    info->outputs = describe_values(graph, main->outputs.items, info->output_count);
    describe_nodes(graph, main, 0, NULL);
    info->nodes = graph->nodes.items;
    info->node_count = graph->nodes.count;
    info->values = graph->values.items;
    info->value_count = graph->values.count;
}

orun_status orun_graph_describe(orun_graph *graph, const orun_graph_info **info, orun_error *error) {
    *info = NULL;
    if (!graph->entries) {
        graph->entries = allocate(graph, graph->module->values.count, sizeof *graph->entries);
        if (graph->entries)
            describe_module(graph);
    }
    if (graph->exhausted) {
        drop_description(graph);
        return FAIL_MEMORY(error);
    }
    *info = &graph->info;
    return ORUN_OK;
}
