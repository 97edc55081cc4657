/* ScatterND, ScatterElements and Scatter: a copy of the data, and then the updates at the selected places. */
#include "ops/index/scatter_kernel.h"
#include "ops/index/selection.h"

enum { DATA, INDICES, UPDATES };

enum reduction { REPLACE, ADD, MULTIPLY, MAX, MIN, MEAN, REDUCTIONS };

struct method {
    enum reduction reduction;
    orun_type type; /* that it computes in */
    const struct kernel *kernel;
};

static const struct {
    orun_type type;
    const struct kernel *kernels[REDUCTIONS];
} reducers[] = {
    {ORUN_FLOAT32,
     {[ADD] = &scatter_add_float32, &scatter_multiply_float32, &scatter_max_float32, &scatter_min_float32}},
    {ORUN_FLOAT64,
     {[ADD] = &scatter_add_float64,
      &scatter_multiply_float64,
      &scatter_max_float64,
      &scatter_min_float64,
      &scatter_mean_float64}},
    {ORUN_INT32,
     {[ADD] = &scatter_add_uint32, &scatter_multiply_uint32, &scatter_max_int32, &scatter_min_int32}},
    {ORUN_INT64,
     {[ADD] = &scatter_add_uint64,
      &scatter_multiply_uint64,
      &scatter_max_int64,
      &scatter_min_int64,
      &scatter_mean_int64}},
    {ORUN_UINT64,
     {[ADD] = &scatter_add_uint64,
      &scatter_multiply_uint64,
      &scatter_max_uint64,
      &scatter_min_uint64,
      &scatter_mean_uint64}},
    {ORUN_COMPLEX64, {[ADD] = &scatter_add_complex64, &scatter_multiply_complex64}},
    {ORUN_COMPLEX128, {[ADD] = &scatter_add_complex128, &scatter_multiply_complex128}},
};

static orun_status find_method(struct rule *rule, struct method *method) {
    orun_type type = rule->inputs[DATA]->type;
    int reduction = REPLACE;
    TRY(attribute_choice(rule->node, "reduction", "none add mul max min mean", &reduction, rule->error));
    *method = (struct method){(enum reduction)reduction, type, &scatter_replace};
    if (reduction == REPLACE || !type)
        return ORUN_OK;
    if (reduction == MEAN && type_in(type, FLOATS))
        method->type = ORUN_FLOAT64;
    else if (reduction != MEAN && type_in(type, INTEGERS) && (orun_type_size(type) < 4 || type == ORUN_INT32))
        method->type = ORUN_INT32;
    else if (type_in(type, FLOATS | INTEGERS) || (type == ORUN_BOOL && reduction != MEAN))
        method->type = type_for_compute(type);
    for (size_t i = 0; i < COUNT_OF(reducers); i++) {
        method->kernel = reducers[i].kernels[reduction];
        if (reducers[i].type == method->type && method->kernel)
            return ORUN_OK;
    }
    return RULE_FAIL(rule, "the reduction '%s' has no meaning for %s",
                     attribute_string(rule->node, "reduction", ""), orun_type_name(type));
}

static orun_status infer_result(struct rule *rule) {
    struct method method;
    TRY(find_method(rule, &method));
    if (fact_count(rule->inputs[DATA]) == 0 && fact_count(rule->inputs[UPDATES]) > 0)
        return RULE_FAIL(rule, "there are updates, but the data is empty");
    return infer_same_shape(rule);
}

static orun_status infer_elements(struct rule *rule) {
    TRY(rule_select_elements(rule, rule->inputs[UPDATES]));
    return infer_result(rule);
}

static orun_status infer_tuples(struct rule *rule) {
    TRY(rule_select_tuples(rule, rule->inputs[UPDATES]));
    return infer_result(rule);
}

/* A view like `places`, of zeroed tallies that are laid out as `y` is. */
static struct view new_tallies(struct lowering *lower, const struct view *y, struct view places) {
    _Static_assert(sizeof(struct mean_tally) == sizeof(double _Complex), "tallies pass for complex numbers");
    struct view tallies = lower_new(lower, ORUN_COMPLEX128, &y->shape);
    lower_zero(lower, &tallies);
    places.type = tallies.type;
    places.buffer = tallies.buffer;
    return places;
}

static orun_status scatter(struct lowering *lower, selector *select) {
    const struct view *data = lower_input(lower, DATA);
    if (!view_count(lower_input(lower, UPDATES))) {
        lower_output(lower, 0, data);
        return ORUN_OK;
    }
    struct method method;
    struct selection selection;
    TRY(find_method(lower->rule, &method));
    struct view updates = lower_as_type(lower, lower_input(lower, UPDATES), method.type), tallies;
    struct view y = lower_new_in(lower, method.type, &data->shape, layout_of(data));
    TRY(select(lower, &y, &updates.shape, &selection));
    bool copies = method.reduction == REPLACE && selection_is_distinct(&selection);
    if (!copies || view_count(&updates) < view_count(&y))
        lower_copy(lower, &y, data);
    if (method.reduction == MEAN)
        tallies = new_tallies(lower, &y, selection.places);
    if (copies)
        lower_copy(lower, &selection.places, &updates);
    else
        scatter_selection(lower, method.kernel, &selection, &updates,
                          method.reduction == MEAN ? &tallies : NULL);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status lower_elements(struct lowering *lower) {
    return scatter(lower, select_elements);
}

static orun_status lower_tuples(struct lowering *lower) {
    return scatter(lower, select_tuples);
}

/* It is deprecated from opset 11, but exporters went on writing it. */
const struct op op_scatter = {
    .name = "Scatter",
    .since = 9,
    .inputs = "TIT",
    .outputs = "T",
    .types = TYPES({'T', CLASSIC_TYPES, 9}, {'I', INDEX_TYPES, 9}),
    .attributes = "axis:int",
    .infer = infer_elements,
    .lower = lower_elements,
};

const struct op op_scatter_elements = {
    .name = "ScatterElements",
    .since = 11,
    .inputs = "TIT",
    .outputs = "T",
    .types = TYPES(CLASSIC_RULES('T'), {'I', INDEX_TYPES, 11}),
    .attributes = "axis:int reduction:string",
    .infer = infer_elements,
    .lower = lower_elements,
};

const struct op op_scatter_nd = {
    .name = "ScatterND",
    .since = 11,
    .inputs = "TIT",
    .outputs = "T",
    .types = TYPES(CLASSIC_RULES('T'), TUPLE_RULES('I')),
    .attributes = "reduction:string",
    .infer = infer_tuples,
    .lower = lower_tuples,
};
