/* DeformConv: samples every window into the channels of a pixel, and convolves those with a kernel of 1. */
#include "ops/window/conv.h"
#include "ops/window/deform_conv_kernel.h"

#include <string.h>

enum { X, W, OFFSETS, BIAS, MASK };

/* The offsets and the mask have the image axes of the output. */
static orun_status infer_field(struct rule *rule, struct fact *field, int64_t channels) {
    struct fact *y = rule->outputs[0];
    if (!field)
        return ORUN_OK;
    TRY(rule_ranks(rule, y, field, 0));
    TRY(rule_same_dim(rule, y, 0, field, 0));
    TRY(rule_dim(rule, field, 1, channels));
    return rule_same_dims(rule, y, 2, field, 2, y->shape.rank - 2);
}

static orun_status read_deform_conv(struct rule *rule, struct window *window) {
    struct fact *x = rule->inputs[X], *w = rule->inputs[W];
    int64_t groups;
    TRY(read_groups(rule, "offset_group", &groups));
    TRY(rule_ranks(rule, rule->inputs[OFFSETS], x, 0));
    TRY(infer_conv(rule, x, w, rule_input(rule, BIAS), rule->outputs[0], window));
    TRY(rule_in_groups(rule, fact_dim(x, 1), "input", groups));
    if (window->rank < 0)
        return ORUN_OK;
    int64_t samples =
        dim_multiply(rule->symbols, dim_product(rule->symbols, &w->shape, 2, w->shape.rank), groups);
    TRY(infer_field(rule, rule->inputs[OFFSETS], dim_multiply(rule->symbols, samples, window->rank)));
    return infer_field(rule, rule_input(rule, MASK), samples);
}

static orun_status infer(struct rule *rule) {
    struct window window;
    return read_deform_conv(rule, &window);
}

/* [output, tap * input, 1] */
static orun_shape pointwise_shape(const orun_shape *w) {
    return (orun_shape){3, {w->dims[0], shape_product(w, 1, w->rank), 1}};
}

static struct view pointwise_weights(struct lowering *lower, const struct view *w) {
    orun_shape shape = pointwise_shape(&w->shape);
    struct view taps = lower_reshape(
        lower, w,
        &(orun_shape){3, {w->shape.dims[0], w->shape.dims[1], shape_product(&w->shape, 2, w->shape.rank)}});
    taps = view_swap_axes(&taps, 1, 2);
    return lower_reshape(lower, &taps, &shape);
}

static struct view pack(struct lowering *lower, const struct view *w) {
    struct view pointwise = pointwise_weights(lower, w);
    return conv_pack(lower, &pointwise, attribute_int(lower->node, "group", 1));
}

static orun_status prepare(struct preparation *preparation) {
    return prepare_conv_weights(preparation, pack);
}

/* [batch, pixel, tap, channel] */
static struct view sample(struct lowering *lower, const struct window *window) {
    enum { TAP_FLOPS = 500, ELEMENT_FLOPS = 16 };
    const orun_shape *w = &lower_input(lower, W)->shape, *y = lower_shape(lower, 0);
    orun_type type = type_for_compute(lower_type(lower, 0));
    struct view x = lower_in_layout(lower, lower_input(lower, X), type, layout_channels_last(y->rank)),
                fields[2];
    struct deform_parameters p = {window->rank,
                                  type == ORUN_FLOAT64,
                                  x.shape.dims[1],
                                  attribute_int(lower->node, "offset_group", 1),
                                  shape_product(w, 2, w->rank),
                                  shape_product(y, 2, y->rank),
                                  {{0}}};
    memcpy(p.axes, window->axes, (size_t)window->rank * sizeof *window->axes);
    struct view samples =
        lower_new(lower, type, &(orun_shape){4, {y->dims[0], p.pixels, p.taps, p.channels}});
    struct step_request step = {&deform_sample, PARAMETERS(p), .buffers = {&samples, &x},
                                .units = view_count(&samples) ? y->dims[0] * p.pixels : 0};
    for (int i = 0; i < 2; i++) {
        const struct view *field = lower_input(lower, i ? MASK : OFFSETS);
        if (field) {
            fields[i] = lower_in_layout(lower, field, type, layout_channels_last(y->rank));
            step.buffers[2 + i] = &fields[i];
        }
    }
    step.flops =
        (double)step.units * (double)p.taps * (double)(TAP_FLOPS * p.groups + ELEMENT_FLOPS * p.channels);
    lower_step(lower, &step);
    return samples;
}

static orun_status lower(struct lowering *lower) {
    struct window window;
    TRY(read_deform_conv(lower->rule, &window));
    int64_t groups = attribute_int(lower->node, "group", 1);
    struct view samples = sample(lower, &window), w = *lower_input(lower, W), x, y;
    const int64_t *dims = samples.shape.dims;
    if (dims[3] != groups * w.shape.dims[1] ||
        dims[1] != shape_product(lower_shape(lower, 0), 2, w.shape.rank) ||
        dims[2] != shape_product(&w.shape, 2, w.shape.rank))
        return FAIL_MEMORY(lower->rule->error);
    x = lower_reshape(lower, &samples,
                      &(orun_shape){5, {dims[0], dims[1], dims[2], groups, dims[3] / groups}});
    x = view_swap_axes(&x, 2, 3);
    x = lower_reshape(lower, &x, &(orun_shape){3, {dims[0], dims[1], dims[2] * dims[3]}});
    x = view_swap_axes(&x, 1, 2);
    struct conv conv = {
        {1, PAD_NOTSET, {{dims[1], dims[1], 1, 1, 1, 0, 0}}}, groups, &x, &w, lower->node->inputs[W]->packed,
        .epilogue = {.bias = lower_input(lower, BIAS)}};
    if (conv.packed)
        w.shape = pointwise_shape(&w.shape);
    else
        w = pointwise_weights(lower, &w);
    TRY(lower_conv(lower, &conv, &y));
    y = lower_reshape(lower, &y, lower_shape(lower, 0));
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_deform_conv = {
    .name = "DeformConv",
    .since = 19,
    .inputs = "TTTT?T?",
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 22)),
    .attributes = "dilations:ints group:int kernel_shape:ints offset_group:int pads:ints strides:ints",
    .infer = infer,
    .prepare = prepare,
    .lower = lower,
    .flops = count_conv_flops,
};
