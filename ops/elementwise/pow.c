/* Pow. The constant exponents that models use become vector multiplies and roots. */
#include "ops/elementwise/elementwise.h"

#include <math.h>

extern const struct kernel map_power_float32, map_power_float64, map_power_int64, map_power_uint64;

static orun_status infer_pow(struct rule *rule) {
    if (rule->node->opset < 12 && rule->inputs[0]->type)
        TRY(rule_type(rule, rule->inputs[1], rule->inputs[0]->type));
    return rule_binary_shapes(rule);
}

static bool is_easy(double exponent) {
    double size = fabs(exponent);
    return size == 0.5 || size == 1 || size == 2 || size == 3 || size == 4;
}

/* The reciprocal comes first, so that no partial result overflows unless the power does. */
static struct view easy_power(struct lowering *lower, struct view x, double exponent) {
    double size = fabs(exponent);
    if (size == 0.5)
        x = lower_vector(lower, ORUN_FLOAT32, VECTOR_HALF_POWER, &x, NULL, 0, 0);
    if (exponent < 0)
        x = lower_vector(lower, ORUN_FLOAT32, VECTOR_RECIPROCAL, &x, NULL, 0, 0);
    struct view result = x;
    for (int factors = 1; factors < size; factors++)
        result = lower_vector(lower, ORUN_FLOAT32, VECTOR_MULTIPLY, &result, &x, 0, 0);
    return view_broadcast(&result, lower_shape(lower, 0));
}

static struct view any_power(struct lowering *lower, const struct view *base, const struct view *exponent) {
    const struct kernel *kernel = &map_power_float64;
    orun_type computed = ORUN_FLOAT64;
    if (type_in(base->type, INTEGERS) && type_in(exponent->type, INTEGERS)) {
        computed = type_for_compute(exponent->type);
        kernel = computed == ORUN_INT64 ? &map_power_int64 : &map_power_uint64;
    } else if (type_for_compute(base->type) == ORUN_FLOAT32 &&
               type_for_compute(exponent->type) == ORUN_FLOAT32) {
        computed = ORUN_FLOAT32;
        kernel = &map_power_float32;
    }
    struct view result =
        lower_new_like(lower, base->type, lower_shape(lower, 0), (const struct view *[]){base, exponent}, 2);
    lower_map(lower, &(struct map_request){
                         kernel, .operands = {{&result, computed}, {base, computed}, {exponent, computed}},
                         .flops = LIBM_FLOPS});
    return result;
}

static orun_status lower_pow(struct lowering *lower) {
    const struct view *base = lower->inputs[0];
    struct view exponent = lower_second_input(lower);
    double constant = lower_known_number(lower, &exponent);
    struct view result = type_for_compute(base->type) == ORUN_FLOAT32 && is_easy(constant)
                             ? easy_power(lower, *base, constant)
                             : any_power(lower, base, &exponent);
    lower_output(lower, 0, &result);
    return ORUN_OK;
}

const struct op op_pow = {
    .name = "Pow",
    .since = 1,
    .inputs = "TU",
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 13), {'T', INDEX_TYPES, 12}, FLOAT_RULES('U', 15), {'U', INTEGERS, 12}),
    .attributes = OLD_BROADCAST,
    .infer = infer_pow,
    .lower = lower_pow,
};
