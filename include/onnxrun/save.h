/* Writing a graph as a standard ONNX file. docs/making-models.md says what is kept. The graph does not
 * change.
 *
 * A file has one opset, so older nodes are restated in the newest that the graph uses. Where that would
 * change an operator's meaning, the error is ORUN_ERROR_UNSUPPORTED and names it. So it is for an optimized
 * graph. */
#ifndef ONNXRUN_SAVE_H
#define ONNXRUN_SAVE_H

#include <onnxrun/graph.h>
#include <onnxrun/values.h>

/* A NULL pointer, or a zero in any field, gives the default. */
typedef struct orun_save_options {
    /* Puts tensors of 1 KiB and more into PATH.data. By default only a model that passes 2 GiB does so. */
    bool external_data;
} orun_save_options;

/* Files that are already there are replaced only once the new ones are complete. */
ORUN_API orun_status orun_graph_save(const orun_graph *graph, const char *path,
                                     const orun_save_options *options, orun_error *error);

/* Hands the same bytes to `write`. Past 2 GiB the error is ORUN_ERROR_LIMIT. */
ORUN_API orun_status orun_graph_encode(const orun_graph *graph, orun_writer *write, void *context,
                                       orun_error *error);

#endif
