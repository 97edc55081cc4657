/* One row of a depthwise convolution or a pool. A tile is several pixels of one vector of channels. Taps that
 * fall in the padding are skipped, so the borders need no code of their own. */
#include "kernels/window.h"

#include "kernels/simd/simd.h"

#include <math.h>

enum { PIXELS = 8, WIDEST_UNROLLED = 7 };

/* What one copy of the code is made for. With a kernel of 0 it serves any window and any number of channels;
 * otherwise the dilation is 1 and the vectors are whole. */
struct form {
    enum window_op op;
    int kernel, stride;
};

struct tile {
    int64_t channel, channels;
    vec_part part;
    int64_t x, count; /* its first output pixel, and how many there are */
    int64_t start;    /* the input pixel where its first window starts */
    uint64_t width;   /* of the input */
};

ALWAYS_INLINE vec combine(enum window_op op, vec sum, vec x, vec weight) {
    if (op == WINDOW_MAX)
        return vec_select(vec_either_nan(x, x), x, vec_max(x, sum));
    return op == WINDOW_WEIGHTED ? vec_fma(x, weight, sum) : vec_add(sum, x);
}

/* Loads each pixel once, for all the windows that hold it. */
ALWAYS_INLINE void add_unrolled_line(vec *sums, struct window_line line, struct tile tile, struct form form,
                                     bool inside) {
    vec weights[WIDEST_UNROLLED];
    UNROLLED_FOR (k, form.kernel)
        weights[k] = form.op == WINDOW_WEIGHTED ? vec_load(line.weights + k * tile.channels + tile.channel)
                                                : vec_set(0);
    int64_t at = tile.start * tile.channels + tile.channel;
    UNROLLED_FOR (j, (PIXELS - 1) * form.stride + form.kernel) {
        if (inside || (uint64_t)(tile.start + j) < tile.width) {
            vec x = vec_load(line.input + at);
            UNROLLED_FOR (k, form.kernel)
                if (j >= k && (j - k) % form.stride == 0 && (j - k) / form.stride < PIXELS)
                    sums[(j - k) / form.stride] =
                        combine(form.op, sums[(j - k) / form.stride], x, weights[k]);
        }
        at += tile.channels;
        KEEP_IN_REGISTER(at);
    }
}

ALWAYS_INLINE void add_any_line(vec *sums, struct window_line line, struct tile tile, enum window_op op,
                                const struct window_axis *axis) {
    const int64_t stride = axis->stride, dilation = axis->dilation;
    int64_t first = window_taps(axis, tile.x + tile.count - 1, 0, axis->input).first;
    int64_t end = window_taps(axis, tile.x, 0, axis->input).end;
    for (int64_t k = first; k < end; k++) {
        vec weight = op == WINDOW_WEIGHTED
                         ? vec_load_part(line.weights + k * tile.channels + tile.channel, tile.part)
                         : vec_set(0);
        int64_t pixel = tile.start + k * dilation, at = pixel * tile.channels + tile.channel;
        UNROLLED_FOR (i, PIXELS) {
            if ((uint64_t)pixel < tile.width)
                sums[i] = combine(op, sums[i], vec_load_part(line.input + at, tile.part), weight);
            pixel += stride;
            at += stride * tile.channels;
        }
    }
}

ALWAYS_INLINE void compute_tile(const struct window_row *row, struct tile tile, struct form form,
                                bool inside) {
    const struct window_parameters *p = row->parameters;
    bool whole = form.kernel != 0;
    vec sums[PIXELS], initial = vec_set(form.op == WINDOW_MAX ? -INFINITY : 0);
    if (form.op == WINDOW_WEIGHTED && row->bias)
        initial = vec_load_if(row->bias + tile.channel, whole, tile.part);
    UNROLLED_FOR (i, PIXELS)
        sums[i] = initial;
    for (const struct window_line *line = row->lines; line < row->lines + row->line_count; line++) {
        if (form.kernel)
            add_unrolled_line(sums, *line, tile, form, inside);
        else
            add_any_line(sums, *line, tile, form.op, &p->axes[WIDTH]);
    }
    if (form.op == WINDOW_WEIGHTED && p->activation.op == VECTOR_CLAMP) {
        UNROLLED_FOR (i, PIXELS)
            sums[i] = vec_max(vec_set(p->activation.alpha), sums[i]);
        if (p->activation.beta < INFINITY)
            UNROLLED_FOR (i, PIXELS)
                sums[i] = vec_min(vec_set(p->activation.beta), sums[i]);
    }
    float *output = row->output + tile.x * tile.channels + tile.channel;
    UNROLLED_FOR (i, PIXELS) {
        if (!inside && i >= tile.count)
            break;
        if (form.op == WINDOW_AVERAGE) {
            int64_t divisor = row->divisor * window_divisor(&p->axes[WIDTH], tile.x + i, p->count_padding);
            sums[i] = vec_divide(sums[i], vec_set((float)divisor));
        }
        vec_store_if(output + i * tile.channels, sums[i], whole, tile.part);
    }
}

/* Does the channels [first, end). */
ALWAYS_INLINE void compute_row(const struct window_row *row, int64_t first, int64_t end, struct form form) {
    const struct window_axis *axis = &row->parameters->axes[WIDTH];
    struct tile tile = {.channels = row->parameters->channels, .width = (uint64_t)axis->input};
    for (tile.x = 0; tile.x < axis->output; tile.x += PIXELS) {
        tile.count = min_i64(PIXELS, axis->output - tile.x);
        tile.start = window_start(axis, tile.x);
        bool inside = form.kernel && tile.count == PIXELS && tile.start >= 0 &&
                      tile.start + (PIXELS - 1) * form.stride + form.kernel <= axis->input;
        for (tile.channel = first; tile.channel < end; tile.channel += LANES) {
            tile.part = vec_first(min_i64(LANES, end - tile.channel));
            if (inside)
                compute_tile(row, tile, form, true);
            else
                compute_tile(row, tile, form, false);
        }
    }
}

#define UNROLLED_FORMS(FORM)    \
    FORM(WINDOW_WEIGHTED, 3, 1) \
    FORM(WINDOW_WEIGHTED, 3, 2) \
    FORM(WINDOW_WEIGHTED, 5, 1) \
    FORM(WINDOW_WEIGHTED, 5, 2) \
    FORM(WINDOW_WEIGHTED, 7, 1) \
    FORM(WINDOW_MAX, 2, 2)      \
    FORM(WINDOW_MAX, 3, 2)

#define FORM(op, kernel, stride)                                                                           \
    static void row_##op##_##kernel##_##stride(const struct window_row *row, int64_t first, int64_t end) { \
        compute_row(row, first, end, (struct form){op, kernel, stride});                                   \
    }
FORM(WINDOW_WEIGHTED, 0, 0)
FORM(WINDOW_MAX, 0, 0)
FORM(WINDOW_AVERAGE, 0, 0)
UNROLLED_FORMS(FORM)
#undef FORM

#define FORM(op, kernel, stride) {{op, kernel, stride}, row_##op##_##kernel##_##stride},
static const struct {
    struct form form;
    void (*row)(const struct window_row *row, int64_t first, int64_t end);
} forms[] = {FORM(WINDOW_WEIGHTED, 0, 0) FORM(WINDOW_MAX, 0, 0) FORM(WINDOW_AVERAGE, 0, 0)
                 UNROLLED_FORMS(FORM)};

static void any_row(const struct window_row *row) {
    const struct window_parameters *p = row->parameters;
    const struct window_axis *axis = &p->axes[WIDTH];
    for (size_t i = WINDOW_OP_COUNT; i < sizeof forms / sizeof *forms && p->channels >= LANES; i++) {
        struct form form = forms[i].form;
        if ((int32_t)form.op == p->op && form.kernel == axis->kernel && form.stride == axis->stride &&
            axis->dilation == 1) {
            int64_t done = p->channels / LANES * LANES;
            forms[i].row(row, 0, done);
            /* A last vector that overlaps the one before is cheaper than a partial one. */
            if (done < p->channels)
                forms[i].row(row, p->channels - LANES, p->channels);
            return;
        }
    }
    forms[p->op].row(row, 0, p->channels);
}

const struct window_functions FOR_ISA(window) = {any_row};
