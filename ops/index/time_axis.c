/* ReverseSequence and TensorScatter: a gather and a scatter along a time axis, at positions that follow from
 * one number for each entry of the batch. */
#include "lower/elementwise.h"
#include "ops/index/scatter_kernel.h"
#include "ops/index/selection.h"
#include "ops/index/time_axis_kernel.h"
#include "ops/shape/range.h"

struct axes {
    int batch, time;
};

/* A list as a tensor of the given rank, whose other axes have size 1. */
static struct view lay_along(const struct view *list, int axis, int rank) {
    struct view view = *list;
    while (view.shape.rank < rank)
        view = view_insert_axis(&view, view.shape.rank, 1);
    return view_swap_axes(&view, 0, axis);
}

/* `kernel` is one of time_axis_kernel.h. */
static orun_status select_steps(struct lowering *lower, const struct kernel *kernel, const struct view *data,
                                const struct view *numbers, struct axes axes, const orun_shape *shape,
                                struct selection *selection) {
    struct view counting = lower_counting(lower, 0, shape->dims[axes.time]);
    struct view steps = lay_along(&counting, axes.time, shape->rank);
    struct view entries = lay_along(numbers, axes.batch, shape->rank);
    struct view size = lower_scalar(lower, ORUN_INT64, (double)data->shape.dims[axes.time]);
    orun_shape table = shape_broadcast(&steps.shape, &entries.shape);
    struct view positions = lower_new(lower, ORUN_INT64, &table);
    lower_map(lower,
              &(struct map_request){
                  kernel,
                  .operands = {{.view = &positions}, {.view = &steps}, {.view = &entries}, {.view = &size}}});
    return select_each(lower, data, &positions, axes.time, shape, selection);
}

static orun_status read_reversal_axes(struct rule *rule, struct axes *axes) {
    int64_t batch = attribute_int(rule->node, "batch_axis", 1),
            time = attribute_int(rule->node, "time_axis", 0);
    *axes = (struct axes){batch != 0, batch == 0};
    if (batch != axes->batch || time != axes->time)
        return RULE_FAIL(rule,
                         "'batch_axis' is %" PRId64 " and 'time_axis' is %" PRId64
                         ", but one must be 0 and the other 1",
                         batch, time);
    return ORUN_OK;
}

static orun_status infer_reverse_sequence(struct rule *rule) {
    struct fact *x = rule->inputs[0], *lengths = rule->inputs[1];
    struct axes axes;
    TRY(read_reversal_axes(rule, &axes));
    TRY(rule_min_rank(rule, x, 2));
    TRY(rule_rank(rule, lengths, 1));
    TRY(rule_same_dim(rule, x, axes.batch, lengths, 0));
    return infer_same_shape(rule);
}

static orun_status lower_reverse_sequence(struct lowering *lower) {
    const struct view *x = lower_input(lower, 0);
    struct axes axes;
    struct selection selection;
    TRY(read_reversal_axes(lower->rule, &axes));
    TRY(select_steps(lower, &map_reversed_position, x, lower_input(lower, 1), axes, &x->shape, &selection));
    struct view y = gather_selection(lower, &selection, layout_of(x));
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

enum { CACHE, UPDATE, STARTS };

static orun_status read_cache_axis(struct rule *rule, int *axis) {
    TRY(rule_axis(rule, attribute_int(rule->node, "axis", -2), rule->inputs[CACHE]->shape.rank, axis));
    return *axis ? ORUN_OK : RULE_FAIL(rule, "'axis' names the batch axis");
}

static orun_status read_circular(struct rule *rule, int *circular) {
    return attribute_choice(rule->node, "mode", "linear circular", circular, rule->error);
}

static orun_status infer_tensor_scatter(struct rule *rule) {
    struct fact *cache = rule->inputs[CACHE], *update = rule->inputs[UPDATE];
    int axis, circular = false;
    TRY(read_circular(rule, &circular));
    TRY(rule_ranks(rule, cache, update, 0));
    if (fact_has_rank(cache)) {
        TRY(read_cache_axis(rule, &axis));
        TRY(rule_same_dims(rule, cache, 0, update, 0, axis));
        TRY(rule_same_dims(rule, cache, axis + 1, update, axis + 1, cache->shape.rank - axis - 1));
        if (dim_at_most(rule->symbols, dim_add(rule->symbols, cache->shape.dims[axis], 1),
                        update->shape.dims[axis]))
            return RULE_FAIL(rule, "along axis %d the update is longer than the cache", axis);
    }
    TRY(rule_rank(rule, rule_input(rule, STARTS), 1));
    TRY(rule_same_dim(rule, cache, 0, rule_input(rule, STARTS), 0));
    return infer_same_shape(rule);
}

static orun_status lower_tensor_scatter(struct lowering *lower) {
    const struct view *cache = lower_input(lower, CACHE), *update = lower_input(lower, UPDATE);
    int axis, circular = false;
    TRY(read_cache_axis(lower->rule, &axis));
    TRY(read_circular(lower->rule, &circular));
    struct view y = lower_new_in(lower, cache->type, &cache->shape, layout_of(cache));
    lower_copy(lower, &y, cache);
    if (lower_input(lower, STARTS) && view_count(update)) {
        struct selection selection;
        TRY(select_steps(lower, circular ? &map_circular_position : &map_linear_position, &y,
                         lower_input(lower, STARTS), (struct axes){0, axis}, &update->shape, &selection));
        scatter_selection(lower, &scatter_replace, &selection, update, NULL);
    } else {
        struct view front = view_slice(&y, axis, 0, update->shape.dims[axis], 1);
        lower_copy(lower, &front, update);
    }
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_reverse_sequence = {
    .name = "ReverseSequence",
    .since = 10,
    .inputs = "Tl",
    .outputs = "T",
    .types = TYPES({'T', CLASSIC_TYPES, 10}, {'T', TYPE(BFLOAT16), 28}),
    .attributes = "batch_axis:int time_axis:int",
    .infer = infer_reverse_sequence,
    .lower = lower_reverse_sequence,
};

const struct op op_tensor_scatter = {
    .name = "TensorScatter",
    .since = 24,
    .inputs = "TTl?",
    .outputs = "T",
    .types = TYPES(CLASSIC_RULES('T'), {'T', FLOAT8S | INT4S | TYPE(FLOAT4E2M1) | TYPE(FLOAT8E8M0), 24}),
    .attributes = "axis:int mode:string",
    .infer = infer_tensor_scatter,
    .lower = lower_tensor_scatter,
};
