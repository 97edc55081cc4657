/* Walks many pairs of a tree and a row at once, a level at a time. The walks do not depend on each other, so
 * their cache misses overlap, and a block of rows shares each tree while it is in the cache. */
#include "ops/ml/forest_kernel.h"

#include "kernels/real.h"

struct walker {
    int32_t place;
    uint32_t record; /* its row's, in words */
};

/* The walkers that are at a test, and those that have reached a leaf. */
struct crowd {
    struct walker *walking, *arrived;
};

/* Writes to both lists and keeps one, which is cheaper than to guess. */
static inline void crowd_add(struct crowd *ends, struct walker walker) {
    *ends->walking = *ends->arrived = walker;
    size_t arrived = (uint32_t)walker.place >> 31;
    ends->arrived += arrived;
    ends->walking += 1 - arrived;
}

static void start_row(const struct task *task, int64_t row, union forest_word *record) {
    const struct forest_parameters forest = *(const struct forest_parameters *)task->parameters;
    const struct forest_column *columns = task->buffers[FOREST_COLUMNS];
    const void *x = task->buffers[FOREST_X];
    for (int64_t i = 0; i < forest.columns; i++) {
        double feature = real_load(x, row * forest.features + columns[i].feature, forest.wide_x);
        uint64_t flip = 0 - (uint64_t)columns[i].negated;
        record[i].key = (int64_t)(((uint64_t)forest_key(feature) ^ flip) - flip);
    }
    for (int64_t i = 0; i <= forest.targets; i++)
        record[forest.columns + i].total = forest.aggregate <= AGGREGATE_SUM ? 0 : NAN;
}

static void finish_row(const struct task *task, int64_t row, const union forest_word *totals) {
    const struct forest_parameters *forest = task->parameters;
    const double *base = task->buffers[FOREST_BASE];
    double scale = forest->aggregate == AGGREGATE_AVERAGE && forest->trees ? 1.0 / forest->trees : 1;
    for (int64_t i = 0; i < forest->targets; i++) {
        bool unvoted = forest->aggregate > AGGREGATE_SUM && isnan(totals[i].total);
        real_store(task->buffers[FOREST_SCORES], row * forest->targets + i,
                   (unvoted ? 0 : totals[i].total * scale) + base[i], forest->wide_scores);
    }
}

ALWAYS_INLINE void count_votes(const struct forest_vote *votes, const struct walker *walkers, int64_t count,
                               union forest_word *totals, enum aggregate aggregate) {
    for (int64_t i = 0; i < count; i++) {
        int32_t at = ~walkers[i].place;
        do {
            double *total = &totals[walkers[i].record + (size_t)votes[at].target].total;
            *total = aggregate == AGGREGATE_MIN   ? fmin(*total, votes[at].weight)
                     : aggregate == AGGREGATE_MAX ? fmax(*total, votes[at].weight)
                                                  : *total + votes[at].weight;
        } while ((at = votes[at].next));
    }
}

static void walk(const struct task *task, const int32_t *roots, int64_t trees, int64_t rows) {
    const struct forest_parameters *forest = task->parameters;
    const struct forest_test *tests = task->buffers[FOREST_TESTS];
    union forest_word *records = task->scratch;
    const int64_t words = forest_record_words(forest);
    struct walker walking[FOREST_WALKERS], arrived[FOREST_WALKERS];
    struct crowd ends = {walking, arrived};
    for (int64_t tree = 0; tree < trees; tree++)
        for (int64_t record = 0; record < rows * words; record += words)
            crowd_add(&ends, (struct walker){roots[tree], (uint32_t)record});
    while (ends.walking > walking) {
        const struct walker *end = ends.walking;
        ends.walking = walking;
        for (const struct walker *walker = walking; walker < end; walker++) {
            const struct forest_test *test = &tests[walker->place];
            bool above = records[walker->record + test->column].key > test->threshold;
            crowd_add(&ends, (struct walker){test->next[above], walker->record});
        }
    }
    const struct forest_vote *votes = task->buffers[FOREST_VOTES];
    if (forest->aggregate <= AGGREGATE_SUM)
        count_votes(votes, arrived, ends.arrived - arrived, records + forest->columns, AGGREGATE_SUM);
    else
        count_votes(votes, arrived, ends.arrived - arrived, records + forest->columns, forest->aggregate);
}

KERNEL(forest_evaluate) {
    const struct forest_parameters *forest = task->parameters;
    const int32_t *roots = task->buffers[FOREST_ROOTS];
    union forest_word *records = task->scratch;
    const int64_t words = forest_record_words(forest), together = FOREST_WALKERS / forest->block;
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        int64_t first = unit * forest->block, rows = min_i64(forest->block, forest->rows - first);
        for (int64_t row = 0; row < rows; row++)
            start_row(task, first + row, records + row * words);
        for (int64_t tree = 0; tree < forest->trees; tree += together)
            walk(task, roots + tree, min_i64(together, forest->trees - tree), rows);
        for (int64_t row = 0; row < rows; row++)
            finish_row(task, first + row, records + row * words + forest->columns);
    }
    return FAULT_NONE;
}
