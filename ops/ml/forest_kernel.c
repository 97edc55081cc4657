/* Takes several walks at once, in step and in registers. They do not depend on each other, so their loads
 * overlap, and a block of rows shares each tree while it is in the cache. */
#include "ops/ml/forest_kernel.h"

#include "kernels/prefetch.h"
#include "kernels/real.h"

#define FOR_EACH_LANE(lane) _Pragma("GCC unroll 8") for (int(lane) = 0; (lane) < FOREST_LANES; (lane)++)

/* Walks that read x itself would wait for each line of a row in turn, so rows that they read much of
 * are fetched ahead. */
enum { FETCHED_BYTES_PER_TREE = 1024, LINE_BYTES = 64 };

struct walking {
    struct forest_parameters forest;
    const struct forest_node *nodes;
    const struct forest_vote *votes;
    const void *x;
};

/* What the tests read. */
enum source { FROM_RECORDS, FROM_FLOAT32, FROM_FLOAT64 };

static void start_group(const struct task *task, int64_t first, int64_t rows, union forest_word *record) {
    const struct forest_parameters forest = *(const struct forest_parameters *)task->parameters;
    const int32_t *columns = task->buffers[FOREST_COLUMNS];
    const void *x = task->buffers[FOREST_X];
    for (int64_t i = 0; i < forest.columns; i++, record += forest_keys_at(1)) {
        for (int64_t row = 0; row < rows; row++) {
            int64_t key =
                forest_key(real_load(x, (first + row) * forest.features + columns[i], forest.wide_x));
            record[row].key = key;
            record[FOREST_LANES + row].key = (int64_t)(0 - (uint64_t)key); /* KEY_NAN stays as it is */
        }
    }
    const int64_t row_bytes = forest.features * (forest.wide_x ? 8 : 4);
    if (forest.reads_x && row_bytes < FETCHED_BYTES_PER_TREE * (int64_t)forest.trees)
        for (int64_t at = first * row_bytes; at < (first + rows) * row_bytes; at += LINE_BYTES)
            PREFETCH_NEAR((const char *)x + at);
    for (int64_t i = 0; i < (forest.targets + 1) * FOREST_LANES; i++)
        record[i].total = forest.aggregate <= AGGREGATE_SUM ? 0 : NAN;
}

static void finish_group(const struct task *task, int64_t first, int64_t rows,
                         const union forest_word *record) {
    const struct forest_parameters forest = *(const struct forest_parameters *)task->parameters;
    const double *base = task->buffers[FOREST_BASE];
    double scale = forest.aggregate == AGGREGATE_AVERAGE && forest.trees ? 1.0 / forest.trees : 1;
    for (int64_t i = 0; i < forest.targets; i++) {
        for (int64_t row = 0; row < rows; row++) {
            double total = record[forest_keys_at(forest.columns) + i * FOREST_LANES + row].total;
            bool unvoted = forest.aggregate > AGGREGATE_SUM && isnan(total);
            real_store(task->buffers[FOREST_SCORES], (first + row) * forest.targets + i,
                       (unvoted ? 0 : total * scale) + base[i], forest.wide_scores);
        }
    }
}

/* The general way to count a leaf, for any number of votes and any aggregate. */
static void count_leaf(const struct walking *walking, const struct forest_node *leaf,
                       union forest_word *totals) {
    enum aggregate aggregate = walking->forest.aggregate;
    struct forest_vote vote = leaf->target < 0 ? walking->votes[~leaf->target]
                                               : (struct forest_vote){leaf->weight, leaf->target, 0};
    for (;; vote = walking->votes[vote.next]) {
        double *total = &totals[vote.target * FOREST_LANES].total;
        *total = aggregate <= AGGREGATE_SUM   ? *total + vote.weight
                 : aggregate == AGGREGATE_MIN ? fmin(*total, vote.weight)
                                              : fmax(*total, vote.weight);
        if (!vote.next)
            return;
    }
}

/* The outcome of a test that reads x itself. */
ALWAYS_INLINE bool reaches_bound(const void *x, int64_t first, const struct forest_node *node, bool wide) {
    union {
        uint32_t bits;
        float real;
    } narrow;
    union {
        uint64_t bits;
        double real;
    } precise;
    if (wide) {
        precise.real = ((const double *)x)[first + node->feature];
        precise.bits ^= (uint64_t)node->sign << 32;
        return precise.real >= node->bound;
    }
    narrow.real = ((const float *)x)[first + node->feature];
    narrow.bits ^= node->sign;
    return narrow.real >= node->bound;
}

/* With `by_row` the lanes are the rows of a record, on the tree at `roots`. Without, they are trees, and
 * `record` starts at their row. Either way a row meets the trees in order, so its result is the same. */
ALWAYS_INLINE void walk(const struct walking *walking, const int32_t *roots, union forest_word *record,
                        int64_t row, bool by_row, enum source source) {
    const struct forest_node *nodes = walking->nodes;
    int64_t at[FOREST_LANES], ended;
    FOR_EACH_LANE (lane)
        at[lane] = roots[by_row ? 0 : lane];
    do {
        ended = -1;
        FOR_EACH_LANE (lane) {
            const struct forest_node *node = &nodes[at[lane]];
            int64_t step = by_row ? lane : 0;
            at[lane] = node->next[source == FROM_RECORDS
                                      ? record[(size_t)node->key + step].key > node->threshold
                                      : reaches_bound(walking->x, (row + step) * walking->forest.features,
                                                      node, source == FROM_FLOAT64)];
            ended &= at[lane];
        }
    } while (ended >= 0);
    union forest_word *totals = record + forest_keys_at(walking->forest.columns);
    if (walking->forest.plain_sum) {
        FOR_EACH_LANE (lane)
            totals[by_row ? lane : 0].total += nodes[at[lane]].weight;
        return;
    }
    /* All is loaded before anything is stored, as a load may have to wait for the address of each earlier
     * store. */
    double weights[FOREST_LANES];
    int64_t targets[FOREST_LANES], several = 0;
    FOR_EACH_LANE (lane) {
        weights[lane] = nodes[at[lane]].weight;
        several |= targets[lane] = nodes[at[lane]].target;
    }
    if (several < 0 || walking->forest.aggregate > AGGREGATE_SUM)
        FOR_EACH_LANE (lane)
            count_leaf(walking, &nodes[at[lane]], totals + (by_row ? lane : 0));
    else
        FOR_EACH_LANE (lane)
            totals[targets[lane] * FOREST_LANES + (by_row ? lane : 0)].total += weights[lane];
}

ALWAYS_INLINE void walk_block(const struct walking *walking, const int32_t *roots, union forest_word *records,
                              int64_t first, int64_t rows, enum source source) {
    const int64_t words = forest_record_words(&walking->forest), groups = rows / FOREST_LANES;
    for (int64_t tree = 0; groups && tree < walking->forest.trees; tree++)
        for (int64_t group = 0; group < groups; group++)
            walk(walking, roots + tree, records + group * words, first + group * FOREST_LANES, true, source);
    for (int64_t tree = 0; tree < walking->forest.trees; tree += FOREST_LANES)
        for (int64_t row = 0; row < rows % FOREST_LANES; row++)
            walk(walking, roots + tree, records + groups * words + row, first + groups * FOREST_LANES + row,
                 false, source);
}

KERNEL(forest_evaluate) {
    const struct forest_parameters *forest = task->parameters;
    const struct walking walking = {*forest,
                                    (const struct forest_node *)task->buffers[FOREST_NODES] + forest->leaves,
                                    task->buffers[FOREST_VOTES], task->buffers[FOREST_X]};
    const int32_t *roots = task->buffers[FOREST_ROOTS];
    union forest_word *records = task->scratch;
    const int64_t words = forest_record_words(forest);
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        int64_t first = unit * forest->block, rows = min_i64(forest->block, forest->rows - first);
        for (int64_t row = 0; row < rows; row += FOREST_LANES)
            start_group(task, first + row, min_i64(rows - row, FOREST_LANES),
                        records + row / FOREST_LANES * words);
        if (!forest->reads_x)
            walk_block(&walking, roots, records, first, rows, FROM_RECORDS);
        else if (forest->wide_x)
            walk_block(&walking, roots, records, first, rows, FROM_FLOAT64);
        else
            walk_block(&walking, roots, records, first, rows, FROM_FLOAT32);
        for (int64_t row = 0; row < rows; row += FOREST_LANES)
            finish_group(task, first + row, min_i64(rows - row, FOREST_LANES),
                         records + row / FOREST_LANES * words);
    }
    return FAULT_NONE;
}
