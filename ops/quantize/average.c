/* QuantizedAveragePool, which rewrites make of an average between bytes that has no single known divisor. */
#include "ops/quantize/average_kernel.h"
#include "ops/quantize/layer.h"
#include "ops/quantize/quantize.h"

static bool is_global(const struct node *node) {
    return !attribute_find(node, "kernel_shape");
}

static orun_status infer(struct rule *rule) {
    const struct node *node = rule->node;
    const char *name = is_global(node) ? "GlobalAveragePool" : "AveragePool";
    const struct op *standard = node->graph->module->find_op("", name, INT32_MAX);
    return standard ? standard->infer(rule) : RULE_UNSUPPORTED(rule, "it needs the operator %s", name);
}

struct sums {
    struct resampled_axis axis;
    struct view spans, weights, divisors;
};

/* The weights are 1, and 0 between dilated taps, so the sums are exact. */
static struct sums sum_along(struct lowering *lower, const struct window_axis *axis) {
    bool count_padding = attribute_int(lower->node, "count_include_pad", 0);
    struct sums sums = {.axis = {axis->input, axis->output, min_i64(window_extent(NULL, axis), axis->input)}};
    struct span *spans = lower_table(lower, ORUN_INT64, &(orun_shape){2, {axis->output, 2}}, &sums.spans);
    float *weights =
        lower_table(lower, ORUN_FLOAT32, &(orun_shape){2, {axis->output, sums.axis.taps}}, &sums.weights);
    float *divisors = lower_table(lower, ORUN_FLOAT32, &(orun_shape){1, {axis->output}}, &sums.divisors);
    for (int64_t i = 0; spans && weights && divisors && i < axis->output; i++, weights += sums.axis.taps) {
        struct range taps = window_taps(axis, i, 0, axis->input);
        int64_t count = taps.end - taps.first;
        spans[i] = count ? (struct span){window_start(axis, i) + taps.first * axis->dilation,
                                         (count - 1) * axis->dilation + 1}
                         : (struct span){0, 1};
        for (int64_t tap = 0; tap < count; tap++)
            weights[tap * axis->dilation] = 1;
        divisors[i] = (float)max_i64(1, window_divisor(axis, i, count_padding));
    }
    return sums;
}

static orun_status average_windows(struct lowering *lower, const struct view *y, const struct view *x,
                                   struct recoding recoding) {
    struct window window;
    TRY(window_infer(lower->rule, lower->rule->inputs[0], NULL, lower->rule->outputs[0], &window));
    struct sums rows = sum_along(lower, &window.axes[0]);
    struct sums columns =
        sum_along(lower, window.rank > 1 ? &window.axes[1] : &(struct window_axis){1, 1, 1, 1, 1, 0, 0});
    struct resample_parameters p = {rows.axis, columns.axis, x->shape.dims[1], x->shape.dims[1],
                                    .recoding = recoding};
    lower_step(lower, &(struct step_request){&resample_bytes, PARAMETERS(p),
                                             .buffers = {y, x, &rows.spans, &columns.spans, &rows.weights,
                                                         &columns.weights, &rows.divisors, &columns.divisors},
                                             .units = x->shape.dims[0] * rows.axis.to,
                                             .scratch_bytes = resample_bytes_scratch(&p),
                                             .flops = 4 * (double)(rows.axis.taps + columns.axis.taps) *
                                                      (double)view_count(y)});
    return ORUN_OK;
}

static orun_status lower(struct lowering *lower) {
    struct layout layout = layout_channels_last(lower->inputs[0]->shape.rank);
    struct view x = *lower->inputs[0], y = lower_new_in(lower, ORUN_UINT8, lower_shape(lower, 0), layout);
    struct recoding recoding = lower_recoding(lower, &x);
    x = lower_in_layout(lower, &x, ORUN_UINT8, layout);
    if (!view_count(&x)) {
        struct view zero = lower_scalar(lower, ORUN_UINT8, recoding.y_zero);
        lower_copy(lower, &y, &zero);
    } else if (is_global(lower->node)) {
        struct average_parameters p = {shape_product(&x.shape, 2, x.shape.rank), x.shape.dims[1], recoding};
        lower_step(lower,
                   &(struct step_request){&average_pixels, PARAMETERS(p), .buffers = {&y, &x},
                                          .units = x.shape.dims[0] * divide_up(p.channels, AVERAGE_UNIT),
                                          .flops = 2 * (double)view_count(&x)});
    } else {
        TRY(average_windows(lower, &y, &x, recoding));
    }
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

/* It is global if it has no `kernel_shape`, and that has at most two sizes. */
const struct op op_quantized_average_pool = {
    .domain = INTERNAL_DOMAIN,
    .name = "QuantizedAveragePool",
    .since = 1,
    .inputs = "X",
    .outputs = "Y",
    .types = TYPES({'X', BYTE_INTEGERS, 1}, {'Y', TYPE(UINT8), 1}),
    .attributes =
        WINDOW_ATTRIBUTES "ceil_mode:int count_include_pad:int kernel_shape:ints " RECODING_ATTRIBUTE,
    .infer = infer,
    .lower = lower,
};
