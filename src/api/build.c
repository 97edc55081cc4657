/* Where builders meet the rest: starting one, adding a loaded graph, finishing and running. */
#include "api/custom.h"
#include "api/graph.h"
#include "api/load.h"
#include "api/model.h"
#include "base/os.h"
#include "build/builder.h"
#include "ops/registry.h"
#include "optimize/optimize.h"
#include "runtime/evaluate.h"

static orun_status apply_options(orun_builder *builder, const orun_builder_options *options) {
    enum { OLDEST_OPSET = 13 };
    if (builder->opset < OLDEST_OPSET)
        return BUILD_FAIL(builder, "the opset is %d, but must be %d or later", builder->opset, OLDEST_OPSET);
    if (options->name && options->name[0])
        TRY(BUILT(builder, builder->module->main->name = builder_keep(builder, options->name)));
    orun_options custom = {.custom_ops = options->custom_ops, .custom_op_count = options->custom_op_count};
    return custom_register(builder->module, &custom, &builder->error);
}

orun_builder *orun_builder_create(const orun_builder_options *options) {
    const orun_builder_options defaults = {0};
    options = options ? options : &defaults;
    orun_builder *builder = builder_create(module_create(options->allocator, registry_find), evaluate_node,
                                           options->opset ? options->opset : DEFAULT_OPSET);
    BUILD_STEP(builder, apply_options(builder, options));
    return builder;
}

static orun_status add_model(orun_builder *builder, const orun_graph *model, const orun_term *inputs,
                             size_t count, orun_term *outputs) {
    const struct module *module;
    TRY(graph_module(model, &module, &builder->error));
    orun_status status = builder_model(builder, module, inputs, count, outputs);
    if (status != ORUN_OK)
        error_prepend(&builder->error, "model %s: ", quote(module->main->name).chars);
    return status;
}

orun_term orun_build_model(orun_builder *builder, const orun_graph *model, const orun_term *inputs,
                           size_t count) {
    orun_term outputs = orun_none();
    BUILD_STEP(builder, add_model(builder, model, inputs, count, &outputs));
    return outputs;
}

static orun_status finish(orun_builder *builder, orun_graph **graph) {
    struct module *module = builder->module;
    TRY(builder_close(builder));
    remove_unread(module);
    size_t kept = 0;
    for (size_t i = 0; i < module->defaults.count; i++)
        if (module->defaults.items[i]->use_count)
            module->defaults.items[kept++] = module->defaults.items[i];
    module->defaults.count = kept;
    TRY(BUILT(builder, name_values_apart(module, &builder->scratch)));
    builder->module = NULL;
    return graph_wrap(module, graph, &builder->error);
}

orun_status orun_builder_finish(orun_builder *builder, orun_graph **graph, orun_error *error) {
    *graph = NULL;
    BUILD_STEP(builder, finish(builder, graph));
    orun_status status = orun_builder_status(builder, error);
    orun_builder_free(builder);
    return status;
}

orun_status orun_model_from_graph(const orun_graph *graph, const orun_options *options, orun_model **model,
                                  orun_error *error) {
    const struct module *original;
    *model = NULL;
    TRY(graph_module(graph, &original, error));
    struct module *module = module_clone(original);
    orun_status status = module ? apply_port_options(module, options, error) : FAIL_MEMORY(error);
    if (status == ORUN_OK && options)
        status = limits_adjust(&module->limits, &options->limits, error);
    if (status != ORUN_OK) {
        module_free(module);
        return status;
    }
    uint64_t float_mode = os_enter_default_float_mode();
    status = model_create(module, options, model, error);
    os_restore_float_mode(float_mode);
    return status;
}
