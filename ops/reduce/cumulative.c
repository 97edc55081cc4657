/* CumSum, CumProd and LogCumSumExp. */
#include "lower/lower.h"
#include "ops/reduce/cumulative_kernel.h"

/* An input where there is one, and otherwise an attribute. */
static int64_t given_axis(const struct rule *rule) {
    const struct fact *input = rule_input(rule, 1);
    return input ? fact_element(input, 0) : attribute_int(rule->node, "axis", 0);
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0];
    TRY(rule_single(rule, rule_input(rule, 1)));
    TRY(infer_same_shape(rule));
    TRY(rule_min_rank(rule, x, 1));
    int64_t axis = given_axis(rule);
    int normal;
    return fact_has_rank(x) && dim_known(axis) ? rule_axis(rule, axis, x->shape.rank, &normal) : ORUN_OK;
}

static orun_status lower_cumulative(struct lowering *lower, const struct kernel *kernel, orun_type type,
                                    bool product) {
    const struct view *input = lower_input(lower, 0);
    int axis;
    TRY(rule_axis(lower->rule, given_axis(lower->rule), input->shape.rank, &axis));
    struct layout layout = layout_of(input);
    struct view x = lower_in_layout(lower, input, type, layout);
    struct view y = lower_new_in(lower, type, &x.shape, layout);
    struct cumulative_parameters p = {.length = y.shape.dims[axis],
                                      .width = y.strides[axis],
                                      .product = product,
                                      .exclusive = attribute_int(lower->node, "exclusive", 0) != 0,
                                      .reverse = attribute_int(lower->node, "reverse", 0) != 0};
    int64_t items = view_count(&y) / p.length / p.width;
    double flops = kernel == &cumulative_log_sum_exp ? 600 : 32; /* for one element */
    lower_step(lower, &(struct step_request){kernel, PARAMETERS(p), .buffers = {&y, &x},
                                             .units = items * divide_up(p.width, CUMULATIVE_TILE),
                                             .scratch_bytes =
                                                 (size_t)min_i64(p.width, CUMULATIVE_TILE) * sizeof(double),
                                             .flops = flops * (double)view_count(&y)});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status lower_arithmetic(struct lowering *lower, bool product) {
    orun_type type = lower_type(lower, 0);
    type = type_in(type, FLOATS) ? type_for_compute(type) : type;
    const struct kernel *kernel = type == ORUN_FLOAT32        ? &cumulative_float32
                                  : type == ORUN_FLOAT64      ? &cumulative_float64
                                  : orun_type_size(type) == 4 ? &cumulative_int32
                                                              : &cumulative_int64;
    return lower_cumulative(lower, kernel, type, product);
}

static orun_status lower_sum(struct lowering *lower) {
    return lower_arithmetic(lower, false);
}

static orun_status lower_product(struct lowering *lower) {
    return lower_arithmetic(lower, true);
}

static orun_status lower_log_sum_exp(struct lowering *lower) {
    return lower_cumulative(lower, &cumulative_log_sum_exp, ORUN_FLOAT64, false);
}

static double flops(const struct rule *rule) {
    return (double)fact_count(rule->inputs[0]);
}

static const struct type_rule ACCUMULATED[] = {
    {'T', WIDE_INTEGERS | TYPE(FLOAT32) | TYPE(FLOAT64), 11}, {'T', FLOATS, 14}, {'A', INDEX_TYPES, 11}, {0}};

#define CUMULATIVE                                                                                   \
    .inputs = "TA", .outputs = "T", .types = ACCUMULATED, .attributes = "exclusive:int reverse:int", \
    .deciding_inputs = INPUT(1), .infer = infer, .flops = flops

const struct op op_cum_sum = {.name = "CumSum", .since = 11, CUMULATIVE, .lower = lower_sum};
const struct op op_cum_prod = {.name = "CumProd", .since = 26, CUMULATIVE, .lower = lower_product};

const struct op op_log_cum_sum_exp = {
    .name = "LogCumSumExp",
    .since = 29,
    .inputs = "T",
    .outputs = "T",
    .types = TYPES({'T', FLOATS, 29}),
    .attributes = "axis:int",
    .infer = infer,
    .lower = lower_log_sum_exp,
    .flops = flops,
};
