/* A forest of decision trees as flat arrays, and the loop that evaluates it.
 *
 * Every kind of test, on every type, is brought to one: whether a key exceeds a threshold. A feature's key is
 * an integer that is ordered as the feature is, with NaN below all else. A test that sends NaN the other way
 * reads the negated feature. So a walk down a tree has no branch to mispredict. */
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

/* A key that some test reads. */
struct forest_column {
    int32_t feature, negated;
};

/* A place in a forest is the index of a test or, for a leaf, the complement of the index of its first vote.
 */
struct forest_test {
    int64_t threshold;
    int32_t next[2]; /* the places for a key that is at most the threshold, and for one above it */
    int64_t column;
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
    FOREST_COLUMNS,
    FOREST_ROOTS, /* a place for each tree */
    FOREST_TESTS,
    FOREST_VOTES,
    FOREST_BASE, /* a float64 for each target */
    FOREST_BUFFERS
};

enum { FOREST_WALKERS = 512 }; /* pairs of a tree and a row that are on their way at once */

/* A unit is a block of rows, at most FOREST_WALKERS. Each takes a record of scratch. */
struct forest_parameters {
    int64_t rows, block, features;
    int32_t columns, trees, targets;
    uint8_t aggregate, wide_x, wide_scores;
};

/* A row's keys, then its totals. */
union forest_word {
    int64_t key;
    double total;
};

static inline int64_t forest_record_words(const struct forest_parameters *forest) {
    return (int64_t)forest->columns + forest->targets + 1;
}

extern const struct kernel forest_evaluate;

#endif
