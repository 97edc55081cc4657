/* Five links lead from a node's address to its traced weights. Each is fetched a node earlier than the next
 * is followed, so that none is waited for. */
#include "runtime/look_ahead.h"

#include "kernels/prefetch.h"
#include "runtime/trace.h"

enum { FEW_INPUTS = 4, USUALLY_PREPARED = 128 /* bytes */ };

ALWAYS_INLINE void fetch(const void *start, size_t bytes) {
    for (size_t at = 0; start && at < bytes + MEMORY_ALIGNMENT - 1; at += MEMORY_ALIGNMENT)
        PREFETCH_NEAR((uintptr_t)start + at);
}

static void fetch_lists(const struct node *node) {
    fetch(node->next, sizeof *node);
    PREFETCH_NEAR(node->inputs);
    PREFETCH_NEAR(node->outputs);
}

static void fetch_values(const struct node *node) {
    for (int i = 0; i < node->input_count && i < FEW_INPUTS; i++)
        fetch(node->inputs[i], offsetof(struct value, why_dyn));
    fetch(node_output(node, 0), offsetof(struct value, fact.shape));
    fetch(node->prepared ? node->prepared : node->attributes, USUALLY_PREPARED);
}

static void fetch_entries(const struct planner *planner, const struct node *node) {
    const struct value *output = node_output(node, 0);
    for (int i = 0; i < node->input_count && i < FEW_INPUTS; i++)
        if (node->inputs[i])
            PREFETCH_NEAR(&planner->traced[node->inputs[i]->id]);
    if (output) {
        PREFETCH_NEAR(&planner->traced[output->id]);
        PREFETCH_NEAR(&planner->program->last_read[output->id]);
    }
}

static void fetch_weights(const struct planner *planner, const struct node *node) {
    for (int i = 0; i < node->input_count && i < FEW_INPUTS; i++)
        if (node->inputs[i] && !node->inputs[i]->producer)
            fetch(planner->traced[node->inputs[i]->id], offsetof(struct traced, home));
}

void look_ahead(const struct planner *planner, const struct node *node) {
    if ((node = node->next) != NULL)
        fetch_weights(planner, node);
    if (node && (node = node->next) != NULL)
        fetch_entries(planner, node);
    if (node && (node = node->next) != NULL)
        fetch_values(node);
    if (node && node->next)
        fetch_lists(node->next);
}
