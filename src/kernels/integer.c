/* Drives the products of bytes over bands and panels, and pads their input with its zero point. */
#include "kernels/integer.h"

#include "kernels/gemm.h"

#include <string.h>

/* Rows that are summed before they are finished: whole tiles of every height. */
enum { CHUNK = 24 };

/* One panel of the weights, on some rows. What is the same for all panels is set once. */
struct block {
    const struct task *task;
    void (*multiply)(struct byte_product *product);
    struct byte_product product;
    struct finishing finishing;
    const int32_t *w_zero;
    const int8_t *ones;
    int64_t list_length;
    bool depthwise;
};

static void start_block(struct block *block, const struct task *task, bool is_depthwise) {
    const struct integer_parameters *p = task->parameters;
    const struct dots_functions *dots = isa_dots(task->isa);
    bool in_registers = p->result == RESULT_BYTES && !task->buffers[INTEGER_ONES];
    *block = (struct block){task,
                            is_depthwise ? dots->depthwise : dots->multiply,
                            {.taps = task->buffers[INTEGER_TAPS],
                             .tap_count = p->tap_count,
                             .quads = p->quads,
                             .bytes = in_registers ? &block->finishing : NULL},
                            {.terms = task->buffers[INTEGER_TERMS],
                             .activation = p->activation,
                             .y_stride = p->y_pixel * p->copies,
                             .residual_stride = p->residual_pixel * p->copies},
                            .list_length = term_list_length(p->groups * p->columns),
                            .depthwise = is_depthwise};
}

static void center(const struct block *block) {
    static const int32_t zeros[WIDEST_BYTE_PANEL];
    _Alignas(64) int32_t sums[CHUNK * WIDEST_BYTE_PANEL];
    struct byte_product of_x = block->product;
    of_x.initial = zeros;
    of_x.sums = sums;
    of_x.b = block->ones;
    of_x.vectors = block->depthwise ? of_x.vectors : 1;
    block->multiply(&of_x);
    block->task->isa->integer->center(&block->product, &of_x, block->w_zero);
}

/* For a divisor that is a power of two. */
static int64_t shift_down(int64_t count, int64_t divisor) {
    return count >> __builtin_ctzll((uint64_t)divisor);
}

/* The rows [first, end) of a band, whose row 0 is at `pixel` and `channel` of y. */
static void compute_rows(struct block *block, int64_t first, int64_t end, int64_t pixel, int64_t channel) {
    const struct task *task = block->task;
    const struct integer_parameters *p = task->parameters;
    const float *residual = task->buffers[INTEGER_RESIDUAL];
    struct finishing *f = &block->finishing;
    _Alignas(64) int32_t sums[CHUNK * WIDEST_BYTE_PANEL];
    f->sums = block->product.sums = sums;
    for (int64_t row = first; row < end; row += f->rows) {
        int64_t at = pixel + row * p->copies, size = p->result == RESULT_BYTES ? 1 : sizeof(float);
        f->rows = block->product.row_count = block->product.bytes ? end - row : min_i64(CHUNK, end - row);
        f->y = (char *)task->buffers[INTEGER_Y] + (at * p->y_pixel + channel) * size;
        block->product.rows = (const int64_t *)task->buffers[INTEGER_ROWS] + row;
        block->multiply(&block->product);
        if (block->product.bytes)
            break;
        if (task->buffers[INTEGER_ONES])
            center(block);
        f->residual = residual ? residual + at * p->residual_pixel + channel : NULL;
        task->isa->integer->finish[p->result](f);
        if (p->result == RESULT_FLOATS)
            activate_rows(task->isa, p->activation, f->y, f->rows, f->columns, f->y_stride);
    }
    f->sums = block->product.sums = NULL;
}

/* The panel from `column` of a group, on some pixels of y, whose windows are at `block->product.a`. With
 * copies of the columns, a row is as many pixels, and the last may be short. */
static void compute_panel(struct block *block, struct range pixels, int64_t group, int64_t column) {
    enum { TILE_ROWS = 6 };
    const struct task *task = block->task;
    const struct integer_parameters *p = task->parameters;
    struct byte_product *product = &block->product;
    int64_t channel = group * p->columns + column, column_bytes = p->tap_count * p->quads * QUAD;
    int64_t lanes = task->isa->lanes, panel = byte_panel(task->isa), count = pixels.end - pixels.first;
    int64_t columns = min_i64(panel, p->columns - column), rows = shift_down(count, p->copies);
    const int32_t *lists = block->finishing.terms->lists + channel;
    product->initial = lists + TERM_OFFSET * block->list_length;
    block->w_zero = lists + TERM_W_ZERO * block->list_length;
    block->finishing.scale = (const float *)lists + TERM_SCALE * block->list_length;
    block->finishing.bias = (const float *)lists + TERM_BIAS * block->list_length;
    product->b =
        (const int8_t *)task->buffers[INTEGER_WEIGHTS] + group * p->group_bytes + column * column_bytes;
    if (task->buffers[INTEGER_ONES])
        block->ones =
            (const int8_t *)task->buffers[INTEGER_ONES] + (block->depthwise ? column * column_bytes : 0);
    product->ahead = (uintptr_t)product->b + (uintptr_t)(p->ahead ? panel * column_bytes : 0);
    product->ahead_step = p->ahead ? fetch_step(panel * QUAD, divide_up(rows, TILE_ROWS)) : 0;
    product->vectors = shift_down(columns * p->copies + lanes - 1, lanes);
    block->finishing.columns = columns * p->copies;
    compute_rows(block, 0, rows, pixels.first, channel);
    block->finishing.columns = columns * (count - rows * p->copies);
    if (block->finishing.columns)
        compute_rows(block, rows, rows + 1, pixels.first, channel);
}

static int padding_byte(const struct task *task) {
    return ((const struct layer_terms *)task->buffers[INTEGER_TERMS])->x_zero;
}

KERNEL(integer_product) {
    const struct integer_parameters *p = task->parameters;
    int64_t units = p->groups * p->panels, index = task->begin / units;
    int64_t group = task->begin % units / p->panels, panel = task->begin % p->panels;
    struct block block;
    start_block(&block, task, false);
    for (int64_t unit = task->begin; unit < task->end; index++, group = 0) {
        struct band band = read_band(task, &p->bands, index, task->buffers[INTEGER_X], 1, padding_byte(task),
                                     task->isa->integer->interleave_planes);
        for (; group < p->groups && unit < task->end; group++, panel = 0) {
            block.product.a = (const uint8_t *)band.input + group * p->bands.group_channels;
            for (; panel < p->panels && unit < task->end; panel++, unit++)
                compute_panel(&block, band.pixels, group, panel * byte_panel(task->isa));
        }
    }
    return FAULT_NONE;
}

/* Interleaves the lines under a row of y, for the windows from pixel `first` of that row. */
static void make_quads(const struct task *task, const uint8_t *padding, int64_t image, int64_t z, int64_t y,
                       int64_t first) {
    const struct integer_parameters *p = task->parameters;
    const struct bands *b = &p->bands;
    const struct window_axis *depth = &b->axes[DEPTH], *height = &b->axes[HEIGHT], *width = &b->axes[WIDTH];
    int64_t left = window_start(width, first), before = min_i64(max_i64(-left, 0), b->padded_width);
    int64_t kept = max_i64(0, min_i64(width->input - left, b->padded_width) - before);
    int64_t pixel_bytes = b->channels * QUAD, after = b->padded_width - before - kept;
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
                        b->channels;
            j = j + 1 < height->kernel ? j + 1 : 0;
            i += !j;
        }
        task->isa->integer->interleave_lines(to + before * pixel_bytes, lines, kept * b->channels);
        if (before)
            memset(to, padding_byte(task), (size_t)(before * pixel_bytes));
        if (after)
            memset(to + (before + kept) * pixel_bytes, padding_byte(task), (size_t)(after * pixel_bytes));
    }
}

KERNEL(integer_depthwise) {
    const struct integer_parameters *p = task->parameters;
    const struct bands *b = &p->bands;
    int64_t height = b->axes[HEIGHT].output, width = b->axes[WIDTH].output, slices = b->axes[DEPTH].output;
    uint8_t *quads = task->scratch, *padding = quads + b->padded_rows * quad_line_bytes(p);
    memset(padding, padding_byte(task), (size_t)(b->padded_width * b->channels));
    struct block block;
    start_block(&block, task, true);
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        int64_t slice = unit / height;
        for (int64_t x = 0; x < width; x += b->rows) {
            make_quads(task, padding, slice / slices, slice % slices, unit % height, x);
            struct range pixels = {unit * width + x, unit * width + min_i64(x + b->rows, width)};
            for (int64_t column = 0; column < p->columns; column += byte_panel(task->isa)) {
                block.product.a = quads + column * QUAD;
                compute_panel(&block, pixels, 0, column);
            }
        }
    }
    return FAULT_NONE;
}

KERNEL(map_add_bytes) {
    return map_run(task, task->isa->integer->add);
}

KERNEL(map_multiply_bytes) {
    return map_run(task, task->isa->integer->multiply);
}
