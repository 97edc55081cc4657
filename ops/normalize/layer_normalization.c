/* LayerNormalization and RMSNormalization, over every axis from `axis` on. */
#include "ops/normalize/normalize.h"

static orun_status read_axis(struct rule *rule, int *axis) {
    return rule_axis(rule, attribute_int(rule->node, "axis", -1), rule->inputs[0]->shape.rank, axis);
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0];
    orun_type stash;
    TRY(read_stash_type(rule, &stash));
    TRY(infer_same_shape(rule));
    for (int i = 1; i < 3; i++) {
        TRY(rule_broadcasts_to(rule, rule_input(rule, i), x));
        TRY(rule_type(rule, rule_output(rule, i), stash));
        TRY(rule_ranks(rule, x, rule_output(rule, i), 0));
    }
    if (!fact_has_rank(x))
        return ORUN_OK;
    int first;
    TRY(read_axis(rule, &first));
    for (int i = 1; i < 3; i++) {
        TRY(rule_same_dims(rule, x, 0, rule_output(rule, i), 0, first));
        for (int axis = first; axis < x->shape.rank; axis++)
            TRY(rule_dim(rule, rule_output(rule, i), axis, 1));
    }
    return ORUN_OK;
}

static orun_status lower(struct lowering *lower) {
    const enum normalization *kind = lower->node->op->data;
    int inverse = *kind == NORMALIZE_RMS ? 1 : 2; /* that form has no mean */
    struct view results[3];
    struct normalize_request request = {*kind,
                                        lower_input(lower, 0),
                                        .epsilon = read_epsilon(lower->node),
                                        .scale = lower_input(lower, 1),
                                        .bias = lower_input(lower, 2),
                                        .mean = inverse != 1 && lower_wants(lower, 1) ? &results[1] : NULL,
                                        .inverse = lower_wants(lower, inverse) ? &results[inverse] : NULL};
    int first;
    TRY(read_axis(lower->rule, &first));
    TRY(choose_computed_type(lower->rule, &request.computed));
    request.axes = axes_between(first, request.x->shape.rank);
    results[0] = lower_normalize(lower, &request);
    for (int i = 0; i < 3; i++)
        lower_output(lower, i, &results[i]);
    return ORUN_OK;
}

const struct op op_layer_normalization = {
    .name = "LayerNormalization",
    .since = 17,
    .inputs = "TTT?",
    .outputs = "TU?U?",
    .types = TYPES({'T', FLOATS, 17}, {'U', TYPE(FLOAT32) | TYPE(BFLOAT16), 17}),
    .attributes = "axis:int epsilon:float stash_type:int",
    .infer = infer,
    .lower = lower,
    .flops = normalization_flops,
    .data = &(const enum normalization){NORMALIZE_STANDARD},
};

const struct op op_rms_normalization = {
    .name = "RMSNormalization",
    .since = 23,
    .inputs = "TV",
    .outputs = "V",
    .types = TYPES({'T', FLOATS, 23}, {'V', FLOATS, 23}),
    .attributes = "axis:int epsilon:float stash_type:int",
    .infer = infer,
    .lower = lower,
    .flops = normalization_flops,
    .data = &(const enum normalization){NORMALIZE_RMS},
};

/* ONNX Runtime's name for RMSNormalization, which it puts in the default domain. */
const struct op op_simplified_layer_normalization = {
    .name = "SimplifiedLayerNormalization",
    .since = 1,
    .inputs = "TV",
    .outputs = "VU?",
    .types = TYPES({'T', FLOATS, 1}, {'V', FLOATS, 1}, {'U', TYPE(FLOAT32) | TYPE(FLOAT64), 1}),
    .attributes = "axis:int epsilon:float stash_type:int",
    .infer = infer,
    .lower = lower,
    .flops = normalization_flops,
    .data = &(const enum normalization){NORMALIZE_RMS},
};
