/* RandomUniform, RandomNormal, their Like forms, and Bernoulli. */
#include "ops/random/random.h"

#include <math.h>

static orun_status lower_uniform(struct lowering *lower) {
    double low = attribute_float(lower->node, "low", 0),
           width = attribute_float(lower->node, "high", 1) - low;
    orun_type type = lower_type(lower, 0);
    /* With no more digits than the type holds, a number in [0, 1) is not rounded up to 1. */
    int digits = type == ORUN_FLOAT64 ? 53 : type == ORUN_FLOAT32 ? 24 : type == ORUN_FLOAT16 ? 11 : 8;
    return lower_draw(lower, (struct draw){&draw_uniform, .parameters = {.offset = low,
                                                                         .scale = ldexp(width, -digits),
                                                                         .digits = digits}});
}

static orun_status lower_normal(struct lowering *lower) {
    return lower_draw(
        lower,
        (struct draw){&draw_normal, .parameters = {.offset = attribute_float(lower->node, "mean", 0),
                                                   .scale = attribute_float(lower->node, "scale", 1)}});
}

static orun_status lower_bernoulli(struct lowering *lower) {
    return lower_draw(lower, (struct draw){&draw_bernoulli, .x = lower->inputs[0]});
}

static orun_status infer_from_attributes(struct rule *rule) {
    const struct attribute *shape = attribute_find(rule->node, "shape");
    struct fact *y = rule->outputs[0];
    TRY(rule_dtype(rule, y, "dtype", ORUN_FLOAT32));
    TRY(rule_rank(rule, y, (int64_t)shape->count));
    for (int axis = 0; axis < y->shape.rank; axis++) {
        if (shape->ints[axis] < 0)
            return RULE_FAIL(rule, "'shape' holds the negative size %" PRId64, shape->ints[axis]);
        TRY(rule_dim(rule, y, axis, shape->ints[axis]));
    }
    return ORUN_OK;
}

static orun_status infer_like(struct rule *rule) {
    TRY(rule_dtype(rule, rule->outputs[0], "dtype", rule->inputs[0]->type));
    return infer_same_shape(rule);
}

#define RANDOM_OP(op_name, first, input, parameters, rule, lowerer, ...)                                     \
    {                                                                                                        \
        .name = (op_name), .since = (first), .inputs = (input), .outputs = "U", .types = TYPES(__VA_ARGS__), \
        .attributes = "dtype:int seed:float" parameters, .flags = OP_RANDOM, .infer = (rule),                \
        .lower = (lowerer)                                                                                   \
    }

#define LIKE_RULES {'T', CLASSIC_TYPES, 1}, {'T', TYPE(BFLOAT16), 22}, FLOAT_RULES('U', 22)

const struct op op_random_uniform = RANDOM_OP("RandomUniform", 1, "", " low:float high:float shape:ints!",
                                              infer_from_attributes, lower_uniform, FLOAT_RULES('U', 22));
const struct op op_random_normal = RANDOM_OP("RandomNormal", 1, "", " mean:float scale:float shape:ints!",
                                             infer_from_attributes, lower_normal, FLOAT_RULES('U', 22));
const struct op op_random_uniform_like =
    RANDOM_OP("RandomUniformLike", 1, "T", " low:float high:float", infer_like, lower_uniform, LIKE_RULES);
const struct op op_random_normal_like =
    RANDOM_OP("RandomNormalLike", 1, "T", " mean:float scale:float", infer_like, lower_normal, LIKE_RULES);
const struct op op_bernoulli = RANDOM_OP("Bernoulli", 15, "T", "", infer_like, lower_bernoulli,
                                         FLOAT_RULES('T', 22), {'U', FLOATS | INTEGERS | TYPE(BOOL), 15});
