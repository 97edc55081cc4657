/* Finds, for each row of the output, the rows of the input that its windows cover. */
#include "kernels/window.h"

static int64_t find_lines(const struct task *task, const float *image, int64_t z, int64_t y) {
    const struct window_parameters *p = task->parameters;
    const struct window_axis *depth = &p->axes[DEPTH], *height = &p->axes[HEIGHT], *width = &p->axes[WIDTH];
    const float *weights = task->buffers[2];
    struct range planes = window_taps(depth, z, 0, depth->input),
                 rows = window_taps(height, y, 0, height->input);
    struct window_line *lines = task->scratch;
    int64_t count = 0;
    for (int64_t i = planes.first; i < planes.end; i++) {
        int64_t plane = window_start(depth, z) + i * depth->dilation;
        for (int64_t j = rows.first; j < rows.end; j++) {
            int64_t row = plane * height->input + window_start(height, y) + j * height->dilation;
            lines[count].input = image + row * width->input * p->x_pixel;
            lines[count++].weights =
                weights ? weights + (i * height->kernel + j) * width->kernel * p->channels : NULL;
        }
    }
    return count;
}

static enum fault slide(const struct task *task) {
    const struct window_parameters *p = task->parameters;
    const struct window_axis *depth = &p->axes[DEPTH], *height = &p->axes[HEIGHT], *width = &p->axes[WIDTH];
    int64_t image_size = depth->input * height->input * width->input * p->x_pixel;
    int64_t row_size = width->output * p->y_pixel;
    int64_t y = task->begin % height->output, z = task->begin / height->output % depth->output;
    const float *image =
        (const float *)task->buffers[1] + task->begin / height->output / depth->output * image_size;
    struct window_row row = {.parameters = p, .bias = task->buffers[3], .lines = task->scratch};
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        row.output = (float *)task->buffers[0] + unit * row_size;
        row.line_count = find_lines(task, image, z, y);
        if (p->op == WINDOW_AVERAGE)
            row.divisor =
                window_divisor(depth, z, p->count_padding) * window_divisor(height, y, p->count_padding);
        task->isa->window->row(&row);
        activate_rows(task->isa, p->activation, row.output, width->output, p->channels, p->y_pixel);
        if (++y < height->output)
            continue;
        y = 0;
        z = z + 1 < depth->output ? z + 1 : 0;
        image += z ? 0 : image_size;
    }
    return FAULT_NONE;
}

KERNEL(depthwise) {
    return slide(task);
}

KERNEL(pool) {
    return slide(task);
}
