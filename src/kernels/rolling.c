/* Drives a rolling window over the bands of each image. */
#include "kernels/rolling.h"

static enum fault roll(const struct task *task) {
    const struct window_parameters *p = task->parameters;
    const struct window_axis *height = &p->axes[HEIGHT], *width = &p->axes[WIDTH];
    const struct rolling_form *form = &task->isa->rolling->forms[p->form];
    int64_t bands = window_tile_count(height, form->rows), y_row = width->output * p->y_pixel;
    struct rolling_band band = {p, .weights = task->buffers[2], .bias = task->buffers[3],
                                .padding = task->scratch};
    if (!task->resumed)
        task->isa->rolling->fill_padding(task->scratch, p);
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        int64_t image = unit / bands;
        band.rows = window_tile(height, form->rows, unit % bands);
        band.x = (const float *)task->buffers[1] + image * height->input * width->input * p->x_pixel;
        band.y = (float *)task->buffers[0] + (image * height->output + band.rows.output) * y_row;
        form->roll(&band);
        for (int64_t row = 0; row < band.rows.outputs; row++)
            activate_rows(task->isa, p->activation, band.y + row * height->dilation * y_row, width->output,
                          p->channels, p->y_pixel);
    }
    return FAULT_NONE;
}

KERNEL(rolling_depthwise) {
    return roll(task);
}

KERNEL(rolling_pool) {
    return roll(task);
}
