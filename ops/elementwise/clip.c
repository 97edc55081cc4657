/* Clip, whose bounds are attributes before opset 11 and inputs from then on. It is Min(Max(x, min), max). */
#include "ops/elementwise/elementwise.h"

#include <float.h>
#include <math.h>

extern const struct kernel map_clamp_int8;

enum { LOW = 1, HIGH = 2 }; /* inputs */

static const char *const attribute_names[] = {[LOW] = "min", [HIGH] = "max"};
static const struct elementwise *const bound_loops[] = {[LOW] = &max_loops, [HIGH] = &min_loops};

static orun_status infer_clip(struct rule *rule) {
    TRY(rule_single(rule, rule_input(rule, LOW)));
    TRY(rule_single(rule, rule_input(rule, HIGH)));
    TRY(infer_same_shape(rule));
    if (!fact_carries_elements(rule->outputs[0]))
        return ORUN_OK;
    int64_t elements[MAX_ELEMENTS], count = fact_count(rule->outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        elements[i] = fact_element(rule->inputs[0], i);
        for (int side = LOW; side <= HIGH; side++)
            if (rule_input(rule, side))
                elements[i] = bound_loops[side]->symbolic(rule->symbols, elements[i],
                                                          fact_element(rule->inputs[side], 0));
    }
    return rule_elements(rule, rule->outputs[0], elements);
}

/* The default bounds are finite, so they clip the infinities. Opset 6 gives those of float32 for any type. */
static double default_bound(const struct node *node, orun_type type) {
    if (node->opset >= 6 && node->opset < 11)
        return FLT_MAX;
    return type == ORUN_FLOAT16    ? 65504
           : type == ORUN_BFLOAT16 ? 0x1.fep127
           : type == ORUN_FLOAT32  ? FLT_MAX
                                   : DBL_MAX;
}

/* As a scalar. Returns false for an integer's default, which clips nothing. */
static bool find_bound(struct lowering *lower, int side, struct view *bound) {
    orun_type type = lower_type(lower, 0);
    if (lower_input(lower, side)) {
        *bound = lower_reshape(lower, lower->inputs[side], &(orun_shape){0});
        return true;
    }
    if (type_in(type, INTEGERS))
        return false;
    const struct attribute *attribute = attribute_find(lower->node, attribute_names[side]);
    double fallback = (side == LOW ? -1 : 1) * default_bound(lower->node, type);
    *bound = lower_scalar(lower, type_for_compute(type), attribute ? attribute->floats[0] : fallback);
    return true;
}

/* One that applies both bounds in a pass, or NULL. */
static const struct kernel *clamp_kernel(orun_type type) {
    return type == ORUN_FLOAT64 ? &map_clamp_float64
           : type == ORUN_INT32 ? &map_clamp_int32
           : type == ORUN_INT8  ? &map_clamp_int8
           : type == ORUN_UINT8 ? &map_clamp_uint8
                                : NULL;
}

static orun_status lower_clip(struct lowering *lower) {
    struct view x = *lower->inputs[0], bounds[HIGH + 1];
    bool given[] = {
        [LOW] = find_bound(lower, LOW, &bounds[LOW]), [HIGH] = find_bound(lower, HIGH, &bounds[HIGH])};
    bool vector = type_for_compute(x.type) == ORUN_FLOAT32;
    double low = vector ? lower_known_number(lower, &bounds[LOW]) : NAN;
    double high = vector ? lower_known_number(lower, &bounds[HIGH]) : NAN;
    if (!isunordered(low, high)) {
        x = lower_vector(lower, x.type, VECTOR_CLAMP, &x, NULL, (float)low, (float)high);
    } else if (given[LOW] && given[HIGH] && clamp_kernel(x.type)) {
        x = lower_new_like(lower, x.type, &x.shape, lower->inputs, 1);
        lower_map(lower, &(struct map_request){clamp_kernel(x.type), .operands = {{.view = &x},
                                                                                  {.view = lower->inputs[0]},
                                                                                  {.view = &bounds[LOW]},
                                                                                  {.view = &bounds[HIGH]}}});
    } else {
        for (int side = LOW; side <= HIGH; side++)
            if (given[side])
                x = lower_loops(lower, bound_loops[side], x.type, &x, &bounds[side]);
    }
    lower_output(lower, 0, &x);
    return ORUN_OK;
}

#define CLIP                                                                  \
    .name = "Clip", .outputs = "T", .infer = infer_clip, .lower = lower_clip, \
    .types = TYPES(FLOAT_RULES('T', 13), {'T', INTEGERS, 12})

const struct op op_clip_1 = {CLIP, .since = 1, .until = 11, .inputs = "T",
                             .attributes = "min:float max:float " CONSUMED_INPUTS};
const struct op op_clip = {CLIP, .since = 11, .inputs = "TT?T?"};
