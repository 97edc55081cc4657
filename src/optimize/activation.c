/* Reads activations from nodes, and names them in fused ones. */
#include "optimize/activation.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* The default bounds are finite, so they clip the infinities. */
static bool read_bound(const struct node *clip, int input, const char *attribute, float sign, float *bound) {
    double number = attribute_float(clip, attribute, sign * FLT_MAX);
    if (node_input(clip, input) && !is_scalar(clip->inputs[input], &number))
        return false;
    *bound = (float)number;
    return !isnan(number);
}

bool activation_of(const struct node *node, struct named_activation *activation) {
    static const struct named_activation plain[] = {
        {"Relu", 0, {0}},          {"Sigmoid", 0, {0}},
        {"Tanh", 0, {0}},          {"Mish", 0, {0}},
        {"Softplus", 0, {0}},      {"HardSwish", 0, {0}},
        {"LeakyRelu", 1, {0.01F}}, {"Elu", 1, {1}},
        {"Swish", 1, {1}},         {"HardSigmoid", 2, {0.2F, 0.5F}},
    };
    for (size_t i = 0; i < COUNT_OF(plain); i++) {
        if (node_is(node, plain[i].name)) {
            *activation = plain[i];
            activation->parameters[0] = attribute_float(node, "alpha", plain[i].parameters[0]);
            activation->parameters[1] = attribute_float(node, "beta", plain[i].parameters[1]);
            return true;
        }
    }
    if (node_is(node, "Gelu")) {
        bool tanh = strcmp(attribute_string(node, "approximate", ""), "tanh") == 0;
        *activation = (struct named_activation){tanh ? "GeluTanh" : "Gelu", 0, {0}};
        return true;
    }
    if (node_named(node, "Activation")) {
        const struct attribute *list = attribute_find(node, "activation_params");
        *activation =
            (struct named_activation){attribute_string(node, "activation", ""), (int)list->count, {0}};
        memcpy(activation->parameters, list->floats, list->count * sizeof(float));
        return true;
    }
    *activation = (struct named_activation){"Clip", 2, {0}};
    return node_is(node, "Clip") && read_bound(node, 1, "min", -1, &activation->parameters[0]) &&
           read_bound(node, 2, "max", 1, &activation->parameters[1]);
}

void replace_with_activated(struct rewriter *rewriter, struct new_node node,
                            struct named_activation activation) {
    node.attributes[0] = string_attribute(rewriter, "activation", activation.name);
    node.attributes[1] =
        floats_attribute(rewriter, "activation_params", activation.parameters, activation.count);
    rewrite_replace(rewriter, rewrite_add(rewriter, &node));
}
