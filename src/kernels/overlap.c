/* Finds, for each stretch of an image, the taps of the blocks that fall on it. */
#include "kernels/overlap.h"

#include <string.h>

enum { IMAGE, BLOCKS, WEIGHTS, BIAS };

struct stretch {
    const struct task *task;
    const int64_t *position; /* of its first pixel */
    int64_t pixels, stride, size;
    char *image;
    void (*add)(const struct addends *addends);
};

#define PLAIN_ADD(name, type)                                                  \
    static void name(const struct addends *a) {                                \
        typedef type element;                                                  \
        const element *from = a->from, *weights = a->weights;                  \
        for (int64_t i = 0; i < a->pixels; i++)                                \
            for (int64_t c = 0; c < a->channels; c++)                          \
                ((element *)a->to)[i * a->to_stride + c] +=                    \
                    from[i * a->from_stride + c] * (weights ? weights[c] : 1); \
    }

PLAIN_ADD(add_float64, double)
PLAIN_ADD(add_integers, uint64_t)

/* The blocks that have a tap on the positions [low, high). */
static struct range blocks_over(const struct window_axis *axis, int64_t tap, int64_t low, int64_t high) {
    int64_t offset = window_start(axis, 0) + tap * axis->dilation;
    if (axis->stride == 1)
        return (struct range){max_i64(low - offset, 0), min_i64(high - offset, axis->output)};
    return (struct range){divide_up(max_i64(low - offset, 0), axis->stride),
                          min_i64(divide_up(max_i64(high - offset, 0), axis->stride), axis->output)};
}

/* The taps of the axes before `at` are chosen, and come to the offsets `block` and `weight`. */
static void add_taps(const struct stretch *stretch, int at, int64_t block, int64_t weight) {
    const struct overlap_parameters *p = stretch->task->parameters;
    const struct overlap_axis *axis = &p->axes[at];
    const struct window_axis *window = &axis->window;
    const char *source = stretch->task->buffers[BLOCKS], *weights = stretch->task->buffers[WEIGHTS];
    bool last = at == p->rank - 1;
    int64_t low = stretch->position[at], high = low + (last ? stretch->pixels : 1);
    for (int64_t tap = 0; tap < window->kernel;
         tap++, block += axis->tap_stride, weight += axis->weight_stride) {
        struct range blocks = blocks_over(window, tap, low, high);
        if (blocks.first >= blocks.end)
            continue;
        int64_t first = block + blocks.first * axis->block_stride;
        int64_t pixel = window_start(window, blocks.first) + tap * window->dilation - low;
        if (last)
            stretch->add(&(struct addends){
                stretch->image + pixel * stretch->stride * stretch->size, source + first * stretch->size,
                weights ? weights + weight * stretch->size : NULL, window->stride * stretch->stride,
                axis->block_stride, blocks.end - blocks.first, p->channels});
        else
            add_taps(stretch, at + 1, first, weight);
    }
}

static void begin_stretch(const struct stretch *stretch, int64_t channels, int64_t first_channel) {
    const char *bias = stretch->task->buffers[BIAS];
    int64_t pieces = stretch->stride == channels ? 1 : stretch->pixels;
    for (int64_t i = 0; i < pieces; i++)
        memset(stretch->image + i * stretch->stride * stretch->size, 0,
               (size_t)((pieces == 1 ? stretch->pixels : 1) * channels * stretch->size));
    if (bias)
        stretch->add(&(struct addends){stretch->image, bias + first_channel * stretch->size, NULL,
                                       stretch->stride, 0, stretch->pixels, channels});
}

KERNEL(overlap_add) {
    const struct overlap_parameters *p = task->parameters;
    int last = p->loop.rank - 1;
    struct cursor at;
    struct stretch stretch = {task, at.index + 2, .stride = p->loop.axes[last].strides[IMAGE],
                              .size = p->type == ORUN_FLOAT32 ? sizeof(float) : sizeof(double),
                              .add = p->type == ORUN_FLOAT32   ? task->isa->overlap->add
                                     : p->type == ORUN_FLOAT64 ? add_float64
                                                               : add_integers};
    cursor_seek(&at, &p->loop, task->begin);
    for (int64_t unit = task->begin; unit < task->end; unit++, cursor_next(&at, &p->loop)) {
        stretch.pixels = cursor_extent(&at, &p->loop, last);
        stretch.image = (char *)task->buffers[IMAGE] + at.offsets[IMAGE] * stretch.size;
        begin_stretch(&stretch, p->channels, at.offsets[BIAS]);
        add_taps(&stretch, 0, at.offsets[BLOCKS], 0);
        activate_any_rows(task->isa, p->activation, (float *)stretch.image, stretch.pixels, p->channels,
                          stretch.stride);
    }
    return FAULT_NONE;
}
