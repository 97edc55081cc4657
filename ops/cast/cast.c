/* Cast and CastLike. */
#include "ops/cast/cast.h"

#include "lower/elementwise.h"

struct view lower_convert(struct lowering *lower, const struct view *view, orun_type type, unsigned flags) {
    if (view->type == type)
        return *view;
    struct view result = lower_new_in(lower, type, &view->shape, layout_of(view));
    lower_map(lower, &(struct map_request){&map_convert, .operands = {{.view = &result}, {.view = view}},
                                           .constants = {(float)flags}});
    return result;
}

static orun_status read_flags(const struct rule *rule, unsigned *flags) {
    static const unsigned roundings[] = {0, CONVERT_POWER_DOWN, CONVERT_POWER_NEAREST};
    int rounding;
    TRY(attribute_choice(rule->node, "round_mode", "up down nearest", &rounding, rule->error));
    *flags = roundings[rounding] | (attribute_int(rule->node, "saturate", 1) ? 0 : CONVERT_OVERFLOW) |
             (rule->node->opset < 24 ? CONVERT_FNUZ_INFINITY : 0);
    return ORUN_OK;
}

/* A number that the new type cannot hold wraps, and rule_elements makes that Dyn. */
static orun_status rule_cast_elements(struct rule *rule) {
    struct fact *result = rule->outputs[0];
    if (!fact_carries_elements(result))
        return ORUN_OK;
    int64_t elements[MAX_ELEMENTS], count = fact_count(result);
    for (int64_t i = 0; i < count; i++) {
        int64_t element = fact_element(rule->inputs[0], i);
        bool as_truth = result->type == ORUN_BOOL && element != 0;
        elements[i] = !as_truth ? element : dim_differ(rule->symbols, element, 0) ? 1 : DIM_DYN;
    }
    return rule_elements(rule, result, elements);
}

static orun_status rule_cast(struct rule *rule) {
    unsigned flags;
    TRY(read_flags(rule, &flags));
    /* A plan leaves the shape open for strings, which hands the node to `run`. */
    if (!rule->symbols && (rule->inputs[0]->type == ORUN_STRING) != (rule->outputs[0]->type == ORUN_STRING))
        return ORUN_OK;
    TRY(infer_same_shape(rule));
    return rule_cast_elements(rule);
}

orun_status rule_type_to(struct rule *rule, int64_t to) {
    type_set allowed = op_types(rule->node->op, 'U', rule->node->opset);
    if (!type_valid(to) || !type_in((orun_type)to, allowed))
        return RULE_FAIL(rule, "to is %" PRId64 " (%s), but in opset %d it must be %s", to,
                         type_valid(to) ? orun_type_name((orun_type)to) : "no type", rule->node->opset,
                         type_set_text(allowed).chars);
    return rule_type(rule, rule->outputs[0], (orun_type)to);
}

static orun_status infer_cast(struct rule *rule) {
    TRY(rule_type_to(rule, attribute_int(rule->node, "to", 0)));
    return rule_cast(rule);
}

/* The first opset names the type. These are in the order of their numbers. */
static orun_status infer_cast_1(struct rule *rule) {
    int position;
    TRY(attribute_choice(rule->node, "to",
                         "FLOAT UINT8 INT8 UINT16 INT16 INT32 INT64 STRING BOOL FLOAT16 DOUBLE UINT32 UINT64",
                         &position, rule->error));
    TRY(rule_type_to(rule, ORUN_FLOAT32 + position));
    return rule_cast(rule);
}

static orun_status lower_cast(struct lowering *lower) {
    unsigned flags;
    TRY(read_flags(lower->rule, &flags));
    struct view result = lower_convert(lower, lower->inputs[0], lower_type(lower, 0), flags);
    lower_output(lower, 0, &result);
    return ORUN_OK;
}

static orun_status run_cast(struct host *host) {
    unsigned flags;
    TRY(read_flags(host->rule, &flags));
    return cast_strings(host, flags);
}

#define CAST_RULES(letter)                                                       \
    {letter, IEEE_FLOATS | INTEGERS | TYPE(BOOL), 1}, {letter, TYPE(STRING), 9}, \
        {letter, TYPE(BFLOAT16), 13}, NARROW_RULES(letter, 19)

static const struct type_rule CAST_TYPES[] = {
    CAST_RULES('T'), CAST_RULES('U'), {'T', FLOAT6S, 28}, {'U', FLOAT6S, 28}, {0}};

#define CAST .outputs = "U", .lower = lower_cast, .run = run_cast

const struct op op_cast_1 = {
    .name = "Cast",
    .since = 1,
    .until = 6,
    .inputs = "T",
    CAST,
    .types = CAST_TYPES,
    .attributes = "to:string!",
    .infer = infer_cast_1,
};

const struct op op_cast = {
    .name = "Cast",
    .since = 6,
    .inputs = "T",
    CAST,
    .types = CAST_TYPES,
    .attributes = "to:int! saturate:int round_mode:string",
    .infer = infer_cast,
};

const struct op op_cast_like = {
    .name = "CastLike",
    .since = 15,
    .inputs = "TU",
    CAST,
    .types = TYPES(CAST_RULES('T'), CAST_RULES('U')),
    .attributes = "saturate:int round_mode:string",
    .infer = rule_cast,
};

/* The Cast that widen_halves puts after a node, which unlike a model's own may be skipped. */
const struct op op_narrow = {
    .domain = INTERNAL_DOMAIN,
    .name = "Narrow",
    .since = 1,
    .inputs = "f",
    CAST,
    .types = TYPES({'U', TYPE(FLOAT16) | TYPE(BFLOAT16), 1}),
    .attributes = "to:int!",
    .infer = infer_cast,
};
