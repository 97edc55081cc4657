/* Pools a row of the output at a time, taking each tap for all the windows in which it is inside the image.
 */
#include "ops/window/pool_kernel.h"

#include "kernels/loop.h"
#include "kernels/real.h"

#include <math.h>

struct pooled_row {
    const struct pool_parameters *parameters;
    const void *x;
    double *sums;            /* or else */
    int64_t *indices;        /* of the largest so far, in `x` */
    const int64_t *position; /* along the other axes */
};

/* The first of equals wins, and NaN beats all. Until a window has a tap, its index is negative. */
ALWAYS_INLINE void keep_largest(const struct pooled_row *row, struct range windows, int64_t at,
                                int64_t stride, bool wide) {
    int64_t *indices = row->indices;
    const void *x = row->x;
    for (int64_t i = windows.first; i < windows.end; i++, at += stride) {
        int64_t best = indices[i] < 0 ? at : indices[i];
        double held = real_load(x, best, wide);
        int64_t wins = !(real_load(x, at, wide) <= held) & !isnan(held);
        indices[i] = best + ((at - best) & -wins);
    }
}

static void add_tap(const struct pooled_row *row, struct range windows, int64_t at, int64_t stride) {
    const struct pool_parameters *p = row->parameters;
    if (p->kind == POOL_MAX && p->wide)
        keep_largest(row, windows, at, stride, true);
    else if (p->kind == POOL_MAX)
        keep_largest(row, windows, at, stride, false);
    for (int64_t i = windows.first; p->kind != POOL_MAX && i < windows.end; i++, at += stride) {
        double x = ((const double *)row->x)[at];
        row->sums[i] += p->kind == POOL_AVERAGE ? x : p->power == 2 ? x * x : pow(fabs(x), p->power);
    }
}

/* The taps of the axes before `at` are chosen, and come to a line of `x`. */
static void add_lines(const struct pooled_row *row, int at, int64_t line) {
    const struct window_axis *axis = &row->parameters->axes[at];
    if (at < row->parameters->rank - 1) {
        struct range taps = window_taps(axis, row->position[at], 0, axis->input);
        for (int64_t tap = taps.first; tap < taps.end; tap++)
            add_lines(row, at + 1,
                      line * axis->input + window_start(axis, row->position[at]) + tap * axis->dilation);
        return;
    }
    /* Later windows have earlier taps inside the image. Each brings those that no later one has. */
    for (int64_t tap = 0, last = axis->output - 1; last >= 0 && tap < axis->kernel; last--) {
        struct range taps = window_taps(axis, last, 0, axis->input);
        for (tap = max_i64(tap, taps.first); tap < taps.end; tap++) {
            struct range windows = window_outputs(axis, tap, 0, axis->input);
            add_tap(row, windows,
                    line * axis->input + window_start(axis, windows.first) + tap * axis->dilation,
                    axis->stride);
        }
    }
}

static int64_t to_column_major(const struct pool_parameters *p, int64_t index) {
    int64_t place = 0, size = 1;
    for (int i = p->rank - 1; i >= 0; i--) {
        place = place * p->axes[i].input + index % p->axes[i].input;
        index /= p->axes[i].input;
        size *= p->axes[i].input;
    }
    return index * size + place;
}

static void pool_largest(struct pooled_row *row, int64_t plane, void *y, int64_t first, int64_t count) {
    const struct pool_parameters *p = row->parameters;
    for (int64_t i = 0; i < count; i++)
        row->indices[i] = -1;
    add_lines(row, 0, plane);
    for (int64_t i = 0; i < count; i++) {
        int64_t index = row->indices[i];
        real_store(y, first + i, index < 0 ? -INFINITY : real_load(row->x, index, p->wide), p->wide);
        if (p->column_major_indices && index >= 0)
            row->indices[i] = to_column_major(p, index);
    }
}

static void pool_sums(struct pooled_row *row, int64_t plane, int64_t count) {
    const struct pool_parameters *p = row->parameters;
    double lines = 1;
    for (int64_t i = 0; i < count; i++)
        row->sums[i] = 0;
    add_lines(row, 0, plane);
    for (int i = 0; i < p->rank - 1; i++)
        lines *= (double)window_divisor(&p->axes[i], row->position[i], p->count_padding);
    for (int64_t i = 0; i < count; i++) {
        if (p->kind == POOL_AVERAGE)
            row->sums[i] /= lines * (double)window_divisor(&p->axes[p->rank - 1], i, p->count_padding);
        else
            row->sums[i] = p->power == 2 ? sqrt(row->sums[i]) : pow(row->sums[i], 1 / p->power);
    }
}

KERNEL(pool_plain) {
    const struct pool_parameters *p = task->parameters;
    struct loop rows = {.rank = p->rank - 1};
    for (int i = 0; i < rows.rank; i++)
        rows.axes[i] = (struct loop_axis){.size = p->axes[i].output, .step = 1};
    struct cursor at;
    cursor_seek(&at, &rows, 0);
    struct pooled_row row = {p, task->buffers[1], .position = at.index};
    int64_t count = loop_turns(&rows), width = p->axes[rows.rank].output;
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        for (int64_t i = unit * count; i < (unit + 1) * count; i++, cursor_next(&at, &rows)) {
            if (p->kind == POOL_MAX) {
                row.indices = (int64_t *)task->buffers[2] + i * width;
                pool_largest(&row, unit, task->buffers[0], i * width, width);
            } else {
                row.sums = (double *)task->buffers[0] + i * width;
                pool_sums(&row, unit, width);
            }
        }
    }
    return FAULT_NONE;
}
