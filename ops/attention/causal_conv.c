/* CausalConvWithState: a depthwise convolution of the past and the input, whose end is the next past. */
#include "ops/window/conv.h"

enum { X, W, BIAS, PAST };
enum { Y, PRESENT };

static orun_status read_activation_name(const struct rule *rule, struct activation *activation) {
    int choice;
    TRY(attribute_choice(rule->node, "activation", "none silu swish", &choice, rule->error));
    *activation = (struct activation){choice ? VECTOR_SWISH : VECTOR_NONE, 1, 0};
    return ORUN_OK;
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[X], *w = rule->inputs[W];
    struct activation activation;
    TRY(read_activation_name(rule, &activation));
    TRY(rule_rank(rule, x, 3));
    TRY(infer_same_shape(rule));
    TRY(rule_shape(rule, w, &(orun_shape){3, {DIM_DYN, 1, DIM_DYN}}));
    TRY(rule_same_dim(rule, x, 1, w, 0));
    TRY(rule_shape(rule, rule_input(rule, BIAS), &(orun_shape){1, {fact_dim(x, 1)}}));
    int64_t dilation = attribute_int(rule->node, "dilation", 1), taps = fact_dim(w, 2);
    if (dilation < 1 || taps == 0)
        return RULE_FAIL(rule, "its kernel and attribute 'dilation' must be at least 1");
    int64_t kept = dim_multiply(rule->symbols, dim_subtract(rule->symbols, taps, 1), dilation);
    orun_shape state = {3, {fact_dim(x, 0), fact_dim(x, 1), kept}};
    TRY(rule_shape(rule, rule_input(rule, PAST), &state));
    return rule_shape(rule, rule->outputs[PRESENT], &state);
}

static double flops(const struct rule *rule) {
    return 2 * (double)fact_count(rule->inputs[X]) * (double)fact_dim(rule->inputs[W], 2);
}

static struct view pack(struct lowering *lower, const struct view *w) {
    return conv_pack(lower, w, w->shape.dims[0]);
}

static orun_status prepare(struct preparation *preparation) {
    const struct fact *w = &preparation->node->inputs[W]->fact;
    if (!prepare_can_pack(preparation, W) || w->shape.rank != 3 || w->shape.dims[1] != 1)
        return ORUN_OK;
    return prepare_pack(preparation, W, pack);
}

static orun_status lower(struct lowering *lower) {
    const struct view *x = lower->inputs[X], *w = lower->inputs[W];
    int64_t length = x->shape.dims[2], kept = lower_shape(lower, PRESENT)->dims[2];
    if (kept < 0 || kept > INT64_MAX - length)
        return LOWER_FAIL(lower, "its state is too long");
    orun_shape shape = {3, {x->shape.dims[0], x->shape.dims[1], kept + length}};
    struct view all = lower_new_in(lower, ORUN_FLOAT32, &shape, layout_channels_last(3));
    struct view past = view_slice(&all, 2, 0, kept, 1), latest = view_slice(&all, 2, kept, length, 1);
    struct view present = view_slice(&all, 2, length, kept, 1), y;
    if (lower_input(lower, PAST))
        lower_copy(lower, &past, lower->inputs[PAST]);
    else
        lower_zero(lower, &past);
    lower_copy(lower, &latest, x);
    lower_output(lower, PRESENT, &present);
    if (!length)
        return ORUN_OK;
    int64_t dilation = kept ? attribute_int(lower->node, "dilation", 1) : 1;
    struct conv conv = {{1, PAD_VALID, {{kept + length, length, w->shape.dims[2], 1, dilation, 0, 0}}},
                        shape.dims[1],
                        &all,
                        w,
                        lower->node->inputs[W]->packed,
                        .epilogue.bias = lower_input(lower, BIAS)};
    TRY(read_activation_name(lower->rule, &conv.epilogue.activation));
    TRY(lower_conv(lower, &conv, &y));
    lower_output(lower, Y, &y);
    return ORUN_OK;
}

const struct op op_causal_conv_with_state = {
    .name = "CausalConvWithState",
    .since = 27,
    .inputs = "TTT?T?",
    .outputs = "TT",
    .types = TYPES({'T', FLOATS & ~TYPE(FLOAT64), 27}),
    .attributes = "activation:string dilation:int",
    .infer = infer,
    .prepare = prepare,
    .lower = lower,
    .flops = flops,
};
