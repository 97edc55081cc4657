/* Runs the shape rules of a whole module to a fixed point. */
#ifndef INFER_INFER_H
#define INFER_INFER_H

#include "graph/rule.h"

/* Computes a node whose inputs are all constants, and whose outputs' types and shapes `rule` has settled. It
 * fills in `outputs`, a buffer for each one that is not left out. Only for operators with `lower`. */
typedef orun_status node_evaluator(const struct rule *rule, void *const *outputs);

enum infer_trust {
    /* For facts that rewrites may rely on. Only the inputs' declared types and sizes count, as runs check
     * those. Files reuse one name for different sizes, so each open dimension is a symbol of its own. */
    TRUST_CHECKED,
    /* The same, but a size that would stay Dyn gets a symbol of its own too, so that rewrites can tell where
     * it recurs. A broadcast of two symbols would otherwise hide the length of a sequence from all that
     * follows. */
    TRUST_TRACKED,
    /* For facts to show. On the inputs one name is one size, and other declarations fill in what is Dyn. One
     * that contradicts the operators is dropped, with an entry in module->warnings. */
    TRUST_DECLARED
};

/* Applies the `dims` and `shapes` options to the declarations of the inputs. */
orun_status infer_apply_options(struct module *module, const orun_options *options, orun_error *error);

/* Works out every fact afresh; values with no producer keep their constants. A small result that only depends
 * on constants gets its `data`. */
orun_status infer_module(struct module *module, enum infer_trust trust, node_evaluator *evaluate,
                         orun_error *error);

#endif
