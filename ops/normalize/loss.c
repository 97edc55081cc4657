/* NegativeLogLikelihoodLoss, and SoftmaxCrossEntropyLoss, which is that of a LogSoftmax. */
#include "lower/softmax.h"
#include "ops/normalize/loss_kernel.h"

static orun_status read_reduction(struct rule *rule, int *reduction) {
    return attribute_choice(rule->node, "reduction", "mean sum none", reduction, rule->error);
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0], *labels = rule->inputs[1], *weights = rule_input(rule, 2);
    int reduction;
    TRY(read_reduction(rule, &reduction));
    TRY(rule_ranks(rule, x, labels, -1));
    TRY(rule_min_rank(rule, x, 2));
    TRY(rule_same_dim(rule, x, 0, labels, 0));
    TRY(rule_same_dims(rule, x, 2, labels, 1, x->shape.rank - 2));
    TRY(rule_rank(rule, weights, 1));
    TRY(rule_same_dim(rule, x, 1, weights, 0));
    TRY(reduction == LOSS_NONE ? rule_same_shape(rule, labels, rule->outputs[0])
                               : rule_rank(rule, rule->outputs[0], 0));
    return rule_same_shape(rule, x, rule_output(rule, 1));
}

static orun_status lower_loss(struct lowering *lower, const struct view *log_probabilities) {
    const orun_shape *shape = &log_probabilities->shape;
    int64_t positions = shape_product(shape, 2, shape->rank);
    int reduction;
    TRY(read_reduction(lower->rule, &reduction));
    struct view x = lower_as_type(lower, log_probabilities, type_for_compute(log_probabilities->type));
    x = lower_reshape(lower, &x, &(orun_shape){3, {shape->dims[0], shape->dims[1], positions}});
    struct view labels = lower_dense(lower, lower_input(lower, 1), ORUN_INT64), weights;
    bool weighted = lower_input(lower, 2) != NULL;
    if (weighted)
        weights = lower_dense(lower, lower_input(lower, 2), ORUN_FLOAT64);
    struct view loss = lower_new(lower, ORUN_FLOAT64, lower_shape(lower, 0));
    struct loss_parameters parameters = {positions ? shape->dims[0] : 0,
                                         shape->dims[1],
                                         positions,
                                         .strides = {x.strides[0], x.strides[1], x.strides[2]},
                                         .ignored = attribute_int(lower->node, "ignore_index", 0),
                                         .ignores = attribute_find(lower->node, "ignore_index") != NULL,
                                         .wide = x.type == ORUN_FLOAT64,
                                         .reduction = (uint8_t)reduction};
    lower_step(lower, &(struct step_request){&likelihood_loss, PARAMETERS(parameters),
                                             .buffers = {&loss, &x, &labels, weighted ? &weights : NULL},
                                             .units = 1});
    lower_output(lower, 0, &loss);
    return ORUN_OK;
}

static orun_status lower_likelihood(struct lowering *lower) {
    return lower_loss(lower, lower_input(lower, 0));
}

static orun_status lower_cross_entropy(struct lowering *lower) {
    struct view log_probabilities = lower_normalize(
        lower, &(struct normalize_request){NORMALIZE_LOG_SOFTMAX, lower_input(lower, 0), .axes = 1U << 1});
    lower_output(lower, 1, &log_probabilities);
    return lower_loss(lower, &log_probabilities);
}

const struct op op_negative_log_likelihood_loss = {
    .name = "NegativeLogLikelihoodLoss",
    .since = 12,
    .inputs = "TIT?",
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 22), {'I', INDEX_TYPES, 12}),
    .attributes = "ignore_index:int reduction:string",
    .infer = infer,
    .lower = lower_likelihood,
};

const struct op op_softmax_cross_entropy_loss = {
    .name = "SoftmaxCrossEntropyLoss",
    .since = 12,
    .inputs = "TIT?",
    .outputs = "TT?",
    .types = TYPES(FLOAT_RULES('T', 13), {'I', INDEX_TYPES, 12}),
    .attributes = "ignore_index:int reduction:string",
    .infer = infer,
    .lower = lower_cross_entropy,
};
