/* Drives the matrix product over the bands and groups of a convolution. */
#include "kernels/convolution.h"

#include "kernels/crossed.h"

enum { Y, X, WEIGHTS, RESIDUAL, BIAS, TAPS };

static struct staging *staging_of(const struct task *task) {
    return (void *)((char *)task->scratch +
                    ((const struct convolution_parameters *)task->parameters)->staging);
}

/* Does the units [first, end) of one band. */
static void convolve_band(const struct task *task, int64_t index, int64_t first, int64_t end) {
    const struct convolution_parameters *p = task->parameters;
    const struct bands *b = &p->bands;
    float *const *buffers = (float *const *)task->buffers;
    struct band band = read_band(task, b, index, buffers[X], sizeof(float), 0, NULL);
    int64_t x_pixel = b->padded_width ? b->channels : b->x_pixel;
    int64_t x_row = (b->padded_width ? b->padded_width : b->axes[WIDTH].input) * x_pixel;
    struct product product = {.rows = band.pixels.end - band.pixels.first,
                              .columns = p->group_outputs,
                              .a_stride = b->axes[WIDTH].stride * x_pixel,
                              .line_rows = b->axes[WIDTH].output,
                              .line_stride = b->axes[HEIGHT].stride * x_row,
                              .taps = task->buffers[TAPS],
                              .tap_count = p->tap_count,
                              .run = p->run,
                              .form = p->form,
                              .ahead = p->ahead,
                              .c_stride = p->y_pixel,
                              .residual_stride = p->residual_pixel,
                              .activation = p->activation,
                              .staging = staging_of(task),
                              .most_rows = b->rows * b->axes[WIDTH].output,
                              .block = index};
    for (int64_t group = first / p->panels; group * p->panels < end; group++) {
        int64_t channel = group * p->group_outputs, pixel = band.pixels.first;
        product.a = (const float *)band.input + group * b->group_channels;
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
    if (p->form == PRODUCT_CROSSED && !task->resumed)
        staging_of(task)->block = -1;
    for (int64_t band = task->begin / units; band * units < task->end; band++)
        convolve_band(task, band, max_i64(task->begin - band * units, 0),
                      min_i64(task->end - band * units, units));
    return FAULT_NONE;
}
