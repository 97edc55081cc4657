/* The shape rule of ConvTranspose, and of its fused form, which adds a residual and an activation. */
#include "ops/window/conv_transpose.h"

#include "ops/linear/fused.h"
#include "ops/window/blocks.h"

static orun_status infer_channels(struct rule *rule, struct fact *y) {
    struct fact *x = rule->inputs[X], *w = rule->inputs[W], *bias = rule_input(rule, BIAS);
    int64_t groups;
    TRY(read_groups(rule, "group", &groups));
    TRY(rule_same_dim(rule, x, 0, y, 0));
    TRY(rule_same_dim(rule, x, 1, w, 0));
    TRY(rule_in_groups(rule, fact_dim(w, 0), "input", groups));
    TRY(rule_dim(rule, y, 1, dim_multiply(rule->symbols, fact_dim(w, 1), groups)));
    TRY(rule_rank(rule, bias, 1));
    return rule_same_dim(rule, y, 1, bias, 0);
}

/* `size` is NULL unless the attributes give it. */
static void spread(struct symbols *symbols, struct window_axis *axis, enum auto_pad auto_pad, int64_t extra,
                   const int64_t *size) {
    int64_t full = dim_add(symbols, window_span(symbols, axis, axis->input), extra);
    axis->output = axis->input;
    if (!size && auto_pad < PAD_SAME_UPPER) {
        axis->input = dim_subtract(symbols, full, axis->before + axis->after);
        return;
    }
    axis->input = size ? *size : dim_multiply(symbols, axis->output, axis->stride);
    window_split_padding(symbols, axis, dim_max(symbols, dim_subtract(symbols, full, axis->input), 0),
                         auto_pad);
}

static orun_status infer_product(struct rule *rule, struct fact *y, struct window *window) {
    struct fact *x = rule->inputs[X];
    const struct attribute *written = attribute_find(rule->node, "output_shape");
    const int64_t *extra, *sizes;
    TRY(window_read(rule, x, rule->inputs[W], y, window));
    TRY(rule_blocks_fit(rule, window));
    TRY(infer_channels(rule, y));
    if (window->rank < 0)
        return ORUN_OK;
    TRY(window_read_list(rule, "output_padding", 1, 0, x, &extra));
    if (written && written->count == (size_t)x->shape.rank) /* some exporters write the whole shape */
        sizes = written->ints + 2;
    else
        TRY(window_read_list(rule, "output_shape", 1, 0, x, &sizes));
    for (int i = 0; i < window->rank; i++) {
        if (sizes && sizes[i] < 0)
            return RULE_FAIL(rule, "attribute 'output_shape' holds %" PRId64 ", which is not a size",
                             sizes[i]);
        spread(rule->symbols, &window->axes[i], window->auto_pad, extra ? extra[i] : 0,
               sizes ? &sizes[i] : NULL);
        TRY(rule_dim(rule, y, 2 + i, window->axes[i].input));
    }
    return ORUN_OK;
}

orun_status read_conv_transpose(struct rule *rule, struct window *window) {
    struct fact spare, *product = fused_product(rule, RESIDUAL, &spare);
    TRY(infer_product(rule, product, window));
    return infer_fused(rule, RESIDUAL, product);
}

static orun_status infer(struct rule *rule) {
    struct window window;
    return read_conv_transpose(rule, &window);
}

static double flops(const struct rule *rule) {
    return filter_flops(rule->inputs[X], rule->inputs[W]);
}

#define CONV_TRANSPOSE(more_attributes)                                                                    \
    .since = 1, .outputs = "T", .types = TYPES(FLOAT_RULES('T', 22)),                                      \
    .attributes = CONV_ATTRIBUTES "output_padding:ints output_shape:ints" more_attributes, .infer = infer, \
    .prepare = prepare_conv_transpose, .lower = lower_conv_transpose, .flops = flops

const struct op op_conv_transpose = {
    .name = "ConvTranspose",
    .inputs = "TTT?",
    CONV_TRANSPOSE(""),
};

const struct op op_fused_conv_transpose = {
    .domain = INTERNAL_DOMAIN,
    .name = "FusedConvTranspose",
    .inputs = "TTT?T?",
    CONV_TRANSPOSE(" activation:string activation_params:floats"),
};
