/* One row of a depthwise convolution or a pool, for any window. A tile is several pixels of one vector of
 * channels. Taps that fall in the padding are skipped. */
#include "kernels/vector/window.h"

enum { PIXELS = LANES_ARE_APART ? 2 : 8 };

struct tile {
    int64_t channel;
    vec_part part;
    int64_t x, count;  /* its first output pixel, and how many there are */
    struct range taps; /* that fall inside the input for any of those */
};

/* An `inside` tile is whole, and has no tap in the padding. */
ALWAYS_INLINE void add_line(vec *sums, const struct window_parameters *p, struct window_line line,
                            struct tile tile, enum window_op op, bool inside) {
    const struct window_axis *axis = &p->axes[WIDTH];
    const int64_t stride = axis->stride, step = stride * p->x_pixel;
    const bool whole = inside && !PARTS_ARE_FREE;
    for (int64_t k = tile.taps.first; k < tile.taps.end; k++) {
        vec weight = op == WINDOW_WEIGHTED
                         ? vec_load_if(line.weights + k * p->channels + tile.channel, whole, tile.part)
                         : vec_set(0);
        int64_t pixel = window_start(axis, tile.x) + k * axis->dilation,
                at = pixel * p->x_pixel + tile.channel;
        UNROLLED_FOR (i, PIXELS) {
            if (inside || (uint64_t)(pixel + i * stride) < (uint64_t)axis->input)
                sums[i] = window_combine(op, sums[i],
                                         vec_load_if(line.input + at + i * step, whole, tile.part), weight);
        }
    }
}

ALWAYS_INLINE void compute_tile(const struct window_row *row, struct tile tile, enum window_op op,
                                bool inside) {
    const struct window_parameters *p = row->parameters;
    const bool whole = inside && !PARTS_ARE_FREE;
    vec sums[PIXELS], initial = window_initial(op, row->bias, tile.channel, whole, tile.part);
    UNROLLED_FOR (i, PIXELS)
        sums[i] = initial;
    for (const struct window_line *line = row->lines; line < row->lines + row->line_count; line++)
        add_line(sums, p, *line, tile, op, inside);
    struct bounds bounds = bounds_of(p->activation);
    float *output = row->output + tile.x * p->y_pixel + tile.channel;
    const int64_t step = p->y_pixel;
    UNROLLED_FOR (i, PIXELS) {
        if (!inside && i >= tile.count)
            break;
        if (op == WINDOW_WEIGHTED)
            sums[i] = vec_clamp(sums[i], bounds.low, bounds.high);
        if (op == WINDOW_AVERAGE) {
            int64_t width = inside ? p->axes[WIDTH].kernel
                                   : window_divisor(&p->axes[WIDTH], tile.x + i, p->count_padding);
            sums[i] = vec_divide(sums[i], vec_set((float)row->divisor * (float)width));
        }
        vec_store_if(output + i * step, sums[i], whole, tile.part);
    }
}

ALWAYS_INLINE void compute_row(const struct window_row *row, enum window_op op) {
    const struct window_axis *axis = &row->parameters->axes[WIDTH];
    const int64_t channels = row->parameters->channels;
    for (struct tile tile = {0}; tile.x < axis->output; tile.x += PIXELS) {
        tile.count = min_i64(PIXELS, axis->output - tile.x);
        struct range leftmost = window_taps(axis, tile.x, 0, axis->input),
                     rightmost = window_taps(axis, tile.x + tile.count - 1, 0, axis->input);
        tile.taps = (struct range){rightmost.first, leftmost.end};
        bool inside = tile.count == PIXELS && !leftmost.first && rightmost.end == axis->kernel;
        for (tile.channel = 0; tile.channel < channels; tile.channel += LANES) {
            tile.part = vec_first(min_i64(LANES, channels - tile.channel));
            if (inside && (PARTS_ARE_FREE || tile.channel + LANES <= channels))
                compute_tile(row, tile, op, true);
            else
                compute_tile(row, tile, op, false);
        }
    }
}

static void any_row(const struct window_row *row) {
    if (IS_REACHED(window_op, row->parameters->op, WINDOW_WEIGHTED))
        compute_row(row, WINDOW_WEIGHTED);
    else if (IS_REACHED(window_op, row->parameters->op, WINDOW_MAX))
        compute_row(row, WINDOW_MAX);
    else if (REACHED(window_op, VARIANT_BIT(WINDOW_AVERAGE)))
        compute_row(row, WINDOW_AVERAGE);
}

const struct window_functions FOR_ISA(window) = {any_row};
