/* The loops of RoiAlign and MaxRoiPool. Corners and bins are rounded as the elements are, because their last
 * bit decides which pixels a bin has. */
#include "ops/image/roi_kernel.h"

#include "kernels/mix.h"
#include "kernels/real.h"

#include <math.h>

enum { Y, X };

/* In pixels. Beyond it a double cannot tell neighbouring samples apart. */
#define FARTHEST 0x1p40

/* A region along one axis, in pixels. */
struct side {
    double start, bin;
};

/* One bin of a region. */
struct bin {
    const struct roi_parameters *parameters;
    struct mixer mixer;
    struct flat_image image; /* the region's */
    struct side sides[2];
    int64_t index[2];
};

/* The samples of a bin along one axis. Those outside [first, end) lie off the image. */
struct samples {
    double start, step;
    int64_t count, first, end;
};

static struct samples find_samples(const struct bin *bin, int axis) {
    struct side side = bin->sides[axis];
    int64_t fixed = bin->parameters->samples, count = fixed ? fixed : max_i64((int64_t)ceil(side.bin), 0);
    double step = side.bin / (double)max_i64(count, 1);
    struct samples samples = {side.start + (double)bin->index[axis] * side.bin + step / 2, step, count, 0,
                              count};
    if (!fixed && count > 1) {
        /* A huge region costs no more than the image. One sample off each end stays, for a maximum to see. */
        double beyond = (double)bin->parameters->sizes[axis];
        samples.first = max_i64(0, (int64_t)((-1 - samples.start) / step) - 1);
        samples.end = min_i64(count, (int64_t)((beyond - samples.start) / step) + 2);
    }
    return samples;
}

/* The two pixels around a sample along one axis. */
struct neighbours {
    bool inside;
    int64_t pixels[2];
    double weights[2];
};

static struct neighbours find_neighbours(struct samples samples, int64_t index, int64_t size) {
    double at = samples.start + (double)index * samples.step;
    if (at < -1 || at > (double)size)
        return (struct neighbours){.inside = false};
    at = at < 0 ? 0 : at > (double)(size - 1) ? (double)(size - 1) : at;
    int64_t low = (int64_t)at;
    return (struct neighbours){
        true, {low, min_i64(low + 1, size - 1)}, {1 - (at - (double)low), at - (double)low}};
}

static const char *pixel_at(const struct bin *bin, int64_t row, int64_t column) {
    return bin->image.pixels + (row * bin->image.width + column) * bin->image.pixel_bytes;
}

/* A bin with no pixel is 0, and so is a sample off the image, which a maximum sees. */
static void finish_bin(const struct bin *bin, struct mixer mixer, bool at_least_zero) {
    bool wide = bin->parameters->wide;
    at_least_zero |= !mixer.count;
    mixer_finish(&mixer);
    for (int64_t channel = 0; at_least_zero && channel < mixer.channels; channel++)
        if (real_load(mixer.y, channel, wide) < 0)
            real_store(mixer.y, channel, 0, wide);
}

/* The maximum is over the four weighted corners of each sample, not their sum, as the backend suite has it.
 */
static void align_bin(const struct bin *bin) {
    const struct roi_parameters *parameters = bin->parameters;
    struct samples rows = find_samples(bin, Y), columns = find_samples(bin, X);
    double share = parameters->takes_largest ? 1 : 1 / fmax((double)rows.count * (double)columns.count, 1);
    struct mixer mixer = bin->mixer;
    bool any_outside = false;
    for (int64_t row = rows.first; row < rows.end; row++) {
        struct neighbours y = find_neighbours(rows, row, parameters->sizes[Y]);
        for (int64_t column = columns.first; column < columns.end; column++) {
            struct neighbours x = find_neighbours(columns, column, parameters->sizes[X]);
            any_outside |= !y.inside || !x.inside;
            for (int corner = 0; corner < 4 && y.inside && x.inside; corner++)
                mixer_add(&mixer, pixel_at(bin, y.pixels[corner / 2], x.pixels[corner % 2]),
                          y.weights[corner / 2] * x.weights[corner % 2] * share);
        }
    }
    finish_bin(bin, mixer, any_outside && parameters->takes_largest);
}

static void max_pool_bin(const struct bin *bin) {
    const struct roi_parameters *parameters = bin->parameters;
    int64_t first[2], end[2];
    for (int axis = Y; axis <= X; axis++) {
        struct side side = bin->sides[axis];
        double low = floor(real_round((double)bin->index[axis] * side.bin, parameters->wide));
        double high = ceil(real_round((double)(bin->index[axis] + 1) * side.bin, parameters->wide));
        first[axis] = max_i64((int64_t)(side.start + low), 0);
        end[axis] = min_i64((int64_t)(side.start + high), parameters->sizes[axis]);
    }
    struct mixer mixer = bin->mixer;
    for (int64_t row = first[Y]; row < end[Y]; row++)
        for (int64_t column = first[X]; column < end[X]; column++)
            mixer_add(&mixer, pixel_at(bin, row, column), 1);
    finish_bin(bin, mixer, false);
}

/* `corners` are x1, y1, x2 and y2. Returns false if they are not numbers within reach. */
static bool find_sides(struct bin *bin, const double *corners, bool whole_pixels) {
    const struct roi_parameters *parameters = bin->parameters;
    bool wide = parameters->wide;
    for (int axis = Y; axis <= X; axis++) {
        double ends[2];
        for (int i = 0; i < 2; i++) {
            double scaled = real_round(corners[2 * i + 1 - axis] * parameters->scale, wide);
            if (!(fabs(scaled) < FARTHEST))
                return false;
            ends[i] =
                whole_pixels ? round(scaled) + i : real_round(scaled - 0.5 * parameters->half_pixel, wide);
        }
        double length = real_round(ends[1] - ends[0], wide);
        length = parameters->half_pixel ? length : fmax(length, 1);
        bin->sides[axis] = (struct side){ends[0], real_round(length / (double)parameters->bins[axis], wide)};
    }
    return true;
}

static enum fault pool_region(const struct task *task, int64_t region, double image, const double *corners,
                              bool aligns) {
    const struct roi_parameters *parameters = task->parameters;
    const struct mix_functions *mix = mix_of(task->isa, parameters->wide);
    struct share shares[MOST_SHARES];
    struct bin bin = {parameters, .mixer = {aligns && !parameters->takes_largest ? mix->sum : mix->largest,
                                            parameters->channels, .shares = shares}};
    if (!(image >= 0 && image < (double)parameters->images))
        return FAULT_INDEX;
    if (!find_sides(&bin, corners, !aligns))
        return FAULT_RANGE;
    int64_t bytes = parameters->channels * (parameters->wide ? 8 : 4),
            bins = parameters->bins[Y] * parameters->bins[X];
    char *y = (char *)task->buffers[0] + region * bins * bytes;
    bin.image = (struct flat_image){task->buffers[1], parameters->sizes[Y], parameters->sizes[X], bytes,
                                    parameters->wide};
    bin.image.pixels = pixel_at(&bin, (int64_t)image * bin.image.height, 0);
    for (bin.index[Y] = 0; bin.index[Y] < parameters->bins[Y]; bin.index[Y]++) {
        for (bin.index[X] = 0; bin.index[X] < parameters->bins[X]; bin.index[X]++, y += bytes) {
            bin.mixer.y = y;
            if (aligns)
                align_bin(&bin);
            else
                max_pool_bin(&bin);
        }
    }
    return FAULT_NONE;
}

KERNEL(roi_align) {
    const double *regions = task->buffers[2];
    const int64_t *images = task->buffers[3];
    enum fault fault = FAULT_NONE;
    for (int64_t region = task->begin; !fault && region < task->end; region++)
        fault = pool_region(task, region, (double)images[region], regions + 4 * region, true);
    return fault;
}

KERNEL(roi_max_pool) {
    const double *regions = task->buffers[2];
    enum fault fault = FAULT_NONE;
    for (int64_t region = task->begin; !fault && region < task->end; region++)
        fault = pool_region(task, region, regions[5 * region], regions + 5 * region + 1, false);
    return fault;
}
