/* DynamicQuantizeLinear. */
#include "lower/elementwise.h"
#include "lower/reduce.h"
#include "lower/softmax.h"
#include "ops/quantize/quantize.h"

#include <math.h>

enum { Y, SCALE, ZERO };

extern const struct kernel map_scale_of_range;

static orun_status infer(struct rule *rule) {
    TRY(rule_rank(rule, rule_output(rule, SCALE), 0));
    TRY(rule_rank(rule, rule_output(rule, ZERO), 0));
    return infer_same_shape(rule);
}

/* One end of the range, which always holds 0, as a scalar. */
static struct view range_end(struct lowering *lower, const struct view *x, enum reducer reducer, float low,
                             float high) {
    struct view end = lower_reduce(lower, reducer, x, axes_between(0, x->shape.rank));
    end.shape.rank = 0;
    return lower_vector(lower, ORUN_FLOAT32, VECTOR_CLAMP, &end, NULL, low, high);
}

struct view lower_dynamic_quantize(struct lowering *lower, const struct view *x, struct view *scale,
                                   struct view *zero) {
    struct view low = range_end(lower, x, REDUCE_MIN, -INFINITY, 0),
                high = range_end(lower, x, REDUCE_MAX, 0, INFINITY);
    struct view below = lower_vector(lower, ORUN_FLOAT32, VECTOR_NEGATE, &low, NULL, 0, 0);
    *scale = lower_new(lower, ORUN_FLOAT32, &low.shape);
    lower_map(lower, &(struct map_request){&map_scale_of_range,
                                           .operands = {{.view = scale}, {.view = &below}, {.view = &high}}});
    *zero = lower_quantize(lower, ORUN_UINT8, &below, (struct quantization){scale, NULL}, ORUN_FLOAT32, 0);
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
