/* Works out, while planning, where each position of a resized axis comes from and with what weights. */
#include "ops/image/interpolate_kernel.h"
#include "ops/image/resize.h"

#include "kernels/convert.h"

#include <math.h>

/* The coordinate in the input of a position in the output. */
static double source_of(const struct resize *resize, const struct resize_axis *axis, int64_t position) {
    double x = (double)position, from = (double)axis->from, to = (double)axis->to;
    double numerator = axis->scale.numerator, denominator = axis->scale.denominator;
    switch (resize->transformation) {
    case HALF_PIXEL_SYMMETRIC:
        return (x + 0.5 - to / 2) * denominator / numerator + (from - 1) / 2;
    case ALIGN_CORNERS:
        if (!position)
            return 0;
        /* The backend suite takes the length that a scale gives before it is rounded down. With one division,
         * a tie stays exact. */
        return resize->by_scales ? x * (from - 1) * denominator / (from * numerator - denominator)
                                 : x * (from - 1) / (to - 1);
    case ASYMMETRIC:
        return x * denominator / numerator;
    case TF_HALF_PIXEL_FOR_NN:
        return (x + 0.5) * denominator / numerator;
    case TF_CROP_AND_RESIZE:
        if (axis->to == 1)
            return (axis->start + axis->end) * (from - 1) / 2;
        return (axis->start * (to - 1 - x) + axis->end * x) * (from - 1) / (to - 1);
    default:
        if (resize->transformation == PYTORCH_HALF_PIXEL && axis->to == 1)
            return 0;
        return (x + 0.5) * denominator / numerator - 0.5;
    }
}

static int64_t clamp_position(const struct resize_axis *axis, double x) {
    return x > 0 ? min_i64((int64_t)fmin(x, (double)axis->from), axis->from - 1) : 0;
}

static double round_source(const struct resize *resize, const struct resize_axis *axis, double x) {
    switch (resize->rounding) {
    case ROUND_PREFER_FLOOR:
        return ceil(x - 0.5);
    case ROUND_PREFER_CEIL:
        return floor(x + 0.5);
    case ROUND_BY_SCALE:
        return axis->scale.numerator < axis->scale.denominator ? ceil(x) : floor(x);
    default:
        return resize->rounding == ROUND_FLOOR ? floor(x) : ceil(x);
    }
}

struct filter {
    double squeeze; /* takes a distance in the input to the filter's own units */
    double reach;   /* in the input, on either side */
};

static struct filter filter_of(const struct resize *resize, const struct resize_axis *axis) {
    double squeeze = resize->antialias ? fmin(1, axis->scale.numerator / axis->scale.denominator) : 1;
    return (struct filter){squeeze, (resize->mode == RESIZE_CUBIC ? 2 : 1) / squeeze};
}

/* Fills in weights that sum to 1. Past an edge, the pixel at the edge stands in, unless those are excluded.
 */
static struct span weigh(const struct resize *resize, const struct resize_axis *axis, double x, int64_t taps,
                         double *weights) {
    struct filter filter = filter_of(resize, axis);
    double low = floor(x - filter.reach) + 1, sum = 0;
    struct span span = {clamp_position(axis, low), 1};
    for (int64_t tap = 0; tap < taps; tap++)
        weights[tap] = 0;
    for (int64_t tap = 0; tap < (int64_t)ceil(2 * filter.reach); tap++) {
        double position = low + (double)tap, distance = fabs(position - x) * filter.squeeze;
        double weight =
            resize->mode == RESIZE_CUBIC ? cubic_weight(distance, resize->cubic_a) : fmax(1 - distance, 0);
        int64_t inside = clamp_position(axis, position), at = min_i64(inside - span.first, taps - 1);
        if (weight == 0 || (resize->exclude_outside && (double)inside != position))
            continue;
        if (sum == 0 && span.count == 1) { /* a pixel with no weight is not read, for it may be infinite */
            span.first += at;
            at = 0;
        }
        weights[at] += weight;
        sum += weight;
        span.count = at + 1;
    }
    for (int64_t tap = 0; tap < span.count; tap++)
        weights[tap] = span.count == 1 ? 1 : weights[tap] / sum;
    return span;
}

struct sampling sample_axis(struct lowering *lower, const struct resize *resize,
                            const struct resize_axis *axis, orun_type type) {
    bool nearest = resize->mode == RESIZE_NEAREST;
    int64_t taps = nearest ? 0 : (int64_t)fmin(ceil(2 * filter_of(resize, axis).reach), (double)axis->from);
    struct sampling sampling = {.axis = {axis->from, axis->to, taps}};
    struct view row;
    struct span *spans = lower_table(lower, ORUN_INT64, &(orun_shape){2, {axis->to, 2}}, &sampling.spans);
    char *table = lower_table(lower, type, &(orun_shape){2, {axis->to, taps}}, &sampling.weights);
    double *weights = lower_table(lower, ORUN_FLOAT64, &(orun_shape){1, {taps}}, &row);
    for (int64_t i = 0; spans && table && weights && i < axis->to; i++) {
        double x = source_of(resize, axis, i);
        if (resize->transformation == TF_CROP_AND_RESIZE && !(x >= 0 && x <= (double)(axis->from - 1))) {
            x = 0;
        } else {
            sampling.inside_first = sampling.inside_end ? sampling.inside_first : i;
            sampling.inside_end = i + 1;
        }
        if (nearest) {
            spans[i] = (struct span){clamp_position(axis, round_source(resize, axis, x)), 1};
        } else {
            spans[i] = weigh(resize, axis, x, taps, weights);
            convert(type, table + i * taps * (int64_t)orun_type_size(type), ORUN_FLOAT64, weights, taps);
        }
    }
    return sampling;
}
