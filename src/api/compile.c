/* Hands a loaded model to the code generator. */
#include "api/compile.h"

#include "api/load.h"
#include "base/os.h"

orun_status orun_compile(const char *path, const orun_options *load, const orun_compile_options *options,
                         orun_compiled **compiled, orun_error *error) {
    *compiled = NULL;
    uint64_t float_mode = os_enter_default_float_mode();
    struct module *module;
    orun_status status = load_module(path, NULL, 0, load, true, &module, error);
    if (status == ORUN_OK)
        status = compiled_create(module, !load->no_optimize, options, compiled, error);
    os_restore_float_mode(float_mode);
    return status;
}
