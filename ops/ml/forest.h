/* Builds a forest from the branches and votes that a file lists, in any order, and lowers it. */
#ifndef OPS_ML_FOREST_H
#define OPS_ML_FOREST_H

#include "base/table.h"
#include "lower/lower.h"
#include "ops/ml/forest_kernel.h"

/* With these limits every index, of the tests that a set adds too, fits in 32 bits. */
enum { MOST_FOREST_ITEMS = 1 << 27, MOST_TARGETS = 1 << 24 };

struct forest {
    struct forest_parameters parameters; /* as far as no shape decides them */
    int64_t least_features;
    orun_value arrays[FOREST_BUFFERS]; /* from FOREST_COLUMNS on */
};

/* Numbered as in TreeEnsemble. */
enum branch_mode { BRANCH_LEQ, BRANCH_LT, BRANCH_GTE, BRANCH_GT, BRANCH_EQ, BRANCH_NEQ, BRANCH_MEMBER };

struct branch {
    enum branch_mode mode;
    int64_t feature;
    const double *values; /* the one to compare with, or the members of a set */
    int64_t value_count;
    int32_t if_true, if_false; /* the index of a branch, or the complement of that of a leaf */
    bool nan_is_true;
};

/* Set the first four fields, and zero the rest. */
struct grower {
    struct pool pool; /* for all that is not needed once the forest is built */
    orun_error *error;
    int32_t targets;
    enum aggregate aggregate;
    LIST(int32_t) roots;
    LIST(struct forest_node) tests;
    LIST(struct forest_vote) votes;
    LIST(int32_t) columns;
    struct table column_numbers;
    int32_t leaves; /* the first vote of each has its index */
    bool exhausted;
};

#define GROWER_FAIL(grower, ...) FAIL((grower)->error, ORUN_ERROR_MODEL, __VA_ARGS__)

/* Makes room for the branches, each of which must then be set, and for leaves without votes. */
orun_status grower_start(struct grower *grower, int64_t branches, int64_t leaves);
orun_status grower_set_branch(struct grower *grower, int64_t index, const struct branch *branch);
orun_status grower_add_vote(struct grower *grower, int64_t leaf, int64_t target, double weight);
void grower_add_root(struct grower *grower, int32_t place);

/* Lays the forest out in `pool`. `base` has a value for each target, or is empty. */
orun_status grower_finish(struct grower *grower, const orun_value *base, struct pool *pool,
                          struct forest *forest);

/* The scores of the node's input. `type` is float32 or float64. */
orun_status lower_forest(struct lowering *lower, const struct forest *forest, orun_type type,
                         struct view *scores);

#endif
