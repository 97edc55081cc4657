/* Lays out images for the fast kernels, and chooses the kernel for a window that keeps channels apart. */
#include "chosen.h"
#include "kernels/clamp_size.h"
#include "kernels/rolling.h"
#include "ops/window/window.h"

int64_t pixel_spacing(const struct view *image) {
    int64_t channels = image->shape.dims[1];
    if (channels > 1 && image->strides[1] != 1)
        return 0;
    int64_t stride = 0, pixels = 1;
    for (int axis = image->shape.rank - 1; axis >= 0; axis--) {
        if (axis == 1 || image->shape.dims[axis] == 1)
            continue;
        stride = pixels > 1 ? stride : image->strides[axis];
        if (stride < channels || image->strides[axis] != stride * pixels)
            return 0;
        pixels *= image->shape.dims[axis];
    }
    return pixels > 1 ? stride : channels;
}

int64_t pixel_stride(const struct view *image) {
    return image->type == ORUN_FLOAT32 ? pixel_spacing(image) : 0;
}

struct view lower_pixels(struct lowering *lower, const struct view *image) {
    if (pixel_stride(image))
        return *image;
    return lower_in_layout(lower, image, ORUN_FLOAT32, layout_channels_last(image->shape.rank));
}

struct view lower_new_pixels(struct lowering *lower, const struct view *wanted, const orun_shape *shape) {
    if (wanted && shape_equal(&wanted->shape, shape) && pixel_stride(wanted))
        return *wanted;
    return lower_new_in(lower, ORUN_FLOAT32, shape, layout_channels_last(shape->rank));
}

static bool rolls_along(const struct window_axis *axis, const struct rolling_form *form) {
    return axis->kernel == form->kernel && axis->stride == form->stride &&
           (axis->dilation == 1 || axis->stride == 1) && axis->dilation <= axis->output;
}

static bool form_suits(const struct rolling_form *form, const struct window_parameters *p) {
    const struct window_axis *height = &p->axes[HEIGHT];
    return (HAS_WIDE_WINDOWS || form->kernel <= 3) && (int32_t)form->op == p->op &&
           form->repeats == (p->repeats > 1) && rolls_along(&p->axes[WIDTH], form) &&
           (form->rows == 1 ? height->kernel == form->kernel : rolls_along(height, form));
}

/* The form that does the least work, or -1 if that is the general kernel, which is slower at each tap but
 * skips those in the padding. */
static int choose_form(const struct isa *isa, const struct window_parameters *p) {
    enum { GENERAL_COST = 5, ROLLING_COST = 2 };
    const struct window_axis *height = &p->axes[HEIGHT];
    if (!window_is_flat(p->axes) || p->channels < isa->rolling->fewest_channels)
        return -1;
    if (isa->frugal && p->op != WINDOW_WEIGHTED) /* one kernel serves all pools */
        return -1;
    int best = -1;
    int64_t least =
        p->repeats > 1 ? INT64_MAX : GENERAL_COST * height->output * min_i64(height->kernel, height->input);
    for (int i = 0; i < isa->rolling->form_count; i++) {
        const struct rolling_form *form = &isa->rolling->forms[i];
        if (!form_suits(form, p))
            continue;
        int64_t cost = window_tile_count(height, form->rows) * (ROLLING_COST * form->rows + 1) * form->kernel;
        if (cost < least) {
            least = cost;
            best = i;
        }
    }
    return best;
}

static struct view repeat_channels(struct lowering *lower, const struct view *x, const orun_shape *y) {
    orun_shape shape = x->shape;
    shape.dims[1] = y->dims[1];
    struct view repeated = lower_new_pixels(lower, NULL, &shape),
                from = view_insert_axis(x, 2, y->dims[1] / x->shape.dims[1]);
    struct view to = lower_reshape(lower, &repeated, &from.shape);
    lower_copy(lower, &to, &from);
    return repeated;
}

void lower_window(struct lowering *lower, const struct view *y, const struct view *x,
                  const struct window *window, struct window_parameters parameters,
                  const struct view *weights, const struct view *bias) {
    enum { CACHED_FLOATS = 1 << 20 };
    const struct window_axis *axes = parameters.axes;
    window_in_three_axes(window, parameters.axes, WIDTH);
    parameters.channels = y->shape.dims[1];
    parameters.repeats = parameters.channels / x->shape.dims[1];
    parameters.form = choose_form(lower->isa, &parameters);
    bool copies = parameters.repeats > 1 && parameters.form < 0;
    struct view input = copies ? repeat_channels(lower, x, &y->shape) : lower_pixels(lower, x);
    if (copies) {
        parameters.repeats = 1;
        parameters.form = choose_form(lower->isa, &parameters);
    }
    parameters.x_pixel = pixel_stride(&input);
    parameters.y_pixel = pixel_stride(y);
    parameters.cold = view_count(x) + view_count(y) > CACHED_FLOATS;
    int64_t lines =
        min_i64(axes[DEPTH].kernel, axes[DEPTH].input) * min_i64(axes[HEIGHT].kernel, axes[HEIGHT].input);
    struct step_request step = {
        weights ? &depthwise : &pool, PARAMETERS(parameters), .buffers = {y, &input, weights, bias},
        .units = y->shape.dims[0] * axes[DEPTH].output,
        .flops = 2 * (double)view_count(y) * (double)lines * (double)axes[WIDTH].kernel};
    if (parameters.form < 0) {
        step.units *= axes[HEIGHT].output;
        step.scratch_bytes = clamp_size(lines * sizeof(struct window_line));
    } else {
        step.kernel = weights ? &rolling_depthwise : &rolling_pool;
        step.units *= window_tile_count(&axes[HEIGHT], lower->isa->rolling->forms[parameters.form].rows);
        step.scratch_bytes =
            (size_t)((axes[WIDTH].input - 1) * parameters.x_pixel + MAX_LANES) * sizeof(float);
    }
    lower_step(lower, &step);
}
