/* LpPool. */
#include "lower/elementwise.h"
#include "ops/window/pool.h"

static double power_of(const struct node *node) {
    const struct attribute *p = attribute_find(node, "p");
    return !p ? 2 : p->type == ATTRIBUTE_FLOAT ? p->floats[0] : (double)p->ints[0];
}

static orun_status infer(struct rule *rule) {
    if (!(power_of(rule->node) > 0))
        return RULE_FAIL(rule, "attribute 'p' is %g, but must be positive", power_of(rule->node));
    return infer_pool(rule);
}

static struct view apply(struct lowering *lower, enum vector_op op, struct view x, double factor) {
    return lower_vector(lower, ORUN_FLOAT32, op, &x, NULL, (float)factor, 0);
}

/* For `x` that is not negative. */
static struct view raise_to(struct lowering *lower, struct view x, double power) {
    if (power == 1 || power == 0.5)
        return power == 1 ? x : apply(lower, VECTOR_SQRT, x, 0);
    if (power == 2)
        return lower_vector(lower, ORUN_FLOAT32, VECTOR_MULTIPLY, &x, &x, 0, 0);
    return apply(lower, VECTOR_EXP, apply(lower, VECTOR_AFFINE, apply(lower, VECTOR_LOG, x, 0), power), 0);
}

/* The sum is an average over padding that no window overhangs, times the taps. */
static struct view lower_norm(struct lowering *lower, struct window window) {
    double power = power_of(lower->node), taps = 1;
    for (struct window_axis *axis = window.axes; axis < window.axes + window.rank; axis++) {
        axis->after = max_i64(0, window_span(NULL, axis, axis->output) - axis->before - axis->input);
        taps *= (double)axis->kernel;
    }
    struct view x = raise_to(lower, apply(lower, VECTOR_ABS, *lower_input(lower, 0), 0), power);
    x = lower_vector_pool(lower, x, window, (struct window_parameters){WINDOW_AVERAGE, true, .channels = 0},
                          false);
    return raise_to(lower, apply(lower, VECTOR_AFFINE, x, taps), 1 / power);
}

static orun_status lower(struct lowering *lower) {
    enum { MOST_POWER = 4 }; /* beyond it, everyday numbers could leave the range of float32 */
    struct window window;
    TRY(read_pool(lower->rule, &window));
    double power = power_of(lower->node);
    struct view y = power >= 1 && power <= MOST_POWER && pool_suits_vectors(lower, &window)
                        ? lower_norm(lower, window)
                        : lower_plain_pool(lower, &window, &pool_sums, power);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_lp_pool_1 = {
    .name = "LpPool",
    .since = 1,
    .until = 2,
    POOL(infer, lower),
    .outputs = "T",
    .types = TYPES({'T', IEEE_FLOATS, 1}),
    .attributes = POOL_ATTRIBUTES "p:float",
};

const struct op op_lp_pool = {
    .name = "LpPool",
    .since = 2,
    POOL(infer, lower),
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 22)),
    .attributes = POOL_ATTRIBUTES "p:int",
};
