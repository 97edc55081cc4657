/* Drives the matrix product over the bands and groups of a convolution. */
#include "kernels/convolution.h"

#include "kernels/copy.h"
#include "kernels/gemm.h"

#include <string.h>

enum { Y, X, WEIGHTS, RESIDUAL, BIAS, TAPS };

static void copy_pixels(const struct task *task, float *to, const float *from, int64_t count) {
    const struct convolution_parameters *p = task->parameters;
    if (p->x_channel == 1 && p->x_pixel == p->channels)
        memcpy(to, from, (size_t)(count * p->channels) * sizeof *to);
    else if (count)
        copy_plane(task->isa, to, from,
                   &(struct plane){count, p->channels, p->channels, 1, p->x_pixel, p->x_channel}, sizeof *to);
}

/* The rows of planes are too short for the hardware to see the next band coming. */
static void fetch_planes(const struct convolution_parameters *p, const float *row) {
    for (int64_t plane = 0; plane < p->channels; plane++)
        for (int64_t at = 0; at < p->axes[WIDTH].input; at += MAX_LANES)
            __builtin_prefetch(row + plane * p->x_channel + at, 0, 2);
}

/* Copies the rows of a band from row `first` of a slice, each between its padding. Rows outside the slice are
 * zeros, as all are if it is NULL. */
static void copy_padded_rows(const struct task *task, float *to, const float *slice, int64_t first) {
    const struct convolution_parameters *p = task->parameters;
    const struct window_axis *height = &p->axes[HEIGHT], *width = &p->axes[WIDTH];
    int64_t before = min_i64(width->before, p->padded_width),
            kept = min_i64(width->input, p->padded_width - before);
    int64_t end = first + p->padded_rows, x_row = width->input * p->x_pixel;
    float *zeros = to; /* the padding after one row and before the next is one stretch */
    for (int64_t row = max_i64(first, 0); slice && row < min_i64(end, height->input); row++) {
        float *start = to + ((row - first) * p->padded_width + before) * p->channels;
        if (start > zeros)
            memset(zeros, 0, (size_t)(start - zeros) * sizeof *to);
        copy_pixels(task, start, slice + row * x_row, kept);
        zeros = start + kept * p->channels;
        int64_t later = row + p->band * height->stride;
        if (p->x_channel > 1 && later >= end && later < height->input)
            fetch_planes(p, slice + later * x_row);
    }
    memset(zeros, 0, (size_t)(to + p->padded_rows * p->padded_width * p->channels - zeros) * sizeof *to);
}

/* Points the product at the input of the band that starts at row `y` of slice `z` of an image. */
static void read_band(const struct task *task, struct product *product, int64_t image, int64_t z, int64_t y) {
    const struct convolution_parameters *p = task->parameters;
    const struct window_axis *depth = &p->axes[DEPTH], *height = &p->axes[HEIGHT], *width = &p->axes[WIDTH];
    int64_t slice = height->input * width->input * p->x_pixel;
    const float *x =
        (const float *)task->buffers[X] + image * (p->x_channel > 1 ? p->channels : 1) * depth->input * slice;
    if (!p->padded_width) {
        product->a = x + z * depth->stride * slice + y * height->stride * width->input * p->x_pixel;
        product->line_stride = height->stride * width->input * p->x_pixel;
        product->a_stride = width->stride * p->x_pixel;
        return;
    }
    float *to = task->scratch;
    for (int64_t k = 0; k < depth->kernel; k++, to += p->padded_rows * p->padded_width * p->channels) {
        int64_t at = window_start(depth, z) + k * depth->dilation;
        copy_padded_rows(task, to, at >= 0 && at < depth->input ? x + at * slice : NULL,
                         window_start(height, y));
    }
    product->a = task->scratch;
    product->a_stride = width->stride * p->channels;
    product->line_stride = height->stride * p->padded_width * p->channels;
}

/* Does the units [first, end) of one band. */
static void convolve_band(const struct task *task, int64_t band, int64_t first, int64_t end) {
    const struct convolution_parameters *p = task->parameters;
    float *const *buffers = (float *const *)task->buffers;
    int64_t height = p->axes[HEIGHT].output, width = p->axes[WIDTH].output,
            bands = divide_up(height, p->band);
    int64_t slice = band / bands, y = band % bands * p->band;
    struct product product = {.rows = min_i64(p->band, height - y) * width,
                              .columns = p->group_outputs,
                              .line_rows = width,
                              .taps = task->buffers[TAPS],
                              .tap_count = p->tap_count,
                              .run = p->run,
                              .form = p->form,
                              .ahead = p->ahead,
                              .c_stride = p->y_pixel,
                              .residual_stride = p->residual_pixel,
                              .activation = p->activation};
    read_band(task, &product, slice / p->axes[DEPTH].output, slice % p->axes[DEPTH].output, y);
    const float *input = product.a;
    for (int64_t group = first / p->panels; group * p->panels < end; group++) {
        int64_t channel = group * p->group_outputs, pixel = (slice * height + y) * width;
        product.a = input + group * (p->channels / p->groups);
        product.b = buffers[WEIGHTS] + group * p->group_weights;
        product.c = buffers[Y] + pixel * p->y_pixel + channel;
        product.bias = buffers[BIAS] ? buffers[BIAS] + channel : NULL;
        product.residual = buffers[RESIDUAL] ? buffers[RESIDUAL] + pixel * p->residual_pixel + channel : NULL;
        gemm_panels(task->isa, &product, max_i64(first - group * p->panels, 0),
                    min_i64(end - group * p->panels, p->panels));
    }
}

KERNEL(convolution) {
    const struct convolution_parameters *p = task->parameters;
    int64_t units = p->groups * p->panels;
    for (int64_t band = task->begin / units; band * units < task->end; band++)
        convolve_band(task, band, max_i64(task->begin - band * units, 0),
                      min_i64(task->end - band * units, units));
    return FAULT_NONE;
}
