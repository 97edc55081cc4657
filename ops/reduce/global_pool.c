/* GlobalAveragePool, GlobalMaxPool and GlobalLpPool, which reduce every axis after the channels. */
#include "lower/reduce.h"
#include "ops/elementwise/elementwise.h"

/* It is a float in opset 1, and an int from then on. */
static float read_exponent(const struct node *node) {
    return node->opset == 1 ? attribute_float(node, "p", 2) : (float)attribute_int(node, "p", 2);
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    if (!(read_exponent(rule->node) > 0))
        return RULE_FAIL(rule, "p is %g, but must be positive", read_exponent(rule->node));
    TRY(rule_ranks(rule, x, y, 0));
    TRY(rule_min_rank(rule, x, 2));
    for (int axis = 2; axis < y->shape.rank; axis++)
        TRY(rule_dim(rule, y, axis, 1));
    return rule_same_dims(rule, x, 0, y, 0, 2);
}

static struct view pool(struct lowering *lower, enum reducer reducer, const struct view *x) {
    return lower_reduce(lower, reducer, x, (1U << x->shape.rank) - (1U << 2));
}

static orun_status lower_pool(struct lowering *lower, enum reducer reducer) {
    struct view y = pool(lower, reducer, lower_input(lower, 0));
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status lower_average(struct lowering *lower) {
    return lower_pool(lower, REDUCE_MEAN);
}

static orun_status lower_max(struct lowering *lower) {
    return lower_pool(lower, REDUCE_MAX);
}

static orun_status lower_norm(struct lowering *lower) {
    float p = read_exponent(lower->node);
    if (p == 1 || p == 2)
        return lower_pool(lower, p == 1 ? REDUCE_L1 : REDUCE_L2);
    /* In float64, where the powers do not overflow. */
    struct view sizes = lower_loops(lower, &abs_loops, ORUN_FLOAT64, lower_input(lower, 0), NULL);
    struct view exponent = lower_scalar(lower, ORUN_FLOAT64, p),
                root = lower_scalar(lower, ORUN_FLOAT64, 1.0 / p);
    struct view powers = lower_power(lower, &sizes, &exponent), sums = pool(lower, REDUCE_SUM, &powers);
    struct view y = lower_power(lower, &sums, &root);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static double flops(const struct rule *rule) {
    return (double)fact_count(rule->inputs[0]);
}

static const struct type_rule POOLED[] = {FLOAT_RULES('T', 22), {0}};

#define GLOBAL_POOL .inputs = "T", .outputs = "T", .types = POOLED, .infer = infer, .flops = flops

const struct op op_global_average_pool = {
    .name = "GlobalAveragePool",
    .since = 1,
    GLOBAL_POOL,
    .lower = lower_average,
};

const struct op op_global_max_pool = {
    .name = "GlobalMaxPool",
    .since = 1,
    GLOBAL_POOL,
    .lower = lower_max,
};

const struct op op_global_lp_pool_1 = {
    .name = "GlobalLpPool",
    .since = 1,
    .until = 2,
    GLOBAL_POOL,
    .attributes = "p:float",
    .lower = lower_norm,
};

const struct op op_global_lp_pool = {
    .name = "GlobalLpPool",
    .since = 2,
    GLOBAL_POOL,
    .attributes = "p:int",
    .lower = lower_norm,
};
