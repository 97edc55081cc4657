/* Copies a module, so that the copy can be rewritten while the original stays as it was loaded. */
#include "graph/graph.h"

static struct value *counterpart(const struct module *copy, const struct value *value) {
    return value ? copy->values.items[value->id] : NULL;
}

static bool clone_value(struct module *copy, const struct value *value) {
    struct value *twin = value_create(copy->graphs.items[value->graph->id], value->name);
    if (!twin)
        return false;
    if (!value->producer && value->fact.data) {
        twin->fact = value->fact;
        twin->fact.elements = NULL;
        twin->blob = blob_retain(value->blob);
    }
    if (!value->declared)
        return true;
    struct fact *declared = pool_copy(&copy->pool, value->declared, sizeof *declared);
    if (declared)
        shape_adopt(copy->symbols, value->graph->module->symbols, &declared->shape);
    twin->declared = declared;
    return declared != NULL;
}

static bool clone_node(struct graph *graph, const struct node *node) {
    struct module *copy = graph->module;
    struct node *twin = node_create(graph, node->op, node->opset, node->input_count, node->output_count);
    size_t attribute_bytes = (size_t)node->attribute_count * sizeof *node->attributes;
    struct attribute *attributes = pool_copy(&copy->pool, node->attributes, attribute_bytes);
    if (!twin || !attributes)
        return false;
    twin->name = node->name;
    twin->attributes = attributes;
    twin->attribute_count = node->attribute_count;
    FOR_EACH_SUBGRAPH (sub, twin) {
        sub->graph = copy->graphs.items[sub->graph->id];
        sub->graph->owner = twin;
    }
    for (int i = 0; i < node->input_count; i++)
        node_set_input(twin, i, counterpart(copy, node->inputs[i]));
    for (int i = 0; i < node->output_count; i++)
        node_set_output(twin, i, counterpart(copy, node->outputs[i]));
    node_insert(twin, NULL);
    return true;
}

static bool clone_graph(struct module *copy, const struct graph *graph) {
    struct graph *twin = copy->graphs.items[graph->id];
    bool ok = true;
    twin->name = graph->name;
    for (size_t i = 0; ok && i < graph->inputs.count; i++)
        ok = graph_add_input(twin, counterpart(copy, graph->inputs.items[i]));
    for (size_t i = 0; ok && i < graph->outputs.count; i++)
        ok = graph_add_output(twin, counterpart(copy, graph->outputs.items[i]));
    FOR_EACH_NODE (node, graph)
        ok = ok && clone_node(twin, node);
    return ok;
}

static bool clone_description(struct module *copy, const struct module *module) {
    copy->limits = module->limits;
    copy->crossed_products = module->crossed_products;
    copy->bfloat16_products = module->bfloat16_products;
    copy->producer = module->producer, copy->producer_version = module->producer_version;
    copy->domain = module->domain, copy->version = module->version, copy->ir_version = module->ir_version;
    copy->description = module->description, copy->graph_description = module->graph_description;
    bool ok = true;
    for (size_t i = 0; ok && i < module->opsets.count; i++)
        ok = LIST_PUSH(&copy->pool, copy->opsets, module->opsets.items[i]);
    for (size_t i = 0; ok && i < module->metadata.count; i++)
        ok = LIST_PUSH(&copy->pool, copy->metadata, module->metadata.items[i]);
    return ok;
}

struct module *module_clone(const struct module *module) {
    struct module *copy = module_create(&module->pool.allocator, module->find_op);
    bool ok = copy && module_borrow(copy, module);
    ok = ok && clone_description(copy, module);
    for (size_t i = 1; ok && i < module->graphs.count; i++)
        ok = graph_create(copy, NULL) != NULL;
    for (size_t i = 0; ok && i < module->values.count; i++)
        ok = clone_value(copy, module->values.items[i]);
    for (size_t i = 0; ok && i < module->graphs.count; i++)
        ok = clone_graph(copy, module->graphs.items[i]);
    for (size_t i = 0; ok && i < module->defaults.count; i++)
        ok = LIST_PUSH(&copy->pool, copy->defaults, counterpart(copy, module->defaults.items[i]));
    if (ok && !symbols_exhausted(copy->symbols))
        return copy;
    module_free(copy);
    return NULL;
}
