/* A depth-first topological sort, on a stack of its own since a chain of nodes can be any length. */
#include "format/order.h"

enum mark { UNSEEN, OPEN, PLACED };

/* A node to place. One that is open is waiting for the visits above it. */
struct visit {
    struct node *node;
    const struct value *wanted; /* the output for which it is visited */
    bool open;
};

struct sorter {
    struct graph *graph;
    struct pool *scratch;
    uint8_t *marks; /* for each value, the mark of its producer */
    LIST(struct visit) stack;
    const struct value *cycle; /* is needed to compute itself */
    bool exhausted;
};

static void mark_node(struct sorter *sorter, const struct node *node, enum mark mark) {
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            sorter->marks[node->outputs[i]->id] = mark;
}

/* A node that makes nothing is read by none, and so is met only once. */
static bool is_placed(const struct sorter *sorter, const struct node *node) {
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            return sorter->marks[node->outputs[i]->id] == PLACED;
    return false;
}

static void push(struct sorter *sorter, struct node *node, const struct value *wanted) {
    sorter->exhausted |= !LIST_PUSH(sorter->scratch, sorter->stack, (struct visit){node, wanted, false});
}

static void visit_producer(void *context, struct value **place) {
    struct sorter *sorter = context;
    const struct value *value = *place;
    if (!value->producer || value->graph != sorter->graph)
        return;
    if (sorter->marks[value->id] == OPEN)
        sorter->cycle = value;
    else if (sorter->marks[value->id] == UNSEEN)
        push(sorter, value->producer, value);
}

static orun_status fail_cycle(const struct sorter *sorter, orun_error *error) {
    enum { MOST_NAMED = 8 };
    error_set(error, ORUN_ERROR_MODEL, "the graph has a cycle: %s", quote(sorter->cycle->name).chars);
    int named = 0;
    for (size_t i = sorter->stack.count; i-- > 0;) {
        const struct visit *visit = &sorter->stack.items[i];
        if (visit->open && visit->node == sorter->cycle->producer)
            break;
        if (visit->open && named++ <= MOST_NAMED)
            error_append(error, " -> %s", named > MOST_NAMED ? "..." : quote(visit->wanted->name).chars);
    }
    error_append(error, " -> %s", quote(sorter->cycle->name).chars);
    return ORUN_ERROR_MODEL;
}

/* Appends a node to the graph, after all that it needs. */
static orun_status place_node(struct sorter *sorter, struct node *node, orun_error *error) {
    push(sorter, node, NULL);
    while (sorter->stack.count && !sorter->cycle && !sorter->exhausted) {
        struct visit *top = &sorter->stack.items[sorter->stack.count - 1];
        if (top->open) {
            mark_node(sorter, top->node, PLACED);
            node_insert(top->node, NULL);
            sorter->stack.count--;
        } else if (is_placed(sorter, top->node)) {
            sorter->stack.count--;
        } else {
            top->open = true;
            mark_node(sorter, top->node, OPEN);
            node_visit_reads(top->node, visit_producer, sorter);
        }
    }
    if (sorter->exhausted)
        return FAIL_MEMORY(error);
    return sorter->cycle ? fail_cycle(sorter, error) : ORUN_OK;
}

static orun_status order_graph(struct sorter *sorter, struct graph *graph, orun_error *error) {
    size_t count = 0;
    FOR_EACH_NODE (node, graph)
        count++;
    struct node **nodes = POOL_NEW(sorter->scratch, struct node *, count);
    if (!nodes)
        return FAIL_MEMORY(error);
    count = 0;
    FOR_EACH_NODE (node, graph)
        nodes[count++] = node;
    sorter->graph = graph;
    graph->first = graph->last = NULL;
    for (size_t i = 0; i < count; i++)
        TRY(place_node(sorter, nodes[i], error));
    return ORUN_OK;
}

orun_status order_nodes(struct module *module, struct pool *scratch, orun_error *error) {
    struct sorter sorter = {.scratch = scratch, .marks = POOL_NEW(scratch, uint8_t, module->values.count)};
    if (!sorter.marks)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < module->graphs.count; i++)
        TRY(order_graph(&sorter, module->graphs.items[i], error));
    return ORUN_OK;
}
