/* Drives the matrix product over the bands and groups of a convolution. */
#include "kernels/convolution.h"

#include "kernels/gemm.h"

#include <string.h>

enum { Y, X, WEIGHTS, RESIDUAL, BIAS, TAPS };

void copy_padded_rows(float *to, const float *plane, const struct window_axis *axes, int64_t pixel,
                      int64_t first, int64_t count, int64_t width) {
    int64_t before = min_i64(axes[WIDTH].before, width), kept = min_i64(axes[WIDTH].input, width - before);
    float *zeros = to; /* the padding after one row and before the next is one stretch */
    for (int64_t row = max_i64(first, 0); plane && row < min_i64(first + count, axes[HEIGHT].input); row++) {
        float *start = to + ((row - first) * width + before) * pixel;
        memset(zeros, 0, (size_t)(start - zeros) * sizeof *to);
        memcpy(start, plane + row * axes[WIDTH].input * pixel, (size_t)(kept * pixel) * sizeof *to);
        zeros = start + kept * pixel;
    }
    memset(zeros, 0, (size_t)(to + count * width * pixel - zeros) * sizeof *to);
}

/* Points the product at the input of the band that starts at row `y` of slice `z` of an image. */
static void read_band(const struct task *task, struct product *product, int64_t image, int64_t z, int64_t y) {
    const struct convolution_parameters *p = task->parameters;
    const struct window_axis *depth = &p->axes[DEPTH], *height = &p->axes[HEIGHT], *width = &p->axes[WIDTH];
    int64_t slice = height->input * width->input * p->pixel;
    const float *x = (const float *)task->buffers[X] + image * p->planes * depth->input * slice;
    if (!p->padded_width) {
        product->a = x + z * depth->stride * slice + y * height->stride * width->input * p->pixel;
        product->line_stride = height->stride * width->input * p->pixel;
        return;
    }
    float *to = task->scratch;
    for (int64_t plane = 0; plane < p->planes; plane++) {
        for (int64_t k = 0; k < depth->kernel; k++, to += p->padded_rows * p->padded_width * p->pixel) {
            int64_t at = window_start(depth, z) + k * depth->dilation;
            const float *from = at >= 0 && at < depth->input ? x + (plane * depth->input + at) * slice : NULL;
            copy_padded_rows(to, from, p->axes, p->pixel, window_start(height, y), p->padded_rows,
                             p->padded_width);
        }
    }
    product->a = task->scratch;
    product->line_stride = height->stride * p->padded_width * p->pixel;
}

/* Does the units [first, end) of one band. */
static void convolve_band(const struct task *task, int64_t band, int64_t first, int64_t end) {
    const struct convolution_parameters *p = task->parameters;
    float *const *buffers = (float *const *)task->buffers;
    int64_t height = p->axes[HEIGHT].output, width = p->axes[WIDTH].output,
            bands = divide_up(height, p->band);
    int64_t slice = band / bands, y = band % bands * p->band, channels = p->groups * p->group_outputs;
    struct product product = {.rows = min_i64(p->band, height - y) * width,
                              .columns = p->group_outputs,
                              .a_stride = p->axes[WIDTH].stride * p->pixel,
                              .line_rows = width,
                              .taps = task->buffers[TAPS],
                              .tap_count = p->tap_count,
                              .run = p->run,
                              .dots = p->dots,
                              .ahead = p->ahead,
                              .c_stride = channels,
                              .residual_stride = channels,
                              .activation = p->activation};
    read_band(task, &product, slice / p->axes[DEPTH].output, slice % p->axes[DEPTH].output, y);
    const float *input = product.a;
    for (int64_t group = first / p->panels; group * p->panels < end; group++) {
        int64_t channel = group * p->group_outputs, at = (slice * height + y) * width * channels + channel;
        product.a = input + group * p->group_offset;
        product.b = buffers[WEIGHTS] + group * p->group_weights;
        product.c = buffers[Y] + at;
        product.bias = buffers[BIAS] ? buffers[BIAS] + channel : NULL;
        product.residual = buffers[RESIDUAL] ? buffers[RESIDUAL] + at : NULL;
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
