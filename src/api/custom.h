/* Turns a caller's custom operators into descriptors. */
#ifndef API_CUSTOM_H
#define API_CUSTOM_H

#include "graph/graph.h"

/* Checks those in `options`, and lists them in module->custom_ops. */
orun_status custom_register(struct module *module, const orun_options *options, orun_error *error);

#endif
