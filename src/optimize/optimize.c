/* Applies the rewrites. */
#include "optimize/optimize.h"

orun_status optimize_module(struct module *module, node_evaluator *evaluate, orun_error *error) {
    return infer_module(module, TRUST_CHECKED, evaluate, error);
}
