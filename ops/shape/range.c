/* Range. */
#include "ops/shape/range.h"

#include "graph/host.h"
#include "ops/shape/range_kernel.h"

#include <math.h>

enum { START, LIMIT, DELTA };

/* The input must be a constant. */
static int64_t whole_input(const struct rule *rule, int input) {
    orun_value tensor = fact_tensor(rule->inputs[input]);
    return tensor_int(&tensor, 0);
}

/* The distance between two int64 numbers may need all 64 bits. */
static int64_t count_wholes(int64_t start, int64_t limit, int64_t delta) {
    if (delta > 0 ? limit <= start : limit >= start)
        return 0;
    uint64_t distance = (uint64_t)max_i64(start, limit) - (uint64_t)min_i64(start, limit);
    uint64_t steps = (distance - 1) / (delta > 0 ? (uint64_t)delta : 0 - (uint64_t)delta);
    return steps < INT64_MAX ? (int64_t)steps + 1 : INT64_MAX;
}

static orun_status state_exact_size(struct rule *rule) {
    struct fact *const *inputs = rule->inputs, *y = rule->outputs[0];
    if (!type_in(y->type, FLOATS))
        return rule_dim(
            rule, y, 0,
            count_wholes(whole_input(rule, START), whole_input(rule, LIMIT), whole_input(rule, DELTA)));
    double count =
        ceil((fact_real(inputs[LIMIT], 0) - fact_real(inputs[START], 0)) / fact_real(inputs[DELTA], 0));
    if (isnan(count))
        return RULE_FAIL(rule, "(limit - start) / delta is not a number");
    return rule_dim(rule, y, 0, count < 0 ? 0 : count < 0x1p63 ? (int64_t)count : INT64_MAX);
}

static orun_status state_symbolic_size(struct rule *rule) {
    struct symbols *symbols = rule->symbols;
    int64_t start = fact_element(rule->inputs[START], 0), delta = fact_element(rule->inputs[DELTA], 0);
    int64_t distance = dim_subtract(symbols, fact_element(rule->inputs[LIMIT], 0), start);
    int sign = dim_at_most(symbols, 0, delta) ? 1 : -1;
    if (sign < 0 && !dim_at_most(symbols, delta, 0))
        return ORUN_OK;
    distance = dim_max(symbols, dim_multiply(symbols, distance, sign), 0);
    return rule_dim(rule, rule->outputs[0], 0,
                    dim_divide_up(symbols, distance, dim_multiply(symbols, delta, sign)));
}

static orun_status state_elements(struct rule *rule) {
    struct fact *y = rule->outputs[0];
    if (!fact_carries_elements(y))
        return ORUN_OK;
    int64_t elements[MAX_ELEMENTS] = {fact_element(rule->inputs[START], 0)};
    for (int64_t i = 1; i < y->shape.dims[0]; i++)
        elements[i] = dim_add(rule->symbols, elements[i - 1], fact_element(rule->inputs[DELTA], 0));
    return rule_elements(rule, y, elements);
}

static orun_status infer(struct rule *rule) {
    struct fact *y = rule->outputs[0];
    int64_t stash = attribute_int(rule->node, "stash_type", ORUN_FLOAT32);
    if (type_in(y->type, TYPE(FLOAT16) | TYPE(BFLOAT16)) && stash != ORUN_FLOAT32 && stash != ORUN_FLOAT64)
        return RULE_UNSUPPORTED(rule, "'stash_type' is %" PRId64 ", but must be float32 or float64", stash);
    bool constant = true;
    for (int input = START; input <= DELTA; input++) {
        TRY(rule_single(rule, rule->inputs[input]));
        constant = constant && rule->inputs[input]->data;
    }
    TRY(rule_rank(rule, y, 1));
    if (rule->inputs[DELTA]->data && fact_real(rule->inputs[DELTA], 0) == 0)
        return RULE_FAIL(rule, "delta is 0");
    if (constant)
        TRY(state_exact_size(rule));
    else if (type_in(y->type, INTEGERS))
        TRY(state_symbolic_size(rule));
    return state_elements(rule);
}

static struct range_parameters read_parameters(const struct rule *rule) {
    orun_type type = rule->outputs[0]->type;
    struct range_parameters parameters = {type, (int32_t)orun_type_size(type),
                                          .is_real = type_in(type, FLOATS)};
    if (parameters.is_real) {
        parameters.start.real = fact_real(rule->inputs[START], 0);
        parameters.delta.real = fact_real(rule->inputs[DELTA], 0);
    } else {
        parameters.start.whole = whole_input(rule, START);
        parameters.delta.whole = whole_input(rule, DELTA);
    }
    return parameters;
}

static struct view lower_filled(struct lowering *lower, struct range_parameters parameters, int64_t count) {
    struct view list = lower_new(lower, parameters.type, &(orun_shape){1, {count}});
    lower_step(lower,
               &(struct step_request){
                   &range_fill, PARAMETERS(parameters), {&list}, count, .flops = 16.0 * (double)count});
    return list;
}

struct view lower_counting(struct lowering *lower, int64_t start, int64_t count) {
    return lower_filled(lower, (struct range_parameters){ORUN_INT64, sizeof start, false, {start}, {1}},
                        count);
}

static orun_status lower(struct lowering *lower) {
    struct view y = lower_filled(lower, read_parameters(lower->rule), lower_shape(lower, 0)->dims[0]);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status run(struct host *host) {
    const struct fact *y = host->rule->outputs[0];
    struct range_parameters parameters = read_parameters(host->rule);
    void *list;
    TRY(host_tensor(host, 0, y->type, &y->shape, &list));
    range_fill.run(&(struct task){&parameters, &list, .end = y->shape.dims[0], .isa = host->isa});
    return ORUN_OK;
}

const struct op op_range = {
    .name = "Range",
    .since = 11,
    .inputs = "TTT",
    .outputs = "T",
    .types = TYPES({'T', TYPE(FLOAT32) | TYPE(FLOAT64) | TYPE(INT16) | INDEX_TYPES, 11}, {'T', FLOATS, 27}),
    .attributes = "stash_type:int",
    .deciding_inputs = INPUT(START) | INPUT(LIMIT) | INPUT(DELTA),
    .flags = OP_SLIDING,
    .infer = infer,
    .lower = lower,
    .run = run,
};
