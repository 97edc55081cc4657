/* Finds a plan again, or has one made in the memory of the one that it replaces. */
#include "runtime/plan_cache.h"

#include <string.h>

enum { CACHED_PLANS = 32 };

static bool plan_applies(const struct plan *plan, const struct slot *slots) {
    for (const struct crossing *read = plan->reads; read < plan->reads + plan->read_count; read++) {
        const orun_value *wanted = &read->value, *found = &slots[read->slot].value;
        if (found->kind != wanted->kind || slots[read->slot].roomy != read->roomy)
            return false;
        if (found->kind != ORUN_TENSOR)
            continue;
        if (found->type != wanted->type || !shape_equal(&found->shape, &wanted->shape) ||
            (wanted->data && memcmp(found->data, wanted->data, tensor_bytes(wanted)) != 0))
            return false;
    }
    return true;
}

/* Takes out the plan that is least worth keeping, if there is no room or one is fleeting, and returns its
 * memory. */
static struct pool evict(struct plan_cache *cache, orun_allocator allocator) {
    struct plan **plans = cache->plans.items;
    size_t at = 0;
    while (at < cache->plans.count && at + 1 < CACHED_PLANS && !plans[at]->fleeting)
        at++;
    if (at == cache->plans.count)
        return (struct pool){.allocator = allocator};
    struct pool pool = plans[at]->pool;
    memmove(plans + at, plans + at + 1, (--cache->plans.count - at) * sizeof(struct plan *));
    pool_reset(&pool);
    return pool;
}

static struct plan *move_to_front(struct plan **plans, size_t at) {
    struct plan *plan = plans[at];
    for (; at; at--)
        plans[at] = plans[at - 1];
    return plans[0] = plan;
}

struct plan *plan_cache_find(struct plan_cache *cache, const struct slot *slots) {
    for (size_t at = 0; at < cache->plans.count; at++)
        if (plan_applies(cache->plans.items[at], slots))
            return move_to_front(cache->plans.items, at);
    return NULL;
}

orun_status plan_cache_add(struct plan_cache *cache, struct planner *planner, const struct node *first,
                           struct plan **plan, orun_error *error) {
    TRY(plan_create(planner, first, evict(cache, planner->pool.allocator), plan, error));
    if (!LIST_PUSH(&planner->lasting, cache->plans, *plan)) {
        plan_free(*plan);
        return FAIL_MEMORY(error);
    }
    move_to_front(cache->plans.items, cache->plans.count - 1);
    return ORUN_OK;
}

void plan_cache_release(struct plan_cache *cache) {
    for (size_t i = 0; i < cache->plans.count; i++)
        plan_free(cache->plans.items[i]);
}
