/* Reading ONNX files. Nothing outside this folder sees protobuf. */
#ifndef FORMAT_FORMAT_H
#define FORMAT_FORMAT_H

#include "graph/graph.h"

/* Both fill in a new, empty module, which the caller frees whatever happens. On success:
 *
 * - Every node has its operator, passes node_check_signature, and follows the nodes that it reads from.
 * - Initializers and Constant nodes have become constant values, and local functions have been inlined.
 * - `declared` holds what the file says of a value, and is set for every input of the main graph. Only
 *   constants have facts yet. Only the main graph's inputs and defaults are declared with symbols; anywhere
 *   else a name is a mere label, and becomes Dyn. */
orun_status format_load_file(struct module *module, const char *path, orun_error *error);
orun_status format_load_memory(struct module *module, const void *bytes, size_t size,
                               const orun_options *options, orun_error *error);

#endif
