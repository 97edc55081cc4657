/* Keeps a convolution's cost in proportion where its padding, strides or dilations dwarf the image. */
#include "ops/window/conv.h"

static double span_of(const struct window_axis *axis) {
    return (double)axis->before + (double)axis->input + (double)axis->after;
}

static double taps_of(const struct window_axis *axis) {
    return (double)axis->output * (double)axis->kernel;
}

bool window_is_sparse(const struct window *window) {
    enum { SLACK = 4096, FACTOR = 4 };
    double span = 1, inputs = 1, taps = 1;
    for (const struct window_axis *axis = window->axes; axis < window->axes + window->rank; axis++) {
        span *= span_of(axis);
        inputs *= (double)axis->input;
        taps *= taps_of(axis);
    }
    return span > FACTOR * (inputs + taps) + SLACK;
}

static struct view gather_axis(struct lowering *lower, const struct view *x, int at, struct window_axis *axis,
                               const struct view *padding) {
    orun_shape shape = x->shape;
    shape.dims[at] = axis->output * axis->kernel;
    struct view windows = lower_new(lower, x->type, &shape);
    lower_copy(lower, &windows, padding);
    /* A copy for each window, or else for each tap: the two can trade places, and the fewer make the steps.
     */
    bool by_taps = axis->kernel < axis->output;
    struct window_axis walk = by_taps ? (struct window_axis){axis->input,
                                                             axis->kernel,
                                                             axis->output,
                                                             axis->dilation,
                                                             axis->stride,
                                                             axis->before,
                                                             0}
                                      : *axis;
    int64_t outer = by_taps ? 1 : axis->kernel, inner = by_taps ? axis->kernel : 1;
    for (int64_t i = 0; i < walk.output && view_count(x); i++) {
        struct range inside = window_taps(&walk, i, 0, walk.input);
        int64_t count = inside.end - inside.first;
        if (!count)
            continue;
        struct view to = view_slice(&windows, at, i * outer + inside.first * inner, count, inner);
        struct view from =
            view_slice(x, at, window_start(&walk, i) + inside.first * walk.dilation, count, walk.dilation);
        lower_copy(lower, &to, &from);
    }
    *axis = (struct window_axis){shape.dims[at], axis->output, axis->kernel, axis->kernel, 1, 0, 0};
    return windows;
}

struct view gather_windows(struct lowering *lower, struct view x, struct window *window,
                           const struct view *zero) {
    struct view padding = zero ? *zero : lower_scalar(lower, x.type, 0);
    padding.shape.rank = 0;
    for (int growing = 0; growing < 2; growing++) /* first the axes that shrink */
        for (int i = 0; i < window->rank; i++) {
            struct window_axis *axis = &window->axes[i];
            if (taps_of(axis) < span_of(axis) && (growing || taps_of(axis) < (double)axis->input))
                x = gather_axis(lower, &x, 2 + i, axis, &padding);
        }
    return x;
}
