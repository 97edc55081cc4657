/* Turns a file or bytes into a module. */
#include "api/load.h"

#include "api/custom.h"
#include "format/format.h"
#include "infer/infer.h"
#include "ops/registry.h"

#include <string.h>

static orun_status add_output(struct module *module, const char *name, orun_error *error) {
    for (size_t i = 0; i < module->values.count; i++) {
        struct value *value = module->values.items[i];
        if (value->graph == module->main && value->name && strcmp(value->name, name) == 0)
            return graph_add_output(module->main, value) ? ORUN_OK : FAIL_MEMORY(error);
    }
    return FAIL(error, ORUN_ERROR_ARGUMENT, "the main graph has no value %s", quote(name).chars);
}

orun_status apply_port_options(struct module *module, const orun_options *options, orun_error *error) {
    TRY(infer_apply_options(module, options, error));
    for (size_t i = 0; options && i < options->extra_output_count; i++)
        TRY(add_output(module, options->extra_outputs[i], error));
    return ORUN_OK;
}

orun_status load_module(const char *path, const void *bytes, size_t size, const orun_options *options,
                        bool only_to_run, struct module **module, orun_error *error) {
    const orun_options defaults = {0};
    options = options ? options : &defaults;
    *module = module_create(options->allocator, registry_find);
    if (!*module)
        return FAIL_MEMORY(error);
    (*module)->only_to_run = only_to_run && !options->extra_output_count;
    orun_status status = limits_adjust(&(*module)->limits, &options->limits, error);
    if (status == ORUN_OK)
        status = custom_register(*module, options, error);
    if (status == ORUN_OK)
        status = path ? format_load_file(*module, path, error)
                      : format_load_memory(*module, bytes, size, options, error);
    if (status == ORUN_OK)
        status = apply_port_options(*module, options, error);
    if (status != ORUN_OK) {
        module_free(*module);
        *module = NULL;
    }
    return status;
}
