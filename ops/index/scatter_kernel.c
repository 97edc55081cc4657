/* The loops of the Scatter operators, a row of updates at a time. */
#include "ops/index/scatter_kernel.h"

#include "kernels/copy.h"

#include <math.h>
#include <string.h>

enum { UPDATES, DATA, OFFSETS, TALLIES };

struct row {
    int64_t count;
    int64_t update, place; /* the first of each, in elements */
    const int64_t *offsets;
    int64_t strides[3];
};

static inline int64_t update_at(struct row row, int64_t i) {
    return row.update + i * row.strides[UPDATES];
}

static inline int64_t place_at(struct row row, int64_t i) {
    return row.place + i * row.strides[DATA] + row.offsets[i * row.strides[OFFSETS]];
}

static inline bool is_dense(struct row row) {
    return !row.strides[OFFSETS] && row.strides[DATA] == 1 && row.strides[UPDATES] == 1;
}

static enum fault scatter_rows(const struct task *task, void (*scatter)(const struct task *, struct row)) {
    struct loop rows = ((const struct move_parameters *)task->parameters)->loop;
    const struct loop_axis *last = &rows.axes[--rows.rank];
    struct cursor cursor = {0};
    for (int64_t left = loop_turns(&rows); left; left--, cursor_next(&cursor, &rows))
        scatter(task, (struct row){last->size,
                                   cursor.offsets[UPDATES],
                                   cursor.offsets[DATA],
                                   (const int64_t *)task->buffers[OFFSETS] + cursor.offsets[OFFSETS],
                                   {last->strides[UPDATES], last->strides[DATA], last->strides[OFFSETS]}});
    return FAULT_NONE;
}

ALWAYS_INLINE void replace_elements(char *data, const char *updates, struct row row, int64_t size) {
    for (int64_t i = 0; i < row.count; i++)
        memcpy(data + place_at(row, i) * size, updates + update_at(row, i) * size, (size_t)size);
}

static void replace_row(const struct task *task, struct row row) {
    int64_t size = ((const struct move_parameters *)task->parameters)->size;
    char *data = task->buffers[DATA];
    const char *updates = task->buffers[UPDATES];
    if (is_dense(row))
        memcpy(data + place_at(row, 0) * size, updates + row.update * size, (size_t)(row.count * size));
    else
        WITH_ELEMENT_SIZE(size, replace_elements, data, updates, row);
}

KERNEL(scatter_replace) {
    return scatter_rows(task, replace_row);
}

/* The expression sees the element `a`, its `place`, and the update `b`. */
#define SCATTER_ROW(name, type, ...)                                               \
    static void name(const struct task *task, struct row row) {                    \
        type *data = task->buffers[DATA]; /* NOLINT(bugprone-macro-parentheses) */ \
        const type *updates = task->buffers[UPDATES];                              \
        for (int64_t i = 0; i < row.count; i++) {                                  \
            int64_t place = place_at(row, i);                                      \
            type a = data[place], b = updates[update_at(row, i)];                  \
            data[place] = __VA_ARGS__;                                             \
        }                                                                          \
    }

#define SCATTER_KERNEL(name, type, ...)        \
    SCATTER_ROW(name##_row, type, __VA_ARGS__) \
    KERNEL(name) {                             \
        return scatter_rows(task, name##_row); \
    }

SCATTER_ROW(add_elements, float, a + b)

/* Graph networks sum whole rows of features, which vectors can do. */
static void add_row(const struct task *task, struct row row) {
    if (!is_dense(row)) {
        add_elements(task, row);
        return;
    }
    float *restrict data = (float *)task->buffers[DATA] + place_at(row, 0);
    const float *updates = (const float *)task->buffers[UPDATES] + row.update;
    for (int64_t i = 0; i < row.count; i++)
        data[i] += updates[i];
}

KERNEL(scatter_add_float32) {
    return scatter_rows(task, add_row);
}

SCATTER_KERNEL(scatter_add_float64, double, a + b)
SCATTER_KERNEL(scatter_add_uint64, uint64_t, a + b)
SCATTER_KERNEL(scatter_add_complex64, float _Complex, a + b)
SCATTER_KERNEL(scatter_add_complex128, double _Complex, a + b)
SCATTER_KERNEL(scatter_multiply_float32, float, (a * b))
SCATTER_KERNEL(scatter_multiply_float64, double, (a * b))
SCATTER_KERNEL(scatter_multiply_uint64, uint64_t, (a * b))
SCATTER_KERNEL(scatter_multiply_complex64, float _Complex, (a * b))
SCATTER_KERNEL(scatter_multiply_complex128, double _Complex, (a * b))
SCATTER_KERNEL(scatter_max_float32, float, b > a || isnan(b) ? b : a)
SCATTER_KERNEL(scatter_max_float64, double, b > a || isnan(b) ? b : a)
SCATTER_KERNEL(scatter_max_int64, int64_t, b > a ? b : a)
SCATTER_KERNEL(scatter_max_uint64, uint64_t, b > a ? b : a)
SCATTER_KERNEL(scatter_min_float32, float, b < a || isnan(b) ? b : a)
SCATTER_KERNEL(scatter_min_float64, double, b < a || isnan(b) ? b : a)
SCATTER_KERNEL(scatter_min_int64, int64_t, b < a ? b : a)
SCATTER_KERNEL(scatter_min_uint64, uint64_t, b < a ? b : a)

/* Once the sum has overflowed, the mean goes on as a weighted average, which does not. */
static double next_real_mean(double mean, double update, struct mean_tally *tally) {
    tally->sum = (tally->updates ? tally->sum : mean) + update;
    double count = (double)(++tally->updates + 1);
    return isfinite(tally->sum) ? tally->sum / count : mean * ((count - 1) / count) + update / count;
}

/* Exact, and rounded down. The sum is never formed, as it might not fit. */
static uint64_t next_whole_mean(uint64_t mean, uint64_t update, bool is_below, struct mean_tally *tally) {
    int64_t count = ++tally->updates + 1;
    uint64_t distance = is_below ? mean - update : update - mean, move = distance / (uint64_t)count;
    int64_t rest = (int64_t)(distance % (uint64_t)count);
    tally->remainder += is_below ? -rest : rest;
    int64_t carry = (tally->remainder >= count) - (tally->remainder < 0);
    tally->remainder -= carry * count;
    return (is_below ? mean - move : mean + move) + (uint64_t)carry;
}

#define TALLY ((struct mean_tally *)task->buffers[TALLIES] + place)

SCATTER_KERNEL(scatter_mean_float64, double, next_real_mean(a, b, TALLY))
SCATTER_KERNEL(scatter_mean_int64, uint64_t, next_whole_mean(a, b, (int64_t)b < (int64_t)a, TALLY))
SCATTER_KERNEL(scatter_mean_uint64, uint64_t, next_whole_mean(a, b, b < a, TALLY))
