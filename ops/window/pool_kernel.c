/* Visits the taps of each window that fall inside the image. */
#include "ops/window/pool_kernel.h"

#include "kernels/loop.h"
#include "kernels/real.h"

#include <math.h>

/* What the windows of a row of the output share. */
struct pooled_row {
    const int64_t *position;    /* along all the axes but the last */
    int64_t *lines, line_count; /* where the lines that they cover start in x */
};

/* The taps of the axes before `at` are chosen, and come to the line of that number. */
static void list_lines(const struct pool_parameters *p, struct pooled_row *row, int at, int64_t line) {
    const struct window_axis *axis = &p->axes[at];
    if (at == p->rank - 1) {
        row->lines[row->line_count++] = line * axis->input;
        return;
    }
    struct range taps = window_taps(axis, row->position[at], 0, axis->input);
    for (int64_t tap = taps.first; tap < taps.end; tap++)
        list_lines(p, row, at + 1,
                   line * axis->input + window_start(axis, row->position[at]) + tap * axis->dilation);
}

/* The places along a line that a window has taps on. */
static inline struct range columns_of(const struct window_axis *axis, int64_t output) {
    struct range taps = window_taps(axis, output, 0, axis->input);
    int64_t start = window_start(axis, output);
    return (struct range){start + taps.first * axis->dilation, start + taps.end * axis->dilation};
}

/* The first NaN, or else the first of the largest; -1 if the window is all padding. */
ALWAYS_INLINE int64_t find_largest(const void *x, struct pooled_row row, struct range columns, int64_t step,
                                   bool wide) {
    if (!row.line_count || columns.first == columns.end)
        return -1;
    int64_t best = row.lines[0] + columns.first;
    double largest = -INFINITY;
    for (const int64_t *line = row.lines; line < row.lines + row.line_count; line++) {
        for (int64_t at = *line + columns.first; at < *line + columns.end; at += step) {
            double value = real_load(x, at, wide);
            if (isnan(value))
                return at;
            best = value > largest ? at : best;
            largest = largest > value ? largest : value;
        }
    }
    return best;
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

/* The row starts at element `first` of the output. */
ALWAYS_INLINE void keep_largest(const struct task *task, struct pooled_row row, int64_t first, bool wide) {
    const struct pool_parameters *p = task->parameters;
    const struct window_axis axis = p->axes[p->rank - 1];
    void *y = task->buffers[0], *x = task->buffers[1];
    int64_t *indices = task->buffers[2];
    for (int64_t i = 0; i < axis.output; i++) {
        int64_t best = find_largest(x, row, columns_of(&axis, i), axis.dilation, wide);
        real_store(y, first + i, best < 0 ? -INFINITY : real_load(x, best, wide), wide);
        if (indices)
            indices[first + i] = p->column_major_indices && best >= 0 ? to_column_major(p, best) : best;
    }
}

static void sum_row(const struct task *task, struct pooled_row row, int64_t first) {
    const struct pool_parameters *p = task->parameters;
    const struct window_axis *axis = &p->axes[p->rank - 1];
    const double *x = task->buffers[1];
    double *y = (double *)task->buffers[0] + first, lines = 1;
    for (int i = 0; i < p->rank - 1; i++)
        lines *= (double)window_divisor(&p->axes[i], row.position[i], p->count_padding);
    for (int64_t i = 0; i < axis->output; i++) {
        struct range columns = columns_of(axis, i);
        double sum = 0;
        for (const int64_t *line = row.lines; line < row.lines + row.line_count; line++)
            for (int64_t at = *line + columns.first; at < *line + columns.end; at += axis->dilation)
                sum += p->power == 0 ? x[at] : p->power == 2 ? x[at] * x[at] : pow(fabs(x[at]), p->power);
        if (p->power == 0)
            y[i] = sum / (lines * (double)window_divisor(axis, i, p->count_padding));
        else
            y[i] = p->power == 2 ? sqrt(sum) : pow(sum, 1 / p->power);
    }
}

static void largest_row(const struct task *task, struct pooled_row row, int64_t first) {
    if (((const struct pool_parameters *)task->parameters)->wide)
        keep_largest(task, row, first, true);
    else
        keep_largest(task, row, first, false);
}

ALWAYS_INLINE enum fault pool_rows(const struct task *task,
                                   void (*pool_row)(const struct task *, struct pooled_row, int64_t)) {
    const struct pool_parameters *p = task->parameters;
    struct loop rows = {.rank = p->rank - 1};
    for (int i = 0; i < rows.rank; i++)
        rows.axes[i] = (struct loop_axis){.size = p->axes[i].output, .step = 1};
    struct cursor at;
    cursor_seek(&at, &rows, 0);
    int64_t count = loop_turns(&rows), width = p->axes[rows.rank].output;
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        for (int64_t i = unit * count; i < (unit + 1) * count; i++, cursor_next(&at, &rows)) {
            struct pooled_row row = {at.index, task->scratch, 0};
            if (p->most_lines)
                list_lines(p, &row, 0, unit);
            pool_row(task, row, i * width);
        }
    }
    return FAULT_NONE;
}

KERNEL(pool_largest) {
    return pool_rows(task, largest_row);
}

KERNEL(pool_sums) {
    return pool_rows(task, sum_row);
}
