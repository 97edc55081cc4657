/* Chooses how a convolution is computed, and packs its weights to suit. */
#include "chosen.h"
#include "ops/window/conv.h"

enum { MOST_REPEATS = 4 };

/* A group with one input and a few outputs would leave most of a vector empty. Repeating each input channel
 * makes it depthwise. */
static bool is_depthwise(const orun_shape *w, int64_t groups) {
    return w->dims[1] == 1 && groups > 1 && w->dims[0] / groups <= MOST_REPEATS;
}

bool conv_can_pack(orun_type type, const orun_shape *w, int64_t groups) {
    return type_for_compute(type) == ORUN_FLOAT32 && w->rank >= 3 && w->rank <= 2 + WINDOW_AXES &&
           groups > 0 && shape_count(w) && w->dims[0] % groups == 0;
}

/* The weights as [group, kernel..., input, output]. */
static struct view grouped_weights(const struct view *w, int64_t groups) {
    struct view grouped = view_insert_axis(w, 0, groups);
    grouped.shape.dims[1] /= groups;
    grouped.strides[0] = grouped.shape.dims[1] * w->strides[0];
    int rank = grouped.shape.rank, order[MAX_RANK] = {0};
    for (int axis = 1; axis < rank - 2; axis++)
        order[axis] = axis + 2;
    order[rank - 2] = 2;
    order[rank - 1] = 1;
    return view_transpose(&grouped, order);
}

struct view conv_pack(struct lowering *lower, const struct view *w, int64_t groups) {
    bool depthwise_form = is_depthwise(&w->shape, groups);
    struct view grouped = grouped_weights(w, depthwise_form ? 1 : groups);
    return depthwise_form ? lower_dense(lower, &grouped, ORUN_FLOAT32) : lower_panels(lower, &grouped, 1);
}

/* Between [batch, channels, spatial...] and [batch, spatial..., channels]. */
static struct view move_channels(const struct view *view, bool to_last) {
    struct layout layout = layout_channels_last(view->shape.rank);
    int order[MAX_RANK];
    for (int axis = 0; axis < view->shape.rank; axis++)
        order[to_last ? axis : layout.axes[axis]] = to_last ? layout.axes[axis] : axis;
    return view_transpose(view, order);
}

static bool is_pointwise(const struct conv *conv) {
    for (const struct window_axis *axis = conv->window.axes; axis < conv->window.axes + conv->window.rank;
         axis++)
        if (axis->kernel != 1 || axis->stride != 1 || axis->before || axis->after)
            return false;
    return true;
}

static void lower_pointwise(struct lowering *lower, const struct conv *conv, const struct view *y) {
    struct view pixels = move_channels(conv->x, true), result = move_channels(y, true), residual;
    struct epilogue epilogue = conv->epilogue;
    if (epilogue.residual) {
        residual = move_channels(epilogue.residual, true);
        epilogue.residual = &residual;
    }
    orun_shape weights = {2, {conv->w->shape.dims[1], conv->w->shape.dims[0]}};
    lower_matmul_into(lower, &result, &pixels, conv->w, &weights, &epilogue);
}

static struct view pad_with_zeros(struct lowering *lower, const struct view *x, const struct window *window,
                                  struct layout layout) {
    orun_shape shape = x->shape;
    for (int i = 0; i < window->rank; i++)
        shape.dims[2 + i] += window->axes[i].before + window->axes[i].after;
    struct view padded = lower_new_in(lower, x->type, &shape, layout), inside = padded;
    for (int i = 0; i < window->rank; i++)
        inside = view_slice(&inside, 2 + i, window->axes[i].before, window->axes[i].input, 1);
    lower_zero(lower, &padded);
    lower_copy(lower, &inside, x);
    return padded;
}

/* The depthwise kernels skip the padding, where 0 times such a weight is NaN. So it becomes part of the
 * image. */
static struct view include_padding(struct lowering *lower, const struct view *x, struct window *window) {
    bool is_padded = false;
    for (int i = 0; i < window->rank; i++)
        is_padded |= window->axes[i].before || window->axes[i].after;
    if (!is_padded)
        return *x;
    struct view padded = pad_with_zeros(lower, x, window, layout_channels_last(x->shape.rank));
    for (int i = 0; i < window->rank; i++) {
        window->axes[i].input = padded.shape.dims[2 + i];
        window->axes[i].before = window->axes[i].after = 0;
    }
    return padded;
}

/* Planes in and out would otherwise change their layout twice. */
static bool multiplies_planes(const struct lowering *lower, const struct conv *conv) {
    enum { MOST_WEIGHTS = 64 << 10 }; /* beside more, that counts for little */
    const struct view *x = conv->x;
    return conv->planar && view_count(conv->w) <= MOST_WEIGHTS && is_pointwise(conv) &&
           !conv->epilogue.residual && !lower->isa->frugal && !is_depthwise(&conv->w->shape, conv->groups) &&
           view_has_layout(x, layout_row_major()) &&
           shape_product(&x->shape, 2, x->shape.rank) >= 2 * lower->isa->gemm->panel &&
           !lower_is_balanced(lower, conv->w);
}

/* A lone input channel is filtered in the same way, by the columns of its one panel. */
static bool filters_planes(const struct lowering *lower, const struct conv *conv) {
    const orun_shape *w = &conv->w->shape;
    return w->dims[1] == 1 && w->dims[0] / conv->groups <= MOST_REPEATS &&
           window_suits_planes(lower->isa, conv->x, &conv->window, WINDOW_WEIGHTED, conv->planar);
}

static struct view filter_planes(struct lowering *lower, const struct conv *conv) {
    const struct epilogue *epilogue = &conv->epilogue;
    int64_t channels = conv->w->shape.dims[0];
    struct planar_request request = {
        WINDOW_WEIGHTED, false,
        channels,        conv->w,
        epilogue->bias,  .weight_step = conv->groups > 1 ? channels : whole_vectors(lower->isa, channels)};
    struct epilogue rest = {.residual = epilogue->residual};
    *(rest.residual ? &rest.activation : &request.activation) = epilogue->activation;
    struct view y = lower_planar_window(lower, conv->x, &conv->window, request);
    return lower_epilogue(lower, &y, &rest);
}

static orun_status lower_channels_last(struct lowering *lower, struct conv conv, struct view *y) {
    orun_shape shape = window_output_shape(&conv.window, conv.x->shape.dims[0], conv.w->shape.dims[0]);
    bool depthwise_form = is_depthwise(&conv.w->shape, conv.groups);
    struct view x, residual;
    if (depthwise_form && conv.unruly) {
        x = include_padding(lower, conv.x, &conv.window);
        conv.x = &x;
    }
    struct epilogue rest = {0};
    if (conv.epilogue.residual && (depthwise_form || !shape_equal(&conv.epilogue.residual->shape, &shape))) {
        rest = (struct epilogue){NULL, conv.epilogue.residual, conv.epilogue.activation};
        conv.epilogue = (struct epilogue){.bias = conv.epilogue.bias};
    } else if (conv.epilogue.residual) {
        residual = lower_pixels(lower, conv.epilogue.residual);
        conv.epilogue.residual = &residual;
    }
    *y = lower_new_pixels(lower, rest.residual ? NULL : conv.into, &shape);
    if (depthwise_form)
        lower_window(lower, y, conv.x, &conv.window,
                     (struct window_parameters){WINDOW_WEIGHTED, .activation = conv.epilogue.activation},
                     conv.w, conv.epilogue.bias);
    else if (is_pointwise(&conv) && conv.groups == 1)
        lower_pointwise(lower, &conv, y);
    else if (!HAS_DENSE_WINDOWS || !lower_winograd(lower, &conv, y))
        TRY(lower_dense_conv(lower, &conv, y));
    *y = lower_epilogue(lower, y, &rest);
    return ORUN_OK;
}

static orun_status lower_fast(struct lowering *lower, struct conv conv, struct view *y) {
    struct view packed, bias;
    if (conv.epilogue.bias) {
        bias = lower_dense(lower, conv.epilogue.bias, ORUN_FLOAT32);
        conv.epilogue.bias = &bias;
    }
    if (HAS_PLANES && multiplies_planes(lower, &conv)) {
        *y = lower_planar_product(lower, &conv);
        return ORUN_OK;
    }
    if (!conv.packed) {
        packed = conv_pack(lower, conv.w, conv.groups);
        packed = (struct view){packed.type, packed.buffer, packed.offset, conv.w->shape, {0}};
        conv.w = &packed;
    }
    if (!HAS_PLANES || !filters_planes(lower, &conv))
        return lower_channels_last(lower, conv, y);
    *y = filter_planes(lower, &conv);
    return ORUN_OK;
}

/* Copies every window out, and multiplies: for any type, and for more dimensions than the kernels have. */
static orun_status lower_unfolded(struct lowering *lower, const struct conv *conv, struct view *y) {
    const struct window *window = &conv->window;
    const orun_shape *w = &conv->w->shape;
    if (2 + 2 * window->rank > MAX_RANK)
        return LOWER_UNSUPPORTED(lower, "a convolution may have at most %d spatial axes", MAX_RANK / 2 - 1);
    struct view padded = pad_with_zeros(lower, conv->x, window, layout_row_major()), windows = padded;
    windows.shape.rank += window->rank;
    for (int i = 0; i < window->rank; i++) {
        windows.shape.dims[2 + i] = window->axes[i].kernel;
        windows.strides[2 + i] = padded.strides[2 + i] * window->axes[i].dilation;
        windows.shape.dims[2 + window->rank + i] = window->axes[i].output;
        windows.strides[2 + window->rank + i] = padded.strides[2 + i] * window->axes[i].stride;
    }
    size_t bytes;
    if (!tensor_checked_bytes(windows.type, &windows.shape, &bytes))
        return FAIL_MEMORY(lower->rule->error);
    orun_shape shape = window_output_shape(window, conv->x->shape.dims[0], w->dims[0]);
    int64_t depth = shape_product(w, 1, w->rank), pixels = shape_product(&shape, 2, shape.rank);
    struct view columns =
        lower_reshape(lower, &windows, &(orun_shape){4, {shape.dims[0], conv->groups, depth, pixels}});
    struct view rows =
        lower_reshape(lower, conv->w, &(orun_shape){3, {conv->groups, w->dims[0] / conv->groups, depth}});
    *y = lower_matmul(lower, &rows, &columns, NULL);
    *y = lower_reshape(lower, y, &shape);
    return ORUN_OK;
}

orun_status lower_conv(struct lowering *lower, const struct conv *conv, struct view *y) {
    const orun_shape *w = &conv->w->shape;
    if (!view_count(conv->x)) {
        orun_shape shape = window_output_shape(&conv->window, conv->x->shape.dims[0], w->dims[0]);
        *y = lower_new(lower, type_for_compute(conv->x->type), &shape);
        lower_zero(lower, y);
    } else if (window_is_sparse(&conv->window)) {
        struct conv gathered = *conv;
        struct view x = gather_windows(lower, *conv->x, &gathered.window, NULL);
        gathered.x = &x;
        return lower_conv(lower, &gathered, y);
    } else if (conv_can_pack(conv->w->type, w, conv->groups)) {
        return lower_fast(lower, *conv, y);
    } else {
        TRY(lower_unfolded(lower, conv, y));
    }
    struct epilogue epilogue = conv->epilogue;
    struct view bias;
    if (epilogue.bias) {
        for (bias = *epilogue.bias; bias.shape.rank < w->rank - 1;)
            bias = view_insert_axis(&bias, 1, 1);
        epilogue.bias = &bias;
    }
    *y = lower_epilogue(lower, y, &epilogue);
    return ORUN_OK;
}
