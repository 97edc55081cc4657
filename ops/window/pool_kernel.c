/* Visits the taps of each window that fall inside the image. */
#include "ops/window/pool_kernel.h"

#include "kernels/loop.h"

#include <math.h>

struct pooled {
    double value;
    int64_t index;
};

/* Sets a loop over one window, whose operands are the row-major offset and the index to report. Returns what
 * an average divides by. */
static double find_window(const struct pool_parameters *p, const int64_t *output, struct loop *taps,
                          int64_t starts[2]) {
    int64_t strides[2] = {1, 1};
    double divisor = 1;
    for (int i = 0; i < p->rank; i++)
        strides[1] *= p->axes[i].input;
    starts[0] = starts[1] = 0;
    for (int i = p->rank - 1; i >= 0; i--) {
        const struct window_axis *axis = &p->axes[i];
        struct range range = window_taps(axis, output[i], 0, axis->input);
        strides[1] = p->column_major_indices ? strides[1] / max_i64(axis->input, 1) : strides[0];
        taps->axes[i].size = range.end - range.first;
        taps->axes[i].step = 1;
        for (int j = 0; j < 2 && taps->axes[i].size; j++) {
            starts[j] += (window_start(axis, output[i]) + range.first * axis->dilation) * strides[j];
            taps->axes[i].strides[j] = taps->axes[i].size > 1 ? axis->dilation * strides[j] : 0;
        }
        strides[0] *= axis->input;
        divisor *= (double)window_divisor(axis, output[i], p->count_padding);
    }
    return divisor;
}

static struct pooled pool_window(const struct pool_parameters *p, const double *x, const int64_t *output) {
    struct loop taps;
    taps.rank = p->rank;
    taps.operands = 2;
    int64_t starts[2];
    double divisor = find_window(p, output, &taps, starts);
    struct pooled result = {p->kind == POOL_MAX ? -INFINITY : 0, -1};
    struct cursor at;
    cursor_seek(&at, &taps, 0);
    for (int64_t left = loop_turns(&taps); left; left--, cursor_next(&at, &taps)) {
        double value = x[starts[0] + at.offsets[0]];
        if (p->kind == POOL_AVERAGE)
            result.value += value;
        else if (p->kind == POOL_NORM)
            result.value += p->power == 2 ? value * value : pow(fabs(value), p->power);
        else if (result.index < 0 || (!(value <= result.value) && !isnan(result.value)))
            result = (struct pooled){value, starts[1] + at.offsets[1]};
    }
    if (p->kind != POOL_MAX)
        result.value = p->kind == POOL_AVERAGE ? result.value / divisor : pow(result.value, 1 / p->power);
    return result;
}

KERNEL(pool_float64) {
    const struct pool_parameters *p = task->parameters;
    double *y = task->buffers[0];
    int64_t *indices = task->buffers[2], inputs = 1;
    struct loop outputs = {.rank = p->rank};
    for (int i = 0; i < p->rank; i++) {
        outputs.axes[i] = (struct loop_axis){.size = p->axes[i].output, .step = 1};
        inputs *= p->axes[i].input;
    }
    struct cursor at;
    cursor_seek(&at, &outputs, 0);
    for (int64_t unit = task->begin, count = loop_turns(&outputs); unit < task->end; unit++) {
        for (int64_t i = unit * count; i < (unit + 1) * count; i++, cursor_next(&at, &outputs)) {
            struct pooled result = pool_window(p, (const double *)task->buffers[1] + unit * inputs, at.index);
            y[i] = result.value;
            if (indices)
                indices[i] = result.index < 0 ? -1 : unit * inputs + result.index;
        }
    }
    return FAULT_NONE;
}
