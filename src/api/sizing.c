/* Finds the arena that a model needs, by planning it without data. */
#include "api/model.h"
#include "runtime/executor.h"

static orun_status plan_without_data(struct executor *executor, size_t *bytes, orun_error *error) {
    const struct module *module = executor->program->module;
    for (size_t i = 0; i < module->main->inputs.count; i++) {
        const struct value *input = module->main->inputs.items[i];
        if (input->fact.kind != ORUN_TENSOR ||
            !tensor_checked_bytes(input->fact.type, &input->fact.shape, bytes))
            return FAIL(error, ORUN_ERROR_INPUT, "input %s is %s, whose size is not fixed",
                        quote(input->name).chars, fact_text(module->symbols, &input->fact).chars);
        executor->slots[input->id].value = fact_tensor(&input->fact);
    }
    struct plan *plan;
    TRY(plan_create(&executor->planner, module->main->first,
                    (struct pool){.allocator = executor->pool.allocator}, &plan, error));
    const struct node *stop = plan->stop;
    *bytes = plan->arena_bytes + plan->scratch_bytes;
    plan_free(plan);
    return stop ? FAIL(error, ORUN_ERROR_INPUT, "what follows %s depends on the data", node_text(stop).chars)
                : ORUN_OK;
}

orun_status orun_model_arena_bytes(const orun_model *model, size_t *bytes, orun_error *error) {
    struct resources resources = {.allocator = model->pool.allocator, .threads = 1};
    struct executor *executor = executor_create(&model->program, &resources);
    if (!executor)
        return FAIL_MEMORY(error);
    orun_status status = plan_without_data(executor, bytes, error);
    executor_free(executor);
    return status;
}
