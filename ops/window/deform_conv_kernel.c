/* The loop of DeformConv. The corners around a point are found once, for all the channels of its group. */
#include "ops/window/deform_conv_kernel.h"

#include "kernels/overlap.h"
#include "kernels/real.h"

#include <math.h>
#include <string.h>

enum { SAMPLES, IMAGE, OFFSETS, MASK };

struct point {
    double at[ORUN_MAX_RANK - 2];
    int64_t to, from, channels; /* its first sample, and the first element of its group in the image */
};

static void add_pixel(const struct task *task, const struct point *point, int64_t from, double share) {
    const struct deform_parameters *p = task->parameters;
    void *samples = task->buffers[SAMPLES], *image = task->buffers[IMAGE];
    if (p->wide)
        real_accumulate(samples, point->to, image, from, share, point->channels, true);
    else
        task->isa->overlap->add_multiple((float *)samples + point->to, (const float *)image + from,
                                         (float)share, point->channels);
}

/* Adds the corners around a point. Those of the axes before `axis` are chosen, and come to `pixel`. */
static void blend(const struct task *task, const struct point *point, int axis, int64_t pixel,
                  double weight) {
    const struct deform_parameters *p = task->parameters;
    double x = point->at[axis];
    int64_t size = p->axes[axis].input;
    if (!(x > -1 && x < (double)size))
        return;
    int64_t below = (int64_t)x - (x < 0);
    for (int64_t corner = max_i64(below, 0); corner < min_i64(below + 2, size); corner++) {
        double share = weight * (1 - fabs(x - (double)corner));
        if (axis + 1 < p->rank)
            blend(task, point, axis + 1, pixel * size + corner, share);
        else
            add_pixel(task, point, point->from + (pixel * size + corner) * p->channels, share);
    }
}

KERNEL(deform_sample) {
    const struct deform_parameters *p = task->parameters;
    struct loop pixels = {.rank = p->rank}, taps = {.rank = p->rank};
    int64_t image_size = p->channels, pixel_bytes = p->taps * p->channels * (p->wide ? 8 : 4);
    for (int i = 0; i < p->rank; i++) {
        pixels.axes[i] = (struct loop_axis){.size = p->axes[i].output, .step = 1};
        taps.axes[i] = (struct loop_axis){.size = p->axes[i].kernel, .step = 1};
        image_size *= p->axes[i].input;
    }
    struct point point = {.channels = p->channels / p->groups};
    struct cursor pixel, tap;
    cursor_seek(&pixel, &pixels, task->begin % p->pixels);
    cursor_seek(&tap, &taps, 0);
    for (int64_t unit = task->begin; unit < task->end; unit++, cursor_next(&pixel, &pixels)) {
        int64_t image = unit / p->pixels * image_size, field = unit * p->groups * p->taps;
        memset((char *)task->buffers[SAMPLES] + unit * pixel_bytes, 0, (size_t)pixel_bytes);
        for (int64_t channel = 0; channel < p->channels; channel += point.channels) {
            for (int64_t k = 0; k < p->taps; k++, field++, cursor_next(&tap, &taps)) {
                for (int i = 0; i < p->rank; i++)
                    point.at[i] = (double)(window_start(&p->axes[i], pixel.index[i]) +
                                           tap.index[i] * p->axes[i].dilation) +
                                  real_load(task->buffers[OFFSETS], field * p->rank + i, p->wide);
                point.to = (unit * p->taps + k) * p->channels + channel;
                point.from = image + channel;
                blend(task, &point, 0, 0,
                      task->buffers[MASK] ? real_load(task->buffers[MASK], field, p->wide) : 1);
            }
        }
    }
    return FAULT_NONE;
}
