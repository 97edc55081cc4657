/* The distributions. */
#include "ops/random/random_kernel.h"

#include "kernels/convert.h"
#include "kernels/wide.h"

#include <math.h>

enum { BLOCK = 64 };

/* The leading binary digits of the next number, as an integer. */
static double draw_digits(uint64_t *counter, int64_t digits) {
    return (double)(int64_t)(random_bits(counter) >> (64 - digits));
}

/* Uniform in [0, 1). */
static double draw_unit(uint64_t *counter) {
    return draw_digits(counter, 53) * 0x1p-53;
}

/* Some results in the making. `numbers` starts as that part of x, if there is one. */
struct block {
    const struct task *task;
    const struct random_parameters *p;
    uint64_t counter;
    int64_t first, count;
    double numbers[BLOCK];
};

/* `fill` returns false if it meets a bad probability. */
ALWAYS_INLINE enum fault draw_blocks(const struct task *task, bool (*fill)(struct block *block)) {
    const struct random_parameters *p = task->parameters;
    const char *x = task->buffers[RANDOM_X];
    uint64_t *stream = task->buffers[RANDOM_STREAM];
    struct block block = {task, p, .counter = p->start + *stream};
    for (; block.first < p->count; block.first += BLOCK) {
        block.count = min_i64(BLOCK, p->count - block.first);
        if (x)
            convert_with(task->isa, 0, ORUN_FLOAT64, block.numbers, p->x_type, x + block.first * p->x_size,
                         block.count);
        if (!fill(&block))
            return FAULT_PROBABILITY;
        convert_with(task->isa, 0, p->y_type, (char *)task->buffers[RANDOM_Y] + block.first * p->y_size,
                     ORUN_FLOAT64, block.numbers, block.count);
    }
    *stream = block.counter - p->start;
    return FAULT_NONE;
}

static bool fill_uniform(struct block *block) {
    const struct random_parameters p = *block->p;
    for (int64_t i = 0; i < block->count; i++)
        block->numbers[i] = p.offset + p.scale * draw_digits(&block->counter, p.digits);
    return true;
}

KERNEL(draw_uniform) {
    return draw_blocks(task, fill_uniform);
}

/* Marsaglia's polar method, which makes two numbers from a point in the unit disc. A point outside is written
 * over, because a branch would be mispredicted. */
static bool fill_normal(struct block *block) {
    const double offset = block->p->offset, scale = block->p->scale;
    double squares[BLOCK / 2] = {0}, logarithms[BLOCK / 2], *pairs = block->numbers;
    int64_t points = (block->count + 1) / 2;
    for (int64_t i = 0; i < points;) {
        double a = pairs[2 * i] = 2 * draw_unit(&block->counter) - 1;
        double b = pairs[2 * i + 1] = 2 * draw_unit(&block->counter) - 1;
        double square = squares[i] = a * a + b * b;
        i += (square < 1) & (square > 0);
    }
    apply_wide(block->task->isa, WIDE_LOG, logarithms, squares, squares, points);
    for (int64_t i = 0; i < points; i++) {
        double factor = scale * sqrt(-2 * logarithms[i] / squares[i]);
        pairs[2 * i] = offset + factor * pairs[2 * i];
        pairs[2 * i + 1] = offset + factor * pairs[2 * i + 1];
    }
    return true;
}

KERNEL(draw_normal) {
    return draw_blocks(task, fill_normal);
}

static bool fill_bernoulli(struct block *block) {
    for (double *x = block->numbers; x < block->numbers + block->count; x++) {
        if (!(*x >= 0 && *x <= 1))
            return false;
        *x = draw_unit(&block->counter) < *x;
    }
    return true;
}

KERNEL(draw_bernoulli) {
    return draw_blocks(task, fill_bernoulli);
}

static bool fill_dropout(struct block *block) {
    uint8_t *restrict mask = (uint8_t *)block->task->buffers[RANDOM_MASK] + block->first;
    const double ratio = *(const double *)block->task->buffers[RANDOM_RATIO], scale = 1 / (1 - ratio);
    for (int64_t i = 0; i < block->count; i++) {
        mask[i] = draw_unit(&block->counter) >= ratio;
        block->numbers[i] = scale * block->numbers[i] * mask[i];
    }
    return true;
}

KERNEL(draw_dropout) {
    const double ratio = *(const double *)task->buffers[RANDOM_RATIO];
    return ratio >= 0 && ratio < 1 ? draw_blocks(task, fill_dropout) : FAULT_PROBABILITY;
}

/* Turns log-probabilities into running sums of weights. Returns the total: at least 1, or else 0 or NaN. */
static double sum_weights(const struct isa *isa, double *sums, const double *row, int64_t classes) {
    double total = 0;
    exp_below_peak(isa, sums, row, classes, 1);
    for (int64_t i = 0; i < classes; i++)
        sums[i] = total += sums[i];
    return total;
}

/* The last if there is none. It has no branch on the data, which would be mispredicted. */
static int64_t first_above(const double *sums, int64_t classes, double point) {
    int64_t first = 0;
    for (int64_t left = classes; left > 1; left -= left / 2)
        first += (sums[first + left / 2 - 1] <= point) * (left / 2);
    return first;
}

KERNEL(draw_multinomial) {
    const struct random_parameters *p = task->parameters;
    int64_t *y = task->buffers[RANDOM_Y];
    const double *row = task->buffers[RANDOM_X];
    uint64_t *stream = task->buffers[RANDOM_STREAM], counter = p->start + *stream;
    for (int64_t first = 0; first < p->count; first += p->samples, row += p->classes) {
        double total = sum_weights(task->isa, task->scratch, row, p->classes);
        if (!(total > 0))
            return FAULT_PROBABILITY;
        for (int64_t i = first; i < first + p->samples; i++)
            y[i] = first_above(task->scratch, p->classes, total * draw_unit(&counter));
    }
    *stream = counter - p->start;
    return FAULT_NONE;
}
