/* The loops of the Scatter operators, a line of indices at a time. */
#include "ops/index/scatter_kernel.h"

#include "kernels/copy.h"
#include "kernels/prefetch.h"

#include <math.h>
#include <string.h>

enum { UPDATES, DATA, INDICES, TALLIES };

/* Each index of a line moves `length` neighbouring updates to as many neighbouring places. */
struct line {
    int64_t count, length;
    int64_t update, place; /* the first of each, in elements */
    const int64_t *indices;
    int64_t strides[3];
    struct indexed_axis axis;
};

static inline int64_t update_at(const struct line *line, int64_t i) {
    return line->update + i * line->strides[UPDATES];
}

/* Returns whether the index is in range. */
static inline bool find_place(const struct line *line, int64_t i, int64_t *place) {
    if (!find_offset(line->axis, line->indices[i * line->strides[INDICES]], place))
        return false;
    *place += line->place + i * line->strides[DATA];
    return true;
}

/* The CPU cannot guess where an index leads, but follows a run once it has begun. */
ALWAYS_INLINE void expect_places(const struct line *line, int64_t i, const char *data, int64_t size) {
    enum { CACHE_LINE = 64, LEAD = 4 * CACHE_LINE };
    int64_t place;
    if (i < line->count && find_place(line, i, &place))
        for (int64_t at = 0; at < min_i64(line->length * size, LEAD); at += CACHE_LINE)
            PREFETCH_NEAR(data + place * size + at);
}

static enum fault scatter_lines(const struct task *task, bool (*scatter)(const struct task *, struct line)) {
    const struct move_parameters *p = task->parameters;
    struct loop lines = p->loop;
    const struct loop_axis *last = &lines.axes[--lines.rank];
    struct cursor cursor;
    cursor_seek(&cursor, &lines, task->begin * p->unit_lines);
    for (int64_t left = (task->end - task->begin) * p->unit_lines; left; left--, cursor_next(&cursor, &lines))
        if (!scatter(task,
                     (struct line){last->size,
                                   p->length,
                                   cursor.offsets[UPDATES],
                                   cursor.offsets[DATA],
                                   (const int64_t *)task->buffers[INDICES] + cursor.offsets[INDICES],
                                   {last->strides[UPDATES], last->strides[DATA], last->strides[INDICES]},
                                   p->axis}))
            return FAULT_INDEX;
    return FAULT_NONE;
}

ALWAYS_INLINE bool replace_each(const struct task *task, struct line line, int64_t bytes, int64_t size) {
    char *data = task->buffers[DATA];
    const char *updates = task->buffers[UPDATES];
    for (int64_t i = 0, place; i < line.count; i++) {
        if (!find_place(&line, i, &place))
            return false;
        memcpy(data + place * size, updates + update_at(&line, i) * size, (size_t)bytes);
    }
    return true;
}

ALWAYS_INLINE bool replace_elements(const struct task *task, struct line line, int64_t size) {
    return replace_each(task, line, size, size);
}

static bool replace_line(const struct task *task, struct line line) {
    int64_t size = ((const struct move_parameters *)task->parameters)->size;
    return line.length == 1 ? WITH_ELEMENT_SIZE(size, replace_elements, task, line)
                            : replace_each(task, line, line.length * size, size);
}

KERNEL(scatter_replace) {
    return scatter_lines(task, replace_line);
}

/* The expression sees the element `a`, its `place`, and the update `b`. A `common` kernel has one loop for
 * single elements, and one for the whole rows of features that graph networks reduce. */
#define SCATTER_KERNEL(name, type, common, ...)                                                 \
    ALWAYS_INLINE bool name##_runs(const struct task *task, struct line line, int64_t length) { \
        type *restrict data = task->buffers[DATA]; /* NOLINT(bugprone-macro-parentheses) */     \
        const type *restrict updates = task->buffers[UPDATES];                                  \
        for (int64_t i = 0, first; i < line.count; i++) {                                       \
            if (!find_place(&line, i, &first))                                                  \
                return false;                                                                   \
            if ((common) && length > 1)                                                         \
                expect_places(&line, i + 2, task->buffers[DATA], sizeof(type));                 \
            for (int64_t at = 0; at < length; at++) {                                           \
                int64_t place = first + at;                                                     \
                type a = data[place], b = updates[update_at(&line, i) + at];                    \
                data[place] = __VA_ARGS__;                                                      \
            }                                                                                   \
        }                                                                                       \
        return true;                                                                            \
    }                                                                                           \
    static bool name##_line(const struct task *task, struct line line) {                        \
        return (common) && line.length == 1 ? name##_runs(task, line, 1)                        \
                                            : name##_runs(task, line, line.length);             \
    }                                                                                           \
    KERNEL(name) {                                                                              \
        return scatter_lines(task, name##_line);                                                \
    }

/* The choice is made first, so that it needs no branch. */
static inline float unless_nan(float b, float choice) {
    return isnan(b) ? b : choice;
}

static inline double unless_nan_wide(double b, double choice) {
    return isnan(b) ? b : choice;
}

SCATTER_KERNEL(scatter_add_float32, float, true, a + b)
SCATTER_KERNEL(scatter_add_float64, double, true, a + b)
SCATTER_KERNEL(scatter_add_uint32, uint32_t, true, a + b)
SCATTER_KERNEL(scatter_add_uint64, uint64_t, true, a + b)
SCATTER_KERNEL(scatter_add_complex64, float _Complex, false, a + b)
SCATTER_KERNEL(scatter_add_complex128, double _Complex, false, a + b)
SCATTER_KERNEL(scatter_multiply_float32, float, true, (a * b))
SCATTER_KERNEL(scatter_multiply_float64, double, false, (a * b))
SCATTER_KERNEL(scatter_multiply_uint32, uint32_t, false, (a * b))
SCATTER_KERNEL(scatter_multiply_uint64, uint64_t, false, (a * b))
SCATTER_KERNEL(scatter_multiply_complex64, float _Complex, false, (a * b))
SCATTER_KERNEL(scatter_multiply_complex128, double _Complex, false, (a * b))
SCATTER_KERNEL(scatter_max_float32, float, true, unless_nan(b, b > a ? b : a))
SCATTER_KERNEL(scatter_max_float64, double, false, unless_nan_wide(b, b > a ? b : a))
SCATTER_KERNEL(scatter_max_int32, int32_t, false, b > a ? b : a)
SCATTER_KERNEL(scatter_max_int64, int64_t, false, b > a ? b : a)
SCATTER_KERNEL(scatter_max_uint64, uint64_t, false, b > a ? b : a)
SCATTER_KERNEL(scatter_min_float32, float, true, unless_nan(b, b < a ? b : a))
SCATTER_KERNEL(scatter_min_float64, double, false, unless_nan_wide(b, b < a ? b : a))
SCATTER_KERNEL(scatter_min_int32, int32_t, false, b < a ? b : a)
SCATTER_KERNEL(scatter_min_int64, int64_t, false, b < a ? b : a)
SCATTER_KERNEL(scatter_min_uint64, uint64_t, false, b < a ? b : a)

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

SCATTER_KERNEL(scatter_mean_float64, double, false, next_real_mean(a, b, TALLY))
SCATTER_KERNEL(scatter_mean_int64, uint64_t, false, next_whole_mean(a, b, (int64_t)b < (int64_t)a, TALLY))
SCATTER_KERNEL(scatter_mean_uint64, uint64_t, false, next_whole_mean(a, b, b < a, TALLY))
