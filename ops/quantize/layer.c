/* Lays out an integer layer for its kernels: the packing of its weights, its terms, bands and taps. */
#include "ops/quantize/layer.h"

#include "kernels/integer.h"
#include "kernels/plain.h"
#include "lower/elementwise.h"
#include "lower/matmul.h"
#include "ops/window/conv.h"

#include <math.h>

enum { SIGN = 0x80 };

struct view lower_change_sign(struct lowering *lower, const struct view *bytes) {
    struct view changed = lower_new_in(lower, bytes->type == ORUN_INT8 ? ORUN_UINT8 : ORUN_INT8,
                                       &bytes->shape, layout_of(bytes));
    lower_map(lower,
              &(struct map_request){&map_change_sign, .operands = {{.view = &changed}, {.view = bytes}}});
    return changed;
}

/* A step whose first buffer is its new result. If it reads only constants, it runs now and makes a table. */
static struct view lower_early(struct lowering *lower, struct step_request step, int64_t bytes) {
    orun_shape shape = {1, {divide_up(bytes, sizeof(int32_t))}};
    void *buffers[STEP_BUFFERS] = {0};
    struct view result;
    for (int i = 1; i < STEP_BUFFERS; i++) {
        if (step.buffers[i] && !(buffers[i] = (void *)lower_constant_data(lower, step.buffers[i]))) {
            result = lower_new(lower, ORUN_INT32, &shape);
            step.buffers[0] = &result;
            lower_step(lower, &step);
            return result;
        }
    }
    if ((buffers[0] = lower_table(lower, ORUN_INT32, &shape, &result)))
        step.kernel->run(&(struct task){step.parameters, buffers, 0, step.units, .isa = lower->isa});
    return result;
}

static bool is_depthwise(const struct node *node, const orun_shape *w) {
    return w->rank > 2 && w->dims[1] == 1 && w->dims[0] > 1 && w->dims[0] == attribute_int(node, "group", 1);
}

static bool is_one_along_width(const struct node *node, const char *name) {
    const struct attribute *list = attribute_find(node, name);
    return !list || !list->count || list->ints[list->count - 1] == 1;
}

static void size_packing(const struct isa *isa, struct byte_packing *p) {
    p->quads = divide_up(p->pieces * p->piece, QUAD);
    p->group_bytes = divide_up(p->columns * p->copies, isa->lanes) * isa->lanes * p->taps * p->quads * QUAD;
}

/* For row-major weights. Only their shape and the node decide, so that they can be packed before any run. */
static struct byte_packing choose_packing(const struct lowering *lower, const struct view *w, int64_t batch) {
    const orun_shape *shape = &w->shape;
    int64_t kernel = shape_product(shape, 2, shape->rank), width = shape->dims[shape->rank - 1];
    int64_t groups = attribute_int(lower->node, "group", max_i64(batch, 1)), channels = shape->dims[1];
    struct byte_packing p = {groups,
                             shape->dims[0] / groups,
                             kernel,
                             1,
                             channels,
                             channels * kernel,
                             1,
                             0,
                             kernel,
                             .copies = 1,
                             .flip = w->type == ORUN_UINT8 ? SIGN : 0};
    if (is_depthwise(lower->node, shape)) {
        p = (struct byte_packing){1, groups, width, 1, kernel / width, kernel,
                                  1, 0,      width, 1, .flip = p.flip};
        if (byte_panel(lower->isa) % groups == 0 && is_one_along_width(lower->node, "strides"))
            p.copies = byte_panel(lower->isa) / groups;
    } else if (shape->rank > 3 && groups == 1 && channels % QUAD &&
               is_one_along_width(lower->node, "dilations")) {
        /* Pixels that leave a quad part empty are run together along the width. */
        p.taps = kernel / width;
        p.tap_stride = p.pieces = width;
        p.pieces_stride = 1;
    }
    size_packing(lower->isa, &p);
    return p;
}

static int64_t packed_bytes(const struct byte_packing *p) {
    return p->groups * (p->group_bytes + p->columns * (int64_t)sizeof(int32_t));
}

static struct step_request packing_step(const struct isa *isa, const struct byte_packing *p,
                                        const struct view *w) {
    return (struct step_request){&pack_bytes, PARAMETERS(*p), .buffers = {NULL, w},
                                 .units = p->groups * divide_up(p->columns * p->copies, byte_panel(isa)),
                                 .flops = 32 * (double)packed_bytes(p)};
}

static struct view pack_as(struct lowering *lower, const struct view *w, struct byte_packing p) {
    struct view source = w->shape.rank > 2 ? lower_dense(lower, w, w->type) : *w;
    if (w->shape.rank == 2) {
        p.column_stride = w->strides[0];
        p.piece_stride = w->strides[1];
    }
    struct view packed = lower_new(lower, w->type, &(orun_shape){1, {packed_bytes(&p)}});
    struct step_request step = packing_step(lower->isa, &p, &source);
    step.buffers[0] = &packed;
    lower_step(lower, &step);
    return packed;
}

struct view pack_byte_weights(struct lowering *lower, const struct view *w) {
    return pack_as(lower, w, choose_packing(lower, w, 0));
}

/* Whether the zero points of the weights are surely 0, once those are signed. */
static bool is_centered(const struct lowering *lower, const struct byte_operand *w) {
    int center = w->bytes->type == ORUN_UINT8 ? SIGN : 0;
    if (!w->zero)
        return !center;
    const uint8_t *zeros =
        view_has_layout(w->zero, layout_row_major()) ? lower_constant_data(lower, w->zero) : NULL;
    for (int64_t i = 0; zeros && i < view_count(w->zero); i++)
        if (zeros[i] != center)
            return false;
    return zeros != NULL;
}

static struct view pack_ones(struct lowering *lower, struct byte_packing p, bool depthwise_form) {
    struct view one = lower_scalar(lower, ORUN_INT8, 1);
    p.column_stride = p.tap_stride = p.pieces_stride = p.piece_stride = p.flip = 0;
    p.groups = 1;
    p.columns = depthwise_form ? p.columns : lower->isa->lanes;
    size_packing(lower->isa, &p);
    return lower_early(lower, packing_step(lower->isa, &p, &one), packed_bytes(&p));
}

static int64_t step_of(const struct view *list) {
    return list && view_count(list) > 1;
}

static struct view lower_terms(struct lowering *lower, const struct byte_layer *layer,
                               const struct byte_packing *packing, struct view packed) {
    enum { FIRST = 2 };
    bool clamps = layer->activation.op == VECTOR_CLAMP;
    struct terms_parameters p = {packing->groups * packing->columns,
                                 packing->taps * packing->pieces * packing->piece,
                                 step_of(layer->w.scale),
                                 step_of(layer->w.zero),
                                 step_of(layer->sum_bias),
                                 step_of(layer->bias),
                                 layer->x.bytes->type == ORUN_INT8 ? SIGN : 0,
                                 (int32_t)packing->flip,
                                 layer->type == ORUN_INT8 ? SIGN : 0,
                                 clamps ? layer->activation.alpha : -INFINITY,
                                 clamps ? layer->activation.beta : INFINITY};
    packed = (struct view){packed.type, packed.buffer, packed.offset + packing->groups * packing->group_bytes,
                           .shape.rank = 0};
    struct step_request step = {&work_out_terms, PARAMETERS(p),
                                .buffers = {NULL, &packed, layer->x.scale, layer->x.zero, layer->w.scale,
                                            layer->w.zero, layer->y.scale, layer->y.zero, layer->sum_bias,
                                            layer->bias},
                                .units = 1};
    struct view dense[STEP_BUFFERS];
    for (int i = FIRST; i < STEP_BUFFERS; i++) {
        const struct view *given = step.buffers[i];
        if (given) {
            dense[i] = lower_dense(lower, given, type_in(given->type, FLOATS) ? ORUN_FLOAT32 : given->type);
            step.buffers[i] = &dense[i];
        }
    }
    return lower_early(lower, step,
                       (int64_t)sizeof(struct layer_terms) +
                           COLUMN_TERMS * term_list_length(p.columns) * (int64_t)sizeof(int32_t));
}

/* Three nested counts, outermost first, and the bytes that each moves by. */
struct grid {
    int64_t counts[WINDOW_AXES], strides[WINDOW_AXES];
};

static struct view list_offsets(struct lowering *lower, const struct grid *grid) {
    struct view table;
    int64_t *offset = lower_table(
        lower, ORUN_INT64, &(orun_shape){3, {grid->counts[0], grid->counts[1], grid->counts[2]}}, &table);
    for (int64_t i = 0; offset && i < grid->counts[0]; i++)
        for (int64_t j = 0; j < grid->counts[1]; j++)
            for (int64_t k = 0; k < grid->counts[2]; k++)
                *offset++ = i * grid->strides[0] + j * grid->strides[1] + k * grid->strides[2];
    return table;
}

/* How a kernel goes over its input. */
struct walk {
    struct grid rows, taps;
    int64_t units_per_slice;
    size_t scratch_bytes;
};

static int64_t choose_band(const struct integer_parameters *p) {
    enum { FEWEST_PIXELS = 192 };
    const struct window_axis *height = &p->bands.axes[HEIGHT], *width = &p->bands.axes[WIDTH];
    int64_t pixels = height->output * width->output;
    int64_t block = block_rows(pixels, divide_up(p->bands.channels, QUAD), p->groups * p->group_bytes / QUAD);
    if (width->output == 1 && height->kernel == 1)
        return min_i64(block, pixels);
    return divide_up(height->output, max_i64(1, pixels / max_i64(FEWEST_PIXELS, block)));
}

/* These two return false if the scratch is too large to address. */
static bool walk_dense(struct integer_parameters *p, const struct byte_packing *packing, struct walk *walk) {
    const struct window_axis *depth = &p->bands.axes[DEPTH], *height = &p->bands.axes[HEIGHT],
                             *width = &p->bands.axes[WIDTH];
    p->bands.rows = choose_band(p);
    p->ahead = weights_are_cold(p->bands.rows * width->output, p->groups * p->group_bytes / QUAD);
    /* A run that ends in a part of a quad would read past the end of x. */
    orun_shape source = choose_band_source(&p->bands, packing->piece % QUAD);
    if (p->bands.padded_width) {
        if (!tensor_checked_bytes(ORUN_UINT8, &source, &walk->scratch_bytes))
            return false;
        walk->scratch_bytes += QUAD;
    }
    int64_t pixel = source.dims[3], line = source.dims[2] * pixel;
    int64_t slice = (p->bands.padded_width ? 1 : depth->dilation) * source.dims[1] * line;
    walk->rows =
        (struct grid){{1, p->bands.rows, width->output}, {0, height->stride * line, width->stride * pixel}};
    walk->taps = (struct grid){{depth->kernel, height->kernel, width->kernel / packing->pieces},
                               {slice, height->dilation * line, width->dilation * pixel}};
    if (pixel == packing->piece && pixel % QUAD == 0 && width->dilation == 1) {
        walk->taps.counts[WIDTH] = 1;
        p->quads *= width->kernel;
    }
    walk->units_per_slice = divide_up(height->output, p->bands.rows) * p->groups * p->panels;
    return true;
}

static bool walk_depthwise(struct integer_parameters *p, struct walk *walk) {
    enum { CACHED_QUADS = 4096, FEWEST_PIXELS = 14 };
    const struct window_axis *width = &p->bands.axes[WIDTH];
    int64_t most = max_i64(FEWEST_PIXELS, CACHED_QUADS / p->bands.channels / width->stride);
    p->bands.rows = divide_up(width->output, divide_up(width->output, most));
    p->bands.padded_rows = p->quads;
    p->bands.padded_width = window_span(NULL, width, p->bands.rows);
    p->quads = 1;
    orun_shape bound = {3,
                        {p->bands.padded_rows + 1, p->bands.padded_width + 2 * (int64_t)WIDEST_BYTE_PANEL,
                         p->bands.channels}};
    if (!tensor_checked_bytes(ORUN_INT32, &bound, &walk->scratch_bytes))
        return false;
    walk->scratch_bytes = (size_t)((p->bands.padded_rows + 1) * quad_line_bytes(p));
    int64_t pixel = p->bands.channels * QUAD;
    walk->rows =
        (struct grid){{1, 1, divide_up(p->bands.rows, p->copies)}, {0, 0, width->stride * p->copies * pixel}};
    walk->taps = (struct grid){{1, width->kernel, p->bands.padded_rows},
                               {0, width->dilation * pixel, quad_line_bytes(p)}};
    walk->units_per_slice = p->bands.axes[HEIGHT].output;
    return true;
}

/* Returns the number of images. Where every window is one pixel, all pixels are the rows of a single one. */
static int64_t place_axes(struct bands *b, const struct window *window, int64_t batch, bool depthwise_form) {
    int first = window->rank == 1 && !depthwise_form ? HEIGHT : WINDOW_AXES - window->rank;
    bool pointwise = !depthwise_form && b->x_channel == 1;
    int64_t pixels = batch;
    for (int i = 0; i < window->rank; i++) {
        const struct window_axis *axis = &window->axes[i];
        pointwise &= axis->kernel == 1 && axis->stride == 1 && !axis->before && !axis->after;
        pixels *= axis->output;
    }
    for (int i = 0; i < WINDOW_AXES; i++) {
        int64_t size = pointwise && i == HEIGHT ? pixels : 1;
        b->axes[i] = !pointwise && i >= first && i < first + window->rank
                         ? window->axes[i - first]
                         : (struct window_axis){size, size, 1, 1, 1, 0, 0};
        b->axes[i].stride = b->axes[i].output == 1 ? 1 : b->axes[i].stride;
        b->axes[i].dilation = b->axes[i].kernel == 1 ? 1 : b->axes[i].dilation;
    }
    return pointwise ? 1 : batch;
}

/* x as unsigned bytes, in a layout that the kernel reads. */
static struct view place_input(struct lowering *lower, struct bands *b, struct view x, bool depthwise_form) {
    enum { PLANES = 3 };
    if (x.type == ORUN_INT8)
        x = lower_change_sign(lower, &x);
    b->channels = x.shape.dims[1];
    if (!view_count(&x)) {
        b->x_pixel = b->channels;
    } else if (!depthwise_form && b->channels == PLANES && !pixel_spacing(&x) &&
               view_has_layout(&x, layout_row_major())) {
        b->x_channel = shape_product(&x.shape, 2, x.shape.rank);
        b->x_pixel = 1;
    } else {
        if (depthwise_form || !pixel_spacing(&x))
            x = lower_in_layout(lower, &x, x.type, layout_channels_last(x.shape.rank));
        b->x_pixel = pixel_spacing(&x);
    }
    return x;
}

/* `y` is an image with a pixel_spacing, and so is the residual, which has its shape. */
static orun_status lower_kernel(struct lowering *lower, const struct byte_layer *layer,
                                const struct window *window, const struct view *y) {
    const struct view *w = layer->w.bytes;
    bool depthwise_form = is_depthwise(lower->node, &w->shape), centered = is_centered(lower, &layer->w);
    struct byte_packing packing = choose_packing(lower, w, layer->batch);
    struct integer_parameters p = {.bands = {.group_channels = w->shape.dims[1], .x_channel = 1},
                                   .y_pixel = pixel_spacing(y),
                                   .residual_pixel = layer->residual ? pixel_spacing(layer->residual) : 0,
                                   .groups = packing.groups,
                                   .columns = packing.columns,
                                   .panels = divide_up(packing.columns, byte_panel(lower->isa)),
                                   .quads = packing.quads,
                                   .group_bytes = packing.group_bytes,
                                   .copies = packing.copies,
                                   .result = y->type == ORUN_FLOAT32 ? RESULT_FLOATS
                                             : y->type == ORUN_INT32 ? RESULT_SUMS
                                                                     : RESULT_BYTES,
                                   .activation = layer->activation};
    struct view x = place_input(lower, &p.bands, *layer->x.bytes, depthwise_form);
    int64_t images = place_axes(&p.bands, window, x.shape.dims[0], depthwise_form);
    struct walk walk = {0};
    if (!(depthwise_form ? walk_depthwise(&p, &walk) : walk_dense(&p, &packing, &walk)))
        return FAIL_MEMORY(lower->rule->error);
    struct view packed = layer->packed ? *w : pack_as(lower, w, packing), ones;
    struct view terms = lower_terms(lower, layer, &packing, packed);
    struct view rows = list_offsets(lower, &walk.rows), taps = list_offsets(lower, &walk.taps);
    p.tap_count = view_count(&taps);
    if (!centered)
        ones = pack_ones(lower, packing, depthwise_form);
    lower_step(
        lower,
        &(struct step_request){
            depthwise_form ? &integer_depthwise : &integer_product, PARAMETERS(p),
            .buffers = {y, &x, &packed, &terms, &rows, &taps, centered ? NULL : &ones, layer->residual},
            .units = images * p.bands.axes[DEPTH].output * walk.units_per_slice,
            .scratch_bytes = walk.scratch_bytes,
            .flops = 2 * (double)view_count(y) * (double)shape_product(&w->shape, 1, w->shape.rank)});
    return ORUN_OK;
}

/* Takes from the layer a residual that has not the shape of the product, with the activation after it. */
static struct epilogue take_broadcast_residual(struct byte_layer *layer, const orun_shape *shape) {
    if (!layer->residual || shape_equal(&layer->residual->shape, shape))
        return (struct epilogue){0};
    struct epilogue rest = {NULL, layer->residual, layer->activation};
    layer->residual = NULL;
    layer->activation = (struct activation){0};
    return rest;
}

/* `into` is where the result would best go, or NULL. */
static orun_status lower_image(struct lowering *lower, struct byte_layer layer, const struct window *window,
                               const struct view *into, struct view *y) {
    orun_shape shape =
        window_output_shape(window, layer.x.bytes->shape.dims[0], layer.w.bytes->shape.dims[0]);
    struct layout layout = layout_channels_last(shape.rank);
    orun_type type = layer.type == ORUN_INT8 ? ORUN_UINT8 : layer.type;
    bool dense = is_depthwise(lower->node, &layer.w.bytes->shape);
    struct view residual;
    if (layer.residual) {
        residual = dense ? lower_in_layout(lower, layer.residual, ORUN_FLOAT32, layout)
                         : lower_pixels(lower, layer.residual);
        layer.residual = &residual;
    }
    bool fits = into && into->type == type && shape_equal(&into->shape, &shape) &&
                (dense ? view_has_layout(into, layout) : pixel_spacing(into) != 0);
    *y = fits ? *into : lower_new_in(lower, type, &shape, layout);
    TRY(lower_kernel(lower, &layer, window, y));
    if (type != layer.type)
        *y = lower_change_sign(lower, y);
    return ORUN_OK;
}

orun_status lower_byte_conv(struct lowering *lower, struct byte_layer layer, const struct window *window,
                            struct view *y) {
    orun_shape shape =
        window_output_shape(window, layer.x.bytes->shape.dims[0], layer.w.bytes->shape.dims[0]);
    struct epilogue rest = take_broadcast_residual(&layer, &shape);
    struct view into = lower_destination(lower, 0, layout_channels_last(shape.rank));
    TRY(lower_image(lower, layer, window, rest.residual ? NULL : &into, y));
    *y = lower_epilogue(lower, y, &rest);
    return ORUN_OK;
}

static struct view as_rows(struct lowering *lower, const struct view *view) {
    int last = view->shape.rank - 1;
    return lower_reshape(lower, view,
                         &(orun_shape){2, {shape_product(&view->shape, 0, last), view->shape.dims[last]}});
}

orun_status lower_byte_matmul(struct lowering *lower, struct byte_layer layer, struct view *y) {
    orun_shape shape = layer.x.bytes->shape;
    shape.dims[shape.rank - 1] = layer.w.bytes->shape.dims[0];
    struct epilogue rest = take_broadcast_residual(&layer, &shape);
    struct view x = as_rows(lower, layer.x.bytes), residual;
    if (!pixel_spacing(&x))
        x = lower_dense(lower, &x, x.type);
    layer.x.bytes = &x;
    if (layer.residual) {
        residual = as_rows(lower, layer.residual);
        layer.residual = &residual;
    }
    TRY(lower_image(lower, layer, &(struct window){0}, NULL, y));
    *y = lower_reshape(lower, y, &shape);
    *y = lower_epilogue(lower, y, &rest);
    return ORUN_OK;
}

orun_status lower_byte_batch(struct lowering *lower, struct byte_layer layer, struct view *y) {
    const orun_shape *shape = &layer.w.bytes->shape;
    int last = shape->rank - 1;
    int64_t rows = layer.x.bytes->shape.dims[last - 1], depth = shape->dims[last - 1],
            columns = shape->dims[last];
    layer.batch = shape_product(shape, 0, last - 1);
    struct view x = lower_reshape(lower, layer.x.bytes, &(orun_shape){3, {layer.batch, rows, depth}});
    struct view w = view_swap_axes(layer.w.bytes, last - 1, last);
    x = view_swap_axes(&x, 0, 1);
    x = lower_reshape(lower, &x, &(orun_shape){2, {rows, layer.batch * depth}});
    w = lower_reshape(lower, &w, &(orun_shape){2, {layer.batch * columns, depth}});
    layer.x.bytes = &x;
    layer.w.bytes = &w;
    TRY(lower_byte_matmul(lower, layer, y));
    *y = view_split_axis(y, 1, layer.batch);
    *y = view_swap_axes(y, 0, 1);
    return ORUN_OK;
}
