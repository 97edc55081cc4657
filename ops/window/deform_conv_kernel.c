/* The loop of DeformConv. The corners around a point are found once, for all the channels of its group. */
#include "ops/window/deform_conv_kernel.h"

#include "kernels/loop.h"
#include "kernels/mix.h"
#include "kernels/real.h"

#include <math.h>

enum { SAMPLES, IMAGE, OFFSETS, MASK };

struct displaced {
    double at[ORUN_MAX_RANK - 2];
    const char *image; /* from the first channel of its group */
    int64_t pixel_bytes;
};

static bool is_near(double x, int64_t size) {
    return x > -1 && x < (double)size;
}

/* Adds the corners around a point. Those of the axes before `axis` are chosen, and come to `pixel`. */
static void add_corners(const struct deform_parameters *p, struct mixer *mixer, const struct displaced *point,
                        int axis, int64_t pixel, double weight) {
    double x = point->at[axis];
    int64_t size = p->axes[axis].input;
    if (!is_near(x, size))
        return;
    int64_t below = (int64_t)x - (x < 0);
    for (int64_t corner = max_i64(below, 0); corner < min_i64(below + 2, size); corner++) {
        double share = weight * (1 - fabs(x - (double)corner));
        if (axis + 1 < p->rank)
            add_corners(p, mixer, point, axis + 1, pixel * size + corner, share);
        else
            mixer_add(mixer, point->image + (pixel * size + corner) * point->pixel_bytes, share);
    }
}

/* Samples one tap of one pixel, which is at `place` before it is displaced, for each group. */
ALWAYS_INLINE void sample_groups(const struct task *task, struct mixer mixer, struct displaced *point,
                                 const double *place, int64_t field, int rank, bool wide) {
    const struct deform_parameters *p = task->parameters;
    const char *image = point->image;
    struct flat_image flat = {image, p->axes[0].input, p->axes[1].input, point->pixel_bytes, wide};
    int64_t bytes = mixer.channels * (wide ? 8 : 4);
    for (int64_t group = 0; group < p->groups; group++, field += p->taps) {
        double weight = task->buffers[MASK] ? real_load(task->buffers[MASK], field, wide) : 1;
        for (int i = 0; i < rank; i++)
            point->at[i] = place[i] + real_load(task->buffers[OFFSETS], field * rank + i, wide);
        flat.pixels = point->image = image + group * bytes;
        if (rank == 2 && is_near(point->at[0], flat.height) && is_near(point->at[1], flat.width)) {
            mix_bilinear(mixer, flat, point->at[0], point->at[1], weight);
        } else {
            if (rank != 2)
                add_corners(p, &mixer, point, 0, 0, weight);
            mixer_finish(&mixer);
        }
        mixer.y = (char *)mixer.y + bytes;
    }
}

KERNEL(deform_sample) {
    const struct deform_parameters *p = task->parameters;
    struct loop pixels = {.rank = p->rank}, taps = {.rank = p->rank};
    struct displaced point = {.pixel_bytes = p->channels * (p->wide ? 8 : 4)};
    int64_t image_bytes = point.pixel_bytes;
    for (int i = 0; i < p->rank; i++) {
        pixels.axes[i] = (struct loop_axis){.size = p->axes[i].output, .step = 1};
        taps.axes[i] = (struct loop_axis){.size = p->axes[i].kernel, .step = 1};
        image_bytes *= p->axes[i].input;
    }
    struct share shares[MOST_SHARES];
    struct mixer mixer = {mix_of(task->isa, p->wide)->sum, p->channels / p->groups, .shares = shares};
    struct cursor pixel, tap;
    cursor_seek(&pixel, &pixels, task->begin % p->pixels);
    cursor_seek(&tap, &taps, 0);
    for (int64_t unit = task->begin; unit < task->end; unit++, cursor_next(&pixel, &pixels)) {
        const char *image = (const char *)task->buffers[IMAGE] + unit / p->pixels * image_bytes;
        for (int64_t k = 0; k < p->taps; k++, cursor_next(&tap, &taps)) {
            double place[ORUN_MAX_RANK - 2] = {0};
            for (int i = 0; i < p->rank; i++)
                place[i] =
                    (double)(window_start(&p->axes[i], pixel.index[i]) + tap.index[i] * p->axes[i].dilation);
            point.image = image;
            mixer.y = (char *)task->buffers[SAMPLES] + (unit * p->taps + k) * point.pixel_bytes;
            if (p->rank == 2 && !p->wide)
                sample_groups(task, mixer, &point, place, unit * p->groups * p->taps + k, 2, false);
            else
                sample_groups(task, mixer, &point, place, unit * p->groups * p->taps + k, p->rank, p->wide);
        }
    }
    return FAULT_NONE;
}
