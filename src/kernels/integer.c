/* Drives the products of bytes over bands and panels, and pads their input with its zero point. */
#include "kernels/integer.h"

#include "kernels/copy.h"

#include <string.h>

/* Rows that are summed before they are finished: whole tiles of every height. */
enum { CHUNK = 24 };

/* The windows of a band, and one panel of the weights. */
struct block {
    const uint8_t *a;
    int64_t pixel, pixels; /* of y: the first, and how many */
    int64_t group, column; /* the panel's first, in its group */
    bool depthwise;
};

static void finish(const struct task *task, struct finishing *f, int64_t pixel, int64_t channel) {
    const struct integer_parameters *p = task->parameters;
    const float *residual = task->buffers[INTEGER_RESIDUAL];
    int64_t size = p->result == RESULT_BYTES ? 1 : sizeof(float);
    f->y = (char *)task->buffers[INTEGER_Y] + (pixel * p->y_pixel + channel) * size;
    f->residual = residual ? residual + pixel * p->residual_pixel + channel : NULL;
    task->isa->integer->finish[p->result](f);
    if (p->result == RESULT_FLOATS)
        activate_rows(task->isa, p->activation, f->y, f->rows, f->columns, f->y_stride);
}

/* Narrow pixels that lie end to end, in the sums and in y, are finished `together` as one row. */
static void finish_pixels(const struct task *task, struct finishing f, int64_t pixel, int64_t channel,
                          int64_t together) {
    int shift = __builtin_ctzll((uint64_t)together);
    int64_t rest = f.rows & (together - 1), columns = f.columns;
    f.rows >>= shift;
    f.columns <<= shift;
    f.y_stride <<= shift;
    f.residual_stride <<= shift;
    finish(task, &f, pixel, channel);
    if (!rest)
        return;
    pixel += f.rows << shift;
    f.sums += f.rows * f.columns;
    f.rows = 1;
    f.columns = rest * columns;
    finish(task, &f, pixel, channel);
}

static void center(const struct task *task, const struct block *block, const struct byte_product *product,
                   const int32_t *w_zero) {
    static const int32_t zeros[WIDEST_BYTE_PANEL];
    _Alignas(64) int32_t sums[CHUNK * WIDEST_BYTE_PANEL];
    struct byte_product of_x = *product;
    of_x.initial = zeros;
    of_x.sums = sums;
    of_x.b = task->buffers[INTEGER_ONES];
    if (block->depthwise) {
        of_x.b += block->column * product->tap_count * QUAD;
        isa_dots(task->isa)->depthwise(&of_x);
    } else {
        of_x.vectors = 1;
        isa_dots(task->isa)->multiply(&of_x);
    }
    task->isa->integer->center(product, &of_x, w_zero);
}

/* For a divisor that is a power of two. */
static int64_t shift_up(int64_t count, int64_t divisor) {
    return (count + divisor - 1) >> __builtin_ctzll((uint64_t)divisor);
}

static int64_t pixels_together(const struct task *task, int64_t columns) {
    const struct integer_parameters *p = task->parameters;
    int64_t lanes = task->isa->lanes;
    if (p->copies > 1 || columns != p->y_pixel || task->buffers[INTEGER_RESIDUAL])
        return p->copies;
    return columns == lanes ? BYTE_PANEL_VECTORS : columns == 2 * lanes ? BYTE_PANEL_VECTORS / 2 : 1;
}

static void compute_block(const struct task *task, const struct block *block) {
    const struct integer_parameters *p = task->parameters;
    const struct dots_functions *dots = isa_dots(task->isa);
    const struct layer_terms *terms = task->buffers[INTEGER_TERMS];
    _Alignas(64) int32_t sums[CHUNK * WIDEST_BYTE_PANEL];
    int64_t channel = block->group * p->columns + block->column, steps = p->tap_count * p->quads;
    int64_t length = term_list_length(p->groups * p->columns), rows = shift_up(block->pixels, p->copies);
    const int32_t *lists = terms->lists + channel;
    struct finishing f = {sums,
                          .columns = min_i64(byte_panel(task->isa), p->columns - block->column),
                          .terms = terms,
                          .scale = (const float *)lists + TERM_SCALE * length,
                          .bias = (const float *)lists + TERM_BIAS * length,
                          .activation = p->activation,
                          .y_stride = p->y_pixel,
                          .residual_stride = p->residual_pixel};
    struct byte_product product = {block->a,
                                   .taps = task->buffers[INTEGER_TAPS],
                                   .tap_count = p->tap_count,
                                   .quads = p->quads,
                                   .b = (const int8_t *)task->buffers[INTEGER_WEIGHTS] +
                                        block->group * p->group_bytes + block->column * steps * QUAD,
                                   .vectors = shift_up(f.columns * p->copies, task->isa->lanes),
                                   .initial = lists + TERM_OFFSET * length,
                                   .sums = sums};
    product.ahead = (uintptr_t)product.b;
    if (p->ahead) {
        enum { CACHE_LINE = 64, TILE_ROWS = 6 };
        product.ahead += (uintptr_t)(steps * byte_panel(task->isa) * QUAD);
        product.ahead_step =
            (uintptr_t)min_i64(CACHE_LINE, divide_up(byte_panel(task->isa) * QUAD * TILE_ROWS, rows));
    }
    int64_t together = pixels_together(task, f.columns);
    for (int64_t row = 0; row < rows; row += CHUNK) {
        product.rows = (const int64_t *)task->buffers[INTEGER_ROWS] + row;
        product.row_count = min_i64(CHUNK, rows - row);
        (block->depthwise ? dots->depthwise : dots->multiply)(&product);
        if (task->buffers[INTEGER_ONES])
            center(task, block, &product, lists + TERM_W_ZERO * length);
        f.rows = min_i64(CHUNK * p->copies, block->pixels - row * p->copies);
        finish_pixels(task, f, block->pixel + row * p->copies, channel, together);
    }
}

static int padding_byte(const struct task *task) {
    return ((const struct layer_terms *)task->buffers[INTEGER_TERMS])->x_zero;
}

static void copy_pixels(const struct task *task, uint8_t *to, const uint8_t *from, int64_t count) {
    const struct integer_parameters *p = task->parameters;
    if (p->x_plane)
        task->isa->integer->interleave_planes(to, from, p->x_plane, count);
    else if (p->x_pixel == p->channels)
        memcpy(to, from, (size_t)(count * p->channels));
    else
        copy_plane(task->isa, to, from, &(struct plane){count, p->channels, p->channels, 1, p->x_pixel, 1},
                   1);
}

/* What the product reads for the band that starts at row `y` of slice `z` of an image. */
static const uint8_t *read_band(const struct task *task, int64_t image, int64_t z, int64_t y) {
    const struct integer_parameters *p = task->parameters;
    const struct window_axis *depth = &p->axes[DEPTH], *height = &p->axes[HEIGHT], *width = &p->axes[WIDTH];
    int64_t line = width->input * p->x_pixel, slice = height->input * line, top = window_start(height, y);
    const uint8_t *x = (const uint8_t *)task->buffers[INTEGER_X] +
                       image * (p->x_plane ? p->channels : 1) * depth->input * slice;
    if (!p->padded_width)
        return x + z * depth->stride * slice + top * line;
    int64_t kept = min_i64(width->input, p->padded_width - width->before);
    uint8_t *band = task->scratch;
    memset(band, padding_byte(task),
           (size_t)(depth->kernel * p->padded_rows * p->padded_width * p->channels));
    struct range slices = window_taps(depth, z, 0, depth->input);
    for (int64_t k = slices.first; kept > 0 && k < slices.end; k++)
        for (int64_t row = max_i64(top, 0); row < min_i64(top + p->padded_rows, height->input); row++)
            copy_pixels(task,
                        band + ((k * p->padded_rows + row - top) * p->padded_width + width->before) *
                                   p->channels,
                        x + (window_start(depth, z) + k * depth->dilation) * slice + row * line, kept);
    return band;
}

KERNEL(integer_product) {
    const struct integer_parameters *p = task->parameters;
    int64_t height = p->axes[HEIGHT].output, width = p->axes[WIDTH].output, slices = p->axes[DEPTH].output;
    int64_t units = p->groups * p->panels, bands = divide_up(height, p->band);
    for (int64_t band = task->begin / units; band * units < task->end; band++) {
        int64_t slice = band / bands, y = band % bands * p->band;
        const uint8_t *input = read_band(task, slice / slices, slice % slices, y);
        struct block block = {.pixel = (slice * height + y) * width,
                              .pixels = min_i64(p->band, height - y) * width};
        for (int64_t unit = max_i64(task->begin - band * units, 0);
             unit < min_i64(task->end - band * units, units); unit++) {
            block.group = unit / p->panels;
            block.column = unit % p->panels * byte_panel(task->isa);
            block.a = input + block.group * (p->channels / p->groups);
            compute_block(task, &block);
        }
    }
    return FAULT_NONE;
}

/* Interleaves the lines under a row of y, for the windows from pixel `first` of that row. */
static void make_quads(const struct task *task, const uint8_t *padding, int64_t image, int64_t z, int64_t y,
                       int64_t first) {
    const struct integer_parameters *p = task->parameters;
    const struct window_axis *depth = &p->axes[DEPTH], *height = &p->axes[HEIGHT], *width = &p->axes[WIDTH];
    int64_t left = window_start(width, first), before = min_i64(max_i64(-left, 0), p->padded_width);
    int64_t kept = max_i64(0, min_i64(width->input - left, p->padded_width) - before);
    int64_t pixel_bytes = p->channels * QUAD, after = p->padded_width - before - kept;
    uint8_t *to = task->scratch;
    for (int64_t i = 0, j = 0; i < depth->kernel; to += quad_line_bytes(p)) {
        const uint8_t *lines[QUAD] = {padding, padding, padding, padding};
        for (int line = 0; line < QUAD && i < depth->kernel; line++) {
            int64_t slice = window_start(depth, z) + i * depth->dilation;
            int64_t row = window_start(height, y) + j * height->dilation;
            if (kept && slice >= 0 && slice < depth->input && row >= 0 && row < height->input)
                lines[line] =
                    (const uint8_t *)task->buffers[INTEGER_X] +
                    (((image * depth->input + slice) * height->input + row) * width->input + left + before) *
                        p->channels;
            j = j + 1 < height->kernel ? j + 1 : 0;
            i += !j;
        }
        task->isa->integer->interleave_lines(to + before * pixel_bytes, lines, kept * p->channels);
        if (before)
            memset(to, padding_byte(task), (size_t)(before * pixel_bytes));
        if (after)
            memset(to + (before + kept) * pixel_bytes, padding_byte(task), (size_t)(after * pixel_bytes));
    }
}

KERNEL(integer_depthwise) {
    const struct integer_parameters *p = task->parameters;
    int64_t height = p->axes[HEIGHT].output, width = p->axes[WIDTH].output, slices = p->axes[DEPTH].output;
    uint8_t *quads = task->scratch, *padding = quads + p->padded_rows * quad_line_bytes(p);
    memset(padding, padding_byte(task), (size_t)(p->padded_width * p->channels));
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        int64_t slice = unit / height;
        for (int64_t x = 0; x < width; x += p->band) {
            make_quads(task, padding, slice / slices, slice % slices, unit % height, x);
            struct block block = {
                .pixel = unit * width + x, .pixels = min_i64(p->band, width - x), .depthwise = true};
            for (; block.column < p->columns; block.column += byte_panel(task->isa)) {
                block.a = quads + block.column * QUAD;
                compute_block(task, &block);
            }
        }
    }
    return FAULT_NONE;
}
