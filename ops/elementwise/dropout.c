/* Dropout, which is the identity unless an input asks for training. */
#include "ops/elementwise/elementwise.h"

#include "ops/random/random.h"

enum { RATIO = 1, TRAINING = 2 }; /* inputs */

static orun_status infer_dropout(struct rule *rule) {
    TRY(rule_single(rule, rule_input(rule, RATIO)));
    TRY(rule_single(rule, rule_input(rule, TRAINING)));
    TRY(infer_same_shape(rule));
    return rule_same_shape(rule, rule->inputs[0], rule_output(rule, 1));
}

static orun_status lower_training(struct lowering *lower) {
    struct view half = lower_scalar(lower, ORUN_FLOAT64, 0.5),
                mask = lower_new(lower, ORUN_BOOL, lower_shape(lower, 0));
    const struct view *ratio = lower_input(lower, RATIO);
    lower_output(lower, 1, &mask);
    return lower_draw(lower, (struct draw){&draw_dropout, .x = lower->inputs[0],
                                           .ratio = ratio ? ratio : &half, .mask = &mask});
}

static orun_status lower_dropout(struct lowering *lower) {
    if (lower_input(lower, TRAINING) && fact_element(lower->rule->inputs[TRAINING], 0))
        return lower_training(lower);
    lower_output(lower, 0, lower->inputs[0]);
    if (lower_wants(lower, 1)) {
        struct view one = lower_scalar(lower, lower_type(lower, 1), 1);
        struct view mask = view_broadcast(&one, lower_shape(lower, 1));
        lower_output(lower, 1, &mask);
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
};
