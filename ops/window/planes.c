/* Decides when an image is best left in planes, and lays it out for the kernels that work on those. */
#include "kernels/clamp_size.h"
#include "kernels/planar.h"
#include "ops/window/conv.h"

bool ends_graph(const struct node *node) {
    const struct graph *graph = node->graph;
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i] == node->outputs[0])
            return true;
    return false;
}

/* Staging writes the padding out, so that must stay in proportion to the image. */
static bool is_compact(const struct window_axis *axis) {
    enum { SLACK = 16 };
    return max_i64(axis->before, axis->after) <= axis->input + SLACK && axis->stride <= axis->input;
}

/* Whether the lanes and rows that tiles leave empty cost less than a change of layout. */
static bool fills_tiles(const struct isa *isa, const struct window_axis *height,
                        const struct window_axis *width, enum window_op op) {
    enum { LAYOUT_COST = 4 /* taps for each element */ };
    int64_t tile = isa->planar->tile_rows, columns = whole_vectors(isa, width->output);
    double outputs = (double)(height->output * width->output);
    double computed = height->output == 1
                          ? (double)(columns + tile * isa->lanes)
                          : (double)(divide_up(height->output, tile) * tile) * (double)columns;
    double taps = (double)width->kernel * (double)(op == WINDOW_WEIGHTED ? height->kernel : 1);
    return taps * (computed - 1.5 * outputs) <= LAYOUT_COST * (double)(height->input * width->input);
}

bool window_suits_planes(const struct isa *isa, const struct view *x, const struct window *window,
                         enum window_op op, bool welcome) {
    enum { FEW_CHANNELS = 4, FEWEST_COLUMNS = 24, FEWEST_PIXELS = 512, MANY_PIXELS = 16 << 10 };
    struct window_axis axes[WINDOW_AXES];
    window_in_three_axes(window, axes, WIDTH);
    const struct window_axis *height = &axes[HEIGHT], *width = &axes[WIDTH];
    if (isa->lanes == 1 || isa->frugal || width->input < FEWEST_COLUMNS || !is_compact(&axes[DEPTH]) ||
        !is_compact(height) || !is_compact(width))
        return false;
    int64_t pixels = axes[DEPTH].input * height->input * width->input;
    if (x->shape.dims[1] <= FEW_CHANNELS) /* a small layer does as well in a pipeline with its neighbours */
        return welcome || pixels >= MANY_PIXELS;
    return welcome && view_has_layout(x, layout_row_major()) &&
           height->input * width->input >= FEWEST_PIXELS && fills_tiles(isa, height, width, op);
}

/* Chooses bands that stay in the first-level cache, and returns the floats of scratch that they need. */
static int64_t choose_band(const struct isa *isa, struct planar_parameters *p) {
    enum { CACHED_FLOATS = 4096 };
    const struct window_axis *height = &p->axes[HEIGHT], *width = &p->axes[WIDTH];
    bool folded = p->op != WINDOW_WEIGHTED;
    int64_t slices = folded ? 1 : p->axes[DEPTH].kernel,
            tile = height->output == 1 ? 1 : isa->planar->tile_rows;
    int64_t line = max_i64(window_span(NULL, width, width->output), width->before + width->input);
    int64_t copies = width->stride == 1 ? 1 : 2;
    p->pitch = whole_vectors(isa, divide_up(line, width->stride));
    int64_t row_floats = copies * slices * (folded ? 1 : height->stride) * p->pitch * width->stride;
    int64_t tiles = divide_up(height->output, tile);
    p->band = divide_up(tiles, divide_up(tiles, max_i64(1, CACHED_FLOATS / row_floats / tile))) * tile;
    p->slice_rows = folded ? p->band : window_span(NULL, height, p->band);
    /* Tiles read past the last row: by a vector, or if it is the only one by a vector for each of theirs. */
    p->phase_size =
        slices * p->slice_rows * p->pitch + (height->output == 1 ? isa->planar->tile_rows : 1) * isa->lanes;
    return copies * width->stride * p->phase_size;
}

/* A pool's rows are folded already, which leaves it the taps of one. */
static struct view list_taps(struct lowering *lower, struct planar_parameters *p, int64_t weight_step) {
    const struct window_axis *height = &p->axes[HEIGHT], *width = &p->axes[WIDTH];
    bool folded = p->op != WINDOW_WEIGHTED;
    int64_t rows = folded ? 1 : height->kernel, lines = folded ? 1 : p->axes[DEPTH].kernel * rows;
    p->run = height->dilation == height->stride && height->output > 1 ? rows : 1;
    p->run_weights = width->kernel * weight_step;
    p->tap_count = lines / p->run * width->kernel;
    struct view table;
    struct planar_tap *tap = lower_table(lower, ORUN_INT64, &(orun_shape){2, {p->tap_count, 2}}, &table);
    for (int64_t line = 0; tap && line < lines; line += p->run) {
        int64_t row = line / rows * p->slice_rows + line % rows * height->dilation;
        for (int64_t k = 0; k < width->kernel; k++) {
            int64_t column = k * width->dilation;
            *tap++ = (struct planar_tap){column % width->stride * p->phase_size + row * p->pitch +
                                             column / width->stride,
                                         (line * width->kernel + k) * weight_step};
        }
    }
    return table;
}

static struct view list_divisors(struct lowering *lower, const struct window_axis *axis, bool count_padding) {
    struct view table;
    float *divisors = lower_table(lower, ORUN_FLOAT32, &(orun_shape){1, {axis->output}}, &table);
    for (int64_t i = 0; divisors && i < axis->output; i++)
        divisors[i] = (float)window_divisor(axis, i, count_padding);
    return table;
}

struct view lower_planar_window(struct lowering *lower, const struct view *x, const struct window *window,
                                struct planar_request request) {
    struct planar_parameters p = {request.op, request.count_padding, .channels = request.channels,
                                  .repeats = request.channels / x->shape.dims[1],
                                  .activation = request.activation};
    window_in_three_axes(window, p.axes, WIDTH);
    int64_t scratch = choose_band(lower->isa, &p);
    orun_shape shape = window_output_shape(window, x->shape.dims[0], p.channels);
    struct view planes = lower_dense(lower, x, ORUN_FLOAT32), y = lower_new(lower, ORUN_FLOAT32, &shape);
    struct view taps = list_taps(lower, &p, request.weight_step), divisors;
    if (p.op == WINDOW_AVERAGE) {
        divisors = list_divisors(lower, &p.axes[WIDTH], p.count_padding);
        request.weights = &divisors;
    }
    int64_t slices = shape.dims[0] * p.channels * p.axes[DEPTH].output;
    lower_step(
        lower,
        &(struct step_request){
            &planar_window, PARAMETERS(p), .buffers = {&y, &planes, &taps, request.weights, request.bias},
            .units = slices * divide_up(p.axes[HEIGHT].output, p.band),
            .scratch_bytes = clamp_size(scratch * sizeof(float)),
            .flops = 2 * ((double)view_count(&y) * (double)(p.tap_count * p.run) + (double)view_count(x))});
    return y;
}

/* From panels back to [group, output, input]. */
static struct view unpack(struct lowering *lower, const struct view *panels, const void *recipe) {
    const int64_t *dims = recipe, width = lower->isa->gemm->panel;
    struct view weights = lower_new(lower, ORUN_FLOAT32, &(orun_shape){3, {dims[0], dims[1], dims[2]}});
    for (int64_t first = 0; first < dims[1]; first += width) {
        int64_t count = min_i64(width, dims[1] - first);
        struct view to = view_slice(&weights, 1, first, count, 1);
        struct view from = {ORUN_FLOAT32,
                            panels->buffer,
                            panels->offset + first * dims[2],
                            to.shape,
                            {panels_size(lower->isa, dims[2], dims[1]), 1, whole_vectors(lower->isa, count)}};
        lower_copy(lower, &to, &from);
    }
    return weights;
}

struct view lower_planar_product(struct lowering *lower, const struct conv *conv) {
    const orun_shape *w = &conv->w->shape;
    orun_shape shape = conv->x->shape;
    shape.dims[1] = w->dims[0];
    struct planar_product_parameters p = {conv->groups, w->dims[1], w->dims[0] / conv->groups,
                                          shape_product(&shape, 2, shape.rank), conv->epilogue.activation};
    int64_t dims[] = {p.groups, p.outputs, p.inputs}, panel = lower->isa->gemm->panel;
    struct view weights = conv->packed ? lower_derived(lower, conv->w, unpack, dims, sizeof dims)
                                       : lower_dense(lower, conv->w, ORUN_FLOAT32);
    struct view x = lower_dense(lower, conv->x, ORUN_FLOAT32), y = lower_new(lower, ORUN_FLOAT32, &shape);
    lower_step(lower, &(struct step_request){
                          &planar_product, PARAMETERS(p), .buffers = {&y, &x, &weights, conv->epilogue.bias},
                          .units = shape.dims[0] * p.groups * divide_up(p.pixels, panel),
                          .scratch_bytes = clamp_size((p.inputs + p.outputs) * panel * sizeof(float)),
                          .flops = 2 * (double)view_count(&y) * (double)p.inputs});
    return y;
}
