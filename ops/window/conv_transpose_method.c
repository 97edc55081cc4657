/* Computes a transposed convolution without multiplying by the zeros between its inputs. */
#include "ops/linear/fused.h"
#include "ops/window/blocks.h"
#include "ops/window/conv_transpose.h"

enum method {
    /* The outputs at one place within the stride, a phase, are a plain convolution with every stride-th tap.
     * So one convolution, with the phases as further channels, gives them all. */
    BY_PHASES,
    BY_ROWS,   /* where blocks tile the image, a matrix product writes each row of it in place */
    BY_BLOCKS, /* a matrix product gives each input pixel its block of the output, and the blocks are added up
                */
    BY_CHANNELS /* with one channel in a group, the blocks are weighted as they are added */
};

/* Weights are packed before the shape rule has seen the node in a run, so this trusts no list. */
static int64_t setting_from(const struct node *node, const char *name, int axis, int64_t least) {
    const struct attribute *list = attribute_find(node, name);
    return list && (size_t)axis < list->count ? max_i64(list->ints[axis], least) : least;
}

static int64_t setting(const struct node *node, const char *name, int axis) {
    return setting_from(node, name, axis, 1);
}

static int64_t groups_of(const struct node *node) {
    return setting(node, "group", 0);
}

/* With more channels the copy that this saves counts for little, and the weights should go by less often. */
static bool suits_rows(const struct node *node, const orun_shape *w) {
    enum { MOST_INPUTS = 128 };
    return w->rank == 4 && w->dims[0] <= MOST_INPUTS && w->dims[1] * w->dims[3] >= MAX_LANES &&
           setting(node, "strides", 0) > 1 && !attribute_find(node, "output_shape") &&
           !setting_from(node, "output_padding", 0, 0) && !setting_from(node, "output_padding", 1, 0);
}

/* Whether the input is known to be so small that phases would multiply mostly padding, as in the first layer
 * of a generator. Its blocks are then few, too. */
static bool is_mostly_padding(const struct node *node, const orun_shape *w) {
    enum { FEW_PIXELS = 256, MOST_WASTE = 4 };
    double pixels = 1, outputs = 1;
    for (int i = 0; i < w->rank - 2; i++) {
        int64_t size = fact_dim(&node->inputs[X]->fact, 2 + i);
        if (!dim_known(size))
            return false;
        pixels *= (double)size;
        outputs *= (double)size + (double)divide_up(w->dims[2 + i], setting(node, "strides", i)) - 1;
    }
    return pixels <= FEW_PIXELS && outputs > MOST_WASTE * pixels;
}

/* Phases need as many taps each: filling some up with zeros would spread NaN. */
static enum method choose_method(const struct node *node, orun_type type, const orun_shape *w) {
    bool strided = false, even = true, overlapping = false;
    for (int i = 0; i < w->rank - 2; i++) {
        int64_t kernel = w->dims[2 + i], stride = setting(node, "strides", i);
        strided |= stride > 1;
        even &= stride == 1 || (kernel % stride == 0 && setting(node, "dilations", i) == 1);
        overlapping |= kernel > stride;
    }
    bool suits = !strided || (even && groups_of(node) == 1);
    if (suits && !is_mostly_padding(node, w) && conv_can_pack(type, w, groups_of(node)))
        return !overlapping && suits_rows(node, w) ? BY_ROWS : BY_PHASES;
    return w->dims[0] == groups_of(node) && w->dims[1] == 1 ? BY_CHANNELS : BY_BLOCKS;
}

static struct view move_axis(const struct view *view, int from, int to) {
    struct view moved = *view;
    for (int step = from < to ? 1 : -1; from != to; from += step)
        moved = view_swap_axes(&moved, from, from + step);
    return moved;
}

/* [group * phase * output, input, taps of a phase...] */
static orun_shape phased_shape(const struct node *node, const orun_shape *w) {
    orun_shape shape = *w;
    shape.dims[0] = w->dims[1] * groups_of(node);
    shape.dims[1] = w->dims[0] / groups_of(node);
    for (int i = 0; i < w->rank - 2; i++) {
        shape.dims[0] *= setting(node, "strides", i);
        shape.dims[2 + i] /= setting(node, "strides", i);
    }
    return shape;
}

static struct view pack_phases(struct lowering *lower, const struct view *w) {
    orun_shape shape = phased_shape(lower->node, &w->shape);
    struct view taps = view_split_axis(w, 0, groups_of(lower->node));
    taps = view_swap_axes(&taps, 1, 2);
    for (int i = 0; i < w->shape.rank - 2; i++) {
        int axis = 3 + 2 * i;
        int64_t count = shape.dims[2 + i];
        taps = view_split_axis(&taps, axis, count);
        taps = view_slice(&taps, axis, count - 1, count, -1);
        taps = move_axis(&taps, axis + 1, 1 + i);
    }
    taps = lower_reshape(lower, &taps, &shape);
    return conv_pack(lower, &taps, groups_of(lower->node));
}

/* [group, input, tap * output] */
static orun_shape matrices_shape(const struct node *node, const orun_shape *w) {
    return (orun_shape){3, {groups_of(node), w->dims[0] / groups_of(node), shape_product(w, 1, w->rank)}};
}

static struct view block_matrices(struct lowering *lower, const struct view *w) {
    orun_shape shape = matrices_shape(lower->node, &w->shape);
    struct view taps = move_axis(w, 1, w->shape.rank - 1);
    return lower_reshape(lower, &taps, &shape);
}

static struct view pack_blocks(struct lowering *lower, const struct view *w) {
    struct view matrices = block_matrices(lower, w);
    return lower_panels(lower, &matrices, 1);
}

/* [row of the kernel, input, column of the kernel * output] */
static struct view pack_rows(struct lowering *lower, const struct view *w) {
    struct view taps = view_transpose(w, (const int[]){2, 0, 3, 1});
    const int64_t *dims = taps.shape.dims;
    taps = lower_reshape(lower, &taps, &(orun_shape){3, {dims[0], dims[1], dims[2] * dims[3]}});
    return lower_panels(lower, &taps, 1);
}

/* [kernel..., channel] */
static struct view channel_weights(const struct view *w) {
    struct view taps = view_select(w, 1, 0);
    return move_axis(&taps, 0, taps.shape.rank - 1);
}

static struct view pack_channels(struct lowering *lower, const struct view *w) {
    struct view taps = channel_weights(w);
    return lower_dense(lower, &taps, type_for_compute(w->type));
}

static struct view pack(struct lowering *lower, const struct view *w) {
    static weight_packer *const packers[] = {pack_phases, pack_rows, pack_blocks, pack_channels};
    return packers[choose_method(lower->node, w->type, &w->shape)](lower, w);
}

orun_status prepare_conv_transpose(struct preparation *preparation) {
    return prepare_conv_weights(preparation, pack);
}

/* The axis of the convolution that gives whole strides of the output. `x` is cut to what that reads. */
static struct window_axis phase_axis(const struct window_axis *axis, struct view *x, int at) {
    struct window_axis phase = {.output = divide_up(axis->before % axis->stride + axis->input, axis->stride),
                                .kernel = axis->kernel / axis->stride,
                                .stride = 1,
                                .dilation = axis->dilation};
    int64_t reach = window_extent(NULL, &phase) - 1, span = phase.output + reach;
    int64_t start = axis->before / axis->stride - reach, first = min_i64(max_i64(start, 0), axis->output);
    phase.before = max_i64(-start, 0);
    phase.input = min_i64(axis->output - first, span - phase.before);
    phase.after = span - phase.before - phase.input;
    *x = view_slice(x, at, first, phase.input, 1);
    return phase;
}

/* What every method works from. */
struct layer {
    struct window window;
    orun_shape shape; /* of the result */
    struct activation activation;
};

/* From whole strides of the output, as [batch, spatial..., channel], to the output. */
static struct view crop(const struct view *strides, const struct window *window, bool from_start) {
    struct view y = *strides;
    for (int i = 0; i < window->rank; i++) {
        const struct window_axis *axis = &window->axes[i];
        y = view_slice(&y, 1 + i, from_start ? axis->before : axis->before % axis->stride, axis->input, 1);
    }
    return move_axis(&y, window->rank + 1, 1);
}

/* The bias once for each phase, in `bias`; or NULL if there is none. */
static const struct view *repeat_bias(struct lowering *lower, int64_t size, struct view *bias) {
    if (!lower_input(lower, BIAS))
        return NULL;
    *bias = view_insert_axis(lower_input(lower, BIAS), 0, size / view_count(lower_input(lower, BIAS)));
    *bias = lower_reshape(lower, bias, &(orun_shape){1, {size}});
    return bias;
}

static struct view lower_by_rows(struct lowering *lower, const struct layer *layer) {
    const int64_t *in = lower->inputs[X]->shape.dims, *w = lower->inputs[W]->shape.dims;
    struct view rows = move_axis(lower_input(lower, X), 1, 3), panels = lower_packed(lower, W, pack_rows),
                bias;
    rows = view_insert_axis(&rows, 2, 1);
    struct epilogue epilogue = {repeat_bias(lower, w[3] * w[1], &bias), NULL, layer->activation};
    struct view y =
        lower_matmul_packed(lower, &rows, &panels, &(orun_shape){3, {w[2], w[0], w[3] * w[1]}}, &epilogue);
    y = lower_reshape(lower, &y, &(orun_shape){4, {in[0], in[2] * w[2], in[3] * w[3], w[1]}});
    return crop(&y, &layer->window, true);
}

/* Moves the phases from the channels to their places in the image, as [batch, spatial..., channel]. Planes
 * stay planes. */
static struct view interleave(struct lowering *lower, const struct view *phases,
                              const struct window *window) {
    struct view y = move_axis(phases, 1, window->rank + 1);
    orun_shape shape = y.shape;
    for (int i = 0; i < window->rank; i++) {
        int64_t stride = window->axes[i].stride;
        y = view_split_axis(&y, y.shape.rank - 1, stride);
        y = move_axis(&y, y.shape.rank - 2, 2 + 2 * i);
        shape.dims[1 + i] *= stride;
        shape.dims[1 + window->rank] /= stride;
    }
    if (!view_has_layout(phases, layout_row_major()))
        return lower_reshape(lower, &y, &shape);
    y = move_axis(&y, y.shape.rank - 1, 1);
    struct view planes = move_axis(&(struct view){.shape = shape}, window->rank + 1, 1);
    planes = lower_reshape(lower, &y, &planes.shape);
    return move_axis(&planes, 1, window->rank + 1);
}

static orun_status lower_by_phases(struct lowering *lower, const struct layer *layer, struct view *y) {
    const struct window *window = &layer->window;
    struct view x = *lower_input(lower, X), w = lower_packed(lower, W, pack_phases), bias;
    w.shape = phased_shape(lower->node, &lower_input(lower, W)->shape);
    struct conv conv = {{.rank = window->rank},
                        groups_of(lower->node),
                        &x,
                        &w,
                        .packed = true,
                        .planar = ends_graph(lower->node),
                        .approximate = lower->optimized && layer_may_approximate(lower->node)};
    for (int i = 0; i < window->rank; i++)
        conv.window.axes[i] = phase_axis(&window->axes[i], &x, 2 + i);
    conv.epilogue = (struct epilogue){repeat_bias(lower, w.shape.dims[0], &bias), NULL, layer->activation};
    TRY(lower_conv(lower, &conv, y));
    *y = interleave(lower, y, window);
    *y = crop(y, window, false);
    return ORUN_OK;
}

/* From [batch, channels, spatial...] to [batch, group, spatial..., channel]. */
static struct view in_groups(const struct view *image, int64_t groups) {
    struct view split = view_split_axis(image, 1, groups);
    return move_axis(&split, 2, image->shape.rank);
}

static void multiply_blocks(struct lowering *lower, struct blocks *blocks) {
    const struct view *x = lower_input(lower, X), *w = lower_input(lower, W);
    orun_shape matrices = matrices_shape(lower->node, &w->shape);
    struct view pixels = in_groups(x, matrices.dims[0]), product;
    pixels = view_swap_axes(&pixels, 0, 1);
    orun_shape shape = pixels.shape;
    int last = shape.rank - 1;
    pixels =
        lower_reshape(lower, &pixels,
                      &(orun_shape){3, {matrices.dims[0], shape_product(&shape, 1, last), matrices.dims[1]}});
    if (x->type == ORUN_FLOAT64) {
        struct view b = block_matrices(lower, w);
        product = lower_matmul(lower, &pixels, &b, NULL);
    } else {
        struct view panels = lower_packed(lower, W, pack_blocks);
        product = lower_matmul_packed(lower, &pixels, &panels, &matrices, &(struct epilogue){0});
    }
    shape.dims[last] = matrices.dims[2];
    product = lower_reshape(lower, &product, &shape);
    product = view_slice(&product, last, 0, w->shape.dims[1], 1);
    blocks->firsts = view_swap_axes(&product, 0, 1);
    blocks_lay_out_taps(blocks, w->shape.dims[1]);
}

static struct view lower_by_blocks(struct lowering *lower, const struct layer *layer, bool by_channels) {
    orun_type type = type_for_compute(lower_type(lower, 0));
    struct layout layout = layout_channels_last(layer->shape.rank);
    struct view y = lower_new_in(lower, type, &layer->shape, layout), bias, weights;
    struct blocks blocks = {&layer->window, .activation = layer->activation,
                            .image = in_groups(&y, by_channels ? 1 : groups_of(lower->node))};
    if (lower_input(lower, BIAS)) {
        bias = lower_dense(lower, lower_input(lower, BIAS), type);
        blocks.bias = &bias;
    }
    if (by_channels) {
        struct view x = lower_in_layout(lower, lower_input(lower, X), type, layout);
        blocks.firsts = in_groups(&x, 1);
        weights = lower_packed(lower, W, pack_channels);
        weights.shape = channel_weights(lower_input(lower, W)).shape;
        view_lay_out(&weights, layout_row_major());
        blocks.weights = &weights;
    } else {
        multiply_blocks(lower, &blocks);
    }
    lower_blocks(lower, &blocks);
    return y;
}

/* With no input to add, each channel holds its bias. */
static struct view lower_bias_alone(struct lowering *lower, const orun_shape *shape) {
    struct view y =
        lower_input(lower, BIAS) ? *lower_input(lower, BIAS) : lower_scalar(lower, lower_type(lower, 0), 0);
    while (y.shape.rank < shape->rank - 1)
        y = view_insert_axis(&y, y.shape.rank, 1);
    return view_broadcast(&y, shape);
}

orun_status lower_conv_transpose(struct lowering *lower) {
    const struct view *x = lower_input(lower, X), *w = lower_input(lower, W);
    struct epilogue rest = {.residual = lower_input(lower, RESIDUAL)};
    struct layer layer = {
        .shape = {x->shape.rank, {x->shape.dims[0], w->shape.dims[1] * groups_of(lower->node)}}};
    TRY(read_conv_transpose(lower->rule, &layer.window));
    TRY(read_activation(lower->rule, rest.residual || !view_count(x) ? &rest.activation : &layer.activation));
    for (int i = 0; i < layer.window.rank; i++)
        layer.shape.dims[2 + i] = layer.window.axes[i].input;
    enum method method = choose_method(lower->node, x->type, &w->shape);
    struct view y;
    if (!view_count(x))
        y = lower_bias_alone(lower, &layer.shape);
    else if (method == BY_PHASES)
        TRY(lower_by_phases(lower, &layer, &y));
    else if (method == BY_ROWS)
        y = lower_by_rows(lower, &layer);
    else
        y = lower_by_blocks(lower, &layer, method == BY_CHANNELS);
    y = lower_epilogue(lower, &y, &rest);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}
