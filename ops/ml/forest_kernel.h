/* A forest of decision trees as flat arrays, and the loop that evaluates it.
 *
 * Every kind of test, on every type, is brought to one: whether a key exceeds a threshold. A feature's key is
 * an integer that is ordered as the feature is, with NaN below all else. A test that sends NaN the other way
 * reads the negated feature. So a walk down a tree has no branch to mispredict. Where the walks would read
 * few of a row's keys, none are made, and the same test is put as whether the feature, negated or not,
 * reaches a bound. */
#ifndef OPS_ML_FOREST_KERNEL_H
#define OPS_ML_FOREST_KERNEL_H

#include "kernels/kernel.h"

#include <math.h>
#include <string.h>

#define KEY_NAN INT64_MIN

/* Both zeros have the key 0, and the key of -x is minus that of x. */
static inline int64_t forest_key(double x) {
    int64_t bits;
    memcpy(&bits, &x, sizeof bits);
    int64_t sign = -(bits < 0), key = ((bits & INT64_MAX) ^ sign) - sign;
    return isnan(x) ? KEY_NAN : key;
}

/* The walks that are taken together: of one tree by as many rows, or of as many trees by one row. */
enum { FOREST_LANES = 8 };

/* Tests have indices from 0 up, and leaves from -1 down. A leaf leads to itself, so that a walk which has
 * ended can keep step with the others. */
struct forest_node {
    union {
        int64_t threshold;
        double bound;
        double weight; /* of a leaf's only vote */
    };
    int32_t next[2]; /* for a key that is at most the threshold, and for one above it */
    union {
        uint32_t key; /* its offset in a record */
        uint32_t feature;
    };
    union {
        int32_t target; /* of that vote; in a leaf with several, the complement of the index of the first */
        uint32_t sign;  /* the sign bit, if the feature is negated */
    };
};

struct forest_vote {
    double weight;
    int32_t target; /* one past the last in a leaf that has no vote */
    int32_t next;   /* the leaf's next vote, or 0 */
};

/* Numbered as in TreeEnsemble. */
enum aggregate { AGGREGATE_AVERAGE, AGGREGATE_SUM, AGGREGATE_MIN, AGGREGATE_MAX };

enum forest_buffer {
    FOREST_SCORES,
    FOREST_X,
    FOREST_COLUMNS, /* the int32 features that some test reads */
    FOREST_ROOTS,   /* a node for each tree, then a leaf with no vote for each lane that is left over */
    FOREST_NODES,
    FOREST_VOTES,
    FOREST_BASE, /* a float64 for each target */
    FOREST_BUFFERS
};

/* A unit is a block of rows. Each group of FOREST_LANES rows has a record in the scratch, with their keys and
 * negated keys for each column, and then their totals for each target. */
struct forest_parameters {
    int64_t rows, block, features;
    int32_t columns, trees, targets, leaves;
    uint8_t aggregate, wide_x, wide_scores;
    uint8_t reads_x;   /* the records have no columns, and each test has a feature, a sign and a bound */
    uint8_t plain_sum; /* there is one target, and it is the sum of the weights in the leaves */
};

union forest_word {
    int64_t key;
    double total;
};

/* The offset in a record of a column's keys. The totals are where one more column would be. */
static inline int64_t forest_keys_at(int64_t column) {
    return 2 * column * FOREST_LANES;
}

static inline int64_t forest_record_words(const struct forest_parameters *forest) {
    return forest_keys_at(forest->columns) + (forest->targets + 1) * FOREST_LANES;
}

extern const struct kernel forest_evaluate;

#endif
