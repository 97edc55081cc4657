/* Running sums and products. Those of float32 run in float64, so that a long one does not drift. */
#include "ops/reduce/cumulative_kernel.h"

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
        int64_t tiles = divide_up(p->width, CUMULATIVE_TILE);                               \
        for (int64_t unit = task->begin; unit < task->end; unit++) {                        \
            int64_t column = unit % tiles * CUMULATIVE_TILE;                                \
            int64_t start = unit / tiles * p->length * p->width + column;                   \
            type *y = (type *)task->buffers[0] + start;                                     \
            const type *x = (const type *)task->buffers[1] + start;                         \
            if (p->width == 1)                                                              \
                name##_tile(y, x, *p, 1);                                                   \
            else                                                                            \
                name##_tile(y, x, *p, min_i64(CUMULATIVE_TILE, p->width - column));         \
        }                                                                                   \
        return FAULT_NONE;                                                                  \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

CUMULATIVE(cumulative_float32, float, double)
CUMULATIVE(cumulative_float64, double, double)
CUMULATIVE(cumulative_integer, uint64_t, uint64_t)
