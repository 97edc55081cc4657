/* Takes signals to and from the complex transform. */
#include "ops/signal/fourier_kernel.h"

#include "kernels/real.h"

enum { Y, X, WINDOW, TABLE };

/* The signal of one unit. */
struct place {
    void *data;
    int64_t first;
    struct signal signal;
    bool wide;
};

ALWAYS_INLINE pair load(struct place x, int64_t index) {
    if (index >= x.signal.count)
        return (pair){0, 0};
    int64_t at = x.first + index * x.signal.stride;
    return (pair){real_load(x.data, at, x.wide),
                  x.signal.components == 2 ? real_load(x.data, at + x.signal.component_stride, x.wide) : 0};
}

ALWAYS_INLINE pair load_windowed(struct place x, const void *window, int64_t index) {
    return window ? load(x, index) * real_load(window, index, x.wide) : load(x, index);
}

ALWAYS_INLINE void store(struct place y, int64_t index, pair value) {
    int64_t at = y.first + index * y.signal.stride;
    real_store(y.data, at, value[0], y.wide);
    if (y.signal.components == 2)
        real_store(y.data, at + y.signal.component_stride, value[1], y.wide);
}

/* The spectrum of a real signal is symmetric, and real at each end. */
ALWAYS_INLINE pair load_mirrored(struct place x, int64_t index, int64_t length) {
    pair value = load(x, min_i64(index, length - index));
    return !index || 2 * index == length ? (pair){value[0], 0}
           : 2 * index < length          ? value
                                         : pair_conjugate(value);
}

/* The even samples are the real parts and the odd ones the imaginary parts, and their spectra are told apart
 * by symmetry. The same sum of a bin and its mirror image leads from either form to the other. */
ALWAYS_INLINE pair recombine(pair bin, pair mirror, pair root) {
    mirror = pair_conjugate(mirror);
    return bin + mirror + pair_multiply(pair_turn(bin - mirror), root);
}

/* The inverse transform is the forward one between two conjugations, which this factor makes. */
ALWAYS_INLINE pair flip(const struct fourier_parameters *p) {
    return (pair){1, p->inverse ? -1 : 1};
}

ALWAYS_INLINE void gather(const struct task *task, struct place x, const pair *roots) {
    const struct fourier_parameters *p = task->parameters;
    const void *window = task->buffers[WINDOW];
    const int64_t count = p->fft.length, length = p->length;
    pair *work = task->scratch, factor = flip(p);
    if (p->y.components == 1 && count < length)
        for (int64_t k = 0; k < count; k++)
            work[k] = recombine(factor * load_mirrored(x, k, length),
                                factor * load_mirrored(x, count - k, length), roots[k]);
    else if (p->y.components == 1)
        for (int64_t k = 0; k < count; k++)
            work[k] = factor * load_mirrored(x, k, length);
    else if (count < length)
        for (int64_t k = 0; k < count; k++)
            work[k] = (pair){load_windowed(x, window, 2 * k)[0], load_windowed(x, window, 2 * k + 1)[0]};
    else
        for (int64_t k = 0; k < count; k++)
            work[k] = factor * load_windowed(x, window, k);
}

ALWAYS_INLINE void scatter(const struct fourier_parameters *p, struct place y, const pair *result,
                           const pair *roots) {
    const int64_t count = p->fft.length, length = p->length;
    pair factor = flip(p) / (p->inverse ? (double)length : 1);
    if (count == length) {
        for (int64_t k = 0; k < y.signal.count; k++)
            store(y, k, factor * result[k]);
    } else if (y.signal.components == 1) {
        for (int64_t k = 0; k < length; k++)
            store(y, k, (pair){result[k / 2][k % 2] * factor[k % 2], 0});
    } else {
        for (int64_t k = 0; k <= count; k++) {
            pair bin =
                factor * 0.5 * recombine(result[k < count ? k : 0], result[k ? count - k : 0], roots[k]);
            store(y, k, bin);
            if (k && length - k < y.signal.count && k < count)
                store(y, length - k, pair_conjugate(bin));
        }
    }
}

KERNEL(fourier) {
    const struct fourier_parameters *p = task->parameters;
    const pair *table = task->buffers[TABLE], *roots = table + fft_table_size(p->fft);
    struct cursor at;
    cursor_seek(&at, &p->loop, task->begin);
    for (int64_t unit = task->begin; unit < task->end; unit++, cursor_next(&at, &p->loop)) {
        gather(task, (struct place){task->buffers[X], at.offsets[X], p->x, p->wide}, roots);
        scatter(p, (struct place){task->buffers[Y], at.offsets[Y], p->y, p->wide},
                fft_run(p->fft, table, task->scratch), roots);
    }
    return FAULT_NONE;
}
