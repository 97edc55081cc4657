/* Lays out a dense or grouped convolution for its kernel: bands, padding, and the offsets of the taps. */
#include "kernels/convolution.h"
#include "kernels/crossed.h"
#include "ops/window/conv.h"

static int64_t choose_band(const struct isa *isa, const struct bands *b, int64_t weight_floats) {
    /* So that the rows which two bands both copy are a small part. */
    enum { FEWEST_PIXELS = 192, FEWEST_FOR_PLANES = 448 };
    const struct window_axis *height = &b->axes[HEIGHT], *width = &b->axes[WIDTH];
    if (isa->frugal)
        return min_i64(height->output, divide_up(GEMM_ROW_MULTIPLE, width->output));
    int64_t pixel_floats =
        b->channels * min_i64(height->stride, height->kernel) * min_i64(width->stride, width->kernel);
    int64_t pixels =
        max_i64(b->x_channel > 1 && height->kernel > height->stride ? FEWEST_FOR_PLANES : FEWEST_PIXELS,
                block_rows(height->output * width->output, pixel_floats, weight_floats));
    return divide_up(height->output, max_i64(1, height->output * width->output / pixels));
}

orun_shape choose_band_source(struct bands *b, bool copied) {
    const struct window_axis *axes = b->axes;
    copied |= b->x_channel > 1;
    for (int i = 0; i < WINDOW_AXES; i++)
        copied |= axes[i].before || window_span(NULL, &axes[i], axes[i].output) > axes[i].input;
    if (!copied)
        return (orun_shape){4, {axes[DEPTH].input, axes[HEIGHT].input, axes[WIDTH].input, b->x_pixel}};
    b->padded_rows = window_span(NULL, &axes[HEIGHT], b->rows);
    b->padded_width = window_span(NULL, &axes[WIDTH], axes[WIDTH].output);
    return (orun_shape){4, {axes[DEPTH].kernel, b->padded_rows, b->padded_width, b->channels}};
}

/* The depth of the product runs over the kernel and then the channels. Its innermost axes make a run for as
 * long as they are contiguous, and the rest are listed. */
static struct view list_taps(struct lowering *lower, struct convolution_parameters *p,
                             const orun_shape *shape, int64_t channels) {
    struct view source = {.shape = *shape}, depth = {.shape = {WINDOW_AXES + 1, {0}}}, table;
    view_lay_out(&source, layout_row_major());
    for (int i = 0; i < WINDOW_AXES; i++) {
        depth.shape.dims[i] = p->bands.axes[i].kernel;
        depth.strides[i] =
            source.strides[i] * (i == DEPTH && p->bands.padded_width ? 1 : p->bands.axes[i].dilation);
    }
    depth.shape.dims[WINDOW_AXES] = channels;
    depth.strides[WINDOW_AXES] = 1;
    struct loop loop;
    loop_over(&loop, &(const struct view *){&depth}, 1);
    p->run = loop.rank && loop.axes[loop.rank - 1].strides[0] == 1 ? loop.axes[--loop.rank].size : 1;
    p->tap_count = loop_turns(&loop);
    int64_t *taps = lower_table(lower, ORUN_INT64, &(orun_shape){1, {p->tap_count}}, &table);
    struct cursor cursor;
    cursor_seek(&cursor, &loop, 0);
    for (int64_t i = 0; taps && i < p->tap_count; i++, cursor_next(&cursor, &loop))
        taps[i] = cursor.offsets[0];
    return table;
}

orun_status lower_dense_conv(struct lowering *lower, const struct conv *conv, const struct view *y) {
    enum { MOST_PLANES = 4 }; /* up to here, the layout is changed a band at a time */
    const orun_shape *w = &conv->w->shape;
    int64_t batch = conv->x->shape.dims[0], channels = conv->x->shape.dims[1],
            depth = shape_product(w, 1, w->rank);
    bool planar = channels > 1 && channels <= MOST_PLANES && view_count(conv->x) > batch * channels &&
                  view_has_layout(conv->x, layout_row_major());
    struct view x = planar ? lower_dense(lower, conv->x, ORUN_FLOAT32) : lower_pixels(lower, conv->x);
    struct convolution_parameters p = {
        .bands = {.channels = channels,
                  .group_channels = w->dims[1],
                  .x_channel = planar ? shape_product(&x.shape, 2, x.shape.rank) : 1,
                  .x_pixel = planar ? 1 : pixel_stride(&x)},
        .y_pixel = pixel_stride(y),
        .residual_pixel = conv->epilogue.residual ? pixel_stride(conv->epilogue.residual) : 0,
        .groups = conv->groups,
        .group_outputs = w->dims[0] / conv->groups,
        .activation = conv->epilogue.activation};
    window_in_three_axes(&conv->window, p.bands.axes, HEIGHT);
    p.panels = divide_up(p.group_outputs, lower->isa->gemm->panel);
    p.bands.rows = choose_band(lower->isa, &p.bands, shape_count(w));
    orun_shape source = choose_band_source(&p.bands, false);
    size_t source_bytes;
    if (!tensor_checked_bytes(ORUN_FLOAT32, &source, &source_bytes))
        return FAIL_MEMORY(lower->rule->error);
    struct view taps = list_taps(lower, &p, &source, w->dims[1]);
    struct view weights = *conv->w;
    p.form =
        lower_choose_form(lower, &weights, &(struct matrices){p.groups, p.group_outputs, p.tap_count, p.run});
    p.group_weights = weights.shape.dims[1];
    p.ahead = weights_are_cold(p.bands.rows * p.bands.axes[WIDTH].output, shape_count(w));
    size_t scratch_bytes = p.bands.padded_width ? align_up(source_bytes, MEMORY_ALIGNMENT) : 0;
    p.staging = (int64_t)scratch_bytes;
    if (p.form == PRODUCT_CROSSED)
        scratch_bytes += staging_bytes(lower->isa, p.bands.rows * p.bands.axes[WIDTH].output, depth);
    int64_t bands = batch * p.bands.axes[DEPTH].output * divide_up(p.bands.axes[HEIGHT].output, p.bands.rows);
    lower_step(lower, &(struct step_request){
                          &convolution, PARAMETERS(p),
                          .buffers = {y, &x, &weights, conv->epilogue.residual, conv->epilogue.bias, &taps},
                          .units = bands * p.groups * p.panels, .scratch_bytes = scratch_bytes,
                          .flops = 2 * (double)view_count(y) * (double)depth});
    return ORUN_OK;
}
