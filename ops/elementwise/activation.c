/* The activation functions. Clip has a file of its own, and Tanh is in function.c. */
#include "ops/elementwise/elementwise.h"

#include <math.h>
#include <string.h>

extern const struct kernel map_leaky_relu_float64, map_thresholded_relu_float64, map_shrink_float64,
    map_sigmoid_float64, map_hard_sigmoid_float64, map_hard_swish_float64, map_swish_float64,
    map_gelu_float64, map_gelu_tanh_float64, map_elu_float64, map_selu_float64, map_celu_float64,
    map_softplus_float64, map_softsign_float64, map_mish_float64, map_prelu_float64, map_relu_int8,
    map_relu_int32, map_relu_int64, map_prelu_int64, map_prelu_uint64;

const struct op op_relu = {
    .name = "Relu",
    .since = 1,
    UNARY,
    .types = TYPES(FLOAT_RULES('T', 13), {'T', SIGNED_INTEGERS, 14}),
    .attributes = CONSUMED_INPUTS,
    LOOPS(VECTOR_CLAMP, .float64 = &map_relu_float64, .int8 = &map_relu_int8, .int32 = &map_relu_int32,
          .int64 = &map_relu_int64, .beta.fallback = INFINITY),
};

const struct op op_leaky_relu = {
    .name = "LeakyRelu",
    .since = 1,
    FLOAT_FUNCTION(16),
    .attributes = "alpha:float " CONSUMED_INPUTS,
    LOOPS(VECTOR_LEAKY_RELU, .float64 = &map_leaky_relu_float64, .alpha = {"alpha", 0.01F}),
};

const struct op op_thresholded_relu = {
    .name = "ThresholdedRelu",
    .since = 10,
    FLOAT_FUNCTION(22),
    .attributes = "alpha:float",
    LOOPS(VECTOR_THRESHOLDED_RELU, .float64 = &map_thresholded_relu_float64, .alpha = {"alpha", 1}),
};

const struct op op_shrink = {
    .name = "Shrink",
    .since = 9,
    UNARY,
    .types = TYPES({'T', IEEE_FLOATS | INTEGERS, 9}),
    .attributes = "lambd:float bias:float",
    LOOPS(VECTOR_SHRINK, .float64 = &map_shrink_float64, .alpha = {"lambd", 0.5F}, .beta = {"bias", 0}),
};

const struct op op_sigmoid = {
    .name = "Sigmoid",
    .since = 1,
    FLOAT_FUNCTION(13),
    .attributes = CONSUMED_INPUTS,
    LOOPS(VECTOR_SIGMOID, .float64 = &map_sigmoid_float64),
};

const struct op op_hard_sigmoid = {
    .name = "HardSigmoid",
    .since = 1,
    FLOAT_FUNCTION(22),
    .attributes = "alpha:float beta:float " CONSUMED_INPUTS,
    LOOPS(VECTOR_HARD_SIGMOID, .float64 = &map_hard_sigmoid_float64, .alpha = {"alpha", 0.2F},
          .beta = {"beta", 0.5F}),
};

const struct op op_hard_swish = {
    .name = "HardSwish",
    .since = 14,
    FLOAT_FUNCTION(22),
    LOOPS(VECTOR_HARD_SWISH, .float64 = &map_hard_swish_float64, .alpha.fallback = 1.0F / 6,
          .beta.fallback = 0.5F),
};

const struct elementwise swish_loops = {VECTOR_SWISH, .float64 = &map_swish_float64, .alpha = {"alpha", 1}};

const struct op op_swish = {
    .name = "Swish",
    .since = 24,
    FLOAT_FUNCTION(24),
    .attributes = "alpha:float",
    .data = &swish_loops,
};

const struct op op_elu = {
    .name = "Elu",
    .since = 1,
    FLOAT_FUNCTION(22),
    .attributes = "alpha:float " CONSUMED_INPUTS,
    LOOPS(VECTOR_ELU, .float64 = &map_elu_float64, .alpha = {"alpha", 1}),
};

/* Its defaults had fewer digits. */
const struct op op_selu_1 = {
    .name = "Selu",
    .since = 1,
    .until = 6,
    FLOAT_FUNCTION(22),
    .attributes = "alpha:float gamma:float " CONSUMED_INPUTS,
    LOOPS(VECTOR_SELU, .float64 = &map_selu_float64, .alpha = {"alpha", 1.6732F}, .beta = {"gamma", 1.0507F}),
};

const struct op op_selu = {
    .name = "Selu",
    .since = 6,
    FLOAT_FUNCTION(22),
    .attributes = "alpha:float gamma:float",
    LOOPS(VECTOR_SELU, .float64 = &map_selu_float64, .alpha = {"alpha", 1.67326319F},
          .beta = {"gamma", 1.05070102F}),
};

const struct op op_celu = {
    .name = "Celu",
    .since = 12,
    UNARY,
    .types = TYPES({'T', TYPE(FLOAT32), 12}, {'T', FLOATS, 28}),
    .attributes = "alpha:float",
    LOOPS(VECTOR_CELU, .float64 = &map_celu_float64, .alpha = {"alpha", 1}),
};

const struct op op_softplus = {
    .name = "Softplus",
    .since = 1,
    FLOAT_FUNCTION(22),
    LOOPS(VECTOR_SOFTPLUS, .float64 = &map_softplus_float64),
};

const struct op op_softsign = {
    .name = "Softsign",
    .since = 1,
    FLOAT_FUNCTION(22),
    LOOPS(VECTOR_SOFTSIGN, .float64 = &map_softsign_float64),
};

const struct op op_mish = {
    .name = "Mish",
    .since = 18,
    FLOAT_FUNCTION(22),
    LOOPS(VECTOR_MISH, .float64 = &map_mish_float64),
};

static orun_status infer_gelu(struct rule *rule) {
    int approximate;
    TRY(attribute_choice(rule->node, "approximate", "none tanh", &approximate, rule->error));
    return infer_same_shape(rule);
}

const struct elementwise *gelu_loops(const struct node *node) {
    static const struct elementwise loops[] = {{VECTOR_GELU, .float64 = &map_gelu_float64},
                                               {VECTOR_GELU_TANH, .float64 = &map_gelu_tanh_float64}};
    return &loops[strcmp(attribute_string(node, "approximate", ""), "tanh") == 0];
}

static orun_status lower_gelu(struct lowering *lower) {
    return lower_with(lower, gelu_loops(lower->node));
}

const struct op op_gelu = {
    .name = "Gelu",
    .since = 20,
    .inputs = "T",
    .outputs = "T",
    .types = TYPES({'T', FLOATS, 20}),
    .attributes = "approximate:string",
    .infer = infer_gelu,
    .lower = lower_gelu,
};

static orun_status infer_prelu(struct rule *rule) {
    if (rule->node->opset < 7)
        return rule_binary_shapes(rule);
    TRY(infer_same_shape(rule));
    return rule_broadcasts_to(rule, rule->inputs[1], rule->inputs[0]);
}

const struct op op_prelu = {
    .name = "PRelu",
    .since = 1,
    .inputs = "TT",
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 16), {'T', WIDE_INTEGERS, 9}),
    .attributes = CONSUMED_INPUTS,
    .infer = infer_prelu,
    .lower = lower_elementwise,
    LOOPS(VECTOR_PRELU, .float64 = &map_prelu_float64, .int64 = &map_prelu_int64,
          .uint64 = &map_prelu_uint64),
};
