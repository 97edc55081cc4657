/* Rewrites a module into one that gives the same results, up to rounding, sooner. */
#ifndef OPTIMIZE_OPTIMIZE_H
#define OPTIMIZE_OPTIMIZE_H

#include "infer/infer.h"

/* Treats the defaults as constants. The graphs' inputs stay, but other values may take the places of their
 * outputs. It leaves the facts of TRUST_CHECKED. */
orun_status optimize_module(struct module *module, node_evaluator *evaluate, orun_error *error);

/* Removes the nodes and weights that no output needs. */
void remove_unread(struct module *module);

#endif
