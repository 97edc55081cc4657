/* Running sums and products. Those of float32 run in float64, so that a long one does not drift. */
#include "ops/reduce/cumulative_kernel.h"

#include <math.h>

struct tile {
    int64_t start, columns;
};

static struct tile find_tile(const struct cumulative_parameters *p, int64_t unit) {
    int64_t tiles = divide_up(p->width, CUMULATIVE_TILE), column = unit % tiles * CUMULATIVE_TILE;
    return (struct tile){unit / tiles * p->length * p->width + column,
                         min_i64(CUMULATIVE_TILE, p->width - column)};
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CUMULATIVE(name, type, wide)                                                        \
    ALWAYS_INLINE void name##_tile(type *restrict y, const type *restrict x,                \
                                   const struct cumulative_parameters p, int64_t columns) { \
        wide totals[CUMULATIVE_TILE];                                                       \
        for (int64_t i = 0; i < columns; i++)                                               \
            totals[i] = p.product;                                                          \
        for (int64_t done = 0; done < p.length; done++) {                                   \
            int64_t row = (p.reverse ? p.length - 1 - done : done) * p.width;               \
            if (p.exclusive)                                                                \
                for (int64_t i = 0; i < columns; i++)                                       \
                    y[row + i] = (type)totals[i];                                           \
            if (p.product)                                                                  \
                for (int64_t i = 0; i < columns; i++)                                       \
                    totals[i] *= x[row + i];                                                \
            else                                                                            \
                for (int64_t i = 0; i < columns; i++)                                       \
                    totals[i] += x[row + i];                                                \
            if (!p.exclusive)                                                               \
                for (int64_t i = 0; i < columns; i++)                                       \
                    y[row + i] = (type)totals[i];                                           \
        }                                                                                   \
    }                                                                                       \
    KERNEL(name) {                                                                          \
        const struct cumulative_parameters *p = task->parameters;                           \
        for (int64_t unit = task->begin; unit < task->end; unit++) {                        \
            struct tile tile = find_tile(p, unit);                                          \
            type *y = (type *)task->buffers[0] + tile.start;                                \
            const type *x = (const type *)task->buffers[1] + tile.start;                    \
            if (p->width == 1)                                                              \
                name##_tile(y, x, *p, 1);                                                   \
            else                                                                            \
                name##_tile(y, x, *p, tile.columns);                                        \
        }                                                                                   \
        return FAULT_NONE;                                                                  \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

CUMULATIVE(cumulative_float32, float, double)
CUMULATIVE(cumulative_float64, double, double)
CUMULATIVE(cumulative_integer, uint64_t, uint64_t)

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
