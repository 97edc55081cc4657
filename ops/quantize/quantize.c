/* Quantizes and dequantizes views, and places scales and zero points along an axis. */
#include "ops/quantize/quantize.h"

#include "kernels/integer.h"
#include "ops/cast/cast.h"
#include "ops/elementwise/elementwise.h"
#include "ops/quantize/layer.h"
#include "ops/quantize/runs_kernel.h"

bool lower_runs(struct lowering *lower, const struct view *y, const struct view *x,
                struct quantization quantization) {
    enum { TILE = 4096, SHORTEST_RUN = 16 };
    bool quantizes = x->type == ORUN_FLOAT32;
    const struct view *reals = quantizes ? x : y, *bytes = quantizes ? y : x;
    if (reals->type != ORUN_FLOAT32 || !type_in(bytes->type, BYTE_INTEGERS) ||
        quantization.scale->type != ORUN_FLOAT32 || !view_count(y) ||
        (quantization.zero && quantization.zero->type != bytes->type))
        return false;
    struct view scales = view_broadcast(quantization.scale, &y->shape);
    struct view zeros = view_broadcast(quantization.zero ? quantization.zero : &(struct view){0}, &y->shape);
    struct runs_parameters p = {quantizes, bytes->type == ORUN_INT8, {0}};
    struct step_request step = {&recode_runs, &p, .buffers = {reals, bytes, &scales, &zeros},
                                .flops = 4 * (double)view_count(y)};
    loop_over_tiles(&p.loop, step.buffers, RUN_OPERANDS, TILE);
    const struct loop_axis *run = &p.loop.axes[p.loop.rank - 1];
    int64_t by_column = run->strides[RUN_SCALES];
    if (run->size < SHORTEST_RUN || run->strides[RUN_REALS] != 1 || run->strides[RUN_BYTES] != 1 ||
        (by_column && (quantizes || by_column != 1)) ||
        (quantization.zero && run->strides[RUN_ZEROS] != by_column))
        return false;
    if (!quantization.zero)
        lower_table(lower, bytes->type, &(orun_shape){1, {by_column ? run->step : 1}}, &zeros);
    step.parameter_bytes = bytes_through_loop(&p, &p.loop);
    step.units = loop_turns(&p.loop);
    lower_step(lower, &step);
    return true;
}

static struct view quantize_in_float32(struct lowering *lower, orun_type type, const struct view *x,
                                       struct quantization quantization) {
    struct view y = lower_new_in(lower, type, &x->shape, layout_of(x));
    if (lower_runs(lower, &y, x, quantization))
        return y;
    float levels = (float)(1 << type_bits(type));
    float low = type_in(type, TYPE(INT16) | TYPE(INT8) | TYPE(INT4) | TYPE(INT2)) ? -levels / 2 : 0;
    struct view zero = quantization.zero ? *quantization.zero : lower_scalar(lower, ORUN_FLOAT32, 0);
    lower_map(lower,
              &(struct map_request){type_bits(type) > 8 ? &map_quantize_to_16_bits : &map_quantize_float32,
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
    bool to_integers = type_in(type, SMALL_INTEGERS | INT4S | INT2S);
    if (to_integers && precision == ORUN_FLOAT32)
        return quantize_in_float32(lower, type, x, quantization);
    orun_type computed = type_for_compute(precision);
    struct view y = lower_as_type(lower, x, precision);
    struct view scale = lower_as_type(lower, quantization.scale, precision);
    y = lower_loops(lower, &divide_loops, computed, &y, &scale);
    /* A step of its own, as a chain would keep the quotient in float32, and could then round it otherwise. */
    y = lower_as_type(lower, &y, precision);
    if (to_integers && computed == ORUN_FLOAT32) {
        scale = lower_scalar(lower, ORUN_FLOAT32, 1);
        return quantize_in_float32(lower, type, &y, (struct quantization){&scale, quantization.zero});
    }
    if (to_integers)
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
