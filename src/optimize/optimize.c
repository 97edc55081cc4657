/* Sweeps the rewrites over a module. A sweep goes in the order of the nodes, so a root's inputs are already
 * in their final form, and it takes time linear in the graph. */
#include "optimize/optimize.h"

#include "optimize/rewrite.h"

static rewrite *const rewrites[] = {
#define REWRITE(name) rewrite_##name,
#include "optimize/rewrites.inc"
#undef REWRITE
};

static bool is_unread(const struct node *node) {
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->producer == node && node->outputs[i]->use_count)
            return false;
    return true;
}

static void release_if_unread(void *context, struct value **place) {
    (void)context;
    if (!(*place)->use_count && !(*place)->producer)
        value_release_data(*place);
}

static void discard(struct node *node) {
    node_remove(node);
    node_visit_reads(node, release_if_unread, NULL);
}

static void remove_unread_nodes(struct graph *graph) {
    for (struct node *node = graph->last; node; node = node->previous) {
        if (is_unread(node)) {
            discard(node);
            continue;
        }
        for (int i = 0; i < node->attribute_count; i++)
            if (node->attributes[i].type == ATTRIBUTE_GRAPH)
                remove_unread_nodes(node->attributes[i].graph);
    }
}

/* Removes a replaced pattern at once, so that the next rewrite sees who really reads its inputs. */
static void discard_pattern(struct node *node, int depth) {
    enum { DEEPEST_PATTERN = 16 };
    discard(node);
    for (int i = 0; depth < DEEPEST_PATTERN && i < node->input_count; i++) {
        struct node *producer = node->inputs[i] ? node->inputs[i]->producer : NULL;
        if (producer && is_unread(producer))
            discard_pattern(producer, depth + 1);
    }
}

/* The replacement has already been given the uses. */
static void follow_replacements(void *context, struct value **place) {
    (void)context;
    while ((*place)->replacement)
        *place = (*place)->replacement;
}

static void sweep(struct rewriter *rewriter, struct graph *graph);

/* Returns the node to go on with. */
static struct node *rewrite_node(struct rewriter *rewriter, struct node *node) {
    node_visit_reads(node, follow_replacements, NULL);
    struct node *previous = node->previous;
    rewriter->root = node;
    rewriter->fired = false;
    for (size_t i = 0; i < COUNT_OF(rewrites) && !rewriter->fired && !is_unread(node); i++)
        rewrites[i](rewriter, node);
    if (rewriter->fired) {
        /* What a rewrite adds is in front of the root, and is read, or else it is skipped here. */
        struct node *next = previous ? previous->next : node->graph->first;
        while (next != node && is_unread(next))
            next = next->next;
        next = next == node ? node->next : next;
        discard_pattern(node, 0);
        return next;
    }
    for (int i = 0; i < node->attribute_count; i++)
        if (node->attributes[i].type == ATTRIBUTE_GRAPH)
            sweep(rewriter, node->attributes[i].graph);
    return node->next;
}

static void sweep(struct rewriter *rewriter, struct graph *graph) {
    for (struct node *node = graph->first; node && !rewriter->exhausted;)
        node = rewrite_node(rewriter, node);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const char *name = graph->outputs.items[i]->name;
        follow_replacements(NULL, &graph->outputs.items[i]);
        if (graph->outputs.items[i]->producer)
            graph->outputs.items[i]->name = name;
    }
}

orun_status optimize_module(struct module *module, node_evaluator *evaluate, orun_error *error) {
    enum { MOST_SWEEPS = 8 };
    struct rewriter rewriter = {.reinfer = true};
    for (int sweeps = 0;; sweeps++) {
        remove_unread_nodes(module->main);
        bool done = !rewriter.reinfer || sweeps == MOST_SWEEPS;
        TRY(infer_module(module, done ? TRUST_CHECKED : TRUST_TRACKED, evaluate, error));
        if (done)
            break;
        rewriter = (struct rewriter){module, evaluate, .first_sweep = !sweeps};
        sweep(&rewriter, module->main);
        if (rewriter.exhausted)
            return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < module->values.count; i++)
        release_if_unread(NULL, &module->values.items[i]);
    return ORUN_OK;
}
