/* Quantizes and dequantizes views, and places scales and zero points along an axis. */
#include "ops/quantize/quantize.h"

#include "ops/cast/cast.h"
#include "ops/elementwise/elementwise.h"
#include "ops/quantize/layer.h"

extern const struct kernel map_round_float64;

static struct view quantize_to_bytes(struct lowering *lower, orun_type type, const struct view *x,
                                     struct quantization quantization) {
    float levels = (float)(1 << type_bits(type));
    float low = type_in(type, TYPE(INT8) | TYPE(INT4) | TYPE(INT2)) ? -levels / 2 : 0;
    struct view zero = quantization.zero ? *quantization.zero : lower_scalar(lower, ORUN_FLOAT32, 0);
    struct view y = lower_new_in(lower, type, &x->shape, layout_of(x));
    lower_map(lower, &(struct map_request){&map_quantize_float32,
                                           .operands = {{.view = &y},
                                                        {x, ORUN_FLOAT32},
                                                        {quantization.scale, ORUN_FLOAT32},
                                                        {&zero, ORUN_FLOAT32}},
                                           .constants = {low, low + levels - 1}});
    return y;
}

struct view lower_quantize(struct lowering *lower, orun_type type, const struct view *x,
                           struct quantization quantization, orun_type precision, unsigned flags) {
    static const struct elementwise round_loops = {VECTOR_ROUND, .float64 = &map_round_float64};
    bool to_bytes = type_in(type, BYTE_INTEGERS | INT4S | INT2S);
    if (to_bytes && precision == ORUN_FLOAT32)
        return quantize_to_bytes(lower, type, x, quantization);
    orun_type computed = type_for_compute(precision);
    struct view y = lower_as_type(lower, x, precision);
    struct view scale = lower_as_type(lower, quantization.scale, precision);
    y = lower_loops(lower, &divide_loops, computed, &y, &scale);
    /* A step of its own, as a chain would keep the quotient in float32, and could then round it otherwise. */
    y = lower_as_type(lower, &y, precision);
    if (to_bytes || type_in(type, INTEGERS))
        y = lower_loops(lower, &round_loops, computed, &y, NULL);
    if (quantization.zero)
        y = lower_loops(lower, &add_loops, computed, &y, quantization.zero);
    return lower_convert(lower, &y, type, flags | CONVERT_QUANTIZE);
}

struct view lower_center(struct lowering *lower, const struct view *x, const struct view *zero) {
    return !zero || lower_known_number(lower, zero) == 0
               ? *x
               : lower_vector(lower, ORUN_FLOAT32, VECTOR_SUBTRACT, x, zero, 0, 0);
}

struct view lower_dequantize(struct lowering *lower, orun_type type, const struct view *x,
                             struct quantization quantization) {
    struct view centered = lower_center(lower, x, quantization.zero);
    return lower_vector(lower, type, VECTOR_MULTIPLY, &centered, quantization.scale, 0, 0);
}

struct recoding lower_recoding(struct lowering *lower, struct view *x) {
    const float *codes = attribute_find(lower->node, "codes")->floats;
    bool has_sign = x->type == ORUN_INT8;
    if (has_sign)
        *x = lower_change_sign(lower, x);
    return (struct recoding){codes[CODE_X_ZERO] - (has_sign ? INT8_MIN : 0),
                             codes[CODE_X_SCALE] / codes[CODE_Y_SCALE],
                             .y_zero = (int32_t)codes[CODE_Y_ZERO]};
}

struct view along_axis(struct view parameter, int trailing) {
    if (view_count(&parameter) == 1)
        parameter.shape.rank = 0;
    while (parameter.shape.rank && parameter.shape.rank <= trailing)
        parameter = view_insert_axis(&parameter, 1, 1);
    return parameter;
}

const struct view *lower_axis_parameter(const struct lowering *lower, int input, int trailing,
                                        struct view *view) {
    if (!lower_input(lower, input))
        return NULL;
    *view = along_axis(*lower->inputs[input], trailing);
    return view;
}

bool surely_not_single(const struct fact *fact) {
    for (int axis = 0; fact && axis < fact->shape.rank; axis++)
        if (dim_known(fact->shape.dims[axis]) && fact->shape.dims[axis] != 1)
            return true;
    return false;
}

orun_status rule_axis_parameter(struct rule *rule, struct fact *parameter, struct fact *x, int64_t axis) {
    if (!surely_not_single(parameter) || !fact_has_rank(x))
        return ORUN_OK;
    int normal;
    TRY(rule_axis(rule, axis, x->shape.rank, &normal));
    TRY(rule_rank(rule, parameter, 1));
    return rule_same_dim(rule, parameter, 0, x, normal);
}
