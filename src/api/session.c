/* Sessions: binding a caller's values to a program, and running it. */
#include "api/session.h"
#include "api/check.h"
#include "base/os.h"
#include "runtime/growth.h"

#include <string.h>

orun_status orun_session_create(const orun_model *model, const orun_session_options *options,
                                orun_session **created, orun_error *error) {
    *created = NULL;
    int threads = options && options->threads ? options->threads : (int)min_i64(os_cpu_count(), MAX_THREADS);
    if (threads < 1 || threads > MAX_THREADS)
        return FAIL(error, ORUN_ERROR_ARGUMENT, "the thread count is %d, but must be from 1 to %d", threads,
                    MAX_THREADS);
    const orun_thread_pool *lent = options ? options->pool : NULL;
    if (lent && !lent->run)
        return FAIL(error, ORUN_ERROR_ARGUMENT, "the thread pool has no function `run`");
    double timeout = options ? options->timeout : 0;
    if (!(timeout >= 0) || (timeout > 0 && !os_now_ns()))
        return FAIL(error, ORUN_ERROR_ARGUMENT, "the timeout is %g s, but %s", timeout,
                    timeout > 0 ? "this build has no clock" : "must be 0 or more");
    struct pool pool = {.allocator = model->pool.allocator};
    orun_session *session = POOL_NEW(&pool, orun_session, 1);
    if (!session)
        return FAIL_MEMORY(error);
    const struct pool empty = {.allocator = run_pool_allocator(&session->resources)};
    *session = (orun_session){model,
                              pool,
                              {pool.allocator, threads, .limits = &model->program.module->limits,
                               .seed = options ? options->seed : 0, .watch.timeout = timeout},
                              .run_pools = {empty, empty},
                              .threads_asked = options && options->threads};
    session->bindings = POOL_NEW(&session->pool, struct binding, model->port_count);
    session->executor = executor_create(&model->program, &session->resources);
    orun_status status = session->bindings && session->executor ? ORUN_OK : FAIL_MEMORY(error);
    if (status == ORUN_OK && threads > 1)
        status = workers_create(&pool.allocator, threads, lent, &session->resources.workers, error);
    if (status != ORUN_OK) {
        orun_session_free(session);
        return status;
    }
    *created = session;
    return ORUN_OK;
}

void orun_session_free(orun_session *session) {
    if (!session)
        return;
    workers_free(session->resources.workers);
    executor_free(session->executor);
    program_free(&session->own);
    const orun_model *model = session->model;
    for (size_t i = 0; session->bindings && i < model->port_count; i++) {
        block_release(&session->bindings[i].copy, &session->pool.allocator);
        pool_release(&session->bindings[i].kept);
    }
    for (struct tie *tie = session->ties; tie; tie = tie->next)
        block_release(&tie->state.storage, &session->pool.allocator);
    block_release(&session->resources.arena, &session->pool.allocator);
    pool_release(&session->run_pools[0]);
    pool_release(&session->run_pools[1]);
    pool_release(&session->pool);
}

orun_status find_port(const orun_model *model, bool input, const char *name, const orun_port **port,
                      orun_error *error) {
    enum { MOST_LISTED = 16 };
    name = name ? name : "";
    *port = table_get(input ? &model->inputs : &model->outputs, name, strlen(name));
    if (*port)
        return ORUN_OK;
    size_t count;
    const orun_port *ports = input ? orun_model_inputs(model, &count) : orun_model_outputs(model, &count);
    error_set(error, ORUN_ERROR_ARGUMENT, "the model has no %s named %s; it has %s",
              input ? "input" : "output", quote(name).chars, count ? "" : "none");
    for (size_t i = 0; i < count && i <= MOST_LISTED; i++)
        error_append(error, "%s%s", i ? ", " : "", i < MOST_LISTED ? quote(ports[i].name).chars : "...");
    return ORUN_ERROR_ARGUMENT;
}

static struct slot *output_slot(const orun_session *session, size_t index) {
    return &session->executor->slots[session->executor->program->module->main->outputs.items[index]->id];
}

static bool overlaps(const orun_value *tensor, struct block block) {
    uintptr_t start = (uintptr_t)tensor->data, other = (uintptr_t)block.data;
    return block.data && start < other + block.size && other < start + tensor_bytes(tensor);
}

static bool is_numeric(const orun_value *value) {
    return value->kind == ORUN_TENSOR && value->type != ORUN_STRING;
}

/* A value's parts tend to lie together, so the gap that one is in spares the next a walk over every chunk. */
static bool in_run_pools(const orun_session *session, const void *address, struct gap *gap) {
    if ((uintptr_t)address >= gap->start && (uintptr_t)address < gap->end)
        return false;
    *gap = (struct gap){0, UINTPTR_MAX};
    return pool_holds(&session->run_pools[0], address, gap) ||
           pool_holds(&session->run_pools[1], address, gap);
}

static bool tensor_is_result(const orun_session *session, const orun_value *tensor, struct gap *gap) {
    const orun_model *model = session->model;
    bool found = in_run_pools(session, tensor->data, gap);
    for (size_t i = 0; i < model->output_count; i++) {
        const struct tie *tie = session->bindings[model->first_output + i].tie;
        found |= overlaps(tensor, output_slot(session, i)->storage);
        found |= tie && overlaps(tensor, tie->state.storage);
    }
    const orun_string *strings = tensor->data;
    for (int64_t i = tensor->type == ORUN_STRING ? shape_count(&tensor->shape) : 0; !found && i--;)
        found = in_run_pools(session, strings[i].data, gap);
    return found;
}

/* Whether any part of a value lies in memory that later runs use again. */
static bool is_result(const orun_session *session, const orun_value *value, struct gap *gap) {
    if (value->kind == ORUN_TENSOR)
        return tensor_is_result(session, value, gap);
    bool found = in_run_pools(session, value->items, gap);
    for (size_t i = 0; value->kind != ORUN_NONE && !found && i < value->count; i++)
        found = is_result(session, &value->items[i], gap);
    return found;
}

/* An input stays set for longer than a result lasts. Numbers can wait for protect_input. */
static bool take_value(orun_session *session, struct binding *binding, const orun_value *value) {
    if (is_numeric(value) || !is_result(session, value, &(struct gap){0})) {
        binding->value = *value;
        return true;
    }
    binding->kept.allocator = session->pool.allocator;
    pool_reset(&binding->kept);
    return value_deep_copy(&binding->kept, value, &binding->value);
}

orun_status orun_set_input(orun_session *session, const char *name, const orun_value *value,
                           orun_error *error) {
    const orun_port *port;
    TRY(find_port(session->model, true, name, &port, error));
    if (value)
        TRY(check_input(port, value, error));
    size_t index = (size_t)(port - session->model->ports);
    struct binding *binding = &session->bindings[index];
    binding->set = value && take_value(session, binding, value);
    if (binding->tie)
        binding->tie->carried = false;
    session->stale |= index >= session->model->input_count && binding->set != binding->in_program;
    if (!binding->set)
        return value ? FAIL_MEMORY(error) : ORUN_OK;
    if (value->kind == ORUN_TENSOR && !value->data)
        binding->value.data = binding; /* even an empty tensor has an address */
    if (value->kind == ORUN_SEQUENCE || value->kind == ORUN_MAP) {
        const orun_value *typed = value;
        while (typed->kind != ORUN_TENSOR && typed->count)
            typed = &typed->items[typed->count - 1];
        binding->value.type = typed->kind == ORUN_TENSOR ? typed->type : port->fact->fact.type;
    }
    return ORUN_OK;
}

orun_status orun_set_output_buffer(orun_session *session, const char *name, void *buffer, size_t size,
                                   orun_error *error) {
    const orun_port *port;
    TRY(find_port(session->model, false, name, &port, error));
    if (buffer && port->fact->fact.kind != ORUN_TENSOR && port->fact->fact.kind != ORUN_DYN_KIND)
        return FAIL(error, ORUN_ERROR_ARGUMENT, "output %s is not a tensor, so it cannot have a buffer",
                    quote(port->name).chars);
    struct binding *binding = &session->bindings[port - session->model->ports];
    if (buffer && binding->tie)
        return FAIL(error, ORUN_ERROR_ARGUMENT, "output %s is tied, so it cannot have a buffer",
                    quote(port->name).chars);
    binding->buffer = (struct block){buffer, size};
    return ORUN_OK;
}

/* A run reads the caller's own data, unless it could overwrite or free it, because that is a result of the
 * previous run or shares memory with an output. */
static bool protect_input(orun_session *session, struct binding *binding) {
    orun_value *safe = &binding->safe;
    const orun_model *model = session->model;
    *safe = binding->value;
    if (!is_numeric(safe))
        return value_deep_copy(session->resources.run_pool, &binding->value, safe);
    bool ours = is_result(session, safe, &(struct gap){0}), shared = false;
    for (size_t i = model->first_output; i < model->port_count; i++)
        shared |= overlaps(safe, session->bindings[i].buffer);
    if (!ours && !shared)
        return true;
    if (!block_reserve(&binding->copy, &session->pool.allocator, tensor_bytes(safe)))
        return false;
    safe->data = memcpy(binding->copy.data, safe->data, tensor_bytes(safe));
    if (ours) /* that memory may move, and the input stays set */
        binding->value = *safe;
    return true;
}

/* Makes a program in which the defaults that are now overridden are inputs, if there are any. */
static orun_status make_own_program(const orun_session *session, struct program *own, orun_error *error) {
    const orun_model *model = session->model;
    for (size_t i = 0; i < model->default_count; i++) {
        if (!session->bindings[model->input_count + i].set)
            continue;
        if (!own->module && !(own->module = module_clone(model->source)))
            return FAIL_MEMORY(error);
        struct value *value = own->module->defaults.items[i];
        value_release_data(value);
        if (!graph_add_input(own->module->main, value))
            return FAIL_MEMORY(error);
    }
    if (!own->module)
        return ORUN_OK;
    own->module->defaults.count = 0;
    return program_create(own, own->module, model->program.isa, model->program.optimized, error);
}

static orun_status change_program(orun_session *session, orun_error *error) {
    const orun_model *model = session->model;
    struct program own = {0};
    orun_status status = make_own_program(session, &own, error);
    struct executor *executor = NULL;
    if (status == ORUN_OK &&
        !(executor = executor_create(own.module ? &own : &model->program, &session->resources)))
        status = FAIL_MEMORY(error);
    if (status != ORUN_OK) {
        program_free(&own);
        return status;
    }
    executor_free(session->executor);
    program_free(&session->own);
    session->own = own;
    session->executor = executor;
    if (own.module)
        executor->program = executor->planner.program = &session->own;
    for (size_t i = model->input_count; i < model->first_output; i++)
        session->bindings[i].in_program = session->bindings[i].set;
    for (struct tie *tie = session->ties; tie; tie = tie->next)
        tie->input_slot = tie->output_slot = NULL;
    session->stale = false;
    return ORUN_OK;
}

static orun_status check_all_set(const orun_session *session, orun_error *error) {
    const orun_model *model = session->model;
    size_t missing = 0;
    for (size_t i = 0; i < model->first_output; i++) {
        const orun_port *port = &model->ports[i];
        bool optional = i >= model->input_count || port->fact->fact.optional;
        if (session->bindings[i].set || (optional && !session->bindings[i].tie))
            continue;
        if (!missing++)
            error_set(error, ORUN_ERROR_INPUT, "missing input");
        error_append(error, "%s %s (%s)", missing > 1 ? "," : "", quote(port->name).chars,
                     fact_text(port->fact->symbols, &port->fact->fact).chars);
    }
    return missing ? ORUN_ERROR_INPUT : ORUN_OK;
}

static orun_status bind_ports(orun_session *session, orun_error *error) {
    const orun_model *model = session->model;
    for (size_t i = 0; i < model->first_output; i++) {
        struct binding *binding = &session->bindings[i];
        binding->safe = (orun_value){.kind = ORUN_NONE};
        bool carried = binding->tie && binding->tie->carried;
        if (binding->set && !carried && !protect_input(session, binding))
            return FAIL_MEMORY(error);
    }
    if (session->stale)
        TRY(change_program(session, error));
    struct value *const *input = session->executor->program->module->main->inputs.items;
    for (size_t i = 0; i < model->first_output; i++) {
        const struct binding *binding = &session->bindings[i];
        if (i >= model->input_count && !binding->set)
            continue;
        session->executor->slots[(*input)->id].value = binding->safe;
        if (binding->tie)
            TRY(tie_feed(session, binding->tie, *input, error));
        input++;
    }
    for (size_t i = 0; i < model->output_count; i++)
        output_slot(session, i)->callers = session->bindings[model->first_output + i].buffer;
    return ORUN_OK;
}

void turn_run_pools(orun_session *session) {
    struct resources *resources = &session->resources;
    resources->run_pool = &session->run_pools[resources->run_pool == &session->run_pools[0]];
}

orun_status orun_run(orun_session *session, orun_error *error) {
    session->has_results = false;
    TRY(check_all_set(session, error));
    struct resources *resources = &session->resources;
    TRY(workers_prepare(resources->workers, session->threads_asked, error));
    turn_run_pools(session);
    pool_reset(resources->run_pool);
    watch_start(&resources->watch);
    uint64_t float_mode = os_enter_default_float_mode();
    orun_status status = blame_run_pool(resources, bind_ports(session, error), error);
    if (status == ORUN_OK)
        status = executor_run(session->executor, session->executor->program->module->main, error);
    if (status == ORUN_OK)
        status = ties_carry(session, error);
    os_restore_float_mode(float_mode);
    if (status == ORUN_ERROR_LIMIT || status == ORUN_ERROR_STOPPED)
        pool_release(resources->run_pool); /* an endless loop may have filled it */
    session->has_results = status == ORUN_OK;
    return status;
}

void orun_cancel(orun_session *session) {
    atomic_store(&session->resources.watch.cancelled, true);
}

void orun_set_watcher(orun_session *session, orun_watcher *watcher, void *context) {
    session->resources.watch.watcher = watcher;
    session->resources.watch.context = context;
}

orun_status orun_prepare(orun_session *session, size_t *arena_bytes, orun_error *error) {
    session->has_results = false;
    TRY(check_all_set(session, error));
    uint64_t float_mode = os_enter_default_float_mode();
    size_t bytes = 0;
    turn_run_pools(session); /* to that of the next run, so that it grows now */
    pool_reset(session->resources.run_pool);
    orun_status status = bind_ports(session, error);
    if (status == ORUN_OK)
        status = executor_prepare(session->executor, &bytes, error);
    os_restore_float_mode(float_mode);
    pool_reset(session->resources.run_pool);
    turn_run_pools(session);
    if (arena_bytes)
        *arena_bytes = bytes;
    return status;
}

orun_status orun_set_arena(orun_session *session, void *arena, size_t size, orun_error *error) {
    _Static_assert((int)ORUN_ARENA_ALIGNMENT == MEMORY_ALIGNMENT,
                   "plans place buffers as the allocator would");
    if ((uintptr_t)arena % ORUN_ARENA_ALIGNMENT)
        return FAIL(error, ORUN_ERROR_ARGUMENT, "the arena is at %p, but must be aligned to %d bytes", arena,
                    ORUN_ARENA_ALIGNMENT);
    if (arena)
        block_release(&session->resources.arena, &session->pool.allocator);
    session->resources.callers_arena = (struct block){arena, size};
    return ORUN_OK;
}

const orun_value *orun_output(const orun_session *session, size_t index) {
    const orun_model *model = session->model;
    if (!session->has_results || index >= model->output_count)
        return NULL;
    struct tie *tie = session->bindings[model->first_output + index].tie;
    if (!tie)
        return &output_slot(session, index)->value;
    slot_pack(&tie->state);
    return &tie->state.value;
}

orun_block orun_exchange_output_memory(orun_session *session, size_t index, orun_block block) {
    if (index >= session->model->output_count)
        return block;
    struct slot *slot = output_slot(session, index);
    orun_block had = {slot->storage.data, slot->storage.size};
    slot->storage = (struct block){block.data, block.size};
    return had;
}

orun_session_info orun_session_describe(const orun_session *session) {
    const struct resources *resources = &session->resources;
    return (orun_session_info){session->model->program.isa->name, resources->threads, resources->arena_bytes,
                               resources->plans_built};
}

void orun_set_profiler(orun_session *session, orun_profiler *profiler, void *context) {
    session->resources.profiler = profiler;
    session->resources.profiler_context = context;
}
