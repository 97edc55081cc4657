/* The largest of each window of unsigned bytes: down the lines first, and then along the one that gives. */
#include "ops/window/pool_kernel.h"

#include <string.h>

static void keep_larger(uint8_t *restrict largest, const uint8_t *restrict x, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        largest[i] = x[i] > largest[i] ? x[i] : largest[i];
}

static void cover_lines(const struct task *task, uint8_t *largest, int64_t unit) {
    const struct window_parameters *p = task->parameters;
    const struct window_axis *depth = &p->axes[DEPTH], *height = &p->axes[HEIGHT];
    int64_t y = unit % height->output, z = unit / height->output % depth->output;
    int64_t line = p->axes[WIDTH].input * p->channels, image = unit / height->output / depth->output;
    struct range slices = window_taps(depth, z, 0, depth->input),
                 rows = window_taps(height, y, 0, height->input);
    for (int64_t i = slices.first; i < slices.end; i++) {
        int64_t slice = image * depth->input + window_start(depth, z) + i * depth->dilation;
        for (int64_t j = rows.first; j < rows.end; j++) {
            int64_t row = slice * height->input + window_start(height, y) + j * height->dilation;
            keep_larger(largest, (const uint8_t *)task->buffers[1] + row * line, line);
        }
    }
}

KERNEL(pool_bytes) {
    const struct window_parameters *p = task->parameters;
    const struct window_axis *width = &p->axes[WIDTH];
    const int64_t channels = p->channels, line = byte_pool_line(p);
    const int64_t starts = ((width->output - 1) * width->stride + 1) * channels;
    uint8_t *columns = task->scratch, *windows = columns + line;
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        memset(columns, 0, (size_t)line);
        cover_lines(task, columns + width->before * channels, unit);
        memcpy(windows, columns, (size_t)starts);
        for (int64_t k = 1; k < width->kernel; k++)
            keep_larger(windows, columns + k * width->dilation * channels, starts);
        uint8_t *y = (uint8_t *)task->buffers[0] + unit * width->output * channels;
        for (int64_t x = 0; x < width->output; x++)
            memcpy(y + x * channels, windows + x * width->stride * channels, (size_t)channels);
    }
    return FAULT_NONE;
}
