/* Inspecting a model without running it. All that these functions return lives as long as the graph. */
#ifndef ONNXRUN_GRAPH_H
#define ONNXRUN_GRAPH_H

#include <onnxrun/facts.h>

typedef struct orun_graph orun_graph;

/* A named value of a graph. Names are the model's own bytes: escape them before printing. */
typedef struct orun_value_info {
    const char *name;
    const orun_fact *fact;
    const orun_value *constant; /* a weight or a default; `data` is NULL if only a packed form is kept */
    const char *why_dyn;        /* why a part of the fact is Dyn, or NULL */
} orun_value_info;

typedef struct orun_node_info {
    const char *name;
    const char *domain; /* "" for ai.onnx */
    const char *op;
    int depth;         /* 0 in the main graph; the nodes of a subgraph follow the node that holds it */
    const char *graph; /* the attribute that holds its subgraph, such as "then_branch", or NULL */
    size_t input_count, output_count;
    const orun_value_info *const *inputs; /* NULL where an optional one is left out */
    const orun_value_info *const *outputs;
    double flops; /* -1 while shapes are unknown */
} orun_node_info;

typedef struct orun_opset {
    const char *domain;
    int64_t version;
} orun_opset;

typedef struct orun_metadata {
    const char *key, *value;
} orun_metadata;

typedef struct orun_graph_info {
    const char *name, *producer, *producer_version;
    int64_t ir_version;
    size_t opset_count, metadata_count, input_count, default_count, output_count, value_count, node_count,
        warning_count;
    const orun_opset *opsets;
    const orun_metadata *metadata;
    const orun_value_info *const *inputs;   /* those that a run needs */
    const orun_value_info *const *defaults; /* initializers that a caller may override */
    const orun_value_info *const *outputs;
    const orun_value_info *const *values; /* every output of a node */
    const orun_node_info *nodes;          /* in an order that can run */
    const char *const *warnings;          /* declarations that disagree with what the operators compute */
    int64_t parameter_count, parameter_bytes;
} orun_graph_info;

/* Loads a model and infers its types and shapes. */
ORUN_API orun_status orun_graph_load(const char *path, const orun_options *options, orun_graph **graph,
                                     orun_error *error);
ORUN_API orun_status orun_graph_load_memory(const void *bytes, size_t size, const orun_options *options,
                                            orun_graph **graph, orun_error *error);
ORUN_API void orun_graph_free(orun_graph *graph);

/* Applies the rewrites that a model gets before it runs. Earlier descriptions become invalid. After an error
 * the graph can only be freed. */
ORUN_API orun_status orun_graph_optimize(orun_graph *graph, orun_error *error);

/* Succeeds if the graph's structure proves that rows may be run in any groups, with the same results: row i
 * of each output depends on row i of the inputs alone. The rows are the first axis of the inputs that have
 * the named symbol there; all other sizes must be numbers. ORUN_ERROR_MODEL means "not proven", and says why.
 */
ORUN_API orun_status orun_graph_check_rows(const orun_graph *graph, const char *symbol, orun_error *error);

ORUN_API orun_status orun_graph_describe(orun_graph *graph, const orun_graph_info **info, orun_error *error);

#endif
