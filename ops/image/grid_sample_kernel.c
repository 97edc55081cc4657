/* The loop of GridSample. The taps of a point are worked out once, for all of its channels. */
#include "ops/image/grid_sample_kernel.h"

#include "kernels/mix.h"
#include "kernels/real.h"
#include "ops/image/interpolate_kernel.h"

#include <math.h>
#include <string.h>

enum { MOST_TAPS = 4 };

/* The pixels along one axis that a point draws on, those that count as zero left out. */
struct taps {
    int count;
    int64_t offsets[MOST_TAPS]; /* in bytes */
    double weights[MOST_TAPS];
};

ALWAYS_INLINE double to_pixels(const struct grid_sample_parameters *parameters, double coordinate,
                               int64_t size) {
    /* Only the nearest pixel depends on the last bit: a point that the model put halfway must stay there. */
    bool wide = parameters->wide_grid || parameters->mode != GRID_NEAREST;
    double shifted = real_round(coordinate + 1, wide);
    double doubled = parameters->align_corners ? shifted * (double)(size - 1)
                                               : real_round(shifted * (double)size, wide) - 1;
    double x = real_round(doubled, wide) / 2, limit = 0x1p52;
    return x < -limit ? -limit : x > limit ? limit : x;
}

/* The pixel that stands in for a position, or -1 for a zero. */
static int64_t pad(const struct grid_sample_parameters *parameters, int64_t position, int64_t size) {
    if (position >= 0 && position < size)
        return position;
    if (parameters->padding == GRID_ZEROS)
        return -1;
    if (parameters->padding == GRID_BORDER || size == 1)
        return position < 0 ? 0 : size - 1;
    /* The mirrors stand at the centres of the outermost pixels, or else at their far edges. */
    int64_t repeat = !parameters->align_corners, period = 2 * (size - 1 + repeat);
    int64_t phase = (position < 0 ? -position - repeat : position) % period;
    return phase < size ? phase : period - repeat - phase;
}

static void find_taps(const struct grid_sample_parameters *parameters, double x, int64_t size, int64_t stride,
                      struct taps *taps) {
    if (isnan(x)) { /* no pixel is nearest to it, and a blend is NaN */
        *taps = (struct taps){parameters->mode != GRID_NEAREST, {0}, {x}};
        return;
    }
    int count = parameters->mode == GRID_NEAREST ? 1 : parameters->mode == GRID_LINEAR ? 2 : MOST_TAPS;
    int64_t first = count == 1 ? llrint(x) : (int64_t)x - (x < (double)(int64_t)x) - (count == MOST_TAPS);
    taps->count = 0;
    for (int64_t position = first; position < first + count; position++) {
        int64_t pixel = pad(parameters, position, size);
        double distance = fabs((double)position - x);
        if (pixel < 0)
            continue;
        taps->offsets[taps->count] = pixel * stride;
        taps->weights[taps->count++] = count == MOST_TAPS ? cubic_weight(distance, -0.75) : 1 - distance;
    }
}

/* Adds every combination of one tap from each axis up to `axis`. */
static void add_taps(struct mixer *mixer, const struct taps *taps, int axis, const char *pixel,
                     double weight) {
    for (int i = 0; i < taps[axis].count; i++) {
        if (axis)
            add_taps(mixer, taps, axis - 1, pixel + taps[axis].offsets[i], weight * taps[axis].weights[i]);
        else
            mixer_add(mixer, pixel + taps->offsets[i], weight * taps->weights[i]);
    }
}

static void sample(const struct task *task, struct mixer mixer, const char *image, int64_t point) {
    const struct grid_sample_parameters *p = task->parameters;
    struct taps taps[ORUN_MAX_RANK];
    int64_t stride = p->pixel_bytes, nearest = 0;
    int axis = 0;
    do {
        double coordinate = real_load(task->buffers[2], point * p->rank + axis, p->wide_grid);
        find_taps(p, to_pixels(p, coordinate, p->sizes[axis]), p->sizes[axis], stride, &taps[axis]);
        if (!taps[axis].count) {
            memset(mixer.y, 0, (size_t)p->pixel_bytes);
            return;
        }
        nearest += taps[axis].offsets[0];
        stride *= p->sizes[axis];
    } while (++axis < p->rank);
    if (p->mode == GRID_NEAREST) {
        memcpy(mixer.y, image + nearest, (size_t)p->pixel_bytes);
        return;
    }
    add_taps(&mixer, taps, axis - 1, image, 1);
    mixer_finish(&mixer);
}

/* The usual case: linear, in two dimensions, with a grid of float32. Only points that need pixels from the
 * padding take the long way. */
static void sample_bilinear(const struct task *task, struct mixer mixer, const char *image, int64_t point,
                            int64_t end) {
    const struct grid_sample_parameters *p = task->parameters;
    const float *grid = task->buffers[2];
    struct flat_image flat = {image, p->sizes[1], p->sizes[0], p->pixel_bytes, p->wide};
    double margin = p->padding == GRID_ZEROS, middle[2], scale[2];
    for (int axis = 0; axis < 2; axis++) {
        middle[axis] = (double)(p->sizes[axis] - 1) / 2;
        scale[axis] = (double)(p->sizes[axis] - p->align_corners) / 2;
    }
    for (; point < end; point++, mixer.y = (char *)mixer.y + flat.pixel_bytes) {
        double x = grid[2 * point] * scale[0] + middle[0], y = grid[2 * point + 1] * scale[1] + middle[1];
        if (fabs(x - middle[0]) < middle[0] + margin && fabs(y - middle[1]) < middle[1] + margin)
            mix_bilinear(mixer, flat, y, x, 1);
        else
            sample(task, mixer, image, point);
    }
}

KERNEL(grid_sample) {
    const struct grid_sample_parameters *p = task->parameters;
    struct share shares[MOST_SHARES];
    struct mixer mixer = {mix_of(task->isa, p->wide)->sum, p->pixel_bytes / (p->wide ? 8 : 4),
                          .shares = shares};
    int64_t image_bytes = p->pixel_bytes;
    for (int axis = 0; axis < p->rank; axis++)
        image_bytes *= p->sizes[axis];
    for (int64_t index = task->begin / p->points; index * p->points < task->end; index++) {
        const char *image = (const char *)task->buffers[1] + index * image_bytes;
        int64_t point = max_i64(task->begin, index * p->points),
                end = min_i64(task->end, (index + 1) * p->points);
        mixer.y = (char *)task->buffers[0] + point * p->pixel_bytes;
        if (p->mode == GRID_LINEAR && p->rank == 2 && !p->wide_grid)
            sample_bilinear(task, mixer, image, point, end);
        else
            for (; point < end; point++, mixer.y = (char *)mixer.y + p->pixel_bytes)
                sample(task, mixer, image, point);
    }
    return FAULT_NONE;
}
