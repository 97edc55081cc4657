/* The loops of the Scatter operators. One driver checks the indices, and hands each reduction runs of
 * updates. */
#include "ops/index/scatter_kernel.h"

#include "kernels/copy.h"

#include <math.h>
#include <string.h>

enum { UPDATES, DATA, INDICES, TALLIES };

/* In elements. */
struct move {
    int64_t update, place;
};

/* Does `count` moves, each of `length` neighbours on both sides. */
typedef void mover(const struct task *task, const struct move *moves, int64_t count, int64_t length);

/* Lists the moves [begin, end) of a row that starts at a cursor. Returns whether their indices are in range.
 */
static inline bool list_moves(const struct task *task, const struct cursor *cursor, int64_t begin,
                              int64_t end, struct move *restrict moves) {
    const struct move_parameters *p = task->parameters;
    const int64_t *indices = task->buffers[INDICES], *starts = cursor->offsets,
                  *strides = p->loop.axes[p->loop.rank - 1].strides;
    for (int64_t i = begin, offset; i < end; i++, moves++) {
        if (!find_offset(p->axis, indices[starts[INDICES] + i * strides[INDICES]], &offset))
            return false;
        moves->update = starts[UPDATES] + i * strides[UPDATES];
        moves->place = starts[DATA] + i * strides[DATA] + offset;
    }
    return true;
}

static enum fault scatter_rows(const struct task *task, mover *move) {
    enum { BATCH = 64, WORTH_A_RUN = 4 };
    const struct move_parameters *p = task->parameters;
    struct loop rows = p->loop;
    struct loop_axis row = rows.axes[--rows.rank];
    const bool dense = !row.strides[INDICES] && row.strides[DATA] == 1 && row.strides[UPDATES] == 1 &&
                       row.size >= WORTH_A_RUN;
    const int64_t length = dense ? row.size : 1, per_row = row.size / length;
    struct move moves[BATCH];
    struct cursor cursor;
    int64_t listed = 0;
    cursor_seek(&cursor, &rows, task->begin * p->unit_rows);
    for (int64_t left = (task->end - task->begin) * p->unit_rows; left; left--, cursor_next(&cursor, &rows)) {
        for (int64_t at = 0, count; at < per_row; at += count) {
            count = min_i64(per_row - at, BATCH - listed);
            if (!list_moves(task, &cursor, at, at + count, moves + listed))
                return FAULT_INDEX;
            listed = (listed + count) % BATCH;
            if (!listed)
                move(task, moves, BATCH, length);
        }
    }
    move(task, moves, listed, length);
    return FAULT_NONE;
}

ALWAYS_INLINE void replace_elements(char *data, const char *updates, const struct move *moves, int64_t count,
                                    int64_t size) {
    for (int64_t i = 0; i < count; i++)
        memcpy(data + moves[i].place * size, updates + moves[i].update * size, (size_t)size);
}

static void replace(const struct task *task, const struct move *moves, int64_t count, int64_t length) {
    int64_t size = ((const struct move_parameters *)task->parameters)->size;
    char *data = task->buffers[DATA];
    const char *updates = task->buffers[UPDATES];
    if (length == 1)
        WITH_ELEMENT_SIZE(size, replace_elements, data, updates, moves, count);
    for (int64_t i = 0; length > 1 && i < count; i++)
        memcpy(data + moves[i].place * size, updates + moves[i].update * size, (size_t)(length * size));
}

KERNEL(scatter_replace) {
    return scatter_rows(task, replace);
}

/* The expression sees the element `a`, its `place`, and the update `b`. Graph networks reduce whole rows of
 * features, so a `common` kernel has one loop for those, which vectors can do, and one for single elements.
 */
#define SCATTER_KERNEL(name, type, common, ...)                                                   \
    static void name##_moves(const struct task *task, const struct move *moves, int64_t count,    \
                             int64_t length) {                                                    \
        type *restrict data = task->buffers[DATA]; /* NOLINT(bugprone-macro-parentheses) */       \
        const type *restrict updates = task->buffers[UPDATES];                                    \
        for (; (common) && length == 1 && count; count--, moves++) {                              \
            int64_t place = moves->place;                                                         \
            type a = data[place], b = updates[moves->update];                                     \
            data[place] = __VA_ARGS__;                                                            \
        }                                                                                         \
        for (; count; count--, moves++) {                                                         \
            const struct move first = *moves;                                                     \
            if ((common) && count > 2)                                                            \
                expect_row((const char *)(data + moves[2].place), length *(int64_t)sizeof(type)); \
            for (int64_t i = 0; i < length; i++) {                                                \
                int64_t place = first.place + i;                                                  \
                type a = data[place], b = updates[first.update + i];                              \
                data[place] = __VA_ARGS__;                                                        \
            }                                                                                     \
        }                                                                                         \
    }                                                                                             \
    KERNEL(name) {                                                                                \
        return scatter_rows(task, name##_moves);                                                  \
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
SCATTER_KERNEL(scatter_multiply_float64, double, true, (a * b))
SCATTER_KERNEL(scatter_multiply_uint32, uint32_t, true, (a * b))
SCATTER_KERNEL(scatter_multiply_uint64, uint64_t, true, (a * b))
SCATTER_KERNEL(scatter_multiply_complex64, float _Complex, false, (a * b))
SCATTER_KERNEL(scatter_multiply_complex128, double _Complex, false, (a * b))
SCATTER_KERNEL(scatter_max_float32, float, true, unless_nan(b, b > a ? b : a))
SCATTER_KERNEL(scatter_max_float64, double, true, unless_nan_wide(b, b > a ? b : a))
SCATTER_KERNEL(scatter_max_int32, int32_t, true, b > a ? b : a)
SCATTER_KERNEL(scatter_max_int64, int64_t, true, b > a ? b : a)
SCATTER_KERNEL(scatter_max_uint64, uint64_t, false, b > a ? b : a)
SCATTER_KERNEL(scatter_min_float32, float, true, unless_nan(b, b < a ? b : a))
SCATTER_KERNEL(scatter_min_float64, double, true, unless_nan_wide(b, b < a ? b : a))
SCATTER_KERNEL(scatter_min_int32, int32_t, true, b < a ? b : a)
SCATTER_KERNEL(scatter_min_int64, int64_t, true, b < a ? b : a)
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
