/* Drives Winograd's transforms over tiles, and the matrix products between them. */
#include "kernels/winograd.h"

#include "kernels/gemm.h"
#include "kernels/prefetch.h"

enum { Y, X, WEIGHTS, RESIDUAL, BIAS };

static struct grid turned(struct grid grid) {
    return (struct grid){grid.data, grid.across, grid.along};
}

/* Transforms along both axes. `pass` is the second pass as if it read the source, so its grids are along the
 * width; `rows` is what is used of the height. Inputs are pointed at by the first that is used. */
static void transform(const struct task *task, const struct winograd_form *form, enum transform kind,
                      struct pass pass, struct range rows) {
    const struct winograd_functions *functions = task->isa->winograd;
    bool outputs = kind == TRANSFORM_OUTPUTS;
    if (form->points[0] > 1) {
        struct pass first = {.channels = pass.channels};
        if (form->points[1] == 1)
            first = pass;
        else
            first.to = (struct grid){((struct winograd_scratch *)task->scratch)->between, WINOGRAD_CHUNK,
                                     form->points[1] * WINOGRAD_CHUNK};
        struct grid middle = first.to;
        first.to = turned(middle);
        first.from = turned(pass.from);
        first.residual = turned(first.residual);
        first.lines = outputs ? form->points[1] : pass.used.end - pass.used.first;
        first.used = rows;
        first.last = form->points[0] - form->kernel[0];
        functions->passes[(form->points[0] - FEWEST_POINTS) / 2][kind](&first);
        pass.from = middle;
    }
    pass.last = form->points[1] - form->kernel[1];
    pass.lines = outputs ? rows.end : form->points[0];
    if (form->points[1] > 1)
        functions->passes[(form->points[1] - FEWEST_POINTS) / 2][kind](&pass);
}

KERNEL(winograd_weights) {
    const struct winograd_form *form = task->parameters;
    int64_t panel = task->isa->gemm->panel, taps = form->kernel[0] * form->kernel[1],
            points = form->points[0] * form->points[1];
    for (int64_t column = task->begin * panel; column < task->end * panel; column += panel) {
        int64_t matrix = form->inputs * whole_vectors(task->isa, min_i64(panel, form->outputs - column));
        float *to = (float *)task->buffers[0] + column * points * form->inputs;
        float *from = (float *)task->buffers[1] + column * taps * form->inputs;
        for (int64_t at = 0; at < matrix; at += WINOGRAD_CHUNK)
            transform(task, form, TRANSFORM_TAPS,
                      (struct pass){{to + at, matrix, form->points[1] * matrix},
                                    {from + at, matrix, form->kernel[1] * matrix},
                                    .channels = min_i64(WINOGRAD_CHUNK, matrix - at),
                                    .used = {0, form->kernel[1]}},
                      (struct range){0, form->kernel[0]});
    }
    return FAULT_NONE;
}

/* Walks the tiles of all the images in order. */
struct walk {
    int64_t image, index[2], count[2];
    struct window_tile tile[2];
};

static int64_t tile_size(const struct winograd_parameters *p, int axis) {
    return p->form.points[axis] - p->form.kernel[axis] + 1;
}

static struct walk walk_from(const struct winograd_parameters *p, int64_t tile) {
    struct walk walk = {.image = tile};
    for (int axis = 1; axis >= 0; axis--) {
        walk.count[axis] = window_tile_count(&p->axes[axis], tile_size(p, axis));
        walk.index[axis] = walk.image % walk.count[axis];
        walk.image /= walk.count[axis];
        walk.tile[axis] = window_tile(&p->axes[axis], tile_size(p, axis), walk.index[axis]);
    }
    return walk;
}

static void walk_on(const struct winograd_parameters *p, struct walk *walk) {
    for (int axis = 1; axis >= 0; axis--) {
        walk->index[axis] = walk->index[axis] + 1 < walk->count[axis] ? walk->index[axis] + 1 : 0;
        walk->tile[axis] = window_tile(&p->axes[axis], tile_size(p, axis), walk->index[axis]);
        if (walk->index[axis])
            return;
    }
    walk->image++;
}

/* The pixels of a tile, in an image of the given width. */
static struct grid tile_grid(const struct winograd_parameters *p, float *first, int64_t width,
                             int64_t pixel) {
    return (struct grid){first, p->axes[1].dilation * pixel, p->axes[0].dilation * width * pixel};
}

/* The first pixel of a tile that is not in the padding. */
static float *tile_input(const struct task *task, const struct walk *walk) {
    const struct winograd_parameters *p = task->parameters;
    int64_t y = walk->tile[0].input + walk->tile[0].inside.first * p->axes[0].dilation;
    int64_t x = walk->tile[1].input + walk->tile[1].inside.first * p->axes[1].dilation;
    return (float *)task->buffers[X] +
           ((walk->image * p->axes[0].input + y) * p->axes[1].input + x) * p->x_pixel;
}

static int64_t tile_output_pixel(const struct winograd_parameters *p, const struct walk *walk) {
    return (walk->image * p->axes[0].output + walk->tile[0].output) * p->axes[1].output +
           walk->tile[1].output;
}

static void transform_inputs(const struct task *task, struct walk walk, int64_t tiles, float *to) {
    const struct winograd_parameters *p = task->parameters;
    for (int64_t i = 0; i < tiles; i++, walk_on(p, &walk), to += whole_vectors(task->isa, p->form.inputs)) {
        float *from = tile_input(task, &walk);
        for (int64_t channel = 0; channel < p->form.inputs; channel += WINOGRAD_CHUNK)
            transform(task, &p->form, TRANSFORM_INPUTS,
                      (struct pass){{to + channel, p->input_point, p->form.points[1] * p->input_point},
                                    tile_grid(p, from + channel, p->axes[1].input, p->x_pixel),
                                    .channels = min_i64(WINOGRAD_CHUNK, p->form.inputs - channel),
                                    .used = walk.tile[1].inside},
                      walk.tile[0].inside);
    }
}

static void transform_outputs(const struct task *task, struct walk walk, int64_t tiles, float *from,
                              int64_t column, int64_t columns) {
    const struct winograd_parameters *p = task->parameters;
    float *const *buffers = (float *const *)task->buffers;
    int64_t width = p->axes[1].output;
    for (int64_t i = 0; i < tiles; i++, walk_on(p, &walk), from += whole_vectors(task->isa, columns)) {
        int64_t pixel = tile_output_pixel(p, &walk);
        float *residual = buffers[RESIDUAL] ? buffers[RESIDUAL] + pixel * p->residual_pixel + column : NULL;
        struct pass pass = {tile_grid(p, buffers[Y] + pixel * p->y_pixel + column, width, p->y_pixel),
                            {from, p->output_point, p->form.points[1] * p->output_point},
                            .channels = columns,
                            .used = {0, walk.tile[1].outputs},
                            .bias = buffers[BIAS] ? buffers[BIAS] + column : NULL,
                            .residual = tile_grid(p, residual, width, p->residual_pixel),
                            .activation = p->activation};
        transform(task, &p->form, TRANSFORM_OUTPUTS, pass, (struct range){0, walk.tile[0].outputs});
        for (int64_t row = 0; row < walk.tile[0].outputs; row++)
            activate_rows(task->isa, p->activation, pass.to.data + row * pass.to.across, walk.tile[1].outputs,
                          columns, pass.to.along);
    }
}

/* The transforms wait on memory and the products do not, so between products we fetch, a row of a tile at a
 * time, what the next transforms will touch. */
struct fetcher {
    struct walk walk;
    int64_t tiles, row;
};

static void fetch_pixels(const float *first, int64_t count, int64_t step, int64_t floats) {
    for (int64_t i = 0; i < count; i++)
        for (int64_t at = 0; at < floats; at += MAX_LANES)
            PREFETCH_FAR(first + i * step + at);
}

static void fetch_row(const struct task *task, struct fetcher *fetcher, int64_t column, int64_t columns) {
    const struct winograd_parameters *p = task->parameters;
    const struct window_tile *tile = fetcher->walk.tile;
    bool outputs = columns > 0;
    if (!fetcher->tiles)
        return;
    struct grid grid = outputs ? tile_grid(p,
                                           (float *)task->buffers[Y] +
                                               tile_output_pixel(p, &fetcher->walk) * p->y_pixel + column,
                                           p->axes[1].output, p->y_pixel)
                               : tile_grid(p, tile_input(task, &fetcher->walk), p->axes[1].input, p->x_pixel);
    fetch_pixels(grid.data + fetcher->row * grid.across, tile[1].outputs, grid.along,
                 outputs ? columns : p->form.inputs);
    if (++fetcher->row >= (outputs ? tile[0].outputs : tile[0].inside.end - tile[0].inside.first)) {
        fetcher->row = 0;
        fetcher->tiles--;
        walk_on(p, &fetcher->walk);
    }
}

static void convolve_block(const struct task *task, int64_t block, int64_t column) {
    enum { CACHED_BLOCKS = 8 };
    const struct winograd_parameters *p = task->parameters;
    const struct isa *isa = task->isa;
    struct winograd_scratch *scratch = task->scratch;
    int64_t points = p->form.points[0] * p->form.points[1], inputs = p->form.inputs;
    int64_t first = block * p->block_tiles, tiles = min_i64(p->block_tiles, p->tiles - first);
    int64_t columns = min_i64(isa->gemm->panel, p->form.outputs - column),
            stored = whole_vectors(isa, columns);
    struct walk walk = walk_from(p, first);
    if (scratch->block != block)
        transform_inputs(task, walk, tiles, scratch->matrices + p->input_offset);
    scratch->block = block;
    struct product product =
        gemm_plain(scratch->matrices, stored, scratch->matrices + p->input_offset, whole_vectors(isa, inputs),
                   (const float *)task->buffers[WEIGHTS] + column * points * inputs, tiles, stored, inputs);
    product.ahead = true;
    bool last_panel = column + columns == p->form.outputs,
         fetches = p->tiles > CACHED_BLOCKS * p->block_tiles;
    struct fetcher outputs = {walk, fetches ? tiles : 0, 0};
    struct fetcher next = {walk_from(p, first + tiles),
                           fetches && last_panel ? min_i64(tiles, p->tiles - first - tiles) : 0, 0};
    int64_t rows = divide_up(tiles, p->form.points[1]);
    for (int64_t point = 0; point < points; point++) {
        for (int64_t row = 0; row < rows; row++) {
            fetch_row(task, &outputs, column, columns);
            fetch_row(task, &next, 0, 0);
        }
        isa->gemm->multiply(&product);
        product.a += p->input_point;
        product.b += inputs * stored;
        product.c += p->output_point;
    }
    transform_outputs(task, walk, tiles, scratch->matrices, column, columns);
}

KERNEL(winograd) {
    const struct winograd_parameters *p = task->parameters;
    if (!task->resumed)
        ((struct winograd_scratch *)task->scratch)->block = -1;
    for (int64_t unit = task->begin; unit < task->end; unit++)
        convolve_block(task, unit / p->panels, unit % p->panels * task->isa->gemm->panel);
    return FAULT_NONE;
}
