/* The run loop. */
#include "runtime/executor.h"

#include "base/os.h"
#include "kernels/clamp_size.h"
#include "runtime/growth.h"

struct executor *executor_create(const struct program *program, struct resources *resources) {
    const struct module *module = program->module;
    struct pool pool = {.allocator = resources->allocator};
    struct executor *executor = POOL_NEW(&pool, struct executor, 1);
    struct slot *slots = POOL_NEW(&pool, struct slot, module->values.count);
    struct site *sites = POOL_NEW(&pool, struct site, program->node_count);
    struct planner planner;
    if (!planner_start(&planner, program, slots, resources->allocator) || !executor || !slots || !sites) {
        planner_release(&planner);
        pool_release(&pool);
        return NULL;
    }
    planner.seed = resources->seed;
    *executor = (struct executor){program, resources, pool, slots, sites, planner};
    for (size_t i = 0; i < module->values.count; i++)
        if (value_is_weight(module->values.items[i]))
            slots[i].value = fact_tensor(&module->values.items[i]->fact);
    return executor;
}

void executor_free(struct executor *executor) {
    if (!executor)
        return;
    for (size_t i = 0; i < executor->program->node_count; i++) {
        plan_cache_release(&executor->sites[i].cache);
        direct_free(executor->sites[i].direct, &executor->pool.allocator);
    }
    for (size_t i = 0; i < executor->program->module->values.count; i++)
        block_release(&executor->slots[i].storage, &executor->pool.allocator);
    planner_release(&executor->planner);
    pool_release(&executor->pool);
}

orun_status slot_reserve(struct executor *executor, size_t index, orun_type type, const orun_shape *shape,
                         orun_error *error) {
    struct slot *slot = &executor->slots[index];
    slot->value = (orun_value){.type = type, .shape = *shape, .data = slot->callers.data};
    if (slot_grows_in_place(slot, shape)) {
        slot->value.data = slot->past->value.data;
        return ORUN_OK;
    }
    size_t bytes = tensor_bytes(&(orun_value){.type = type, .shape = slot_room(slot, shape)});
    if (slot->callers.data && bytes > slot->callers.size)
        return FAIL(error, ORUN_ERROR_ARGUMENT,
                    "output %s is %s%s, which takes %zu bytes, but its buffer has %zu",
                    quote(executor->program->module->values.items[index]->name).chars, orun_type_name(type),
                    shape_text(NULL, shape).chars, bytes, slot->callers.size);
    if (slot->callers.data)
        return ORUN_OK;
    if (!block_reserve(&slot->storage, &executor->pool.allocator, bytes))
        return FAIL(error, ORUN_ERROR_MEMORY, "out of memory: a result takes %zu bytes", bytes);
    slot->value.data = slot->storage.data;
    return ORUN_OK;
}

static orun_status find_plan(struct executor *executor, const struct node *node, struct plan **found,
                             orun_error *error) {
    struct plan_cache *cache = &executor->sites[node->position].cache;
    *found = plan_cache_find(cache, executor->slots);
    if (*found)
        return ORUN_OK;
    TRY(plan_cache_add(cache, &executor->planner, node, found, error));
    executor->resources->plans_built++;
    return ORUN_OK;
}

/* A step at work. */
struct job {
    const struct kernel *kernel;
    struct task task;
    size_t scratch_bytes;
    atomic_int fault;
};

static void do_units(void *context, int64_t begin, int64_t end, int thread, bool resumed) {
    struct job *job = context;
    struct task task = job->task;
    task.end = task.begin + end;
    task.begin += begin;
    task.resumed = resumed;
    task.scratch = (char *)task.scratch + (size_t)thread * job->scratch_bytes;
    enum fault fault = job->kernel->run(&task);
    if (fault)
        atomic_store(&job->fault, (int)fault);
}

/* Into how many pieces a step is worth cutting, from a rough idea of its time on one core. */
static int count_pieces(const struct planned_step *step, int threads) {
    enum { FLOPS_PER_NS = 64, BYTES_PER_NS = 64, SHORTEST_PIECE_NS = 2500, PIECES_PER_THREAD = 8 };
    double affordable = (step->flops / FLOPS_PER_NS + step->bytes / BYTES_PER_NS) / SHORTEST_PIECE_NS;
    int most = (int)min_i64(step->units, threads * PIECES_PER_THREAD);
    int pieces = affordable < most ? (int)affordable : most;
    return pieces > threads && pieces < step->units ? pieces - pieces % threads : pieces;
}

static enum fault run_units(const struct executor *executor, const struct plan *plan,
                            const struct planned_step *step, int64_t begin, int64_t end) {
    const struct resources *resources = executor->resources;
    void *buffers[STEP_BUFFERS] = {0};
    for (int i = 0; i < step->buffer_count; i++)
        if (step->addresses[i].base != BASE_NULL)
            buffers[i] = plan->bases[step->addresses[i].base] + step->addresses[i].offset;
    struct task task = {step->parameters,
                        buffers,
                        begin,
                        end,
                        plan->bases[BASE_ARENA] + plan->arena_bytes,
                        .isa = executor->program->isa};
    int pieces = resources->workers ? count_pieces(step, resources->threads) : 1;
    if (pieces <= 1)
        return step->kernel->run(&task);
    struct job job = {step->kernel, task, plan->scratch_bytes, FAULT_NONE};
    workers_run(resources->workers, end - begin, (int)min_i64(pieces, end - begin), do_units, &job);
    return (enum fault)atomic_load(&job.fault);
}

/* A step that takes tenths of a second goes a slice at a time, so that it can be stopped. */
static orun_status run_step(const struct executor *executor, const struct plan *plan,
                            const struct planned_step *step, orun_error *error) {
    const double longest = 0x1p34, work = step->flops + step->bytes;
    int64_t slice = work <= longest ? step->units
                                    : max_i64(executor->resources->threads,
                                              (int64_t)((double)step->units * longest / work));
    for (int64_t begin = 0; begin < step->units; begin += slice) {
        TRY(watch_over(&executor->resources->watch, work, error));
        enum fault fault = run_units(executor, plan, step, begin, min_i64(begin + slice, step->units));
        if (fault)
            return FAIL(error, ORUN_ERROR_INPUT, "%s: %s", node_text(step->node).chars, fault_text(fault));
    }
    return ORUN_OK;
}

static size_t arena_size(const struct resources *resources, const struct plan *plan) {
    return clamp_size(plan->arena_bytes + (uint64_t)resources->threads * plan->scratch_bytes);
}

static orun_status bind_arena(const struct executor *executor, struct plan *plan, orun_error *error) {
    struct resources *resources = executor->resources;
    size_t bytes = arena_size(resources, plan);
    TRY(CHECK_BYTES(&executor->program->module->limits, total_bytes, "the arena for these shapes", bytes,
                    error));
    const struct block *lent = &resources->callers_arena;
    if (lent->data && bytes > lent->size)
        return FAIL(error, ORUN_ERROR_ARGUMENT,
                    "these shapes need an arena of %zu bytes, but the one that is set has %zu", bytes,
                    lent->size);
    if (!lent->data && !block_reserve(&resources->arena, &resources->allocator, bytes))
        return FAIL(error, ORUN_ERROR_MEMORY, "out of memory: these shapes need an arena of %zu bytes",
                    bytes);
    if (bytes > resources->arena_bytes)
        resources->arena_bytes = bytes;
    plan->bases[BASE_ARENA] = lent->data ? lent->data : resources->arena.data;
    return ORUN_OK;
}

static orun_status bind_slots(struct executor *executor, struct plan *plan, orun_error *error) {
    for (const struct crossing *write = plan->writes; write < plan->writes + plan->write_count; write++) {
        TRY(slot_reserve(executor, write->slot, write->value.type, &write->value.shape, error));
        executor->slots[write->slot].from_shapes = write->from_shapes;
    }
    for (size_t i = 0; i < plan->read_count + plan->write_count; i++)
        plan->bases[BASE_FIRST_SLOT + i] = (char *)executor->slots[plan->reads[i].slot].value.data;
    return ORUN_OK;
}

static void report(const struct resources *resources, const struct node *node, orun_step_event event) {
    event.end_ns = os_now_ns();
    event.node = node->name[0] || !node_output(node, 0) ? node->name : node->outputs[0]->name;
    event.op = node->op->name;
    resources->profiler(resources->profiler_context, &event);
}

static orun_status run_plan(struct executor *executor, struct plan *plan, orun_error *error) {
    const struct resources *resources = executor->resources;
    TRY(bind_arena(executor, plan, error));
    TRY(bind_slots(executor, plan, error));
    for (const struct planned_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        int64_t start = resources->profiler ? os_now_ns() : 0;
        TRY(run_step(executor, plan, step, error));
        if (resources->profiler)
            report(resources, step->node,
                   (orun_step_event){.kernel = step->kernel->name,
                                     .start_ns = start,
                                     .flops = step->flops,
                                     .bytes = step->bytes});
    }
    return ORUN_OK;
}

orun_status executor_run(struct executor *executor, const struct graph *graph, orun_error *error) {
    const struct resources *resources = executor->resources;
    TRY(watch_over(&executor->resources->watch, 0, error)); /* a loop's body may be empty */
    for (const struct node *node = graph->first; node;) {
        if (node->op->lower) {
            struct plan *plan;
            TRY(find_plan(executor, node, &plan, error));
            TRY(run_plan(executor, plan, error));
            node = plan->stop;
            if (!plan->stop_is_direct)
                continue;
        }
        int64_t start = resources->profiler ? os_now_ns() : 0;
        TRY(direct_run(executor, node, error));
        if (resources->profiler && !node_subgraph_from(node, 0)) /* a subgraph's steps report themselves */
            report(resources, node, (orun_step_event){.kernel = "direct", .start_ns = start});
        node = node->next;
    }
    return ORUN_OK;
}

orun_status executor_prepare(struct executor *executor, size_t *arena_bytes, orun_error *error) {
    const struct node *first = executor->program->module->main->first;
    if (!first)
        return ORUN_OK;
    struct plan *plan;
    TRY(find_plan(executor, first, &plan, error));
    if (plan->stop)
        return FAIL(error, ORUN_ERROR_INPUT, "what follows %s depends on the data",
                    node_text(plan->stop).chars);
    *arena_bytes = arena_size(executor->resources, plan);
    return bind_slots(executor, plan, error);
}
