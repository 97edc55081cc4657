/* The first step of loading, which graphs and models share. */
#ifndef API_LOAD_H
#define API_LOAD_H

#include "graph/graph.h"

/* Reads the file at `path`, or the bytes if that is NULL, and applies the options, which may be NULL. Nothing
 * is inferred yet. On failure `*module` is NULL. */
orun_status load_module(const char *path, const void *bytes, size_t size, const orun_options *options,
                        bool only_to_run, struct module **module, orun_error *error);

/* The part of that which changes the inputs and outputs: `dims`, `shapes` and `extra_outputs`. */
orun_status apply_port_options(struct module *module, const orun_options *options, orun_error *error);

#endif
