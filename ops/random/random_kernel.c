/* The distributions. */
#include "ops/random/random_kernel.h"

#include <math.h>

/* The leading binary digits of the next number, as an integer. */
static double draw_digits(const struct task *task, int64_t digits) {
    uint64_t start = ((const struct random_parameters *)task->parameters)->start,
             *stream = task->buffers[RANDOM_STREAM];
    uint64_t counter = start + *stream, bits = random_bits(&counter);
    *stream = counter - start;
    return (double)(int64_t)(bits >> (64 - digits));
}

/* Uniform in [0, 1). */
static double draw_unit(const struct task *task) {
    return draw_digits(task, 53) * 0x1p-53;
}

KERNEL(draw_uniform) {
    const struct random_parameters *p = task->parameters;
    double *y = task->buffers[RANDOM_Y];
    for (int64_t i = 0; i < p->count; i++)
        y[i] = p->offset + p->scale * draw_digits(task, p->digits);
    return FAULT_NONE;
}

/* Marsaglia's polar method, which makes two numbers from a point in the unit disc. */
KERNEL(draw_normal) {
    const struct random_parameters *p = task->parameters;
    double *y = task->buffers[RANDOM_Y];
    for (int64_t i = 0; i < p->count;) {
        double a = 2 * draw_unit(task) - 1;
        double b = 2 * draw_unit(task) - 1;
        double square = a * a + b * b;
        if (square >= 1 || square == 0)
            continue;
        double factor = p->scale * sqrt(-2 * log(square) / square);
        y[i++] = p->offset + factor * a;
        if (i < p->count)
            y[i++] = p->offset + factor * b;
    }
    return FAULT_NONE;
}

KERNEL(draw_bernoulli) {
    const struct random_parameters *p = task->parameters;
    double *y = task->buffers[RANDOM_Y];
    const double *x = task->buffers[RANDOM_X];
    for (int64_t i = 0; i < p->count; i++) {
        if (!(x[i] >= 0 && x[i] <= 1))
            return FAULT_PROBABILITY;
        y[i] = draw_unit(task) < x[i];
    }
    return FAULT_NONE;
}

KERNEL(draw_dropout) {
    const struct random_parameters *p = task->parameters;
    double *y = task->buffers[RANDOM_Y];
    uint8_t *mask = task->buffers[RANDOM_MASK];
    const double *x = task->buffers[RANDOM_X], ratio = *(const double *)task->buffers[RANDOM_RATIO];
    if (!(ratio >= 0 && ratio < 1))
        return FAULT_PROBABILITY;
    double scale = 1 / (1 - ratio);
    for (int64_t i = 0; i < p->count; i++) {
        mask[i] = draw_unit(task) >= ratio;
        y[i] = scale * x[i] * mask[i];
    }
    return FAULT_NONE;
}

/* Turns log-probabilities into running sums of weights. Returns the total: at least 1, or else 0 or NaN. */
static double accumulate(double *sums, const double *row, int64_t classes) {
    double largest = -INFINITY, total = 0;
    for (int64_t i = 0; i < classes; i++)
        largest = fmax(largest, row[i]);
    for (int64_t i = 0; i < classes; i++)
        sums[i] = total += exp(row[i] - largest);
    return total;
}

static int64_t first_above(const double *sums, int64_t classes, double point) {
    int64_t low = 0, high = classes - 1;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (sums[middle] > point)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

KERNEL(draw_multinomial) {
    const struct random_parameters *p = task->parameters;
    int64_t *y = task->buffers[RANDOM_Y];
    const double *row = task->buffers[RANDOM_X];
    for (int64_t first = 0; first < p->count; first += p->samples, row += p->classes) {
        double total = accumulate(task->scratch, row, p->classes);
        if (!(total > 0))
            return FAULT_PROBABILITY;
        for (int64_t i = first; i < first + p->samples; i++)
            y[i] = first_above(task->scratch, p->classes, total * draw_unit(task));
    }
    return FAULT_NONE;
}
