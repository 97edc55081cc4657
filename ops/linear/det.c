/* Det. */
#include "lower/lower.h"

extern const struct kernel determinant;

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    TRY(rule_min_rank(rule, x, 2));
    TRY(rule_ranks(rule, x, y, -2));
    TRY(rule_same_dim(rule, x, -2, x, -1));
    return fact_has_rank(y) ? rule_same_dims(rule, x, 0, y, 0, y->shape.rank) : ORUN_OK;
}

static orun_status lower(struct lowering *lower) {
    const orun_shape *shape = &lower->inputs[0]->shape;
    int64_t size = shape->dims[shape->rank - 1];
    struct view work = lower_new(lower, ORUN_FLOAT64, shape),
                y = lower_new(lower, ORUN_FLOAT64, lower_shape(lower, 0));
    lower_copy(lower, &work, lower->inputs[0]);
    lower_step(lower, &(struct step_request){&determinant, PARAMETERS(size), .buffers = {&y, &work},
                                             .units = view_count(&y),
                                             .flops = 8 * (double)view_count(&work) * (double)size});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_det = {
    .name = "Det",
    .since = 11,
    .inputs = "T",
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 22)),
    .infer = infer,
    .lower = lower,
};
