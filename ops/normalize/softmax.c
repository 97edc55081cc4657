/* Softmax, LogSoftmax and Hardmax. Before opset 13 they take every axis from `axis` on as one. */
#include "lower/softmax.h"
#include "lower/reduce.h"
#include "ops/normalize/hardmax_kernel.h"

static orun_status read_axis(struct rule *rule, int *axis) {
    int64_t written = attribute_int(rule->node, "axis", rule->node->opset < 13 ? 1 : -1);
    int rank = rule->inputs[0]->shape.rank;
    *axis = rank;
    /* The first opset only splits the axes in two, and the second part may have none. */
    return rule->node->opset < 11 && written == rank ? ORUN_OK : rule_axis(rule, written, rank, axis);
}

static orun_status infer(struct rule *rule) {
    int axis;
    TRY(infer_same_shape(rule));
    return fact_has_rank(rule->inputs[0]) ? read_axis(rule, &axis) : ORUN_OK;
}

static orun_status lower(struct lowering *lower) {
    const enum normalization *kind = lower->node->op->data;
    const struct view *x = lower_input(lower, 0);
    int axis;
    TRY(read_axis(lower->rule, &axis));
    int end = lower->node->opset < 13 ? x->shape.rank : axis + 1;
    struct view y =
        lower_normalize(lower, &(struct normalize_request){*kind, x, .axes = axes_between(axis, end)});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

/* A tie goes to the first in row-major order, so the axes become one before any layout is chosen. */
static orun_status lower_hardmax(struct lowering *lower) {
    const struct view *x = lower_input(lower, 0);
    int axis, rank = x->shape.rank;
    TRY(read_axis(lower->rule, &axis));
    int end = lower->node->opset < 13 ? rank : axis + 1;
    orun_shape shape = {3,
                        {shape_product(&x->shape, 0, axis), shape_product(&x->shape, axis, end),
                         shape_product(&x->shape, end, rank)}};
    struct view lines = lower_reshape(lower, x, &shape);
    struct view peaks = lower_reduce(lower, REDUCE_FIRST_MAX, &lines, 1U << 1);
    struct view y = lower_new(lower, x->type, &shape), one = lower_scalar(lower, x->type, 1);
    struct hardmax_parameters parameters = {shape.dims[1], shape.dims[2], (int64_t)orun_type_size(x->type)};
    peaks = lower_dense(lower, &peaks, ORUN_INT64);
    lower_step(lower, &(struct step_request){&mark_peaks, PARAMETERS(parameters),
                                             .buffers = {&y, &peaks, &one}, .units = shape.dims[0]});
    y = lower_reshape(lower, &y, &x->shape);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static double flops(const struct rule *rule) {
    enum { PER_ELEMENT = 5 };
    return PER_ELEMENT * (double)fact_count(rule->inputs[0]);
}

#define SIGNATURE                                                                    \
    .since = 1, .inputs = "T", .outputs = "T", .types = TYPES(FLOAT_RULES('T', 13)), \
    .attributes = "axis:int", .infer = infer

const struct op op_softmax = {
    .name = "Softmax",
    SIGNATURE,
    .lower = lower,
    .flops = flops,
    .data = &(const enum normalization){NORMALIZE_SOFTMAX},
};

const struct op op_log_softmax = {
    .name = "LogSoftmax",
    SIGNATURE,
    .lower = lower,
    .flops = flops,
    .data = &(const enum normalization){NORMALIZE_LOG_SOFTMAX},
};

const struct op op_hardmax = {
    .name = "Hardmax",
    SIGNATURE,
    .lower = lower_hardmax,
};
