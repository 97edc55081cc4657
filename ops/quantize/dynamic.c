/* DynamicQuantizeLinear. */
#include "ops/quantize/dynamic_kernel.h"
#include "ops/quantize/quantize.h"

enum { Y, SCALE, ZERO };

static orun_status infer(struct rule *rule) {
    TRY(rule_rank(rule, rule_output(rule, SCALE), 0));
    TRY(rule_rank(rule, rule_output(rule, ZERO), 0));
    return infer_same_shape(rule);
}

struct view lower_dynamic_quantize(struct lowering *lower, const struct view *x, struct view *scale,
                                   struct view *zero) {
    struct view numbers = lower_in_layout(lower, x, ORUN_FLOAT32, layout_of(x));
    int64_t count = view_count(x);
    if (count > RANGE_UNIT) {
        struct view ends =
            lower_new(lower, ORUN_FLOAT32, &(orun_shape){2, {divide_up(count, RANGE_UNIT), 2}});
        lower_step(lower,
                   &(struct step_request){&find_ranges, PARAMETERS(count), .buffers = {&numbers, &ends},
                                          .units = ends.shape.dims[0], .flops = 4 * (double)count});
        numbers = ends;
        count = view_count(&ends);
    }
    *scale = lower_new(lower, ORUN_FLOAT32, &(orun_shape){0});
    *zero = lower_new(lower, ORUN_UINT8, &(orun_shape){0});
    lower_step(lower, &(struct step_request){&fit_range, PARAMETERS(count),
                                             .buffers = {&numbers, scale, zero}, .units = 1});
    return lower_quantize(lower, ORUN_UINT8, x, (struct quantization){scale, zero}, ORUN_FLOAT32, 0);
}

static orun_status lower(struct lowering *lower) {
    struct view scale, zero, y = lower_dynamic_quantize(lower, lower->inputs[0], &scale, &zero);
    lower_output(lower, Y, &y);
    lower_output(lower, SCALE, &scale);
    lower_output(lower, ZERO, &zero);
    return ORUN_OK;
}

const struct op op_dynamic_quantize_linear = {
    .name = "DynamicQuantizeLinear",
    .since = 11,
    .inputs = "f",
    .outputs = "QfQ",
    .types = TYPES({'Q', TYPE(UINT8), 11}),
    .infer = infer,
    .lower = lower,
};
