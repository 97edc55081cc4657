/* Compiles a model file to C. This is linked into onnx-run alone, because it holds the sources of the
 * kernels. */
#ifndef API_COMPILE_H
#define API_COMPILE_H

#include "codegen/codegen.h"

/* Loads and plans a model. `load` and the samples must outlive the result. */
orun_status orun_compile(const char *path, const orun_options *load, const orun_compile_options *options,
                         orun_compiled **compiled, orun_error *error);

#endif
