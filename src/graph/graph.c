/* Building and editing graphs. */
#include "graph/graph.h"

#include "graph/op.h"
#include "kernels/prefetch.h"

#include <string.h>

struct module *module_create(const orun_allocator *allocator, op_finder *find_op) {
    struct pool pool = {.allocator = allocator_or_default(allocator)};
    struct module *module = POOL_NEW(&pool, struct module, 1);
    if (!module)
        return NULL;
    *module = (struct module){.pool = pool,
                              .find_op = find_op,
                              .limits = default_limits,
                              .producer = "",
                              .producer_version = "",
                              .domain = "",
                              .description = "",
                              .graph_description = ""};
    module->symbols = symbols_create(&module->pool);
    module->main = graph_create(module, NULL);
    if (module->symbols && module->main)
        return module;
    module_free(module);
    return NULL;
}

bool module_borrow(struct module *module, const struct module *lender) {
    struct module *counted = (struct module *)lender;
    if (!LIST_PUSH(&module->pool, module->lenders, counted))
        return false;
    atomic_fetch_add(&counted->borrowers, 1);
    return true;
}

/* The owner and each borrower call this once, and the last one frees. */
static void let_go(struct module *module) {
    if (atomic_fetch_sub(&module->borrowers, 1) != 0)
        return;
    for (size_t i = 0; i < module->lenders.count; i++)
        let_go(module->lenders.items[i]);
    pool_release(&module->pool);
}

void module_free(struct module *module) {
    if (!module)
        return;
    for (size_t i = 0; i < module->values.count; i++)
        blob_release(module->values.items[i]->blob);
    let_go(module);
}

bool module_affords_folding(struct module *module, double work) {
    bool affords = module->folding_work + work <= (double)module->limits.folding_work;
    module->folding_work += affords ? work : 0;
    return affords;
}

struct graph *graph_create(struct module *module, struct node *owner) {
    struct graph *graph = POOL_NEW(&module->pool, struct graph, 1);
    if (!graph)
        return NULL;
    *graph = (struct graph){.module = module, .owner = owner, .name = "", .id = module->graphs.count};
    return LIST_PUSH(&module->pool, module->graphs, graph) ? graph : NULL;
}

bool graph_add_input(struct graph *graph, struct value *value) {
    return LIST_PUSH(&graph->module->pool, graph->inputs, value);
}

bool graph_add_output(struct graph *graph, struct value *value) {
    value->use_count++;
    return LIST_PUSH(&graph->module->pool, graph->outputs, value);
}

struct value *value_create(struct graph *graph, const char *name) {
    struct module *module = graph->module;
    struct value *value = POOL_NEW(&module->pool, struct value, 1);
    if (!value)
        return NULL;
    *value = (struct value){.name = name, .id = module->values.count, .graph = graph, .fact = fact_dyn()};
    return LIST_PUSH(&module->pool, module->values, value) ? value : NULL;
}

void *value_make_constant(struct value *value, orun_type type, const orun_shape *shape) {
    enum { SMALLEST_BLOB = 256 }; /* below this, freeing early gains less than an allocation costs */
    struct pool *pool = &value->graph->module->pool;
    struct fact fact = {.type = type, .shape = *shape};
    size_t bytes = (size_t)shape_count(shape) * orun_type_size(type);
    value_release_data(value);
    void *data = NULL;
    if (bytes < SMALLEST_BLOB)
        data = pool_allocate(pool, bytes, 1);
    else if ((value->blob = blob_create(&pool->allocator, bytes)))
        data = value->blob->data;
    fact.data = data;
    value->fact = fact;
    return data;
}

void value_release_data(struct value *value) {
    blob_release(value->blob);
    value->blob = NULL;
    value->fact.data = NULL;
}

struct node *node_create(struct graph *graph, const struct op *op, int opset, int input_count,
                         int output_count) {
    struct pool *pool = &graph->module->pool;
    struct node *node = POOL_NEW(pool, struct node, 1);
    struct value **places = POOL_NEW(pool, struct value *, (size_t)input_count + (size_t)output_count);
    if (!node || !places)
        return NULL;
    *node = (struct node){.op = op,
                          .name = "",
                          .opset = opset,
                          .input_count = input_count,
                          .output_count = output_count,
                          .inputs = places,
                          .outputs = places + input_count,
                          .graph = graph};
    return node;
}

void node_insert(struct node *node, struct node *before) {
    struct graph *graph = node->graph;
    node->next = before;
    node->previous = before ? before->previous : graph->last;
    *(node->previous ? &node->previous->next : &graph->first) = node;
    *(before ? &before->previous : &graph->last) = node;
}

static void give_up_use(void *context, struct value **place) {
    (void)context;
    (*place)->use_count--;
}

void node_remove(struct node *node) {
    *(node->previous ? &node->previous->next : &node->graph->first) = node->next;
    *(node->next ? &node->next->previous : &node->graph->last) = node->previous;
    node_visit_reads(node, give_up_use, NULL);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->producer == node)
            node->outputs[i]->producer = NULL;
}

/* Nodes lie in the pool in their order, and so do values. A pass over a large graph would wait for each page.
 */
static void expect_later(const void *object) {
    enum { DISTANCE = 4096 };
    for (uintptr_t line = 0; line < 3; line++)
        PREFETCH_NEAR((uintptr_t)object + DISTANCE + line * MEMORY_ALIGNMENT);
}

void node_set_input(struct node *node, int index, struct value *value) {
    expect_later(value);
    if (node->inputs[index])
        node->inputs[index]->use_count--;
    node->inputs[index] = value;
    if (value)
        value->use_count++;
}

void node_set_output(struct node *node, int index, struct value *value) {
    node->outputs[index] = value;
    if (value)
        value->producer = node;
}

bool node_resize_inputs(struct node *node, int count) {
    while (node->input_count > count)
        node_set_input(node, --node->input_count, NULL);
    if (node->input_count == count)
        return true;
    struct value **inputs = POOL_NEW(&node->graph->module->pool, struct value *, (size_t)count);
    if (!inputs)
        return false;
    memcpy(inputs, node->inputs, (size_t)node->input_count * sizeof *inputs);
    node->inputs = inputs;
    node->input_count = count;
    return true;
}

bool node_is(const struct node *node, const char *name) {
    return node && !node->op->domain && strcmp(node->op->name, name) == 0;
}

void node_visit_reads(struct node *node, read_visitor *visit, void *context) {
    expect_later(node);
    expect_later(node_output(node, 0));
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            visit(context, &node->inputs[i]);
    FOR_EACH_SUBGRAPH (sub, node) {
        struct graph *graph = sub->graph;
        FOR_EACH_NODE (inner, graph)
            node_visit_reads(inner, visit, context);
        for (size_t j = 0; j < graph->outputs.count; j++)
            visit(context, &graph->outputs.items[j]);
    }
}

struct text node_text(const struct node *node) {
    struct text text;
    struct printer printer = {text.chars, sizeof text.chars, 0};
    const struct value *output = node_output(node, 0);
    if (node->name[0] || !output)
        print(&printer, "node %s (%s)", quote(node->name).chars, node->op->name);
    else
        print(&printer, "the %s that makes %s", node->op->name, quote(output->name).chars);
    return text;
}
