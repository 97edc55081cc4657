/* Fuzzes loading, inference, rewriting and running together. The input is a plain ONNX file, whose defaults
 * are the data. Its size picks the instruction set, the threads, the ties, and whether to optimize. */
#include "support.h"

#include "api/model.h"

#include <string.h>

/* Its keys are all 0, or all empty. */
static orun_value make_map(struct pool *pool, const orun_fact *fact, int64_t count) {
    orun_value items[] = {{.type = orun_fact_key_type(fact)}, {.type = orun_fact_type(fact)}};
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        items[i].shape = (orun_shape){1, {count}};
        items[i].data = pool_allocate(pool, (size_t)count, orun_type_size(items[i].type));
    }
    return (orun_value){items[1].type, .kind = ORUN_MAP, .count = COUNT_OF(items),
                        .items = pool_copy(pool, items, sizeof items)};
}

/* Zeros, with `open_size` for each axis that the model leaves open. */
static orun_value make_input(struct pool *pool, const orun_fact *fact, int64_t open_size) {
    if (orun_fact_kind(fact) == ORUN_MAP)
        return make_map(pool, fact, open_size);
    int rank = orun_fact_rank(fact);
    orun_value tensor = {orun_fact_type(fact) ? orun_fact_type(fact) : ORUN_FLOAT32,
                         .shape.rank = rank < 0 ? 1 : rank};
    for (int axis = 0; axis < tensor.shape.rank; axis++)
        tensor.shape.dims[axis] =
            rank < 0 || orun_fact_dim(fact, axis) < 0 ? open_size : orun_fact_dim(fact, axis);
    int64_t count = orun_shape_count(&tensor.shape);
    if (count < 0 || count > 1 << 16)
        return (orun_value){.kind = ORUN_NONE};
    tensor.data = pool_allocate(pool, (size_t)count, orun_type_size(tensor.type));
    if (orun_fact_kind(fact) != ORUN_SEQUENCE)
        return tensor;
    orun_value items[] = {tensor, tensor};
    return (orun_value){tensor.type, .kind = ORUN_SEQUENCE, .count = COUNT_OF(items),
                        .items = pool_copy(pool, items, sizeof items)};
}

/* Left alone, they would be folded as constants. A copy has nothing before it that may be read. */
static void override_defaults(const orun_model *model, orun_session *session, struct pool *pool) {
    orun_error error;
    size_t count;
    const orun_port *ports = orun_model_defaults(model, &count);
    for (size_t i = 0; i < count; i++) {
        const struct value *stored = model->source->defaults.items[i];
        if (stored->packed || !stored->fact.data)
            continue;
        orun_value value = {stored->fact.type, .shape = stored->fact.shape};
        value.data = pool_copy(pool, stored->fact.data, tensor_bytes(&value));
        succeeded(orun_set_input(session, ports[i].name, &value, &error), &error);
    }
}

/* Whether it has a whole word of the byte that AddressSanitizer fills new memory with. */
static bool is_partly_unwritten(const orun_value *value) {
    if (value->kind != ORUN_TENSOR || value->type == ORUN_STRING || orun_type_size(value->type) < 2)
        return false;
    const char *bytes = value->data,
               *found = bytes ? memmem(bytes, tensor_bytes(value), "\xbe\xbe\xbe\xbe", 4) : NULL;
    return found && (size_t)(found - bytes) % orun_type_size(value->type) == 0;
}

static void set_inputs(const orun_model *model, orun_session *session, struct pool *pool, int64_t open_size) {
    orun_error error;
    size_t count;
    const orun_port *inputs = orun_model_inputs(model, &count);
    for (size_t i = 0; i < count; i++) {
        orun_value value = make_input(pool, inputs[i].fact, open_size);
        succeeded(orun_set_input(session, inputs[i].name, &value, &error), &error);
    }
}

/* Ties each output, if it can, to one of the inputs and defaults of its rank. Returns whether any was tied.
 */
static bool tie_at_random(const orun_model *model, orun_session *session, uint64_t state) {
    orun_error error;
    bool tied = false;
    for (size_t i = 0; i < model->output_count; i++) {
        const orun_port *output = &model->ports[model->first_output + i], *input = NULL;
        for (size_t j = 0, seen = 0; j < model->first_output; j++)
            if (orun_fact_rank(model->ports[j].fact) == orun_fact_rank(output->fact) &&
                !random_below(&state, ++seen))
                input = &model->ports[j];
        tied |= input && succeeded(orun_tie(session, output->name, input->name, &error), &error);
    }
    return tied;
}

static void run(const orun_model *model, orun_session *session, int times) {
    orun_error error;
    while (times--)
        if (!succeeded(orun_run(session, &error), &error))
            return;
    for (size_t i = 0; i < model->output_count; i++) {
        read_value(orun_output(session, i));
        require(!is_partly_unwritten(orun_output(session, i)), "all of an output is written");
    }
}

/* Steps are cut up as for threads, but an input always does the same. */
static void take_turns(void *context, orun_task *task, void *argument, int count) {
    (void)context;
    while (count--)
        task(argument, count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const orun_options options = {.isa = pick_isa(size),
                                  .data_files = stock_file(),
                                  .data_file_count = 1,
                                  .no_optimize = size % 4 == 0,
                                  .limits = low_limits};
    orun_error error;
    orun_model *model;
    if (!succeeded(orun_model_load_memory(data, size, &options, &model, &error), &error))
        return 0;
    orun_session *session;
    const orun_session_options briefly = {
        .threads = size % 7 < 3 ? 3 : 1, .pool = &(orun_thread_pool){take_turns, NULL}, .timeout = 0.05};
    if (succeeded(orun_session_create(model, &briefly, &session, &error), &error)) {
        struct pool pool = {.allocator = allocator_or_default(NULL)};
        override_defaults(model, session, &pool);
        set_inputs(model, session, &pool, 2);
        run(model, session, 1);
        set_inputs(model, session, &pool, (int64_t)(size % 5)); /* a session works after an error too */
        run(model, session, size % 2 && tie_at_random(model, session, size) ? 4 : 1);
        orun_session_free(session);
        pool_release(&pool);
    }
    orun_model_free(model);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    return mutate_model(data, size, capacity, seed);
}
