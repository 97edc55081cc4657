/* Sliding windows that keep channels apart: depthwise convolution and pooling, on channels-last float32. */
#ifndef KERNELS_WINDOW_H
#define KERNELS_WINDOW_H

#include "kernels/activation.h"

/* How a window slides along one axis. Output o reads the inputs o * stride - before + k * dilation. */
struct window_axis {
    int64_t input, output;
    int64_t kernel, stride, dilation;
    int64_t before, after; /* padding */
};

/* The fast kernels see every image as three-dimensional. */
enum { DEPTH, HEIGHT, WIDTH, WINDOW_AXES };

struct range {
    int64_t first, end;
};

static inline int64_t window_start(const struct window_axis *axis, int64_t output) {
    return output * axis->stride - axis->before;
}

/* The taps of an output's window that fall on the positions [low, high). */
static inline struct range window_taps(const struct window_axis *axis, int64_t output, int64_t low,
                                       int64_t high) {
    int64_t start = window_start(axis, output);
    struct range taps = {0, axis->kernel};
    if (start < low)
        taps.first = min_i64(axis->kernel, divide_up(low - start, axis->dilation));
    if (start + (axis->kernel - 1) * axis->dilation >= high)
        taps.end = max_i64(taps.first, divide_up(max_i64(high - start, 0), axis->dilation));
    return taps;
}

/* What an average divides by along one axis. A window that overhangs even the padding never counts that. */
static inline int64_t window_divisor(const struct window_axis *axis, int64_t output, bool count_padding) {
    struct range taps = count_padding ? window_taps(axis, output, -axis->before, axis->input + axis->after)
                                      : window_taps(axis, output, 0, axis->input);
    return taps.end - taps.first;
}

/* Whether the depth is only more images. */
static inline bool window_is_flat(const struct window_axis axes[WINDOW_AXES]) {
    return axes[DEPTH].kernel == 1 && axes[DEPTH].stride == 1 && !axes[DEPTH].before && !axes[DEPTH].after;
}

/* A tile is up to `size` outputs that share their inputs, which they do if they are a dilation apart. */
static inline int64_t window_tile_count(const struct window_axis *axis, int64_t size) {
    int64_t span = size * axis->dilation;
    return axis->output / span * axis->dilation + min_i64(axis->dilation, axis->output % span);
}

struct window_tile {
    int64_t output, outputs; /* the first, and how many */
    int64_t input;           /* the first, which may be in the padding */
    struct range inside;     /* the inputs that are not, counted from that one */
};

static inline struct window_tile window_tile(const struct window_axis *axis, int64_t size, int64_t index) {
    int64_t dilation = axis->dilation, inputs = (size - 1) * axis->stride + axis->kernel;
    if (dilation == 1) { /* the same, without the divisions */
        int64_t input = window_start(axis, index * size), first = min_i64(inputs, max_i64(0, -input));
        return (struct window_tile){index * size,
                                    min_i64(size, axis->output - index * size),
                                    input,
                                    {first, max_i64(first, min_i64(inputs, axis->input - input))}};
    }
    struct window_axis tile = *axis;
    tile.kernel = inputs;
    int64_t output = index / dilation * size * dilation + index % dilation;
    return (struct window_tile){output, min_i64(size, divide_up(axis->output - output, dilation)),
                                window_start(axis, output), window_taps(&tile, output, 0, axis->input)};
}

enum window_op { WINDOW_WEIGHTED, WINDOW_MAX, WINDOW_AVERAGE };

/* A unit is a row of the output. Buffers: y, x, weights as [taps, channels] or NULL, bias or NULL. The
 * scratch holds a window_line for each line of the kernel. */
struct window_parameters {
    int32_t op; /* enum window_op */
    int32_t count_padding;
    int64_t channels;
    int64_t x_pixel, y_pixel; /* floats from one pixel to the next */
    /* For the kernels of rolling.h: which form, and how many channels of the output each of the input makes.
     */
    int64_t form, repeats;
    int32_t cold; /* the images are too large to be in cache, so the next band is fetched meanwhile */
    struct window_axis axes[WINDOW_AXES];
    struct activation activation;
};

extern const struct kernel depthwise, pool;

/* A row of the input that the windows cover, with the weights that go with it. */
struct window_line {
    const float *input, *weights;
};

struct window_row {
    const struct window_parameters *parameters;
    float *output;
    const float *bias;
    const struct window_line *lines;
    int64_t line_count;
    int64_t divisor; /* of an average, over the depth and the height */
};

struct window_functions {
    void (*row)(const struct window_row *row);
};

#endif
