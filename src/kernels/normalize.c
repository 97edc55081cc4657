/* Hands out the lines to normalize, and computes those of float64. */
#include "kernels/normalize.h"

#include "kernels/wide.h"

#include <math.h>

struct line {
    double *y;
    const double *x;
    int64_t length, stride;
};

static void softmax(const struct isa *isa, struct line line, bool logarithm) {
    int64_t end = line.length * line.stride, ones = 0;
    double peak = exp_below_peak(isa, line.y, line.x, line.length, line.stride);
    double rest = 0; /* the sum without the peak's 1, which would swamp a small one */
    for (int64_t at = 0; at < end; at += line.stride) {
        if (line.y[at] == 1)
            ones++;
        else
            rest += line.y[at];
    }
    rest += (double)(ones - 1);
    double log_sum = logarithm ? log1p(rest) : 0, inverse = 1 / (1 + rest);
    for (int64_t at = 0; at < end; at += line.stride)
        line.y[at] = logarithm ? line.x[at] - peak - log_sum : line.y[at] * inverse;
}

static void divide_by_norm(struct line line, bool squares) {
    int64_t end = line.length * line.stride;
    double sum = 0;
    for (int64_t at = 0; at < end; at += line.stride)
        sum += squares ? line.x[at] * line.x[at] : fabs(line.x[at]);
    double norm = sum == 0 ? INFINITY : squares ? sqrt(sum) : sum;
    for (int64_t at = 0; at < end; at += line.stride)
        line.y[at] = line.x[at] / norm;
}

static void standardize(struct line line, const struct task *task, int64_t index) {
    const struct normalize_parameters *parameters = task->parameters;
    const double *scale = task->buffers[NORMALIZE_SCALE], *bias = task->buffers[NORMALIZE_BIAS];
    int64_t end = line.length * line.stride;
    double sum = 0, squares = 0;
    for (int64_t at = 0; at < end && parameters->kind == NORMALIZE_STANDARD; at += line.stride)
        sum += line.x[at];
    double mean = sum / (double)line.length;
    for (int64_t at = 0; at < end; at += line.stride)
        squares += (line.x[at] - mean) * (line.x[at] - mean);
    double variance = squares / (double)line.length;
    double inverse = 1 / (sqrt(variance + parameters->epsilon) + parameters->margin);
    for (int64_t at = 0; at < end; at += line.stride) {
        int64_t own = parameters->scales_lines ? index : at;
        line.y[at] = (line.x[at] - mean) * inverse * (scale ? scale[own] : 1) + (bias ? bias[own] : 0);
    }
    const double statistics[] = {mean, variance, inverse};
    for (int i = 0; i < 3; i++)
        if (task->buffers[NORMALIZE_MEAN + i])
            ((double *)task->buffers[NORMALIZE_MEAN + i])[index] = statistics[i];
}

static void columns_float64(const struct task *task, int64_t outer, int64_t column, int64_t count) {
    const struct normalize_parameters *parameters = task->parameters;
    enum normalization kind = (enum normalization)parameters->kind;
    for (; count--; column++) {
        int64_t first = outer * parameters->length * parameters->inner + column;
        struct line line = {(double *)task->buffers[NORMALIZE_Y] + first,
                            (const double *)task->buffers[NORMALIZE_X] + first, parameters->length,
                            parameters->inner};
        if (kind == NORMALIZE_SOFTMAX || kind == NORMALIZE_LOG_SOFTMAX)
            softmax(task->isa, line, kind == NORMALIZE_LOG_SOFTMAX);
        else if (kind == NORMALIZE_L1 || kind == NORMALIZE_L2)
            divide_by_norm(line, kind == NORMALIZE_L2);
        else
            standardize(line, task, outer * parameters->inner + column);
    }
}

static void each_unit(const struct task *task,
                      void (*columns)(const struct task *, int64_t, int64_t, int64_t)) {
    int64_t inner = ((const struct normalize_parameters *)task->parameters)->inner;
    int64_t across = divide_up(inner, MAX_LANES);
    int64_t outer = task->begin / across, column = task->begin % across * MAX_LANES;
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        columns(task, outer, column, min_i64(MAX_LANES, inner - column));
        column += MAX_LANES;
        if (column >= inner) {
            column = 0;
            outer++;
        }
    }
}

KERNEL(normalize_float32) {
    if (((const struct normalize_parameters *)task->parameters)->inner == 1)
        task->isa->normalize->rows(task);
    else
        each_unit(task, task->isa->normalize->columns);
    return FAULT_NONE;
}

KERNEL(normalize_float64) {
    each_unit(task, columns_float64);
    return FAULT_NONE;
}
