/* A view: where a tensor's elements lie in a buffer of the plan. Making one from another costs nothing at run
 * time, and each operator reads the layout that it is given, so channels-last needs no pass of its own. */
#ifndef LOWER_VIEW_H
#define LOWER_VIEW_H

#include "base/tensor.h"
#include "kernels/loop.h"

struct view {
    orun_type type;
    int buffer;
    int64_t offset; /* in elements, like the strides */
    orun_shape shape;
    int64_t strides[MAX_RANK]; /* may be 0 or negative; that of an axis of size 1 means nothing */
};

/* The axes of a dense layout, from the outermost in memory to the innermost. */
struct layout {
    int8_t axes[MAX_RANK];
};

struct layout layout_row_major(void);

/* Row-major, but for one axis. */
struct layout layout_with_innermost(int rank, int axis);

/* Axis 1 innermost. */
struct layout layout_channels_last(int rank);

/* The layout that is closest to a view's. */
struct layout layout_of(const struct view *view);

static inline int64_t view_count(const struct view *view) {
    return shape_count(&view->shape);
}

/* Sets the strides, from the shape. */
void view_lay_out(struct view *view, struct layout layout);

bool view_has_layout(const struct view *view, struct layout layout);
bool view_equal(const struct view *a, const struct view *b);

/* Axis i of the result is axis permutation[i] of the view. */
struct view view_transpose(const struct view *view, const int *permutation);

struct view view_swap_axes(const struct view *view, int a, int b);

/* `count` elements of one axis, `step` apart. */
struct view view_slice(const struct view *view, int axis, int64_t start, int64_t count, int64_t step);

/* One position of an axis, which is dropped. */
struct view view_select(const struct view *view, int axis, int64_t index);

/* With a new axis, along which the elements repeat. The rank must be below MAX_RANK. */
struct view view_insert_axis(const struct view *view, int axis, int64_t size);

/* With an axis cut into two, of which the outer has a size that divides it. The rank must be below MAX_RANK.
 */
struct view view_split_axis(const struct view *view, int axis, int64_t outer);

/* As NumPy broadcasts. The shapes must fit together. */
orun_shape shape_broadcast(const orun_shape *a, const orun_shape *b);
struct view view_broadcast(const struct view *view, const orun_shape *shape);

/* The same elements in row-major order, in another shape. Returns false if no strides can say that. */
bool view_reshape(const struct view *view, const orun_shape *shape, struct view *reshaped);

/* A loop over views of one shape that is not empty, in row-major order. It has the fewest axes possible. */
void loop_over(struct loop *loop, const struct view *const *views, int count);

/* The same in the first view's memory order, with at least two axes, of which the last two are cut into tiles
 * of at most `tile` elements. */
void loop_over_tiles(struct loop *loop, const struct view *const *views, int count, int64_t tile);

/* Adds outer axes of size 1, until the loop has at least `rank`. */
void loop_pad(struct loop *loop, int rank);

#endif
