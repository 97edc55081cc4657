/* Runs the nodes that compute directly, and serves their calls. */
#include "graph/host.h"
#include "runtime/executor.h"
#include "runtime/growth.h"
#include "runtime/trace.h"

/* A node's own memory, kept between runs. */
struct direct {
    struct executor *executor;
    const orun_value **inputs;
    struct fact *facts, **fact_places; /* the inputs, then the outputs */
    struct pool rule_pool;             /* reused, so that the turns of a loop do not add up */
    struct block scratch;
    struct block *unwanted; /* for each output, if the node leaves it out */
    int output_count;
    struct block *blocks;
    size_t block_count;
    bool explained; /* the error came from a subgraph, and already names its node */
};

static void *allocate_within_limit(void *context, size_t size, size_t alignment) {
    struct resources *resources = context;
    uint64_t total = (uint64_t)resources->run_pool->capacity + size;
    resources->refused_bytes = total > resources->limits->total_bytes ? total : 0;
    return resources->refused_bytes
               ? NULL
               : resources->allocator.allocate(resources->allocator.context, size, alignment);
}

static void release_within_limit(void *context, void *block) {
    memory_release(&((struct resources *)context)->allocator, block);
}

orun_allocator run_pool_allocator(struct resources *resources) {
    return (orun_allocator){allocate_within_limit, release_within_limit, resources};
}

orun_status blame_run_pool(struct resources *resources, orun_status status, orun_error *error) {
    uint64_t refused = resources->refused_bytes;
    resources->refused_bytes = 0;
    if (status == ORUN_ERROR_MEMORY)
        TRY(CHECK_BYTES(resources->limits, total_bytes, "the run's strings and containers", refused, error));
    return status;
}

static orun_status give_tensor(struct host *host, int index, orun_type type, const orun_shape *shape,
                               void **data) {
    struct direct *direct = host->context;
    const struct value *value = node_output(host->node, index);
    size_t bytes;
    if (!tensor_checked_bytes(type, shape, &bytes))
        return FAIL(host->error, ORUN_ERROR_LIMIT, "its result, %s, is too large",
                    shape_text(NULL, shape).chars);
    TRY(CHECK_BYTES(&host->node->graph->module->limits, tensor_bytes, "its result", bytes, host->error));
    TRY(watch_over(&direct->executor->resources->watch, (double)bytes, host->error));
    if (value) {
        TRY(slot_reserve(direct->executor, value->id, type, shape, host->error));
        direct->executor->slots[value->id].from_shapes = false;
        *data = (void *)direct->executor->slots[value->id].value.data;
        return ORUN_OK;
    }
    struct block *block = &direct->unwanted[min_i64(index, direct->output_count)];
    if (!block_reserve(block, &direct->executor->pool.allocator, bytes))
        return FAIL_MEMORY(host->error);
    *data = block->data;
    return ORUN_OK;
}

static void give_container(struct host *host, int index, const orun_value *container) {
    const struct direct *direct = host->context;
    const struct value *value = node_output(host->node, index);
    if (value) {
        direct->executor->slots[value->id].value = *container;
        direct->executor->slots[value->id].from_shapes = false;
    }
}

static orun_status give_scratch(struct host *host, size_t size, void **data) {
    struct direct *direct = host->context;
    TRY(CHECK_BYTES(&host->node->graph->module->limits, total_bytes, "its working memory", size,
                    host->error));
    if (!block_reserve(&direct->scratch, &direct->executor->pool.allocator, size))
        return FAIL_MEMORY(host->error);
    *data = direct->scratch.data;
    return ORUN_OK;
}

static orun_status give_blocks(struct host *host, size_t count, struct block **blocks) {
    struct direct *direct = host->context;
    if (!direct->blocks && (direct->blocks = POOL_NEW(&direct->executor->pool, struct block, count)))
        direct->block_count = count;
    *blocks = direct->blocks;
    return *blocks ? ORUN_OK : FAIL_MEMORY(host->error);
}

static int64_t size_in_inputs(void *context, int64_t symbol) {
    const struct executor *executor = context;
    const struct graph *main = executor->program->module->main;
    for (size_t i = 0; i < main->inputs.count; i++) {
        const struct value *input = main->inputs.items[i];
        const orun_value *given = &executor->slots[input->id].value;
        for (int axis = 0; given->kind == ORUN_TENSOR && axis < given->shape.rank; axis++)
            if (fact_dim(&input->fact, axis) == symbol)
                return given->shape.dims[axis];
    }
    return DIM_DYN;
}

static struct fact give_inferred(const struct host *host, int index) {
    const struct direct *direct = host->context;
    const struct symbols *symbols = host->node->graph->module->symbols;
    struct fact fact = host->node->outputs[index]->fact;
    for (int axis = 0; axis < fact.shape.rank; axis++)
        fact.shape.dims[axis] =
            dim_evaluate(symbols, fact.shape.dims[axis], size_in_inputs, direct->executor);
    return fact;
}

/* Swaps the memory of an If's outputs with that of its branch's. */
static void trade_memory(struct slot *slots, const struct node *node, const struct graph *branch) {
    for (int i = 0; i < node->output_count; i++) {
        if (!node->outputs[i] || slots[node->outputs[i]->id].inherits)
            continue;
        struct slot *outer = &slots[node->outputs[i]->id], *inner = &slots[branch->outputs.items[i]->id];
        struct block storage = outer->storage, callers = outer->callers;
        outer->storage = inner->storage;
        outer->callers = inner->callers;
        inner->storage = storage;
        inner->callers = callers;
    }
}

static orun_status call_subgraph(struct host *host, const struct graph *graph, const orun_value *inputs,
                                 const orun_value **outputs) {
    struct direct *direct = host->context;
    struct slot *slots = direct->executor->slots;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const struct value *input = graph->inputs.items[i];
        /* Where inference knew no better, it took the type that the subgraph declares. */
        if (input->fact.type && inputs[i].type && input->fact.type != inputs[i].type)
            return HOST_FAIL(host, "its subgraph takes %s as %s, but is given %s", quote(input->name).chars,
                             orun_type_name(input->fact.type), orun_type_name(inputs[i].type));
        slots[input->id].value = inputs[i];
    }
    for (size_t i = 0; i < graph->outputs.count; i++)
        outputs[i] = &slots[graph->outputs.items[i]->id].value;
    if (!inputs)
        trade_memory(slots, host->node, graph);
    orun_status status = executor_run(direct->executor, graph, host->error);
    if (!inputs)
        trade_memory(slots, host->node, graph);
    direct->explained = status != ORUN_OK;
    for (int i = 0; status == ORUN_OK && i < host->node->output_count; i++) {
        const struct value *output = host->node->outputs[i];
        if (output && slots[output->id].inherits) {
            slot_inherit(&slots[output->id], &slots[graph->outputs.items[i]->id]);
            outputs[i] = NULL;
        }
    }
    return status;
}

static struct block *give_result(const struct host *host, const struct graph *graph, int index) {
    const struct direct *direct = host->context;
    return &direct->executor->slots[graph->outputs.items[index]->id].storage;
}

static const struct host_calls calls = {give_tensor,   give_container, give_scratch, give_blocks,
                                        give_inferred, call_subgraph,  give_result};

static struct direct *direct_create(struct executor *executor, const struct node *node) {
    size_t places = (size_t)node->input_count + (size_t)node->output_count;
    struct direct direct = {
        .executor = executor,
        .inputs = POOL_NEW(&executor->pool, const orun_value *, (size_t)node->input_count),
        .facts = POOL_NEW(&executor->pool, struct fact, places),
        .fact_places = POOL_NEW(&executor->pool, struct fact *, places),
        .rule_pool = {.allocator = executor->pool.allocator},
        .unwanted = POOL_NEW(&executor->pool, struct block, (size_t)node->output_count + 1),
        .output_count = node->output_count,
    };
    if (!direct.inputs || !direct.facts || !direct.fact_places || !direct.unwanted)
        return NULL;
    for (int i = 0; i < (int)places; i++) {
        if (i >= node->input_count || node->inputs[i])
            direct.fact_places[i] = &direct.facts[i];
        if (node_input(node, i))
            direct.inputs[i] = &executor->slots[node->inputs[i]->id].value;
    }
    return pool_copy(&executor->pool, &direct, sizeof direct);
}

void direct_free(struct direct *direct, const orun_allocator *allocator) {
    if (!direct)
        return;
    pool_release(&direct->rule_pool);
    block_release(&direct->scratch, allocator);
    for (int i = 0; i <= direct->output_count; i++)
        block_release(&direct->unwanted[i], allocator);
    for (size_t i = 0; i < direct->block_count; i++)
        block_release(&direct->blocks[i], allocator);
}

/* It says nothing of the shapes in a sequence, as going through them would make appending quadratic. */
static struct fact input_fact(const orun_value *input) {
    if (input->kind == ORUN_TENSOR)
        return (struct fact){.type = input->type, .shape = input->shape, .data = input->data};
    if (input->kind != ORUN_SEQUENCE || !input->count)
        return fact_of(input);
    struct fact fact = fact_of(&input->items[0]);
    fact.kind = ORUN_SEQUENCE;
    fact.shape.rank = RANK_DYN;
    return fact;
}

orun_status direct_run(struct executor *executor, const struct node *node, orun_error *error) {
    struct site *site = &executor->sites[node->position];
    if (!site->direct && !(site->direct = direct_create(executor, node)))
        return FAIL_MEMORY(error);
    struct direct *direct = site->direct;
    for (int i = 0; i < node->input_count; i++)
        if (direct->inputs[i])
            direct->facts[i] = input_fact(direct->inputs[i]);
    for (int i = 0; i < node->output_count; i++)
        direct->facts[node->input_count + i] = fact_dyn();
    struct pool *pool = executor->resources->run_pool;
    TRY(watch_over(&executor->resources->watch, 0, error));
    pool_reset(&direct->rule_pool);
    struct rule rule = {node, direct->fact_places, direct->fact_places + node->input_count,
                        .pool = &direct->rule_pool, .error = error};
    TRY(rule_apply_at_run(&rule));
    struct host host = {node, direct->inputs, &rule, pool, executor->program->isa, error, &calls, direct};
    direct->explained = false;
    orun_status status = blame_run_pool(executor->resources, node->op->run(&host), error);
    if (status != ORUN_OK && direct->explained)
        error_append(error, "\n  inside %s", node_text(node).chars);
    else if (status != ORUN_OK)
        rule_explain(&rule);
    return status;
}
