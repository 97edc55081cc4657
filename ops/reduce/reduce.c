/* The ten Reduce operators, with ArgMax and ArgMin. */
#include "lower/reduce.h"

struct variant {
    enum reducer reducer;
    int axes_input_since; /* the opset in which `axes` turned from an attribute into an input */
    int64_t (*symbolic)(struct symbols *symbols, int64_t a, int64_t b);
};

static const struct variant *variant_of(const struct rule *rule) {
    return rule->node->op->data;
}

static bool finds_position(const struct rule *rule) {
    return variant_of(rule)->reducer >= REDUCE_FIRST_MAX;
}

static bool keeps_dims(const struct rule *rule) {
    return attribute_int(rule->node, "keepdims", 1) != 0;
}

static orun_status read_axes(struct rule *rule, struct ints *axes) {
    const struct node *node = rule->node;
    if (finds_position(rule)) {
        int64_t axis = attribute_int(node, "axis", 0);
        *axes = (struct ints){.given = true, .known = true, .count = 1, .at = {axis}};
        return ORUN_OK;
    }
    int since = variant_of(rule)->axes_input_since;
    if (node->opset >= since ? attribute_find(node, "axes") != NULL : rule_input(rule, 1) != NULL)
        return RULE_FAIL(rule,
                         "`axes` is an attribute before opset %d and an input from then on, and this is %d",
                         since, node->opset);
    return rule_ints(rule, "axes", 1, axes);
}

static bool reduces_all(const struct rule *rule, const struct ints *axes) {
    return axes->count == 0 && !attribute_int(rule->node, "noop_with_empty_axes", 0);
}

/* The reduced axes as a set of bits, once the list and the input's rank are known. */
static orun_status axis_set(struct rule *rule, const struct ints *axes, unsigned *set) {
    int rank = rule->inputs[0]->shape.rank;
    TRY(rule_axes(rule, axes, rank, set));
    if (reduces_all(rule, axes))
        *set = (1U << rank) - 1;
    return ORUN_OK;
}

static orun_status infer_ranks(struct rule *rule, const struct ints *axes) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    if (keeps_dims(rule))
        TRY(rule_ranks(rule, x, y, 0));
    else if (reduces_all(rule, axes) || x->shape.rank == 0)
        TRY(rule_rank(rule, y, 0));
    else if (axes->count >= 0)
        TRY(rule_ranks(rule, x, y, -axes->count));
    return axes->known ? ORUN_OK : rule_min_rank(rule, x, axes->count);
}

/* Without knowing which axes are reduced: each size stays or becomes 1. */
static orun_status infer_any_axes(struct rule *rule, const struct ints *axes) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    rule->why_dyn = "the axes are not known before the run";
    if (axes->count == x->shape.rank)
        return rule_single(rule, y);
    for (int axis = 0; keeps_dims(rule) && axis < x->shape.rank; axis++)
        if (fact_dim(x, axis) == 1 || dim_differ(rule->symbols, fact_dim(y, axis), 1))
            TRY(rule_same_dim(rule, x, axis, y, axis));
    return ORUN_OK;
}

static orun_status infer_elements(struct rule *rule, unsigned set) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    if (!variant_of(rule)->symbolic || !fact_carries_elements(x) || !fact_count(x))
        return ORUN_OK;
    int64_t elements[MAX_ELEMENTS] = {0};
    for (int64_t i = 0; i < fact_count(x); i++) {
        int64_t target = 0, kept = 1, rest = i, element = fact_element(x, i);
        bool first = true;
        for (int axis = x->shape.rank - 1; axis >= 0; rest /= x->shape.dims[axis--]) {
            int64_t index = rest % x->shape.dims[axis];
            if (set >> axis & 1) {
                first &= index == 0;
            } else {
                target += index * kept;
                kept *= x->shape.dims[axis];
            }
        }
        elements[target] =
            first ? element : variant_of(rule)->symbolic(rule->symbols, elements[target], element);
    }
    return rule_elements(rule, y, elements);
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    struct ints axes;
    unsigned set;
    TRY(read_axes(rule, &axes));
    TRY(infer_ranks(rule, &axes));
    if (!fact_has_rank(x))
        return ORUN_OK;
    if (!axes.known)
        return infer_any_axes(rule, &axes);
    TRY(axis_set(rule, &axes, &set));
    for (int axis = 0, kept = 0; axis < x->shape.rank; axis++) {
        if (!(set >> axis & 1))
            TRY(rule_same_dim(rule, x, axis, y, kept++));
        else if (keeps_dims(rule))
            TRY(rule_dim(rule, y, kept++, 1));
    }
    return infer_elements(rule, set);
}

static orun_status lower(struct lowering *lower) {
    const struct view *x = lower_input(lower, 0);
    enum reducer reducer = variant_of(lower->rule)->reducer;
    struct ints axes;
    unsigned set;
    TRY(read_axes(lower->rule, &axes));
    TRY(axis_set(lower->rule, &axes, &set));
    if (!view_count(x) && finds_position(lower->rule))
        return LOWER_FAIL(lower, "the axis is empty, so it has no position to give");
    if (!view_count(x) && reducer == REDUCE_MEAN && type_in(x->type, INTEGERS))
        return LOWER_FAIL(lower, "a reduced axis is empty, and %s has no NaN to give as its mean",
                          orun_type_name(x->type));
    if (attribute_int(lower->node, "select_last_index", 0))
        reducer = reducer == REDUCE_FIRST_MAX ? REDUCE_LAST_MAX : REDUCE_LAST_MIN;
    struct view y = lower_reduce(lower, reducer, x, set);
    y = lower_reshape(lower, &y, lower_shape(lower, 0));
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static double flops(const struct rule *rule) {
    return (double)fact_count(rule->inputs[0]);
}

#define VARIANT(...)                                                                  \
    .infer = infer, .lower = lower, .flops = flops, .data = &(const struct variant) { \
        __VA_ARGS__                                                                   \
    }

#define REDUCE_SINCE(opset, op_name, ...)                                                         \
    .name = (op_name), .since = (opset), .inputs = "Tl?", .outputs = "T",                         \
    .attributes = "axes:ints keepdims:int noop_with_empty_axes:int", .deciding_inputs = INPUT(1), \
    VARIANT(__VA_ARGS__)
#define REDUCE(...) REDUCE_SINCE(1, __VA_ARGS__)

#define ARG(op_name, reducer)                                                       \
    .name = (op_name), .since = 1, .inputs = "T", .outputs = "l", .types = NUMBERS, \
    .attributes = "axis:int keepdims:int select_last_index:int", VARIANT(reducer, 0, NULL)

/* The Reduce operators that take 8- and 16-bit integers here take more than their schemas do. */
static const struct type_rule NUMBERS[] = {FLOAT_RULES('T', 13), {'T', INTEGERS, 1}, {0}};
static const struct type_rule ORDERED[] = {
    FLOAT_RULES('T', 13), {'T', INTEGERS, 1}, {'T', TYPE(BOOL), 20}, {0}};
static const struct type_rule WIDE[] = {FLOAT_RULES('T', 13), {'T', WIDE_INTEGERS, 1}, {0}};

const struct op op_reduce_l1 = {REDUCE("ReduceL1", REDUCE_L1, 18, NULL), .types = NUMBERS};
const struct op op_reduce_l2 = {REDUCE("ReduceL2", REDUCE_L2, 18, NULL), .types = NUMBERS};
const struct op op_reduce_max = {REDUCE("ReduceMax", REDUCE_MAX, 18, dim_max), .types = ORDERED};
const struct op op_reduce_mean = {REDUCE("ReduceMean", REDUCE_MEAN, 18, NULL), .types = NUMBERS};
const struct op op_reduce_min = {REDUCE("ReduceMin", REDUCE_MIN, 18, dim_min), .types = ORDERED};
const struct op op_reduce_prod = {REDUCE("ReduceProd", REDUCE_PROD, 18, dim_multiply), .types = NUMBERS};
const struct op op_reduce_sum = {REDUCE("ReduceSum", REDUCE_SUM, 13, dim_add), .types = NUMBERS};
const struct op op_reduce_sum_square = {REDUCE("ReduceSumSquare", REDUCE_SUM_SQUARE, 18, NULL),
                                        .types = NUMBERS};
const struct op op_arg_max = {ARG("ArgMax", REDUCE_FIRST_MAX)};
const struct op op_arg_min = {ARG("ArgMin", REDUCE_FIRST_MIN)};

/* These two took integers until opset 28. */
#define LOG_SUM(opset) REDUCE_SINCE(opset, "ReduceLogSum", REDUCE_LOG_SUM, 18, NULL)
#define LOG_SUM_EXP(opset) REDUCE_SINCE(opset, "ReduceLogSumExp", REDUCE_LOG_SUM_EXP, 18, NULL)

const struct op op_reduce_log_sum_1 = {LOG_SUM(1), .until = 28, .types = WIDE};
const struct op op_reduce_log_sum = {LOG_SUM(28), .types = TYPES({'T', FLOATS, 28})};
const struct op op_reduce_log_sum_exp_1 = {LOG_SUM_EXP(1), .until = 28, .types = WIDE};
const struct op op_reduce_log_sum_exp = {LOG_SUM_EXP(28), .types = TYPES({'T', FLOATS, 28})};
