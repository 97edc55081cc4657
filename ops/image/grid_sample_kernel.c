/* The loop of GridSample. The taps of a point are worked out once, for all of its channels. */
#include "ops/image/grid_sample_kernel.h"

#include "kernels/real.h"
#include "ops/image/interpolate_kernel.h"

#include <math.h>
#include <string.h>

enum { MOST_TAPS = 4 };

/* The pixels along one axis that a point draws on, those that count as zero left out. */
struct taps {
    int count;
    int64_t offsets[MOST_TAPS]; /* in pixels */
    double weights[MOST_TAPS];
};

static double to_pixels(const struct grid_sample_parameters *parameters, double coordinate, int64_t size) {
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
    int64_t first = (int64_t)(count == 1 ? nearbyint(x) : floor(x)) - (count == MOST_TAPS);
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

/* Adds up every combination of one tap from each axis. */
static void blend(const struct grid_sample_parameters *parameters, void *y, const void *image,
                  const struct taps *taps) {
    int64_t channels = parameters->wide ? parameters->pixel_bytes / 8 : parameters->pixel_bytes / 4;
    int chosen[ORUN_MAX_RANK] = {0};
    for (int carry = 0; carry < parameters->rank;) {
        int64_t offset = 0;
        double weight = 1;
        for (int axis = 1; axis < parameters->rank; axis++) {
            offset += taps[axis].offsets[chosen[axis]];
            weight *= taps[axis].weights[chosen[axis]];
        }
        for (int tap = 0; tap < taps[0].count; tap++)
            real_accumulate(y, 0, image, (offset + taps[0].offsets[tap]) * channels,
                            weight * taps[0].weights[tap], channels, parameters->wide);
        for (carry = 1; carry < parameters->rank && ++chosen[carry] == taps[carry].count; carry++)
            chosen[carry] = 0;
    }
}

static void sample(const struct task *task, int64_t image, int64_t point) {
    const struct grid_sample_parameters *parameters = task->parameters;
    char *y = (char *)task->buffers[0] + point * parameters->pixel_bytes;
    struct taps taps[ORUN_MAX_RANK];
    int64_t pixels = 1, nearest = 0;
    for (int axis = 0; axis < parameters->rank; axis++) {
        int64_t size = parameters->sizes[axis];
        double coordinate =
            real_load(task->buffers[2], point * parameters->rank + axis, parameters->wide_grid);
        find_taps(parameters, to_pixels(parameters, coordinate, size), size, pixels, &taps[axis]);
        if (!taps[axis].count)
            return;
        nearest += taps[axis].offsets[0];
        pixels *= size;
    }
    const char *x = (const char *)task->buffers[1] + image * pixels * parameters->pixel_bytes;
    if (parameters->mode == GRID_NEAREST)
        memcpy(y, x + nearest * parameters->pixel_bytes, (size_t)parameters->pixel_bytes);
    else
        blend(parameters, y, x, taps);
}

KERNEL(grid_sample) {
    const struct grid_sample_parameters *parameters = task->parameters;
    memset((char *)task->buffers[0] + task->begin * parameters->pixel_bytes, 0,
           (size_t)((task->end - task->begin) * parameters->pixel_bytes));
    int64_t image = task->begin / parameters->points;
    for (int64_t point = task->begin; point < task->end; point++) {
        image += point == (image + 1) * parameters->points;
        sample(task, image, point);
    }
    return FAULT_NONE;
}
