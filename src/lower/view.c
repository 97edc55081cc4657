/* Arithmetic on shapes and strides. */
#include "lower/view.h"

#include <stdlib.h>
#include <string.h>

struct layout layout_row_major(void) {
    _Static_assert(MAX_RANK == 12, "every axis is listed");
    return (struct layout){{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}};
}

struct layout layout_with_innermost(int rank, int axis) {
    struct layout layout = layout_row_major();
    for (int i = axis; i < rank; i++)
        layout.axes[i] = (int8_t)(i + 1 < rank ? i + 1 : axis);
    return layout;
}

struct layout layout_channels_last(int rank) {
    return layout_with_innermost(rank, 1);
}

struct layout layout_of(const struct view *view) {
    /* Sort the axes whose strides say something, among the places that they hold. */
    struct layout layout = layout_row_major();
    int places[MAX_RANK], count = 0;
    for (int axis = 0; axis < view->shape.rank; axis++) {
        if (view->shape.dims[axis] <= 1 || !view->strides[axis])
            continue;
        int at = count;
        places[count++] = axis;
        for (; at && llabs(view->strides[layout.axes[places[at - 1]]]) < llabs(view->strides[axis]); at--)
            layout.axes[places[at]] = layout.axes[places[at - 1]];
        layout.axes[places[at]] = (int8_t)axis;
    }
    return layout;
}

void view_lay_out(struct view *view, struct layout layout) {
    int64_t stride = 1;
    for (int i = view->shape.rank - 1; i >= 0; i--) {
        view->strides[layout.axes[i]] = stride;
        stride *= max_i64(view->shape.dims[layout.axes[i]], 1);
    }
}

bool view_has_layout(const struct view *view, struct layout layout) {
    int64_t stride = 1;
    for (int i = view->shape.rank - 1; i >= 0; i--) {
        int64_t size = view->shape.dims[layout.axes[i]];
        if (size > 1 && view->strides[layout.axes[i]] != stride)
            return false;
        stride *= max_i64(size, 1);
    }
    return true;
}

bool view_equal(const struct view *a, const struct view *b) {
    if (a->buffer != b->buffer || a->offset != b->offset || a->type != b->type ||
        !shape_equal(&a->shape, &b->shape))
        return false;
    for (int axis = 0; axis < a->shape.rank; axis++)
        if (a->shape.dims[axis] > 1 && a->strides[axis] != b->strides[axis])
            return false;
    return true;
}

struct view view_transpose(const struct view *view, const int *permutation) {
    struct view result = *view;
    for (int axis = 0; axis < view->shape.rank; axis++) {
        result.shape.dims[axis] = view->shape.dims[permutation[axis]];
        result.strides[axis] = view->strides[permutation[axis]];
    }
    return result;
}

struct view view_swap_axes(const struct view *view, int a, int b) {
    int permutation[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        permutation[axis] = axis == a ? b : axis == b ? a : axis;
    return view_transpose(view, permutation);
}

struct view view_slice(const struct view *view, int axis, int64_t start, int64_t count, int64_t step) {
    struct view result = *view;
    result.shape.dims[axis] = count;
    if (count)
        result.offset += start * view->strides[axis];
    if (count > 1)
        result.strides[axis] *= step;
    return result;
}

struct view view_select(const struct view *view, int axis, int64_t index) {
    struct view result = view_slice(view, axis, index, 1, 1);
    for (result.shape.rank--; axis < result.shape.rank; axis++) {
        result.shape.dims[axis] = view->shape.dims[axis + 1];
        result.strides[axis] = view->strides[axis + 1];
    }
    return result;
}

struct view view_insert_axis(const struct view *view, int axis, int64_t size) {
    struct view result = *view;
    result.shape.dims[axis] = size;
    result.strides[axis] = 0;
    for (result.shape.rank++; axis < view->shape.rank; axis++) {
        result.shape.dims[axis + 1] = view->shape.dims[axis];
        result.strides[axis + 1] = view->strides[axis];
    }
    return result;
}

struct view view_split_axis(const struct view *view, int axis, int64_t outer) {
    struct view result = view_insert_axis(view, axis, outer);
    result.shape.dims[axis + 1] /= outer;
    result.strides[axis] = result.shape.dims[axis + 1] * view->strides[axis];
    return result;
}

orun_shape shape_broadcast(const orun_shape *a, const orun_shape *b) {
    orun_shape shape = a->rank >= b->rank ? *a : *b;
    const orun_shape *shorter = a->rank >= b->rank ? b : a;
    for (int axis = 0; axis < shorter->rank; axis++)
        if (shorter->dims[axis] != 1)
            shape.dims[axis + shape.rank - shorter->rank] = shorter->dims[axis];
    return shape;
}

struct view view_broadcast(const struct view *view, const orun_shape *shape) {
    struct view result = {view->type, view->buffer, view->offset, *shape, {0}};
    for (int axis = shape->rank - 1, own = view->shape.rank - 1; axis >= 0 && own >= 0; axis--, own--)
        if (view->shape.dims[own] != 1)
            result.strides[axis] = view->strides[own];
    return result;
}

bool view_reshape(const struct view *view, const orun_shape *shape, struct view *reshaped) {
    struct view result = {view->type, view->buffer, view->offset, *shape, {0}};
    if (view_count(view)) {
        /* Each new axis must fit within one evenly spaced run of the old ones. */
        struct loop runs;
        loop_over(&runs, &view, 1);
        int64_t left = 1, stride = 1;
        for (int axis = shape->rank - 1; axis >= 0; axis--) {
            if (left == 1 && runs.rank) {
                left = runs.axes[--runs.rank].size;
                stride = runs.axes[runs.rank].strides[0];
            }
            if (left % shape->dims[axis])
                return false;
            result.strides[axis] = stride;
            stride *= shape->dims[axis];
            left /= shape->dims[axis];
        }
    }
    *reshaped = result;
    return true;
}

static void merge_axes(struct loop *loop, const struct view *const *views, int count, struct layout order) {
    loop->rank = 0;
    loop->operands = count;
    for (int i = 0; i < views[0]->shape.rank; i++) {
        struct loop_axis axis = {.size = views[0]->shape.dims[order.axes[i]], .step = 1};
        if (axis.size == 1)
            continue;
        bool merges = loop->rank > 0;
        for (int operand = 0; operand < count; operand++) {
            axis.strides[operand] = views[operand]->strides[order.axes[i]];
            merges =
                merges && loop->axes[loop->rank - 1].strides[operand] == axis.size * axis.strides[operand];
        }
        if (merges)
            axis.size *= loop->axes[--loop->rank].size;
        loop->axes[loop->rank++] = axis;
    }
}

void loop_over(struct loop *loop, const struct view *const *views, int count) {
    merge_axes(loop, views, count, layout_row_major());
}

void loop_pad(struct loop *loop, int rank) {
    for (; loop->rank < rank; loop->rank++) {
        memmove(loop->axes + 1, loop->axes, (size_t)loop->rank * sizeof *loop->axes);
        loop->axes[0] = (struct loop_axis){.size = 1, .step = 1};
    }
}

/* The axis along which some operand is dense, if it is not dense along the last; else -1. */
static int crossing_axis(const struct loop *loop) {
    for (int operand = 1; operand < loop->operands; operand++)
        if (llabs(loop->axes[loop->rank - 1].strides[operand]) > 1)
            for (int at = loop->rank - 2; at >= 0; at--)
                if (loop->axes[at].strides[operand] == 1)
                    return at;
    return -1;
}

void loop_over_tiles(struct loop *loop, const struct view *const *views, int count, int64_t tile) {
    enum { CROSSING_ROWS = 16 }; /* so that a tile uses whole cache lines of a transposed operand */
    merge_axes(loop, views, count, layout_of(views[0]));
    loop_pad(loop, 2);
    struct loop_axis *rows = &loop->axes[loop->rank - 2], *columns = rows + 1;
    int crossing = crossing_axis(loop);
    if (crossing >= 0) {
        struct loop_axis moved = loop->axes[crossing];
        memmove(loop->axes + crossing, loop->axes + crossing + 1,
                (size_t)(loop->rank - 2 - crossing) * sizeof moved);
        *rows = moved;
    }
    columns->step = min_i64(columns->size, crossing >= 0 ? tile / min_i64(rows->size, CROSSING_ROWS) : tile);
    rows->step = min_i64(rows->size, tile / columns->step);
    if (rows->step > CROSSING_ROWS && rows->step < rows->size)
        rows->step -= rows->step % CROSSING_ROWS;
}
