/* Runs a program: one caller's slots, plans, arena and threads. */
#ifndef RUNTIME_EXECUTOR_H
#define RUNTIME_EXECUTOR_H

#include "base/workers.h"
#include "runtime/plan_cache.h"
#include "runtime/watch.h"

#include <onnxrun/model.h>

/* What belongs to a session whichever program it runs. */
struct resources {
    orun_allocator allocator;
    int threads;
    struct workers *workers;    /* NULL with one thread */
    struct block arena;         /* serves every plan in turn, as nothing in it outlives its plan */
    struct block callers_arena; /* used in its place, if it is set */
    struct pool *run_pool;      /* for strings and containers */
    const orun_limits *limits;
    uint64_t refused_bytes; /* what that pool would have grown to, past its limit; or 0 */
    uint64_t seed;
    orun_profiler *profiler;
    void *profiler_context;
    size_t arena_bytes, plans_built;
    struct watch watch;
};

/* What the executor keeps for one node. */
struct site {
    struct plan_cache cache;
    struct direct *direct; /* if it has computed directly */
};

struct executor {
    const struct program *program;
    struct resources *resources;
    struct pool pool;
    struct slot *slots; /* by value id */
    struct site *sites; /* by node position */
    struct planner planner;
};

/* NULL if memory runs out. */
struct executor *executor_create(const struct program *program, struct resources *resources);
void executor_free(struct executor *executor);

/* Runs a graph whose inputs' slots are set, and leaves its outputs in theirs. */
orun_status executor_run(struct executor *executor, const struct graph *graph, orun_error *error);

/* Makes the plan and the memory that a run of the main graph would. Fails unless it is one stretch. */
orun_status executor_prepare(struct executor *executor, size_t *arena_bytes, orun_error *error);

/* Makes a slot a tensor of a checked shape, and gives it memory. */
orun_status slot_reserve(struct executor *executor, size_t index, orun_type type, const orun_shape *shape,
                         orun_error *error);

/* The allocator for `run_pool`, which fails past the limit: one node can fill any amount of it. */
orun_allocator run_pool_allocator(struct resources *resources);

/* Passes a status on, as the error of that limit if that is why memory ran out. */
orun_status blame_run_pool(struct resources *resources, orun_status status, orun_error *error);

/* Runs a node through its operator's `run`. */
orun_status direct_run(struct executor *executor, const struct node *node, orun_error *error);
void direct_free(struct direct *direct, const orun_allocator *allocator);

#endif
