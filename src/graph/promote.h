/* Promotion among the inputs of a node. */
#ifndef GRAPH_PROMOTE_H
#define GRAPH_PROMOTE_H

#include "base/promotion.h"
#include "graph/rule.h"

/* Replaces the type of each input, which may be weak, by the one that promotion gives it. Inputs are promoted
 * together where the operator wants one type of them. ORUN_DYN_TYPE takes no part, and stays. */
orun_status promote_inputs(const struct node *node, orun_type *types, orun_error *error);

/* Adds to a rule's type error the Casts that promotion would make, if the operator takes their results. */
void suggest_casts(const struct rule *rule);

#endif
