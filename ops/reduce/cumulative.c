/* CumSum and CumProd. */
#include "lower/lower.h"
#include "ops/reduce/cumulative_kernel.h"

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0], *given = rule->inputs[1];
    TRY(rule_single(rule, given));
    TRY(infer_same_shape(rule));
    TRY(rule_min_rank(rule, x, 1));
    int64_t axis = fact_element(given, 0);
    int normal;
    return fact_has_rank(x) && dim_known(axis) ? rule_axis(rule, axis, x->shape.rank, &normal) : ORUN_OK;
}

static orun_status lower_cumulative(struct lowering *lower, bool product) {
    const struct view *input = lower_input(lower, 0);
    int axis;
    TRY(rule_axis(lower->rule, fact_element(lower->rule->inputs[1], 0), input->shape.rank, &axis));
    orun_type type = type_for_compute(input->type);
    struct layout layout = layout_of(input);
    struct view x = lower_in_layout(lower, input, type, layout);
    struct view y = lower_new_in(lower, type, &x.shape, layout);
    struct cumulative_parameters p = {.length = y.shape.dims[axis],
                                      .width = y.strides[axis],
                                      .product = product,
                                      .exclusive = attribute_int(lower->node, "exclusive", 0) != 0,
                                      .reverse = attribute_int(lower->node, "reverse", 0) != 0};
    const struct kernel *kernel = type == ORUN_FLOAT32   ? &cumulative_float32
                                  : type == ORUN_FLOAT64 ? &cumulative_float64
                                                         : &cumulative_integer;
    int64_t items = view_count(&y) / p.length / p.width;
    lower_step(lower, &(struct step_request){kernel, PARAMETERS(p), .buffers = {&y, &x},
                                             .units = items * divide_up(p.width, CUMULATIVE_TILE),
                                             .flops = 32 * (double)view_count(&y)});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status lower_sum(struct lowering *lower) {
    return lower_cumulative(lower, false);
}

static orun_status lower_product(struct lowering *lower) {
    return lower_cumulative(lower, true);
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
