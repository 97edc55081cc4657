/* Reads the two encodings of trees in attributes, each a set of parallel lists. */
#ifndef OPS_ML_TREE_LISTS_H
#define OPS_ML_TREE_LISTS_H

#include "ops/ml/forest.h"

/* That of TreeEnsemble, which lists branches and leaves apart and refers to them by position. */
orun_status grow_by_position(struct grower *grower, const struct node *node);

/* That of the classifier and the regressor, which list both together and refer to them by ids. */
orun_status grow_by_id(struct grower *grower, const struct node *node);

/* Reads numbers that may be in either attribute of a pair, as float64 in the grower's pool. */
orun_status read_reals(struct grower *grower, const struct node *node, const char *names, orun_value *list);

#endif
