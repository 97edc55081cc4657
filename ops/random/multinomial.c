/* Multinomial, which draws classes from rows of unnormalized log-probabilities. */
#include "kernels/clamp_size.h"
#include "ops/random/random.h"

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    int64_t samples = attribute_int(rule->node, "sample_size", 1);
    if (samples < 0)
        return RULE_FAIL(rule, "'sample_size' is %" PRId64 ", but must not be negative", samples);
    TRY(rule_dtype(rule, y, "dtype", ORUN_INT32));
    TRY(rule_rank(rule, x, 2));
    TRY(rule_rank(rule, y, 2));
    TRY(rule_same_dim(rule, x, 0, y, 0));
    return rule_dim(rule, y, 1, samples);
}

static orun_status lower(struct lowering *lower) {
    const struct view *x = lower->inputs[0];
    return lower_draw(lower,
                      (struct draw){&draw_multinomial,
                                    {.classes = x->shape.dims[1], .samples = lower_shape(lower, 0)->dims[1]},
                                    .x = x});
}

const struct op op_multinomial = {
    .name = "Multinomial",
    .since = 7,
    .inputs = "T",
    .outputs = "I",
    .types = TYPES(FLOAT_RULES('T', 22), {'I', INDEX_TYPES, 7}),
    .attributes = "dtype:int sample_size:int seed:float",
    .flags = OP_RANDOM,
    .infer = infer,
    .lower = lower,
};
