/* Composes graphs, and names the two that conflict if that fails. */
#include "build/compose.h"
#include "api/graph.h"

/* A call of orun_compose. */
struct request {
    orun_combinator combinator;
    const struct module **models;
    size_t count;
    const orun_compose_options *options;
};

static orun_status compose(const struct request *request, orun_graph **graph, orun_error *error) {
    orun_builder *builder =
        orun_builder_create(&(orun_builder_options){.allocator = request->options->allocator});
    BUILD_STEP(builder, builder_compose(builder, request->combinator, request->models, request->count,
                                        request->options));
    return orun_builder_finish(builder, graph, error);
}

static struct text model_text(const struct request *request, size_t index) {
    const char *const *names = request->options->names;
    if (names)
        return quote(names[index]);
    struct text text;
    print(&(struct printer){text.chars, sizeof text.chars, 0}, "model %zu (%s)", index + 1,
          quote(request->models[index]->main->name).chars);
    return text;
}

/* Whether the models from `first` to `last` fail together, whatever the samples. If so, `error` says why. */
static bool fail_together(const struct request *request, size_t first, size_t last, orun_error *error) {
    struct request part = {request->combinator, request->models + first, last - first + 1,
                           &(orun_compose_options){.allocator = request->options->allocator}};
    orun_graph *graph;
    orun_error cause;
    orun_status status = compose(&part, &graph, &cause);
    orun_graph_free(graph);
    if (status == ORUN_OK || status == ORUN_ERROR_MEMORY)
        return false;
    error_set(error, error->status, "%s", cause.message);
    return true;
}

/* A width can travel through models that leave it open. So the two in conflict are found by trial: they are
 * the ends of a run of neighbours that fails, and that would not without either. */
static void blame_models(const struct request *request, orun_error *error) {
    size_t first = 0, last = request->count - 1;
    if (!fail_together(request, first, last, error))
        return;
    while (last > 1 && fail_together(request, 0, last - 1, error))
        last--;
    while (first + 1 < last && fail_together(request, first + 1, last, error))
        first++;
    if (first < last)
        error_prepend(error, "%s and %s do not fit together: ", model_text(request, first).chars,
                      model_text(request, last).chars);
}

orun_status orun_compose(orun_combinator combinator, orun_graph *const *models, size_t count,
                         const orun_compose_options *options, orun_graph **graph, orun_error *error) {
    const orun_compose_options defaults = {0};
    options = options ? options : &defaults;
    *graph = NULL;
    if (!count || (unsigned)combinator > ORUN_CONCAT)
        return FAIL(error, ORUN_ERROR_ARGUMENT, "composing needs a combinator and at least one model");
    struct pool pool = {.allocator = allocator_or_default(options->allocator)};
    struct request request = {combinator, POOL_NEW(&pool, const struct module *, count), count, options};
    orun_status status = request.models ? ORUN_OK : FAIL_MEMORY(error);
    for (size_t i = 0; i < count && status == ORUN_OK; i++)
        status = graph_module(models[i], &request.models[i], error);
    if (status == ORUN_OK) {
        status = compose(&request, graph, error);
        if (status != ORUN_OK && status != ORUN_ERROR_MEMORY && error)
            blame_models(&request, error);
    }
    pool_release(&pool);
    return status;
}
