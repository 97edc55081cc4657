/* Finds, for each stretch of an image, the taps of the blocks that fall on it. */
#include "kernels/overlap.h"

#include <string.h>

enum { IMAGE, BLOCKS, WEIGHTS, BIAS };

struct stretch {
    const struct task *task;
    const int64_t *position; /* of its first pixel */
    int64_t size;
    struct addends whole; /* where it lies, with nothing to add */
    void (*add)(const struct addends *addends);
};

#define PLAIN_ADD(name, type)                                                                              \
    static void name(const struct addends *a) {                                                            \
        typedef type element;                                                                              \
        const element *weights = a->weights;                                                               \
        for (int64_t row = 0; row < a->rows; row++) {                                                      \
            element *to = (element *)a->to + row * a->to_row;                                              \
            const element *from = (const element *)a->from + row * a->from_row;                            \
            for (int64_t c = 0; c < a->channels; c++)                                                      \
                for (int64_t i = 0; i < a->pixels; i++)                                                    \
                    to[i * a->to_stride + c] += from[i * a->from_stride + c] * (weights ? weights[c] : 1); \
        }                                                                                                  \
    }

PLAIN_ADD(add_float64, double)
PLAIN_ADD(add_integers, uint64_t)

/* The blocks that have a given tap on the positions [low, high). It may end before it starts. */
static struct range blocks_over(const struct window_axis *axis, int64_t tap, int64_t low, int64_t high) {
    int64_t offset = window_start(axis, 0) + tap * axis->dilation;
    struct range blocks = {0, axis->output};
    if (offset < low)
        blocks.first = divide_up(low - offset, axis->stride);
    if (offset + (axis->output - 1) * axis->stride >= high)
        blocks.end = divide_up(max_i64(high - offset, 0), axis->stride);
    return blocks;
}

/* The taps of the axes before `at` are chosen, and have narrowed the stretch down to `outer`. */
static void add_taps(const struct stretch *stretch, int at, const struct addends *outer) {
    const struct overlap_parameters *p = stretch->task->parameters;
    const struct overlap_axis *axis = &p->axes[at];
    const struct window_axis *window = &axis->window;
    const int64_t size = stretch->size, low = stretch->position[at],
                  stride = p->loop.axes[2 + at].strides[IMAGE];
    const bool along = at == p->rank - 1, down = at == p->rank - 2;
    struct addends a = *outer;
    for (int64_t tap = 0; tap < window->kernel; tap++) {
        struct range blocks = blocks_over(window, tap, low,
                                          low + (along  ? outer->pixels
                                                 : down ? outer->rows
                                                        : 1));
        if (!blocks.end)
            return;
        if (blocks.first >= blocks.end) { /* on to the tap with which the nearest block reaches the stretch */
            tap = divide_up(low - window_start(window, blocks.end - 1), window->dilation) - 1;
            continue;
        }
        int64_t place = window_start(window, blocks.first) + tap * window->dilation - low;
        a.to = (char *)outer->to + place * stride * size;
        a.from =
            (const char *)outer->from + (tap * axis->tap_stride + blocks.first * axis->block_stride) * size;
        a.weights = outer->weights ? (const char *)outer->weights + tap * axis->weight_stride * size : NULL;
        if (down) {
            a.rows = blocks.end - blocks.first;
            a.to_row = window->stride * stride;
            a.from_row = axis->block_stride;
        }
        if (along) {
            a.pixels = blocks.end - blocks.first;
            a.to_stride = window->stride * stride;
            a.from_stride = axis->block_stride;
            stretch->add(&a);
        } else {
            add_taps(stretch, at + 1, &a);
        }
    }
}

static void begin_stretch(const struct stretch *stretch, int64_t first_channel) {
    const char *bias = stretch->task->buffers[BIAS];
    struct addends a = stretch->whole;
    int64_t pixels = a.rows * a.pixels, pieces = a.to_stride == a.channels ? 1 : pixels;
    for (int64_t i = 0; i < pieces; i++)
        memset((char *)a.to + i * a.to_stride * stretch->size, 0,
               (size_t)((pieces == 1 ? pixels : 1) * a.channels * stretch->size));
    if (bias) {
        a.from = bias + first_channel * stretch->size;
        stretch->add(&a);
    }
}

KERNEL(overlap_add) {
    const struct overlap_parameters *p = task->parameters;
    int last = p->loop.rank - 1;
    struct cursor at;
    struct stretch stretch = {task,
                              at.index + 2,
                              p->type == ORUN_FLOAT32 ? sizeof(float) : sizeof(double),
                              {.to_row = p->loop.axes[last - 1].strides[IMAGE],
                               .to_stride = p->loop.axes[last].strides[IMAGE],
                               .channels = p->channels,
                               .alone = p->loop.axes[last].strides[IMAGE] == p->channels},
                              .add = p->type == ORUN_FLOAT32   ? task->isa->overlap->add
                                     : p->type == ORUN_FLOAT64 ? add_float64
                                                               : add_integers};
    struct addends *whole = &stretch.whole;
    cursor_seek(&at, &p->loop, task->begin);
    for (int64_t unit = task->begin; unit < task->end; unit++, cursor_next(&at, &p->loop)) {
        whole->rows = cursor_extent(&at, &p->loop, last - 1);
        whole->pixels = cursor_extent(&at, &p->loop, last);
        whole->to = (char *)task->buffers[IMAGE] + at.offsets[IMAGE] * stretch.size;
        begin_stretch(&stretch, at.offsets[BIAS]);
        struct addends first = *whole;
        first.from = (const char *)task->buffers[BLOCKS] + at.offsets[BLOCKS] * stretch.size;
        first.weights = task->buffers[WEIGHTS];
        add_taps(&stretch, 0, &first);
        activate_any_rows(task->isa, p->activation, whole->to, whole->rows * whole->pixels, p->channels,
                          whole->to_stride);
    }
    return FAULT_NONE;
}
