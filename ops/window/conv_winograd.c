/* Decides whether Winograd's method pays for a convolution, and with which tiles. */
#include "kernels/clamp_size.h"
#include "kernels/winograd.h"
#include "ops/window/conv.h"

#include <math.h>

static int64_t point_count(const struct winograd_form *form) {
    return form->points[0] * form->points[1];
}

static struct view derive_weights(struct lowering *lower, const struct view *packed, const void *recipe) {
    const struct winograd_form *form = recipe;
    orun_shape shape = {1, {panels_size(lower->isa, point_count(form) * form->inputs, form->outputs)}};
    struct view weights = lower_new(lower, ORUN_FLOAT32, &shape);
    lower_step(lower,
               &(struct step_request){&winograd_weights, PARAMETERS(*form), .buffers = {&weights, packed},
                                      .units = divide_up(form->outputs, lower->isa->gemm->panel),
                                      .scratch_bytes = sizeof(struct winograd_scratch)});
    return weights;
}

static bool applies_along(const struct window_axis *axis) {
    /* A dilation past the outputs leaves them nothing to share. With that much padding, a tile may lie wholly
     * outside the image. */
    int64_t extent = window_extent(NULL, axis);
    return axis->stride == 1 && axis->kernel < MOST_POINTS &&
           axis->dilation <= min_i64(axis->output, axis->input) && axis->before < extent &&
           axis->after < extent;
}

/* Cuts the tiles into blocks whose matrices stay in the second-level cache. A block has to have enough rows
 * to be worth a pass over the weights, though, and many if those come from further away. */
static void choose_blocks(const struct isa *isa, struct winograd_parameters *p, int64_t images) {
    enum {
        CACHED = 96 << 10,
        ROW_MULTIPLE = 6,
        FEWEST = 12,
        FEWEST_FOR_LARGE = 36,
        MOST = 72,
        LARGE = 512 << 10
    };
    const struct winograd_form *form = &p->form;
    p->tiles = images;
    for (int axis = 0; axis < 2; axis++)
        p->tiles *= window_tile_count(&p->axes[axis], form->points[axis] - form->kernel[axis] + 1);
    int64_t input_row = whole_vectors(isa, form->inputs);
    int64_t output_row = whole_vectors(isa, min_i64(form->outputs, isa->gemm->panel));
    int64_t weights = point_count(form) * form->inputs * form->outputs;
    int64_t rows = min_i64(MOST, CACHED / (point_count(form) * (input_row + output_row)));
    rows = max_i64(rows, weights > LARGE ? FEWEST_FOR_LARGE : FEWEST);
    int64_t blocks = max_i64(1, (p->tiles + rows / 2) / rows);
    if (p->panels == 1 && p->tiles >= 2 * FEWEST && weights <= LARGE)
        blocks += blocks % 2; /* so that two threads have as much each */
    p->block_tiles = min_i64(p->tiles, divide_up(divide_up(p->tiles, blocks), ROW_MULTIPLE) * ROW_MULTIPLE);
    /* An odd number of cache lines apart, the points of a tile fall into different sets. */
    p->input_point = (divide_up(p->block_tiles * input_row, MAX_LANES) | 1) * MAX_LANES;
    p->output_point = (divide_up(p->block_tiles * output_row, MAX_LANES) | 1) * MAX_LANES;
    p->input_offset = point_count(form) * p->output_point;
    if (p->panels == 1)
        p->input_offset = p->input_point = p->output_point = max_i64(p->input_point, p->output_point);
}

/* Large weights come from main memory, at about this pace, and that only partly overlaps with computing. */
static double with_streaming(double cycles, double weight_floats) {
    enum { CACHED_WEIGHTS = 256 << 10 };
    double streaming = fmax(0, weight_floats - CACHED_WEIGHTS) * 0.6;
    return fmax(cycles, streaming) + 0.3 * fmin(cycles, streaming);
}

static double winograd_cycles(const struct isa *isa, const struct winograd_parameters *p) {
    enum { PER_CALL = 60, PER_TILE = 150 };
    const struct winograd_form *form = &p->form;
    double inputs = (double)divide_up(form->inputs, isa->lanes),
           outputs = (double)divide_up(form->outputs, isa->lanes);
    double points = (double)point_count(form), tiles = (double)p->tiles, panels = (double)p->panels;
    double transform = 2 + (form->points[0] > 1) + (form->points[1] > 1) + points / 48;
    double row = (double)form->inputs * outputs * (outputs == 1 ? 0.6 : 0.52) +
                 (inputs + outputs) * transform + outputs;
    double cycles = (tiles + 1) * points * row + tiles * PER_TILE * (1 + panels) +
                    (double)divide_up(p->tiles, p->block_tiles) * panels * points * PER_CALL;
    return with_streaming(cycles, points * (double)form->inputs * (double)form->outputs);
}

/* Rounding errors grow over those of a plain sum by a factor for each axis, which depends on its points.
 * Twenty times keeps deep networks well within the usual tolerances, and no tile over MOST_TILE_POINTS. */
static bool is_accurate(const struct winograd_form *form) {
    static const float growth[MOST_POINTS + 1] = {[1] = 1, [4] = 1.6F, [6] = 2.9F, [8] = 6.8F, [10] = 18.5F};
    return growth[form->points[0]] * growth[form->points[1]] <= 20;
}

/* Finds the fastest form, and returns whether it takes fewer cycles than `to_beat`. */
static bool choose_form(const struct isa *isa, struct winograd_parameters *best, int64_t images,
                        double to_beat) {
    struct winograd_parameters p = *best;
    int64_t *points = p.form.points, fewest[2], most[2];
    for (int axis = 0; axis < 2; axis++) {
        int64_t kernel = p.form.kernel[axis];
        fewest[axis] = kernel == 1 ? 1 : max_i64(FEWEST_POINTS, kernel / 2 * 2 + 2);
        most[axis] = kernel == 1 ? 1 : MOST_POINTS;
    }
    for (points[0] = fewest[0]; points[0] <= most[0]; points[0] += 2) {
        for (points[1] = fewest[1]; points[1] <= most[1] && is_accurate(&p.form); points[1] += 2) {
            choose_blocks(isa, &p, images);
            double cycles = winograd_cycles(isa, &p);
            if (cycles < to_beat) {
                to_beat = cycles;
                *best = p;
            }
        }
    }
    return best->tiles > 0;
}

bool lower_winograd(struct lowering *lower, const struct conv *conv, const struct view *y) {
    const struct isa *isa = lower->isa;
    const orun_shape *w = &conv->w->shape;
    struct window_axis axes[WINDOW_AXES];
    window_in_three_axes(&conv->window, axes, WIDTH);
    int64_t taps = axes[HEIGHT].kernel * axes[WIDTH].kernel, images = y->shape.dims[0] * axes[DEPTH].output;
    if (!conv->approximate || isa->frugal || !lower_constant_data(lower, conv->w) || conv->groups > 1 ||
        lower_is_balanced(lower, conv->w) || taps == 1 || !window_is_flat(axes) ||
        !applies_along(&axes[HEIGHT]) || !applies_along(&axes[WIDTH]))
        return false;
    struct winograd_parameters p = {{{axes[HEIGHT].kernel, axes[WIDTH].kernel}, {0}, w->dims[1], w->dims[0]},
                                    {axes[HEIGHT], axes[WIDTH]},
                                    .panels = divide_up(w->dims[0], isa->gemm->panel),
                                    .activation = conv->epilogue.activation};
    struct matrices direct = {1, w->dims[0], axes[HEIGHT].kernel, axes[WIDTH].kernel * w->dims[1]};
    double pixels = (double)view_count(y) / (double)w->dims[0];
    if (!choose_form(isa, &p, images,
                     with_streaming(pixels * product_cycles(isa, &direct), (double)shape_count(w))))
        return false;
    struct view x = lower_pixels(lower, conv->x);
    struct view weights = lower_derived(lower, conv->w, derive_weights, &p.form, sizeof p.form);
    p.x_pixel = pixel_stride(&x);
    p.y_pixel = pixel_stride(y);
    p.residual_pixel = conv->epilogue.residual ? pixel_stride(conv->epilogue.residual) : 0;
    size_t matrices = clamp_size((p.input_offset + point_count(&p.form) * p.input_point) * sizeof(float));
    lower_step(lower, &(struct step_request){
                          &winograd, PARAMETERS(p),
                          .buffers = {y, &x, &weights, conv->epilogue.residual, conv->epilogue.bias},
                          .units = divide_up(p.tiles, p.block_tiles) * p.panels,
                          .scratch_bytes = sizeof(struct winograd_scratch) + matrices,
                          .flops = 2 * pixels * (double)shape_count(w)});
    return true;
}
