/* HannWindow, HammingWindow and BlackmanWindow. Each is a sum of cosines, worked out when the plan is made.
 */
#include "ops/signal/signal.h"

#include <math.h>

/* The window is constant - first * cos(t) + second * cos(2t). */
struct cosines {
    double constant, first, second;
};

static orun_status infer(struct rule *rule) {
    int64_t size = DIM_DYN;
    TRY(rule_dtype(rule, rule->outputs[0], "output_datatype", ORUN_FLOAT32));
    TRY(read_count(rule, 0, "size", 0, &size));
    return rule_shape(rule, rule->outputs[0], &(orun_shape){1, {size}});
}

static double coefficient(const struct node *node, const char *attribute, double fallback) {
    return attribute_find(node, attribute) ? attribute_float(node, attribute, 0) : fallback;
}

static orun_status lower(struct lowering *lower) {
    const struct cosines *usual = lower->node->op->data;
    double constant = coefficient(lower->node, "alpha", usual->constant),
           first = coefficient(lower->node, "beta", usual->first);
    int64_t size = lower_shape(lower, 0)->dims[0], period = size - !attribute_int(lower->node, "periodic", 1);
    struct view y;
    double *window = lower_table(lower, ORUN_FLOAT64, lower_shape(lower, 0), &y);
    for (int64_t i = 0; window && i < size; i++) {
        double angle = 2 * M_PI * ((double)i / (double)period);
        window[i] = constant + usual->second * cos(2 * angle) - first * cos(angle);
    }
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

#define WINDOW(more_attributes, ...)                                                                     \
    .inputs = "I", .outputs = "T", .types = TYPES({'I', INDEX_TYPES, 17}, {'T', FLOATS | INTEGERS, 17}), \
    .attributes = "output_datatype:int periodic:int" more_attributes, .deciding_inputs = INPUT(0),       \
    .infer = infer, .lower = lower, .data = (const struct cosines[]) {                                   \
        { __VA_ARGS__ }                                                                                  \
    }

const struct op op_hann_window = {.name = "HannWindow", .since = 17, WINDOW("", 0.5, 0.5, 0)};
const struct op op_blackman_window = {.name = "BlackmanWindow", .since = 17, WINDOW("", 0.42, 0.5, 0.08)};
const struct op op_hamming_window_17 = {
    .name = "HammingWindow", .since = 17, .until = 29, WINDOW("", 25.0 / 46, 21.0 / 46, 0)};
const struct op op_hamming_window = {
    .name = "HammingWindow", .since = 29, WINDOW(" alpha:float beta:float", 0.54, 0.46, 0)};
