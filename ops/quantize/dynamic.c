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
static struct view range_end(struct lowering *lower, enum reducer reducer, float low, float high) {
    const struct view *x = lower->inputs[0];
    struct view end = lower_reduce(lower, reducer, x, axes_between(0, x->shape.rank));
    end.shape.rank = 0;
    return lower_vector(lower, ORUN_FLOAT32, VECTOR_CLAMP, &end, NULL, low, high);
}

static orun_status lower(struct lowering *lower) {
    struct view low = range_end(lower, REDUCE_MIN, -INFINITY, 0),
                high = range_end(lower, REDUCE_MAX, 0, INFINITY);
    struct view below = lower_vector(lower, ORUN_FLOAT32, VECTOR_NEGATE, &low, NULL, 0, 0);
    struct view scale = lower_new(lower, ORUN_FLOAT32, &low.shape);
    lower_map(lower,
              &(struct map_request){&map_scale_of_range,
                                    .operands = {{.view = &scale}, {.view = &below}, {.view = &high}}});
    struct view zero =
        lower_quantize(lower, ORUN_UINT8, &below, (struct quantization){&scale, NULL}, ORUN_FLOAT32, 0);
    struct view y = lower_quantize(lower, ORUN_UINT8, lower->inputs[0], (struct quantization){&scale, &zero},
                                   ORUN_FLOAT32, 0);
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
