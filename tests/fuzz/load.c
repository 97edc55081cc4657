/* Fuzzes the loader with damaged bytes. A graph that loads is described, saved, optimized and planned. */
#include "support.h"

static void describe(orun_graph *graph) {
    orun_error error;
    const orun_graph_info *info;
    if (!succeeded(orun_graph_describe(graph, &info, &error), &error))
        return;
    for (size_t i = 0; i < info->value_count; i++)
        read_fact(info->values[i]->fact);
    for (size_t i = 0; i < info->default_count; i++)
        if (info->defaults[i]->constant && info->defaults[i]->constant->data)
            read_value(info->defaults[i]->constant);
}

/* Planning takes no memory for tensors, so it can be tried on sizes that no run here could have. */
static void plan(const uint8_t *data, size_t size, orun_options options) {
    orun_error error;
    orun_model *model;
    size_t bytes;
    options.limits.tensor_bytes = 0;
    if (!succeeded(orun_model_load_memory(data, size, &options, &model, &error), &error))
        return;
    succeeded(orun_model_arena_bytes(model, &bytes, &error), &error);
    orun_model_free(model);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* The model is its own file of external weights. */
    const orun_options options = {.data_files = (orun_data_file[]){{"weights", data, size}, *stock_file()},
                                  .data_file_count = 2,
                                  .isa = pick_isa(size),
                                  .borrow = size % 2,
                                  .limits = low_limits};
    orun_error error;
    orun_graph *graph;
    if (!succeeded(orun_graph_load_memory(data, size, &options, &graph, &error), &error))
        return 0;
    describe(graph);
    succeeded(orun_graph_encode(graph, read_bytes, NULL, &error), &error);
    if (succeeded(orun_graph_optimize(graph, &error), &error))
        describe(graph);
    orun_graph_free(graph);
    plan(data, size, options);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    return seed % 2 ? LLVMFuzzerMutate(data, size, capacity) : mutate_model(data, size, capacity, seed);
}
