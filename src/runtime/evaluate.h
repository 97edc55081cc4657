/* Computes a node whose inputs are constants. */
#ifndef RUNTIME_EVALUATE_H
#define RUNTIME_EVALUATE_H

#include "lower/lower.h"

/* Fills in `outputs`, a buffer for each one that is not left out. The rule must have been applied. */
orun_status evaluate_on(const struct isa *isa, const struct rule *rule, void *const *outputs);

/* A node_evaluator. It uses the portable kernels, so that folded weights are the same on every CPU. */
orun_status evaluate_node(const struct rule *rule, void *const *outputs);

#endif
