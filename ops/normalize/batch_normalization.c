/* BatchNormalization: a scale and a shift for each channel, from given statistics or from the batch's own. */
#include "kernels/convert.h"
#include "lower/elementwise.h"
#include "ops/normalize/batch_normalization_kernel.h"
#include "ops/normalize/normalize.h"

enum { SCALE = 1, BIAS, MEAN, VARIANCE, INPUTS };
enum { RUNNING_MEAN = 1, RUNNING_VARIANCE, SAVED_MEAN, SAVED_VARIANCE, OUTPUTS };

static bool wants_statistics(const struct node *node) {
    for (int i = RUNNING_MEAN; i < OUTPUTS; i++)
        if (node_output(node, i))
            return true;
    return false;
}

/* Before opset 14, the number of outputs says so. */
static bool is_training(const struct node *node) {
    return node->opset < 14 ? wants_statistics(node) : attribute_int(node, "training_mode", 0) != 0;
}

/* The statistics run along this many axes of x, from axis 1. */
static int feature_axes(const struct node *node, int rank) {
    return rank > 1 && !attribute_int(node, "spatial", 1) ? rank - 1 : 1;
}

static orun_status infer_statistic(struct rule *rule, struct fact *statistic) {
    struct fact *x = rule->inputs[0];
    if (attribute_int(rule->node, "spatial", 1))
        TRY(rule_rank(rule, statistic, 1));
    if (!fact_has_rank(x))
        return ORUN_OK;
    int count = feature_axes(rule->node, x->shape.rank);
    TRY(rule_rank(rule, statistic, count));
    /* A list has one channel. */
    return x->shape.rank == 1 ? rule_dim(rule, statistic, 0, 1)
                              : rule_same_dims(rule, x, 1, statistic, 0, count);
}

static orun_status infer(struct rule *rule) {
    if (wants_statistics(rule->node) && !is_training(rule->node))
        return RULE_FAIL(rule, "it has running statistics as outputs, but training_mode is 0");
    TRY(infer_same_shape(rule));
    TRY(rule_min_rank(rule, rule->inputs[0], 1));
    for (int i = 1; i < INPUTS; i++) {
        TRY(infer_statistic(rule, rule->inputs[i]));
        TRY(infer_statistic(rule, rule_output(rule, i)));
    }
    return ORUN_OK;
}

/* `c` may be NULL. */
static struct view map_channels(struct lowering *lower, const struct kernel *kernel, float constant,
                                const struct view *a, const struct view *b, const struct view *c) {
    struct view result = lower_new(lower, ORUN_FLOAT64, &a->shape);
    lower_map(lower,
              &(struct map_request){
                  kernel,
                  .operands = {{.view = &result}, {a, ORUN_FLOAT64}, {b, ORUN_FLOAT64}, {c, ORUN_FLOAT64}},
                  .constants = {constant}});
    return result;
}

/* Works out the factors and offsets while planning, if the inputs allow. No step then parts the operator from
 * the arithmetic before it. */
static bool fold_channels(struct lowering *lower, orun_type type, struct view *factors,
                          struct view *offsets) {
    struct fact *const *inputs = lower->rule->inputs;
    for (int i = SCALE; i < INPUTS; i++)
        if (!inputs[i]->data)
            return false;
    char *tables[] = {lower_table(lower, type, &inputs[SCALE]->shape, factors),
                      lower_table(lower, type, &inputs[SCALE]->shape, offsets)};
    int64_t count = tables[0] && tables[1] ? view_count(factors) : 0, size = (int64_t)orun_type_size(type);
    double epsilon = read_epsilon(lower->node);
    for (int64_t i = 0; i < count; i++) {
        double factor = batch_factor(fact_real(inputs[SCALE], i), fact_real(inputs[VARIANCE], i), epsilon);
        double offset = batch_offset(fact_real(inputs[BIAS], i), fact_real(inputs[MEAN], i), factor);
        convert(type, tables[0] + i * size, ORUN_FLOAT64, &factor, 1);
        convert(type, tables[1] + i * size, ORUN_FLOAT64, &offset, 1);
    }
    return true;
}

static struct view lower_inference(struct lowering *lower) {
    const struct view *const *inputs = lower->inputs, *x = inputs[0];
    orun_type type = type_for_compute(x->type);
    struct view factors, offsets;
    if (!fold_channels(lower, type, &factors, &offsets)) {
        factors = map_channels(lower, &batch_factors, read_epsilon(lower->node), inputs[SCALE],
                               inputs[VARIANCE], NULL);
        offsets = map_channels(lower, &batch_offsets, 0, inputs[BIAS], inputs[MEAN], &factors);
        factors = lower_as_type(lower, &factors, type);
        offsets = lower_as_type(lower, &offsets, type);
    }
    factors = along_channels(&factors, x->shape.rank);
    offsets = along_channels(&offsets, x->shape.rank);
    return lower_affine(lower, x, &factors, &offsets);
}

static struct view lower_training(struct lowering *lower) {
    const struct view *const *inputs = lower->inputs, *x = inputs[0];
    int rank = x->shape.rank;
    struct view scale = along_channels(inputs[SCALE], rank), bias = along_channels(inputs[BIAS], rank),
                batch[2];
    unsigned axes = axes_between(0, rank) & ~axes_between(1, 1 + feature_axes(lower->node, rank));
    struct view y =
        lower_normalize(lower, &(struct normalize_request){
                                   NORMALIZE_STANDARD, x, axes, .epsilon = read_epsilon(lower->node),
                                   .scale = &scale, .bias = &bias, .mean = &batch[0], .variance = &batch[1]});
    float momentum = attribute_float(lower->node, "momentum", 0.9F);
    for (int i = 0; i < 2; i++) {
        struct view saved = lower_reshape(lower, &batch[i], &inputs[MEAN]->shape);
        struct view running = map_channels(lower, &batch_running, momentum, inputs[MEAN + i], &saved, NULL);
        lower_output(lower, RUNNING_MEAN + i, &running);
        lower_output(lower, SAVED_MEAN + i, &saved);
    }
    return y;
}

static orun_status lower(struct lowering *lower) {
    struct view y = is_training(lower->node) ? lower_training(lower) : lower_inference(lower);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static double flops(const struct rule *rule) {
    return is_training(rule->node) ? normalization_flops(rule) : 2 * (double)fact_count(rule->inputs[0]);
}

#define BATCH_NORMALIZATION .name = "BatchNormalization", .infer = infer, .lower = lower, .flops = flops

const struct op op_batch_normalization_1 = {
    BATCH_NORMALIZATION,
    .since = 1,
    .until = 14,
    .inputs = "TTTTT",
    .outputs = "TT?T?T?T?",
    .types = TYPES({'T', IEEE_FLOATS, 1}),
    .attributes = "consumed_inputs:ints epsilon:float is_test:int momentum:float spatial:int",
};

const struct op op_batch_normalization_14 = {
    BATCH_NORMALIZATION,
    .since = 14,
    .until = 15,
    .inputs = "TTTUU",
    .outputs = "TU?U?",
    .types = TYPES({'T', FLOATS, 14}, {'U', FLOATS, 14}),
    .attributes = "epsilon:float momentum:float training_mode:int",
};

const struct op op_batch_normalization = {
    BATCH_NORMALIZATION,
    .since = 15,
    .inputs = "TSSUU",
    .outputs = "TU?U?",
    .types = TYPES({'T', FLOATS, 15}, {'S', FLOATS, 15}, {'U', FLOATS, 15}),
    .attributes = "epsilon:float momentum:float training_mode:int",
};
