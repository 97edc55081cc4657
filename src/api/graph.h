/* Between an orun_graph and its module. */
#ifndef API_GRAPH_H
#define API_GRAPH_H

#include "graph/graph.h"

/* Infers a module's facts, and makes a graph that owns it. On failure the module is freed. */
orun_status graph_wrap(struct module *module, orun_graph **graph, orun_error *error);

/* Fails for an optimized graph, whose nodes are no longer ONNX's. */
orun_status graph_module(const orun_graph *graph, const struct module **module, orun_error *error);

/* Whether it was loaded with options that changed the shapes of its inputs. */
bool graph_redeclared(const orun_graph *graph);

#endif
