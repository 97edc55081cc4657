/* Padding as strided copies: the middle first, and then the margins of one axis after another. */
#include "ops/movement/padding.h"

/* What is left of `x` in a result of the given shape. */
static struct view crop(struct view x, const orun_shape *shape, const struct padding *padding) {
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t size = x.shape.dims[axis], front = padding->front[axis];
        int64_t start = -max_i64(-size, min_i64(front, 0)), room = shape->dims[axis] - max_i64(front, 0);
        x = view_slice(&x, axis, start, max_i64(0, min_i64(size - start, room)), 1);
    }
    return x;
}

/* Fills `line` along an axis, from its first `size` positions. Mirrors and wraps double with each copy. */
static void extend(const struct copier *copier, const struct view *line, int axis, int64_t size,
                   const struct padding *padding) {
    enum pad_mode mode = size == 1 && padding->mode != PAD_CONSTANT ? PAD_EDGE : padding->mode;
    for (int64_t count; size < line->shape.dims[axis]; size += count) {
        count = line->shape.dims[axis] - size;
        if (mode == PAD_REFLECT || mode == PAD_WRAP)
            count = min_i64(count, size - (mode == PAD_REFLECT));
        struct view margin = view_slice(line, axis, size, count, 1);
        struct view source = mode == PAD_REFLECT ? view_slice(line, axis, size - 2, count, -1)
                             : mode == PAD_WRAP  ? view_slice(line, axis, 0, count, 1)
                             : mode == PAD_EDGE  ? view_slice(line, axis, size - 1, 1, 1)
                                                 : padding->fill;
        if (margin.strides[axis] < 0) { /* the copier is fastest when it writes forwards */
            source = view_broadcast(&source, &margin.shape);
            source = view_slice(&source, axis, count - 1, count, -1);
            margin = view_slice(&margin, axis, count - 1, count, -1);
        }
        copier_copy(copier, &margin, &source);
    }
}

void pad_into(const struct copier *copier, const struct view *y, const struct view *x,
              const struct padding *padding) {
    if (!view_count(y))
        return;
    struct view kept = crop(*x, &y->shape, padding), done = *y;
    if (!view_count(&kept)) {
        copier_copy(copier, y, &padding->fill);
        return;
    }
    for (int axis = 0; axis < y->shape.rank; axis++)
        done = view_slice(&done, axis, max_i64(padding->front[axis], 0), kept.shape.dims[axis], 1);
    copier_copy(copier, &done, &kept);
    /* From the innermost axis out, so that the later margins are long runs of memory. */
    struct layout layout = layout_of(y);
    for (int place = y->shape.rank - 1; place >= 0; place--) {
        int axis = (int)layout.axes[place];
        int64_t front = max_i64(padding->front[axis], 0), size = kept.shape.dims[axis];
        struct view forwards = view_slice(&done, axis, 0, y->shape.dims[axis] - front, 1);
        struct view backwards = view_slice(&done, axis, size - 1, front + size, -1);
        extend(copier, &backwards, axis, size, padding);
        extend(copier, &forwards, axis, size, padding);
        done = view_slice(&done, axis, -front, y->shape.dims[axis], 1);
    }
}

void lower_padded(struct lowering *lower, const struct view *x, const struct padding *padding) {
    const orun_shape *shape = lower_shape(lower, 0);
    struct view y = crop(*x, shape, padding);
    if (!shape_equal(&y.shape, shape)) {
        y = lower_new_in(lower, x->type, shape, layout_of(x));
        pad_into(&(struct copier){.lower = lower}, &y, x, padding);
    }
    lower_output(lower, 0, &y);
}
