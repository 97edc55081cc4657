/* The calls with which operators add buffers and steps to a draft. */
#include "kernels/convert.h"
#include "lower/copy.h"
#include "lower/draft.h"
#include "lower/elementwise.h"

#include <stdlib.h>

void lower_output(struct lowering *lower, int index, const struct view *view) {
    if (lower_wants(lower, index))
        lower->outputs[index] = lower_as_type(lower, view, lower_type(lower, index));
}

struct view lower_new(struct lowering *lower, orun_type type, const orun_shape *shape) {
    return draft_buffer(lower->draft, (struct buffer){.storage = STORAGE_ARENA}, type, shape);
}

struct view lower_new_in(struct lowering *lower, orun_type type, const orun_shape *shape,
                         struct layout layout) {
    struct view view = lower_new(lower, type, shape);
    view_lay_out(&view, layout);
    return view;
}

static struct view place(struct lowering *lower, struct home *home, struct layout layout, int depth) {
    enum { DEEPEST = 256 };
    if (home->view)
        return *home->view;
    struct view view;
    if (!home->whole || depth == DEEPEST) {
        view = lower_new_in(lower, home->fact->type, &home->fact->shape, layout);
    } else {
        view = place(lower, home->whole, layout, depth + 1);
        view = view_slice(&view, home->axis, home->start, home->fact->shape.dims[home->axis], 1);
    }
    if (home->whole || depth) {
        home->view = pool_copy(lower->pool, &view, sizeof view);
        lower->draft->exhausted |= !home->view;
    }
    return view;
}

struct view lower_destination(struct lowering *lower, int output, struct layout layout) {
    struct home own = {.fact = lower->rule->outputs[output]};
    return place(lower, lower->homes ? lower->homes[output] : &own, layout, 0);
}

void *lower_table(struct lowering *lower, orun_type type, const orun_shape *shape, struct view *view) {
    size_t bytes = 0;
    bool fits = tensor_checked_bytes(type, shape, &bytes);
    lower->draft->table_bytes += bytes;
    fits = fits && lower->draft->table_bytes <= lower->node->graph->module->limits.total_bytes;
    void *data = fits ? pool_allocate(lower->pool, bytes, 1) : NULL;
    lower->draft->exhausted |= !data;
    *view = draft_buffer(lower->draft, (struct buffer){.storage = STORAGE_TABLE, .data = data}, type, shape);
    return data;
}

struct view lower_scalar(struct lowering *lower, orun_type type, double number) {
    struct view view;
    void *element = lower_table(lower, type, &(orun_shape){0}, &view);
    if (element)
        convert(type, element, ORUN_FLOAT64, &number, 1);
    return view;
}

const void *lower_constant_data(const struct lowering *lower, const struct view *view) {
    const char *data = lower->draft->exhausted ? NULL : lower->draft->buffers.items[view->buffer].data;
    return data ? data + view->offset * (int64_t)orun_type_size(view->type) : NULL;
}

/* Leaves out the repeats of a broadcast. */
static double bytes_touched(const struct view *view) {
    double bytes = (double)orun_type_size(view->type);
    for (int axis = 0; axis < view->shape.rank; axis++)
        bytes *= view->strides[axis] ? (double)view->shape.dims[axis] : 1;
    return bytes;
}

void lower_step(struct lowering *lower, const struct step_request *request) {
    struct draft *draft = lower->draft;
    if (!request->units || draft->exhausted)
        return;
    struct step step = {.kernel = request->kernel,
                        .parameters = pool_copy(draft->pool, request->parameters, request->parameter_bytes),
                        .parameter_bytes = request->parameter_bytes,
                        .units = request->units,
                        .scratch_bytes = request->scratch_bytes,
                        .flops = request->flops,
                        .bytes = request->bytes,
                        .node = lower->node};
    for (step.buffer_count = STEP_BUFFERS; step.buffer_count && !request->buffers[step.buffer_count - 1];)
        step.buffer_count--;
    step.places = POOL_NEW(draft->pool, struct buffer_place, (size_t)step.buffer_count);
    for (int i = 0; step.places && i < step.buffer_count; i++) {
        const struct view *view = request->buffers[i];
        step.places[i].buffer = -1;
        if (!view)
            continue;
        step.places[i] =
            (struct buffer_place){view->buffer, view->offset * (int64_t)orun_type_size(view->type)};
        step.bytes += request->bytes ? 0 : bytes_touched(view);
    }
    draft->exhausted = !step.parameters || !step.places || !LIST_PUSH(draft->pool, draft->steps, step);
}

void lower_copy(struct lowering *lower, const struct view *to, const struct view *from) {
    if (!view_count(to))
        return;
    if (to->type != from->type) {
        lower_map(lower, &(struct map_request){&map_convert, .operands = {{.view = to}, {.view = from}}});
        return;
    }
    struct view source = view_broadcast(from, &to->shape);
    struct copy_parameters parameters = {0};
    plan_copy(&parameters, to, &source);
    lower_step(lower, &(struct step_request){
                          &copy_strided, &parameters, bytes_through_loop(&parameters, &parameters.loop),
                          .buffers = {to, &source}, .units = loop_turns(&parameters.loop)});
}

void lower_zero(struct lowering *lower, const struct view *to) {
    struct view zero;
    lower_table(lower, to->type, &(orun_shape){0}, &zero);
    lower_copy(lower, to, &zero);
}

struct view lower_as_type(struct lowering *lower, const struct view *view, orun_type type) {
    return view->type == type ? *view : lower_in_layout(lower, view, type, layout_of(view));
}

struct view lower_in_layout(struct lowering *lower, const struct view *view, orun_type type,
                            struct layout layout) {
    struct view result = *view;
    view_lay_out(&result, layout);
    if (view->type == type && view_equal(view, &result))
        return result;
    result = lower_new_in(lower, type, &view->shape, layout);
    lower_copy(lower, &result, view);
    return result;
}

struct view lower_dense(struct lowering *lower, const struct view *view, orun_type type) {
    return lower_in_layout(lower, view, type, layout_row_major());
}

/* A layout in which a view could take a new shape, and that is otherwise as close as can be to its own. The
 * axes that the shapes regroup must be row-major, but such groups may lie in any order. */
static struct layout layout_for_reshape(const struct view *view, const orun_shape *shape) {
    struct view groups = {.shape = {0, {0}}};
    int firsts[MAX_RANK + 1] = {0};
    int64_t old = 1, new = 1;
    for (int axis = 0, other = 0; axis < view->shape.rank; axis++) {
        int64_t size = view->shape.dims[axis], stride = llabs(view->strides[axis]);
        int64_t *finest = &groups.strides[groups.shape.rank];
        if (size > 1 && stride && (!*finest || stride < *finest))
            *finest = stride;
        for (old *= size; new < old;)
            new *= shape->dims[other++];
        if (new == old) {
            groups.shape.dims[groups.shape.rank++] = 2;
            firsts[groups.shape.rank] = axis + 1;
        }
    }
    struct layout order = layout_of(&groups), layout = layout_row_major();
    for (int i = 0, at = 0; i < groups.shape.rank; i++)
        for (int axis = firsts[order.axes[i]]; axis < firsts[order.axes[i] + 1]; axis++)
            layout.axes[at++] = (int8_t)axis;
    return layout;
}

struct view lower_reshape(struct lowering *lower, const struct view *view, const orun_shape *shape) {
    struct view result;
    if (view_reshape(view, shape, &result))
        return result;
    result = lower_in_layout(lower, view, view->type, layout_for_reshape(view, shape));
    view_reshape(&result, shape, &result);
    return result;
}
