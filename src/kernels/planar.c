/* Stages the bands and panels of planar images for the vector kernels. */
#include "kernels/planar.h"

#include "kernels/copy.h"
#include "kernels/gemm.h"

#include <math.h>
#include <string.h>

/* Some rows of one slice of the output. */
struct planar_band {
    const float *x; /* its plane of the input */
    int64_t z, top, rows;
};

/* Stages the columns of one of `phases`, which is 1 or the stride. */
static void stage_copies(const struct task *task, struct planar_band band, int64_t phase, int64_t phases) {
    const struct planar_parameters *p = task->parameters;
    const struct window_axis *depth = &p->axes[DEPTH], *height = &p->axes[HEIGHT], *width = &p->axes[WIDTH];
    int64_t line = p->pitch * width->stride / phases, start = window_start(height, band.top);
    int64_t span = (band.rows - 1) * height->stride + (height->kernel - 1) * height->dilation + 1;
    int64_t left = (width->before + phases - 1 - phase) / phases,
            column = left * phases + phase - width->before;
    struct plane plane = {0, divide_up(width->input - column, phases), line, 1, width->input, phases};
    for (int64_t k = 0; k < depth->kernel; k++) {
        float *staged = (float *)task->scratch + phase * p->phase_size + k * p->slice_rows * line;
        int64_t slice = window_start(depth, band.z) + k * depth->dilation;
        int64_t first = min_i64(span, max_i64(0, -start)), end = first;
        if (slice >= 0 && slice < depth->input)
            end = max_i64(first, min_i64(span, height->input - start));
        memset(staged, 0, (size_t)(first * line) * sizeof(float));
        memset(staged + end * line, 0, (size_t)((span - end) * line) * sizeof(float));
        plane.rows = end - first;
        if (plane.rows)
            copy_plane(task->isa, staged + first * line + left,
                       band.x + (slice * height->input + start + first) * width->input + column, &plane,
                       sizeof(float));
    }
}

/* How many rows of a band, from its row `first`, have windows that are alike. */
static int64_t count_alike(const struct window_axis *height, struct planar_band band, int64_t first) {
    int64_t start = window_start(height, band.top + first);
    int64_t room = height->input - 1 - start - (height->kernel - 1) * height->dilation;
    return start < 0 || room < 0 ? 1 : min_i64(band.rows - first, room / height->stride + 1);
}

static void fill_with_padding(const struct task *task, float *to, int64_t count) {
    float padding = ((const struct planar_parameters *)task->parameters)->op == WINDOW_MAX ? -INFINITY : 0;
    copy_plane(task->isa, to, &padding, &(struct plane){1, count, 0, 1, 0, 0}, sizeof(float));
}

static void stage_folds(const struct task *task, struct planar_band band) {
    const struct planar_parameters *p = task->parameters;
    const struct window_axis *depth = &p->axes[DEPTH], *height = &p->axes[HEIGHT], *width = &p->axes[WIDTH];
    struct range slices = window_taps(depth, band.z, 0, depth->input);
    struct planar_fold fold = {.slices = slices.end - slices.first,
                               .slice_step = depth->dilation * height->input * width->input,
                               .row_step = height->dilation * width->input,
                               .x_step = height->stride * width->input,
                               .to_step = p->pitch * width->stride,
                               .columns = width->input,
                               .largest = p->op == WINDOW_MAX};
    int64_t slice = window_start(depth, band.z) + slices.first * depth->dilation;
    for (int64_t i = 0; i < band.rows; i += fold.count) {
        struct range rows = window_taps(height, band.top + i, 0, height->input);
        int64_t row = window_start(height, band.top + i) + rows.first * height->dilation;
        float *to = (float *)task->scratch + i * fold.to_step + width->before;
        fold.count = count_alike(height, band, i);
        fold.rows = rows.end - rows.first;
        if (!fold.slices || !fold.rows) {
            fill_with_padding(task, to - width->before, fold.count * fold.to_step);
            continue;
        }
        fold.x = band.x + (slice * height->input + row) * width->input;
        if (fold.slices * fold.rows > 1)
            task->isa->planar->fold(to, &fold);
        else
            copy_plane(task->isa, to, fold.x,
                       &(struct plane){fold.count, fold.columns, fold.to_step, 1, fold.x_step, 1},
                       sizeof(float));
    }
}

/* Returns the first phase. */
static const float *stage(const struct task *task, struct planar_band band) {
    const struct planar_parameters *p = task->parameters;
    const struct window_axis *width = &p->axes[WIDTH];
    bool halves = p->op == WINDOW_WEIGHTED && width->stride == 2 && width->input >= 2 * task->isa->lanes;
    if (p->op == WINDOW_WEIGHTED)
        for (int64_t phase = 0; phase <= halves; phase++) /* the copier deals out long rows at no cost */
            stage_copies(task, band, phase, 1 + halves);
    else
        stage_folds(task, band);
    if (width->stride == 1 || halves)
        return task->scratch;
    float *phases = (float *)task->scratch + width->stride * p->phase_size;
    int64_t count = min_i64(width->stride, (width->kernel - 1) * width->dilation + 1);
    copy_plane(task->isa, phases, task->scratch,
               &(struct plane){count, p->phase_size, p->phase_size, 1, 1, width->stride}, sizeof(float));
    return phases;
}

/* A lone row fills the tiles with its own vectors. */
static void slide_over(const struct isa *isa, float *y, struct planar_slide slide, bool lone) {
    if (lone) {
        int64_t rest = slide.columns & (isa->lanes - 1), whole = slide.columns - rest;
        slide.rows = whole / isa->lanes;
        slide.x_step = slide.y_step = slide.columns = isa->lanes;
        isa->planar->slide(y, &slide);
        y += whole;
        slide.x += whole;
        slide.rows = 1;
        slide.columns = rest;
    }
    isa->planar->slide(y, &slide);
}

static void compute_band(const struct task *task, float *y, struct planar_band band, int64_t channel) {
    static const float one = 1;
    const struct planar_parameters *p = task->parameters;
    const struct window_axis *height = &p->axes[HEIGHT];
    const float *weights = task->buffers[3], *bias = task->buffers[4];
    const int64_t columns = p->axes[WIDTH].output;
    struct planar_slide slide = {stage(task, band),
                                 p->op == WINDOW_AVERAGE ? &one : NULL,
                                 band.rows,
                                 columns,
                                 p->pitch,
                                 columns,
                                 task->buffers[2],
                                 p->tap_count,
                                 p->run,
                                 p->run_weights,
                                 bias ? bias[channel] : 0};
    if (p->op == WINDOW_WEIGHTED) {
        slide.weights = weights + channel;
        slide.x_step *= height->stride;
    }
    slide_over(task->isa, y, slide, height->output == 1);
    for (int64_t i = 0, count; p->op == WINDOW_AVERAGE && i < band.rows; i += count) {
        count = count_alike(height, band, i);
        int64_t lines = window_divisor(&p->axes[DEPTH], band.z, p->count_padding) *
                        window_divisor(height, band.top + i, p->count_padding);
        task->isa->planar->divide(y + i * columns, weights, (float)lines, count, columns);
    }
    activate_any_rows(task->isa, p->activation, y, band.rows, columns, columns);
}

KERNEL(planar_window) {
    const struct planar_parameters *p = task->parameters;
    const struct window_axis *depth = &p->axes[DEPTH], *height = &p->axes[HEIGHT], *width = &p->axes[WIDTH];
    if (!task->resumed)
        fill_with_padding(task, task->scratch, width->stride * p->phase_size);
    int64_t bands = divide_up(height->output, p->band);
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        int64_t slice = unit / bands, plane = slice / depth->output, top = unit % bands * p->band;
        struct planar_band band = {(const float *)task->buffers[1] +
                                       plane / p->repeats * depth->input * height->input * width->input,
                                   slice % depth->output, top, min_i64(p->band, height->output - top)};
        compute_band(task, (float *)task->buffers[0] + (slice * height->output + top) * width->output, band,
                     plane % p->channels);
    }
    return FAULT_NONE;
}

KERNEL(planar_product) {
    const struct planar_product_parameters *p = task->parameters;
    const struct isa *isa = task->isa;
    const float *x = task->buffers[1], *weights = task->buffers[2], *bias = task->buffers[3];
    int64_t panels = divide_up(p->pixels, isa->gemm->panel);
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        int64_t image = unit / panels, first = unit % panels * isa->gemm->panel;
        int64_t columns = min_i64(isa->gemm->panel, p->pixels - first), width = whole_vectors(isa, columns);
        int64_t output = image % p->groups * p->outputs;
        float *y = (float *)task->buffers[0] + image * p->outputs * p->pixels + first;
        if (columns < width)
            memset(task->scratch, 0, (size_t)(p->inputs * width) * sizeof(float));
        copy_plane(isa, task->scratch, x + image * p->inputs * p->pixels + first,
                   &(struct plane){p->inputs, columns, width, 1, p->pixels, 1}, sizeof(float));
        struct product product = gemm_plain(y, p->pixels, weights + output * p->inputs, p->inputs,
                                            task->scratch, p->outputs, columns, p->inputs);
        if (bias) { /* a product's own is for its columns */
            float *rows = (float *)task->scratch + p->inputs * isa->gemm->panel;
            copy_plane(isa, rows, bias + output, &(struct plane){p->outputs, width, width, 1, 1, 0},
                       sizeof(float));
            product.residual = rows;
            product.residual_stride = width;
        }
        product.activation = p->activation;
        isa->gemm->multiply(&product);
        activate_rows(isa, p->activation, y, p->outputs, columns, p->pixels);
    }
    return FAULT_NONE;
}
