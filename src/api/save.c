/* The public functions of <onnxrun/save.h>. */
#include "format/save.h"
#include "api/graph.h"
#include "build/standard.h"

#include <onnxrun/save.h>

/* Writes to `path`, or to `write` if that is NULL. */
static orun_status save(const orun_graph *graph, const char *path, bool external_data, orun_writer *write,
                        void *context, orun_error *error) {
    const struct module *original;
    struct module *module;
    TRY(graph_module(graph, &original, error));
    orun_status status = standardize(original, &module, error);
    struct saving saving = {module, original, graph_redeclared(graph), external_data};
    if (status == ORUN_OK)
        status = path ? format_save_file(&saving, path, error)
                      : format_encode_model(&saving, write, context, NULL, error);
    module_free(module);
    return status;
}

orun_status orun_graph_save(const orun_graph *graph, const char *path, const orun_save_options *options,
                            orun_error *error) {
    if (!path || !path[0])
        return FAIL(error, ORUN_ERROR_ARGUMENT, "saving needs a path");
    return save(graph, path, options && options->external_data, NULL, NULL, error);
}

orun_status orun_graph_encode(const orun_graph *graph, orun_writer *write, void *context, orun_error *error) {
    return save(graph, NULL, false, write, context, error);
}
