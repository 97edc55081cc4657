/* The rotation of RotaryEmbedding. */
#include "ops/attention/rotary_kernel.h"

#include "kernels/attention.h"
#include "kernels/copy.h"
#include "kernels/isa.h"

KERNEL(rotate_pairs) {
    enum { Y, X, COSINES, SINES };
    const struct rotary_parameters *p = task->parameters;
    const int64_t *strides = p->loop.axes[p->loop.rank - 1].strides, rotated = 2 * p->pairs;
    const int64_t size = p->element_size;
    struct cursor at;
    cursor_seek(&at, &p->loop, task->begin);
    for (int64_t unit = task->begin; unit < task->end; unit++, cursor_next(&at, &p->loop)) {
        int64_t rows = cursor_extent(&at, &p->loop, p->loop.rank - 1);
        char *y = (char *)task->buffers[Y] + at.offsets[Y] * size;
        const char *x = (const char *)task->buffers[X] + at.offsets[X] * size;
        struct rotation first = {y,
                                 x,
                                 (const float *)task->buffers[COSINES] + at.offsets[COSINES],
                                 (const float *)task->buffers[SINES] + at.offsets[SINES],
                                 size,
                                 p->pairs,
                                 p->interleaved};
        task->isa->attention->rotate(&first, rows, strides);
        if (p->size > rotated)
            copy_plane(task->isa, y + rotated * size, x + rotated * size,
                       &(struct plane){rows, p->size - rotated, strides[Y], 1, strides[X], 1}, size);
    }
    return FAULT_NONE;
}
