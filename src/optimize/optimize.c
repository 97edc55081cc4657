/* Sweeps the rewrites over a module. A sweep goes in the order of the nodes, so a root's inputs are already
 * in their final form, and it takes time linear in the graph. */
#include "optimize/optimize.h"

#include "optimize/rewrite.h"

#include <string.h>

/* What the sweeps have passed. A pattern ends at its root, so they have passed all of it by then. */
struct sightings {
    const struct op *ops[509]; /* a cache, by address */
    type_set types;
    uint64_t met[2]; /* for each of the two lists, a bit for each rewrite */
};

static const struct {
    rewrite *apply;
    const char *needs[2];
} rewrites[] = {
#define REWRITE(name, first, second) {rewrite_##name, {" " first " ", " " second " "}},
#include "chosen_rewrites.inc" /* the lines of rewrites.inc that this build has */
#undef REWRITE
};

_Static_assert(COUNT_OF(rewrites) <= 64, "each has a bit in `met`");

/* Meets the needs that list `name`. The empty name meets the empty lists. */
static void show(struct sightings *seen, const char *name) {
    char word[64];
    print(&(struct printer){word, sizeof word, 0}, " %s ", name);
    for (size_t i = 0; i < COUNT_OF(rewrites); i++)
        for (int list = 0; list < 2; list++)
            seen->met[list] |= (uint64_t)(strstr(rewrites[i].needs[list], word) != NULL) << i;
}

static void show_type(struct sightings *seen, const struct value *value) {
    if (value && !type_in(value->fact.type, seen->types)) {
        seen->types |= 1U << value->fact.type;
        show(seen, orun_type_name(value->fact.type));
    }
}

/* Returns a bit for each rewrite that is now awake. */
static uint64_t show_node(struct rewriter *rewriter, const struct node *node) {
    struct sightings *seen = rewriter->seen;
    const struct op **recent = &seen->ops[(uintptr_t)node->op / sizeof *node->op % COUNT_OF(seen->ops)];
    if (*recent != node->op)
        show(seen, node->op->name);
    *recent = node->op;
    for (int i = 0; i < node->input_count; i++)
        show_type(seen, node->inputs[i]);
    show_type(seen, node_output(node, 0));
    return seen->met[0] & seen->met[1];
}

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
        FOR_EACH_SUBGRAPH (sub, node)
            remove_unread_nodes(sub->graph);
    }
}

static void release_unread_weights(struct module *module) {
    for (size_t i = 0; i < module->values.count; i++)
        release_if_unread(NULL, &module->values.items[i]);
}

void remove_unread(struct module *module) {
    remove_unread_nodes(module->main);
    release_unread_weights(module);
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
    for (uint64_t awake = show_node(rewriter, node); awake && !rewriter->fired && !is_unread(node);
         awake &= awake - 1)
        rewrites[__builtin_ctzll(awake)].apply(rewriter, node);
    if (rewriter->fired) {
        /* What a rewrite adds is in front of the root, and is read, or else it is skipped here. */
        struct node *next = previous ? previous->next : node->graph->first;
        while (next != node && is_unread(next))
            next = next->next;
        next = next == node ? node->next : next;
        discard_pattern(node, 0);
        return next;
    }
    FOR_EACH_SUBGRAPH (sub, node)
        sweep(rewriter, sub->graph);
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
    struct sightings seen = {0};
    show(&seen, "");
    if (module->bfloat16_products)
        show(&seen, "bfloat16");
    struct rewriter rewriter = {.reinfer = true};
    for (int sweeps = 0;; sweeps++) {
        remove_unread_nodes(module->main);
        bool done = !rewriter.reinfer || sweeps == MOST_SWEEPS;
        TRY(infer_module(module, done ? TRUST_CHECKED : TRUST_TRACKED, evaluate, error));
        if (done)
            break;
        rewriter = (struct rewriter){module, evaluate, &seen, .first_sweep = !sweeps};
        sweep(&rewriter, module->main);
        if (rewriter.exhausted)
            return FAIL_MEMORY(error);
    }
    release_unread_weights(module);
    return ORUN_OK;
}
