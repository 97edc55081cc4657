/* Pow. The constant exponents that models use become multiplies and roots. */
#include "ops/elementwise/elementwise.h"

#include <math.h>

extern const struct kernel map_narrow_power, map_cube_float64, map_power_float64, map_power_int64,
    map_power_uint64;

static orun_status infer_pow(struct rule *rule) {
    if (rule->node->opset < 12 && rule->inputs[0]->type)
        TRY(rule_type(rule, rule->inputs[1], rule->inputs[0]->type));
    return rule_binary_shapes(rule);
}

static bool is_easy(double exponent, orun_type computed) {
    double size = computed == ORUN_FLOAT32 ? fabs(exponent) : exponent;
    return size == 1 || size == 2 || size == 3 || size == 4 || (size == 0.5 && computed == ORUN_FLOAT32);
}

/* The reciprocal comes first, so that no partial result overflows unless the power does. */
static struct view easy_power(struct lowering *lower, struct view x, double exponent) {
    static const struct elementwise cube_loops = {.float64 = &map_cube_float64};
    orun_type type = type_in(x.type, FLOATS) ? type_for_compute(x.type) : x.type;
    double size = fabs(exponent);
    if (size == 3 && type == ORUN_FLOAT64)
        return lower_loops(lower, &cube_loops, type, &x, NULL);
    if (size == 0.5)
        x = lower_vector(lower, type, VECTOR_HALF_POWER, &x, NULL, 0, 0);
    if (exponent < 0)
        x = lower_vector(lower, type, VECTOR_RECIPROCAL, &x, NULL, 0, 0);
    struct view result = x;
    for (int factors = 1; factors < size; factors++)
        result = lower_loops(lower, &multiply_loops, type, &result, &x);
    return result;
}

struct view lower_power(struct lowering *lower, const struct view *base, const struct view *exponent) {
    orun_shape shape = shape_broadcast(&base->shape, &exponent->shape);
    orun_type computed = type_for_compute(base->type), exponents = type_for_compute(exponent->type);
    double constant = lower_known_number(lower, exponent);
    if (is_easy(constant, computed)) {
        struct view result = easy_power(lower, *base, constant);
        return view_broadcast(&result, &shape);
    }
    const struct kernel *kernel =
        computed == ORUN_FLOAT32 && exponents == ORUN_FLOAT32 ? &map_narrow_power : &map_power_float64;
    if (type_in(computed, INTEGERS) && type_in(exponents, INTEGERS)) {
        computed = exponents;
        kernel = computed == ORUN_INT64 ? &map_power_int64 : &map_power_uint64;
    } else {
        computed = ORUN_FLOAT64;
    }
    struct view result =
        lower_new_like(lower, base->type, &shape, (const struct view *[]){base, exponent}, 2);
    lower_map(lower, &(struct map_request){
                         kernel, .operands = {{&result, computed}, {base, computed}, {exponent, computed}},
                         .flops = LIBM_FLOPS});
    return result;
}

static orun_status lower_pow(struct lowering *lower) {
    struct view exponent = lower_second_input(lower),
                result = lower_power(lower, lower->inputs[0], &exponent);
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
