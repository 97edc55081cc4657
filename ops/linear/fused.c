/* Activations by name, and the shape of a product with a residual. */
#include "ops/linear/fused.h"

#include <math.h>

orun_status read_activation(const struct rule *rule, struct activation *activation) {
    static const struct activation defaults[] = {
        {VECTOR_NONE, 0, 0},
        {VECTOR_CLAMP, 0, INFINITY},
        {VECTOR_CLAMP, -INFINITY, INFINITY},
        {VECTOR_LEAKY_RELU, 0.01F, 0},
        {VECTOR_SIGMOID, 0, 0},
        {VECTOR_TANH, 0, 0},
        {VECTOR_HARD_SIGMOID, 0.2F, 0.5F},
        {VECTOR_HARD_SWISH, 1.0F / 6, 0.5F},
        {VECTOR_SWISH, 1, 0},
        {VECTOR_GELU, 0, 0},
        {VECTOR_GELU_TANH, 0, 0},
        {VECTOR_ELU, 1, 0},
        {VECTOR_SOFTPLUS, 0, 0},
        {VECTOR_SOFTSIGN, 0, 0},
        {VECTOR_MISH, 0, 0},
        {VECTOR_THRESHOLDED_RELU, 1, 0},
    };
    const struct node *node = rule->node;
    int choice;
    TRY(attribute_choice(
        node, "activation",
        "Identity Relu Clip LeakyRelu Sigmoid Tanh HardSigmoid HardSwish Swish Gelu GeluTanh "
        "Elu Softplus Softsign Mish ThresholdedRelu",
        &choice, rule->error));
    *activation = defaults[choice];
    if (activation->op == VECTOR_CLAMP && activation->alpha == 0)
        return ORUN_OK; /* Relu takes no parameters */
    const struct attribute *list = attribute_find(node, "activation_params");
    activation->alpha = list && list->count > 0
                            ? list->floats[0]
                            : attribute_float(node, "activation_alpha", activation->alpha);
    activation->beta = list && list->count > 1 ? list->floats[1]
                                               : attribute_float(node, "activation_beta", activation->beta);
    return ORUN_OK;
}

struct fact *fused_product(struct rule *rule, int residual_input, struct fact *spare) {
    *spare = (struct fact){.type = rule->outputs[0]->type, .shape.rank = RANK_DYN};
    return rule_input(rule, residual_input) ? spare : rule->outputs[0];
}

orun_status infer_fused(struct rule *rule, int residual_input, struct fact *product) {
    struct activation activation;
    TRY(read_activation(rule, &activation));
    return infer_residual(rule, residual_input, product);
}

orun_status infer_residual(struct rule *rule, int residual_input, struct fact *product) {
    struct fact *addends[] = {product, rule_input(rule, residual_input)};
    return addends[1] ? rule_broadcast(rule, addends, 2, rule->outputs[0], 0) : ORUN_OK;
}
