/* Dropout, which is the identity unless an input asks for training. */
#include "ops/elementwise/elementwise.h"

#include "kernels/convert.h"
#include "ops/random/random.h"

enum { RATIO = 1, TRAINING = 2 }; /* inputs */

static orun_status infer_dropout(struct rule *rule) {
    struct fact *training = rule_input(rule, TRAINING);
    TRY(rule_single(rule, rule_input(rule, RATIO)));
    TRY(rule_single(rule, training));
    /* A plan leaves the shapes open for training, which hands the node to `run`. */
    if (!rule->symbols && training && fact_element(training, 0))
        return ORUN_OK;
    TRY(infer_same_shape(rule));
    return rule_same_shape(rule, rule->inputs[0], rule_output(rule, 1));
}

static orun_status lower_dropout(struct lowering *lower) {
    lower_output(lower, 0, lower->inputs[0]);
    if (lower_wants(lower, 1)) {
        struct view one = lower_scalar(lower, lower_type(lower, 1), 1);
        struct view mask = view_broadcast(&one, lower_shape(lower, 1));
        lower_output(lower, 1, &mask);
    }
    return ORUN_OK;
}

static orun_status run_dropout(struct host *host) {
    const orun_value *input = host->inputs[0];
    double ratio = host_input(host, RATIO) ? tensor_real(host->inputs[RATIO], 0) : 0.5;
    if (!(ratio >= 0 && ratio < 1))
        return HOST_FAIL(host, "ratio is %g, but must be at least 0 and below 1", ratio);
    struct random *random;
    void *output, *mask;
    TRY(random_of_node(host, &random));
    TRY(host_tensor(host, 0, input->type, &input->shape, &output));
    TRY(host_tensor(host, 1, ORUN_BOOL, &input->shape, &mask));
    double scale = 1 / (1 - ratio);
    size_t size = orun_type_size(input->type);
    for (int64_t i = 0, count = shape_count(&input->shape); i < count; i++) {
        bool kept = random_unit(random) >= ratio;
        ((uint8_t *)mask)[i] = kept;
        double element = scale * tensor_real(input, i) * kept;
        convert(input->type, (char *)output + (size_t)i * size, ORUN_FLOAT64, &element, 1);
    }
    return ORUN_OK;
}

#define DROPOUT .name = "Dropout", .infer = infer_dropout, .lower = lower_dropout
#define FOR_INFERENCE                                              \
    DROPOUT, .inputs = "T", .types = TYPES({'T', IEEE_FLOATS, 1}), \
             .attributes = "ratio:float is_test:int " CONSUMED_INPUTS

const struct op op_dropout_1 = {FOR_INFERENCE, .since = 1, .until = 10, .outputs = "TT?"};
const struct op op_dropout_10 = {FOR_INFERENCE, .since = 10, .until = 12, .outputs = "Tb?"};

const struct op op_dropout = {
    DROPOUT,
    .since = 12,
    .inputs = "TU?b?",
    .outputs = "Tb?",
    .types = TYPES(FLOAT_RULES('T', 13), {'T', FLOAT8S, 22}, FLOAT_RULES('U', 22), {'U', FLOAT8S, 22}),
    .attributes = "seed:int",
    .deciding_inputs = INPUT(TRAINING),
    .flags = OP_RANDOM,
    .run = run_dropout,
};
