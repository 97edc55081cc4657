/* The plans that start at one node, of which a session keeps those that it used last. */
#ifndef RUNTIME_PLAN_CACHE_H
#define RUNTIME_PLAN_CACHE_H

#include "runtime/plan.h"

/* Start it zeroed. */
struct plan_cache {
    LIST(struct plan *) plans; /* the most recently used first */
};

/* The plan that applies to what the slots hold, or NULL. */
struct plan *plan_cache_find(struct plan_cache *cache, const struct slot *slots);

/* Makes one, as plan_create does, and keeps it. */
orun_status plan_cache_add(struct plan_cache *cache, struct planner *planner, const struct node *first,
                           struct plan **plan, orun_error *error);

void plan_cache_release(struct plan_cache *cache);

#endif
