/* The three ways of indexing, each brought to one form: a view, plus indices where need be. */
#include "ops/index/selection.h"

#include <stdlib.h>

struct indexing {
    struct view tuples;       /* the first index of each */
    int64_t component_stride; /* from one index of a tuple to the next */
    int components;
    int data_axis;   /* that the first component indexes */
    int picked_axis; /* where the axes of `tuples` begin among those of the selection */
};

/* Whether a row-major table of offsets goes up by the same amount everywhere along an axis. */
static bool is_evenly_spaced(const int64_t *offsets, const struct view *table, int axis) {
    int64_t stride = table->strides[axis], block = stride * table->shape.dims[axis];
    for (int64_t first = 0, count = view_count(table); first < count; first += block)
        for (int64_t at = first + stride; at < first + block; at++)
            if (offsets[at] - offsets[at - stride] != offsets[stride] - offsets[0])
                return false;
    return true;
}

static struct indexed_axis axis_of(const struct view *data, int axis) {
    return (struct indexed_axis){data->shape.dims[axis], data->strides[axis], data->shape.dims[axis]};
}

static struct locate_parameters plan_locating(const struct view *data, const struct indexing *indexing,
                                              const struct view *table) {
    enum { TILE = 2048 };
    struct locate_parameters parameters = {.index_size = (int32_t)orun_type_size(indexing->tuples.type),
                                           .components = indexing->components,
                                           .component_stride = indexing->component_stride};
    for (int i = 0; i < indexing->components; i++)
        parameters.axes[i] = axis_of(data, indexing->data_axis + i);
    loop_over_tiles(&parameters.loop, (const struct view *[]){table, &indexing->tuples}, 2, TILE);
    return parameters;
}

/* Each axis of the table becomes a stride: of the places if `offsets` are known to allow that. */
static void add_table(struct selection *selection, const struct view *table, const int64_t *offsets,
                      int picked_axis) {
    selection->indices =
        (struct view){table->type, table->buffer, table->offset, .shape = selection->places.shape};
    selection->gatherer = &index_gather;
    selection->constant = offsets;
    selection->has_indices = !offsets;
    for (int axis = 0; axis < table->shape.rank; axis++) {
        if (table->shape.dims[axis] == 1)
            continue;
        if (offsets && is_evenly_spaced(offsets, table, axis)) {
            selection->places.strides[picked_axis + axis] += offsets[table->strides[axis]] - offsets[0];
        } else {
            selection->indices.strides[picked_axis + axis] = table->strides[axis];
            selection->has_indices = true;
        }
    }
    if (offsets && !selection->has_indices)
        selection->places.offset += offsets[0];
}

/* Completes a selection whose `places` is set. Constant indices become offsets now, once, and tuples in a
 * step. */
static orun_status locate(struct lowering *lower, const struct view *data, const struct indexing *indexing,
                          struct selection *selection) {
    const struct view *tuples = &indexing->tuples;
    const void *constants = lower_constant_data(lower, tuples);
    bool as_given = !constants && indexing->components == 1;
    selection->axis = as_given ? axis_of(data, indexing->data_axis) : WHOLE_DATA;
    if (as_given) {
        add_table(selection, tuples, NULL, indexing->picked_axis);
        return ORUN_OK;
    }
    struct view table;
    int64_t *offsets = constants ? lower_table(lower, ORUN_INT64, &tuples->shape, &table) : NULL;
    if (!offsets)
        table = lower_new(lower, ORUN_INT64, &tuples->shape);
    struct locate_parameters parameters = plan_locating(data, indexing, &table);
    int64_t units = loop_turns(&parameters.loop);
    if (!offsets)
        lower_step(lower, &(struct step_request){&index_locate,
                                                 PARAMETERS(parameters),
                                                 {&table, tuples},
                                                 units,
                                                 .flops = 32.0 * (double)view_count(tuples)});
    else if (index_locate.run(
                 &(struct task){&parameters, (void *[]){offsets, (void *)constants}, .end = units}))
        return FAIL(lower->rule->error, ORUN_ERROR_INPUT, "an index is out of range");
    add_table(selection, &table, offsets, indexing->picked_axis);
    return ORUN_OK;
}

/* The data in a new shape, with its strides along its first and last axes, and 0 between them. */
static struct view keep_ends(const struct view *data, const orun_shape *shape, int leading, int trailing) {
    struct view places = {data->type, data->buffer, data->offset, *shape, {0}};
    for (int axis = 0; axis < leading; axis++)
        places.strides[axis] = data->strides[axis];
    for (int back = 1; back <= trailing; back++)
        places.strides[shape->rank - back] = data->strides[data->shape.rank - back];
    return places;
}

orun_status select_along(struct lowering *lower, const struct view *data, const struct view *indices,
                         int axis, const orun_shape *shape, struct selection *selection) {
    selection->places = keep_ends(data, shape, axis, data->shape.rank - 1 - axis);
    return locate(lower, data, &(struct indexing){*indices, 0, 1, axis, axis}, selection);
}

orun_status select_slices(struct lowering *lower, const struct view *data, const orun_shape *shape,
                          struct selection *selection) {
    int axis;
    TRY(rule_axis(lower->rule, attribute_int(lower->node, "axis", 0), data->shape.rank, &axis));
    return select_along(lower, data, lower_input(lower, 1), axis, shape, selection);
}

static struct view without_repeats(struct view view) {
    for (int axis = 0; axis < view.shape.rank; axis++)
        if (!view.strides[axis])
            view.shape.dims[axis] = 1;
    return view;
}

orun_status select_each(struct lowering *lower, const struct view *data, const struct view *indices, int axis,
                        const orun_shape *shape, struct selection *selection) {
    selection->places = keep_ends(data, shape, axis, data->shape.rank - 1 - axis);
    return locate(lower, data, &(struct indexing){without_repeats(*indices), 0, 1, axis, 0}, selection);
}

orun_status select_elements(struct lowering *lower, const struct view *data, const orun_shape *shape,
                            struct selection *selection) {
    int axis;
    TRY(rule_axis(lower->rule, attribute_int(lower->node, "axis", 0), data->shape.rank, &axis));
    TRY(select_each(lower, data, lower_input(lower, 1), axis, shape, selection));
    selection->gatherer = &index_pick;
    return ORUN_OK;
}

orun_status select_tuples(struct lowering *lower, const struct view *data, const orun_shape *shape,
                          struct selection *selection) {
    const struct view *indices = lower_input(lower, 1);
    int last = indices->shape.rank - 1, batch = (int)attribute_int(lower->node, "batch_dims", 0);
    struct indexing indexing = {view_select(indices, last, 0), indices->strides[last],
                                (int)indices->shape.dims[last], batch, 0};
    selection->places = keep_ends(data, shape, batch, data->shape.rank - batch - indexing.components);
    return locate(lower, data, &indexing, selection);
}

bool selection_is_distinct(const struct selection *selection) {
    const struct view *places = &selection->places;
    struct layout layout = layout_of(places);
    int64_t reach = 0;
    for (int at = places->shape.rank - 1; at >= 0; at--) {
        int64_t size = places->shape.dims[layout.axes[at]], stride = llabs(places->strides[layout.axes[at]]);
        if (size > 1 && stride <= reach)
            return false;
        reach += (size - 1) * stride;
    }
    return !selection->has_indices;
}

struct view gather_selection(struct lowering *lower, const struct selection *selection,
                             struct layout layout) {
    if (!selection->has_indices)
        return selection->places;
    struct view y = lower_new_in(lower, selection->places.type, &selection->places.shape, layout);
    struct move_parameters parameters = {.size = (int32_t)orun_type_size(y.type),
                                         .index_size = (int32_t)orun_type_size(selection->indices.type),
                                         .axis = selection->axis};
    struct step_request step = {selection->gatherer, PARAMETERS(parameters),
                                .buffers = {&y, &selection->places, &selection->indices},
                                .bytes = 2.0 * (double)view_count(&y) * (double)parameters.size};
    loop_over_tiles(&parameters.loop, step.buffers, 3, GATHER_TILE);
    step.units = loop_turns(&parameters.loop);
    lower_step(lower, &step);
    return y;
}

/* With what a broadcast repeats converted only once. */
static struct view wide_indices(struct lowering *lower, const struct selection *selection) {
    struct view indices =
        selection->has_indices ? without_repeats(selection->indices) : lower_scalar(lower, ORUN_INT64, 0);
    indices = lower_as_type(lower, &indices, ORUN_INT64);
    return view_broadcast(&indices, &selection->places.shape);
}

void scatter_selection(struct lowering *lower, const struct kernel *kernel, const struct selection *selection,
                       const struct view *updates, const struct view *tallies) {
    enum { SHORT_LINE = 6 };
    struct view indices = wide_indices(lower, selection);
    struct move_parameters parameters = {.size = (int32_t)orun_type_size(updates->type),
                                         .index_size = sizeof(int64_t),
                                         .axis = selection->axis};
    struct step_request step = {kernel,
                                PARAMETERS(parameters),
                                {updates, &selection->places, &indices, tallies},
                                .flops = 16.0 * (double)view_count(updates)};
    struct loop *loop = &parameters.loop;
    loop_over(loop, step.buffers, 3);
    const struct loop_axis *last = loop->rank ? &loop->axes[loop->rank - 1] : NULL;
    bool runs = last && last->strides[0] == 1 && last->strides[1] == 1 && !last->strides[2];
    parameters.length = runs ? last->size : 1;
    loop->rank -= runs;
    loop_pad(loop, 2);
    /* Along an axis that is not indexed no two updates meet, so it may be moved, or shared among threads. */
    struct loop_axis *line = &loop->axes[loop->rank - 1], outer = line[-1];
    if (!selection->constant && outer.strides[1] && line->size < min_i64(SHORT_LINE, outer.size)) {
        line[-1] = *line;
        *line = outer;
    }
    step.units = !selection->constant && loop->axes[0].strides[1] ? loop->axes[0].size : 1;
    parameters.unit_lines = loop_turns(loop) / line->size / step.units;
    lower_step(lower, &step);
}

orun_status rule_select_elements(struct rule *rule, struct fact *picked) {
    struct fact *data = rule->inputs[0], *indices = rule->inputs[1];
    TRY(rule_ranks(rule, data, indices, 0));
    TRY(rule_same_shape(rule, indices, picked));
    TRY(rule_ranks(rule, data, indices, 0));
    if (!fact_has_rank(data))
        return ORUN_OK;
    int indexed;
    TRY(rule_axis(rule, attribute_int(rule->node, "axis", 0), data->shape.rank, &indexed));
    for (int axis = 0; axis < data->shape.rank; axis++) {
        int64_t room = data->shape.dims[axis], size = indices->shape.dims[axis];
        if (axis != indexed && dim_at_most(rule->symbols, dim_add(rule->symbols, room, 1), size))
            return RULE_CONFLICT(rule, CONFLICT_DIM, room, size,
                                 "along axis %d the indices have size %s, but the data has only %s", axis,
                                 dim_text(rule->symbols, size).chars, dim_text(rule->symbols, room).chars);
    }
    return ORUN_OK;
}

orun_status rule_select_tuples(struct rule *rule, struct fact *picked) {
    struct fact *data = rule->inputs[0], *indices = rule->inputs[1];
    int64_t written = attribute_int(rule->node, "batch_dims", 0), components = fact_dim(indices, -1);
    if (written < 0 || written >= MAX_RANK)
        return RULE_FAIL(rule, "'batch_dims' is %" PRId64 ", which is out of range", written);
    int batch = (int)written, positions = indices->shape.rank - 1;
    TRY(rule_min_rank(rule, indices, batch + 1));
    TRY(rule_min_rank(rule, data, batch + 1));
    TRY(rule_same_dims(rule, data, 0, indices, 0, batch));
    if (!fact_has_rank(indices))
        return ORUN_OK;
    TRY(rule_same_dims(rule, indices, 0, picked, 0, positions));
    if (!dim_known(components) && fact_has_rank(data) && fact_has_rank(picked)) {
        components = data->shape.rank - batch + positions - picked->shape.rank;
        TRY(rule_dim(rule, indices, -1, components));
    }
    if (!dim_known(components))
        return ORUN_OK;
    if (components > (fact_has_rank(data) ? data->shape.rank : MAX_RANK) - batch)
        return RULE_FAIL(rule, "a tuple has %" PRId64 " indices, which is more than the data has axes for",
                         components);
    int indexed_end = batch + (int)components;
    TRY(rule_ranks(rule, data, picked, positions - indexed_end));
    TRY(rule_same_dims(rule, indices, 0, picked, 0, positions));
    return rule_same_dims(rule, data, indexed_end, picked, positions, data->shape.rank - indexed_end);
}
