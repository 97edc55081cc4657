/* Chooses the loop of an elementwise operator by the type of its inputs. */
#include "ops/elementwise/elementwise.h"

#include <math.h>

struct choice {
    const struct kernel *kernel;
    orun_type computed;
};

static struct choice choose_loop(const struct elementwise *loops, orun_type type) {
    orun_type computed = type_for_compute(type);
    const struct kernel *own = type == ORUN_STRING   ? loops->string
                               : type == ORUN_BOOL   ? loops->boolean
                               : type == ORUN_INT8   ? loops->int8
                               : type == ORUN_UINT8  ? loops->uint8
                               : type == ORUN_UINT32 ? loops->uint32
                                                     : NULL;
    if (own)
        return (struct choice){own, type};
    if (type_in(type, SMALL_INTEGERS | TYPE(INT32)) && loops->int32)
        return (struct choice){loops->int32, ORUN_INT32};
    if (type == ORUN_UINT64 && loops->uint64)
        return (struct choice){loops->uint64, type};
    if (type_in(computed, INTEGERS) && loops->int64)
        return (struct choice){loops->int64, type == ORUN_UINT64 ? type : ORUN_INT64};
    if ((computed == ORUN_FLOAT32 && loops->float32) || !loops->float64)
        return (struct choice){loops->float32, ORUN_FLOAT32};
    return (struct choice){loops->float64, ORUN_FLOAT64};
}

static float read_parameter(const struct node *node, struct parameter parameter) {
    const struct attribute *attribute = parameter.name ? attribute_find(node, parameter.name) : NULL;
    if (!attribute)
        return parameter.fallback;
    return attribute->type == ATTRIBUTE_INT ? (float)attribute->ints[0] : attribute->floats[0];
}

struct view lower_loops(struct lowering *lower, const struct elementwise *loops, orun_type type,
                        const struct view *a, const struct view *b) {
    float alpha = read_parameter(lower->node, loops->alpha), beta = read_parameter(lower->node, loops->beta);
    if (loops->vector && type_for_compute(a->type) == ORUN_FLOAT32)
        return lower_vector(lower, type, loops->vector, a, b, alpha, beta);
    struct choice choice = choose_loop(loops, a->type);
    orun_shape shape = b ? shape_broadcast(&a->shape, &b->shape) : a->shape;
    struct view result = lower_new_like(lower, type, &shape, (const struct view *[]){a, b}, 2);
    lower_map(lower, &(struct map_request){choice.kernel,
                                           .operands = {{&result, type == ORUN_BOOL ? type : choice.computed},
                                                        {a, choice.computed},
                                                        {b, choice.computed}},
                                           .constants = {alpha, beta}, .flops = loops->flops,
                                           .takes_singles = b != NULL});
    return result;
}

struct view lower_second_input(const struct lowering *lower) {
    struct view view = *lower->inputs[1];
    for (int padding = old_broadcast_padding(lower->rule); padding > 0; padding--)
        view = view_insert_axis(&view, view.shape.rank, 1);
    return view;
}

double lower_known_number(const struct lowering *lower, const struct view *view) {
    orun_value constant = {.type = view->type, .data = lower_constant_data(lower, view)};
    return constant.data && view_count(view) == 1 ? tensor_real(&constant, 0) : NAN;
}

orun_status lower_with(struct lowering *lower, const struct elementwise *loops) {
    const struct view *a = lower->inputs[0], *b = NULL;
    struct view second;
    if (lower_input(lower, 1)) {
        second = lower_second_input(lower);
        b = loops->swapped ? a : &second;
        a = loops->swapped ? &second : a;
    }
    struct view result = lower_loops(lower, loops, lower_type(lower, 0), a, b);
    lower_output(lower, 0, &result);
    return ORUN_OK;
}

orun_status lower_elementwise(struct lowering *lower) {
    return lower_with(lower, lower->node->op->data);
}
