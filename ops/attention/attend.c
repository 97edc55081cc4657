/* Turns attention into a step. */
#include "ops/attention/attend.h"

#include "lower/elementwise.h"

#include <math.h>

/* With a size of 1 on each axis along which it repeats, to keep a converted copy small. */
static struct view without_repeats(struct view view) {
    for (int axis = 0; axis < view.shape.rank; axis++)
        if (!view.strides[axis])
            view.shape.dims[axis] = min_i64(view.shape.dims[axis], 1);
    return view;
}

struct view lower_marks(struct lowering *lower, const struct view *condition, bool hides) {
    struct view distinct = without_repeats(*condition);
    struct view marks =
        lower_vector(lower, ORUN_FLOAT32, VECTOR_AFFINE, &distinct, NULL, hides ? 1 : -1, hides ? 0 : 1);
    return view_broadcast(&marks, &condition->shape);
}

static orun_shape with_matrix(orun_shape shape, int64_t rows, int64_t columns) {
    shape.rank = (int)max_i64(shape.rank, 2);
    shape.dims[shape.rank - 2] = rows;
    shape.dims[shape.rank - 1] = columns;
    return shape;
}

struct layout layout_by_rows(const struct view *view) {
    struct layout layout = layout_of(view);
    return layout.axes[view->shape.rank - 1] == view->shape.rank - 1 ? layout : layout_row_major();
}

/* Sets the strides of the matrices, and the loop over the heads and the queries. */
static void lay_out(struct attention_parameters *p, const struct view *const *operands, int64_t block) {
    const orun_shape *shape = &operands[ATTENTION_Y]->shape;
    struct loop_axis queries = {shape->dims[shape->rank - 2], block, {0}};
    struct view heads[ATTENTION_OPERANDS];
    const struct view *looped[ATTENTION_OPERANDS];
    for (int i = 0; i < ATTENTION_OPERANDS; i++) {
        heads[i] = *operands[operands[i] ? i : ATTENTION_Y];
        heads[i].shape.rank -= 2;
        looped[i] = &heads[i];
        p->strides[i] =
            (struct strides){heads[i].strides[shape->rank - 2], heads[i].strides[shape->rank - 1]};
        queries.strides[i] = i == ATTENTION_K || i == ATTENTION_V ? 0 : p->strides[i].row;
    }
    loop_over(&p->loop, looped, ATTENTION_OPERANDS);
    p->loop.axes[p->loop.rank++] = queries;
}

/* The outer axes of the result, and then two of size 1. */
static orun_shape broadcast_heads(const struct view *const *given) {
    orun_shape heads = {0};
    for (int i = 0; i < ATTENTION_OPERANDS; i++) {
        orun_shape own = with_matrix(given[i] ? given[i]->shape : heads, 1, 1);
        heads = shape_broadcast(&heads, &own);
    }
    return heads;
}

/* The kernel transposes the mask of each block. One that many heads share is better transposed once. */
static struct view transpose_if_shared(struct lowering *lower, const struct view *mask,
                                       const orun_shape *scores) {
    enum { MANY_HEADS = 4 };
    int last = mask->shape.rank - 1;
    if (last < 1 || min_i64(mask->shape.dims[last - 1], mask->shape.dims[last]) < MAX_LANES ||
        view_count(mask) > shape_count(scores) / MANY_HEADS)
        return *mask;
    struct view columns = view_swap_axes(mask, last - 1, last);
    columns = lower_dense(lower, &columns, mask->type);
    return view_swap_axes(&columns, last - 1, last);
}

static struct view lower_operand(struct lowering *lower, enum attention_operand operand,
                                 const struct view *given, orun_type type, const orun_shape *shape) {
    struct view view = without_repeats(*given);
    view = lower_as_type(lower, &view, operand == ATTENTION_LENGTHS ? ORUN_INT64 : type);
    if (operand == ATTENTION_MASK || operand == ATTENTION_BLANKS)
        view = transpose_if_shared(lower, &view, shape);
    return view_broadcast(&view, shape);
}

/* How many heads go through the lanes together. They must share K and V, and have too few queries for the
 * lanes on their own. It takes copies, which only many keys pay for. */
static int32_t choose_fold(const struct isa *isa, const struct view *const *operands) {
    enum { MANY_KEYS = 32 };
    const orun_shape *y = &operands[ATTENTION_Q]->shape;
    int axis = y->rank - 3;
    if (axis < 0 || operands[ATTENTION_K]->shape.dims[axis + 1] < MANY_KEYS || operands[ATTENTION_SCORES] ||
        operands[ATTENTION_K]->strides[axis] || operands[ATTENTION_V]->strides[axis] ||
        (operands[ATTENTION_LENGTHS] && operands[ATTENTION_LENGTHS]->strides[axis]))
        return 1;
    int64_t heads = y->dims[axis], queries = y->dims[axis + 1], block = attention_block(isa);
    bool fits = heads * queries <= block || (queries < isa->lanes && block % heads == 0);
    return fits && 2 * heads * queries > isa->lanes ? (int32_t)heads : 1;
}

/* From [..., heads, queries, columns] to [..., 1, queries * heads, columns]. */
static struct view fold_heads(struct lowering *lower, enum attention_operand operand,
                              const struct view *view) {
    int axis = view->shape.rank - 3;
    if (operand == ATTENTION_K || operand == ATTENTION_V || operand == ATTENTION_LENGTHS)
        return view_slice(view, axis, 0, 1, 1);
    struct view swapped = view_swap_axes(view, axis, axis + 1);
    orun_shape shape = view->shape;
    shape.dims[axis + 1] *= shape.dims[axis];
    shape.dims[axis] = 1;
    return lower_reshape(lower, &swapped, &shape);
}

/* Memory for Y, in which folding its heads costs no copy. */
static struct view new_result(struct lowering *lower, const struct view *q, const orun_shape *shape,
                              int32_t fold) {
    struct layout layout = fold > 1 ? layout_row_major() : layout_by_rows(q);
    if (fold > 1) {
        layout.axes[shape->rank - 3] = (int8_t)(shape->rank - 2);
        layout.axes[shape->rank - 2] = (int8_t)(shape->rank - 3);
    }
    return lower_new_in(lower, q->type, shape, layout);
}

struct view lower_attention(struct lowering *lower, const struct attention *attention) {
    enum { SOFTMAX_FLOPS = 32 };
    const struct view *given[ATTENTION_OPERANDS] = {NULL,
                                                    attention->q,
                                                    attention->k,
                                                    attention->v,
                                                    attention->mask,
                                                    attention->lengths,
                                                    attention->blanks};
    const orun_shape *q = &attention->q->shape, *v = &attention->v->shape, heads = broadcast_heads(given);
    struct attention_parameters p = {
        v->dims[v->rank - 2], q->dims[q->rank - 1],
        v->dims[v->rank - 1], attention->scoring,
        attention->sight,     .stage = attention->scores ? attention->stage : SCORES_PLAIN};
    int64_t queries = q->dims[q->rank - 2];
    const int64_t sizes[ATTENTION_OPERANDS][2] = {
        {queries, p.columns},   {queries, p.depth}, {p.keys, p.depth}, {p.keys, p.columns},
        {queries, p.sight.end}, {queries, 1},       {queries, p.keys}, {queries, p.keys}};
    bool wide = attention->wide || !p.columns || !p.depth || !p.keys;
    orun_type type = wide ? ORUN_FLOAT64 : ORUN_FLOAT32;
    orun_shape shapes[ATTENTION_OPERANDS];
    struct view views[ATTENTION_OPERANDS];
    struct step_request step = {wide ? &attention_float64 : &attention_float32, PARAMETERS(p),
                                .buffers = {views}};
    for (int i = 0; i < ATTENTION_OPERANDS; i++) {
        shapes[i] = with_matrix(heads, sizes[i][0], sizes[i][1]);
        if (given[i]) {
            views[i] = lower_operand(lower, i, given[i], type, &shapes[i]);
            step.buffers[i] = &views[i];
        }
    }
    if (attention->scores) {
        *attention->scores = lower_new(lower, type, &shapes[ATTENTION_SCORES]);
        step.buffers[ATTENTION_SCORES] = attention->scores;
    }
    int64_t rows = shape_count(&heads) * queries;
    p.fold = wide || !rows ? 1 : choose_fold(lower->isa, step.buffers);
    struct view y = views[ATTENTION_Y] = new_result(lower, &views[ATTENTION_Q], &shapes[ATTENTION_Y], p.fold);
    for (int i = 0; p.fold > 1 && i < ATTENTION_OPERANDS; i++)
        if (step.buffers[i])
            views[i] = fold_heads(lower, i, &views[i]);
    if (rows && (p.columns || attention->scores)) {
        lay_out(&p, step.buffers, wide ? 1 : attention_block(lower->isa));
        step.units = loop_turns(&p.loop);
        step.scratch_bytes = attention_scratch(lower->isa, &p);
        step.flops = (double)rows * (double)p.keys * (2 * (double)(p.depth + p.columns) + SOFTMAX_FLOPS);
        lower_step(lower, &step);
    }
    return y;
}
