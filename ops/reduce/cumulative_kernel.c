/* Running sums and products. Those of float32 run in float64, so that a long one does not drift. */
#include "ops/reduce/cumulative_kernel.h"

#include "kernels/wide.h"

#include <math.h>

struct tile {
    int64_t start, columns;
};

static struct tile find_tile(const struct cumulative_parameters *p, int64_t unit) {
    if (p->width <= CUMULATIVE_TILE)
        return (struct tile){unit * p->length * p->width, p->width};
    int64_t tiles = divide_up(p->width, CUMULATIVE_TILE), column = unit % tiles * CUMULATIVE_TILE;
    return (struct tile){unit / tiles * p->length * p->width + column,
                         min_i64(CUMULATIVE_TILE, p->width - column)};
}

/* Fewer columns go one by one, each with its total in a register. */
enum { NARROW = 8 };

/* The rows that a tile reads, in order. Each total goes `shift` further on in y. */
struct course {
    int64_t first, rows, step, shift;
};

static struct course find_course(const struct cumulative_parameters *p) {
    int64_t step = p->reverse ? -p->width : p->width;
    return (struct course){p->reverse ? (p->length - 1) * p->width : 0, p->length - p->exclusive, step,
                           p->exclusive ? step : 0};
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CUMULATIVE(name, type, total_type, add_row)                                                         \
    static void name##_line(type *y, const type *x, struct course course, bool product) {                   \
        total_type total = product;                                                                         \
        if (product)                                                                                        \
            for (int64_t row = 0; row < course.rows; row++)                                                 \
                y[row * course.step] = (type)(total *= x[row * course.step]);                               \
        else                                                                                                \
            for (int64_t row = 0; row < course.rows; row++)                                                 \
                y[row * course.step] = (type)(total += x[row * course.step]);                               \
    }                                                                                                       \
    static void name##_row(const struct task *task, type *restrict y, const type *restrict x,               \
                           int64_t columns, bool product) {                                                 \
        total_type *restrict totals = task->scratch;                                                        \
        if (product)                                                                                        \
            for (int64_t i = 0; i < columns; i++)                                                           \
                y[i] = (type)(totals[i] *= x[i]);                                                           \
        else                                                                                                \
            add_row;                                                                                        \
    }                                                                                                       \
    KERNEL(name) {                                                                                          \
        const struct cumulative_parameters p = *(const struct cumulative_parameters *)task->parameters;     \
        const struct course course = find_course(&p);                                                       \
        for (int64_t unit = task->begin; unit < task->end; unit++) {                                        \
            struct tile tile = find_tile(&p, unit);                                                         \
            type *y = (type *)task->buffers[0] + tile.start + course.first;                                 \
            const type *x = (const type *)task->buffers[1] + tile.start + course.first;                     \
            for (int64_t i = 0; i < tile.columns; i++)                                                      \
                y[i] = (type)(((total_type *)task->scratch)[i] = p.product);                                \
            for (int64_t i = 0; p.width < NARROW && course.rows && i < p.width; i++)                        \
                name##_line(y + i + course.shift, x + i, course, p.product);                                \
            for (int64_t row = 0, at = 0; p.width >= NARROW && row < course.rows; row++, at += course.step) \
                name##_row(task, y + at + course.shift, x + at, tile.columns, p.product);                   \
        }                                                                                                   \
        return FAULT_NONE;                                                                                  \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define ADD_ROW                           \
    for (int64_t i = 0; i < columns; i++) \
    y[i] = totals[i] += x[i]

CUMULATIVE(cumulative_float32, float, double, task->isa->wide->accumulate(y, x, totals, columns))
CUMULATIVE(cumulative_float64, double, double, ADD_ROW)
CUMULATIVE(cumulative_int32, uint32_t, uint32_t, ADD_ROW)
CUMULATIVE(cumulative_int64, uint64_t, uint64_t, ADD_ROW)

static double log_add_exp(double a, double b) {
    if (a == b) /* the difference of two like infinities would be NaN */
        return a + M_LN2;
    return (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}

KERNEL(cumulative_log_sum_exp) {
    const struct cumulative_parameters *p = task->parameters;
    double *y = task->buffers[0];
    const double *x = task->buffers[1];
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        struct tile tile = find_tile(p, unit);
        for (int64_t row = 0, at = tile.start; row < p->length; row++, at += p->width)
            for (int64_t i = at; i < at + tile.columns; i++)
                y[i] = row ? log_add_exp(y[i - p->width], x[i]) : x[i];
    }
    return FAULT_NONE;
}
