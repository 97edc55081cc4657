/* The rotation of RotaryEmbedding. */
#include "ops/attention/rotary_kernel.h"

#include <string.h>

ALWAYS_INLINE void rotate(float *restrict y, const float *x, const float *cosines, const float *sines,
                          int64_t pairs, int64_t step, int64_t apart) {
    for (int64_t i = 0; i < pairs; i++) {
        float real = x[i * step], imaginary = x[i * step + apart];
        y[i * step] = cosines[i] * real - sines[i] * imaginary;
        y[i * step + apart] = sines[i] * real + cosines[i] * imaginary;
    }
}

KERNEL(rotate_pairs) {
    enum { Y, X, COSINES, SINES, OPERANDS };
    const struct rotary_parameters *p = task->parameters;
    struct cursor at;
    cursor_seek(&at, &p->loop, task->begin);
    for (int64_t unit = task->begin; unit < task->end; unit++, cursor_next(&at, &p->loop)) {
        float *rows[OPERANDS];
        for (int i = 0; i < OPERANDS; i++)
            rows[i] = (float *)task->buffers[i] + at.offsets[i];
        if (p->interleaved)
            rotate(rows[Y], rows[X], rows[COSINES], rows[SINES], p->pairs, 2, 1);
        else
            rotate(rows[Y], rows[X], rows[COSINES], rows[SINES], p->pairs, 1, p->pairs);
        if (p->size > 2 * p->pairs)
            memcpy(rows[Y] + 2 * p->pairs, rows[X] + 2 * p->pairs,
                   (size_t)(p->size - 2 * p->pairs) * sizeof(float));
    }
    return FAULT_NONE;
}
