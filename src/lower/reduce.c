/* Plans a reduction as passes that each fold one axis, the longest first. So the first pass reads the input,
 * and the others only the little that it leaves.
 *
 * A long axis is folded in blocks, which leaves a shorter one for another pass. That lets threads share it,
 * and keeps sums accurate, as no running total takes in more than a few hundred terms. */
#include "lower/reduce.h"

#include "kernels/reduce.h"

#include <math.h>

struct recipe {
    enum fold fold;  /* of the input */
    enum fold again; /* of partial results; for a position, what finds the element */
    enum finish finish;
    double empty; /* the result of no elements */
};

static const struct recipe RECIPES[] = {
    [REDUCE_SUM] = {FOLD_SUM, FOLD_SUM, FINISH_NONE, 0},
    [REDUCE_MEAN] = {FOLD_SUM, FOLD_SUM, FINISH_DIVIDE, NAN},
    [REDUCE_PROD] = {FOLD_PRODUCT, FOLD_PRODUCT, FINISH_NONE, 1},
    [REDUCE_MAX] = {FOLD_MAX, FOLD_MAX, FINISH_NONE, -INFINITY},
    [REDUCE_MIN] = {FOLD_MIN, FOLD_MIN, FINISH_NONE, INFINITY},
    [REDUCE_L1] = {FOLD_SUM_ABS, FOLD_SUM, FINISH_NONE, 0},
    [REDUCE_L2] = {FOLD_SUM_SQUARE, FOLD_SUM, FINISH_ROOT, 0},
    [REDUCE_SUM_SQUARE] = {FOLD_SUM_SQUARE, FOLD_SUM, FINISH_NONE, 0},
    [REDUCE_LOG_SUM] = {FOLD_SUM, FOLD_SUM, FINISH_LOG, -INFINITY},
    [REDUCE_LOG_SUM_EXP] = {FOLD_SUM_EXP, FOLD_SUM_EXP, FINISH_NONE, -INFINITY},
    [REDUCE_FIRST_MAX] = {FOLD_FIRST, FOLD_MAX, FINISH_NONE, 0},
    [REDUCE_LAST_MAX] = {FOLD_LAST, FOLD_MAX, FINISH_NONE, 0},
    [REDUCE_FIRST_MIN] = {FOLD_FIRST, FOLD_MIN, FINISH_NONE, 0},
    [REDUCE_LAST_MIN] = {FOLD_LAST, FOLD_MIN, FINISH_NONE, 0},
};

/* What is left to do: the input or partial results, with their axes in memory order. */
struct work {
    struct view x;
    unsigned axes;
    struct recipe recipe;
    int64_t count; /* of the input's elements in each result */
};

static bool finds_position(const struct recipe *recipe) {
    return recipe->fold == FOLD_FIRST || recipe->fold == FOLD_LAST;
}

/* Sorts the axes by stride, drops those of size 1, and merges neighbours that are both reduced or both kept.
 */
static void merge_axes(struct work *work) {
    const struct view x = work->x;
    struct layout order = layout_of(&x);
    int64_t *dims = work->x.shape.dims, *strides = work->x.strides;
    unsigned axes = 0;
    int rank = 0;
    for (int i = 0; i < x.shape.rank; i++) {
        int axis = (uint8_t)order.axes[i];
        unsigned reduced = work->axes >> axis & 1;
        int64_t size = x.shape.dims[axis], stride = x.strides[axis];
        if (size == 1)
            continue;
        if (rank && (axes >> (rank - 1) & 1) == reduced && strides[rank - 1] == size * stride)
            size *= dims[--rank];
        axes |= reduced << rank;
        dims[rank] = size;
        strides[rank++] = stride;
    }
    work->x.shape.rank = rank;
    work->axes = axes;
}

/* Cuts the loop into tiles, and returns the scratch that one needs. */
static size_t choose_tiles(struct reduce_parameters *p) {
    enum { RESULTS = 1024, ELEMENTS = 16 * 1024, STAGED_BYTES = 32 * 1024, NARROWEST = 4 * MAX_LANES };
    struct loop_axis *last = &p->loop.axes[p->loop.rank - 1], *items = p->rows ? last : last - 1;
    bool staged = p->stored != p->computed || (p->rows ? p->stride : last->strides[1]) != 1;
    int64_t width = 1, elements = staged ? STAGED_BYTES / p->computed_size : ELEMENTS;
    if (!p->rows) {
        /* In place, long stretches of memory matter more than a small tile. */
        int64_t widest = min_i64(RESULTS, (staged ? elements : 16 * elements) / p->length);
        int64_t even = divide_up(last->size, divide_up(last->size, max_i64(widest, NARROWEST)));
        width = last->step = min_i64(last->size, divide_up(even, NARROWEST) * NARROWEST);
    }
    int64_t fit = min_i64(RESULTS, elements / p->length) / width;
    items->step = min_i64(items->size, fit > MAX_LANES ? fit - fit % MAX_LANES : max_i64(fit, 1));

    size_t tile = align_up((size_t)(items->step * width) * p->computed_size, MEMORY_ALIGNMENT);
    size_t slab = staged ? tile * (size_t)p->length : 0;
    p->guides = (int64_t)tile;
    p->staging = staged ? (int64_t)(2 * tile) : 0;
    p->spare = (int64_t)(2 * tile + slab);
    return 2 * tile + slab + slab / p->computed_size * p->stored_size;
}

/* Adds a step. Each element of `to` is the fold of `length` elements, `stride` apart, of which the first is
 * in `from`. */
static void add_step(struct lowering *lower, const struct work *work, const struct view *to,
                     const struct view *from, int64_t length, int64_t stride, bool rows) {
    const struct recipe *recipe = &work->recipe;
    struct reduce_parameters p = {.stored = (uint8_t)from->type,
                                  .computed = (uint8_t)to->type,
                                  .stored_size = (uint8_t)orun_type_size(from->type),
                                  .computed_size = (uint8_t)orun_type_size(to->type),
                                  .fold = recipe->fold,
                                  .guide = finds_position(recipe) ? recipe->again : FOLD_MAX,
                                  .finish = work->axes ? FINISH_NONE : recipe->finish,
                                  .rows = rows,
                                  .length = length,
                                  .stride = stride,
                                  .divisor = work->count};
    loop_over(&p.loop, (const struct view *[]){to, from}, 2);
    loop_pad(&p.loop, 2);
    double elements = (double)view_count(to) * (double)length;
    struct step_request step = {&reduce_axis, PARAMETERS(p), .buffers = {to, from},
                                .flops = elements * (recipe->fold == FOLD_SUM_EXP ? 16 : 1),
                                .bytes = elements * p.stored_size + (double)view_count(to) * p.computed_size};
    step.scratch_bytes = choose_tiles(&p);
    step.units = loop_turns(&p.loop);
    lower_step(lower, &step);
}

/* A stretch of an axis, seen as [blocks, length, abreast], of which the middle is folded. Taking narrow rows
 * several abreast makes them wide enough for vectors. */
struct piece {
    int64_t blocks, length, abreast;
};

struct cut {
    struct piece pieces[3];
    int count;
    int64_t partials; /* what the pieces leave of the axis */
};

static void cut_off(struct cut *cut, int64_t *left, int64_t length, int64_t abreast) {
    struct piece piece = {length ? *left / (length * abreast) : 0, length, abreast};
    if (!piece.blocks)
        return;
    cut->pieces[cut->count++] = piece;
    cut->partials += piece.blocks * abreast;
    *left -= piece.blocks * length * abreast;
}

/* How many rows of a dense [size, width] to take abreast. */
static int64_t choose_abreast(int64_t size, int64_t width, int lanes) {
    if (width >= 4 * lanes)
        return 1;
    int64_t abreast = 1;
    while (abreast * width % (4 * lanes) && size >= 512 && abreast * 64 <= size)
        abreast *= 2;
    return abreast;
}

static struct cut cut_axis(const struct lowering *lower, const struct work *work, int axis, bool converted) {
    enum { ROW_BLOCK = 256 /* vectors */, COLUMN_BLOCK = 128 /* rows */ };
    enum { CONVERTED_BLOCK = 16 /* rows, so that a wide slab stays in the first-level cache */ };
    const struct view *x = &work->x;
    int64_t left = x->shape.dims[axis], width = 1, abreast = 1;
    bool dense = true;
    for (int inner = x->shape.rank - 1; inner > axis; inner--) {
        dense &= x->strides[inner] == width;
        width *= x->shape.dims[inner];
    }
    int64_t block = width == 1 ? ROW_BLOCK * lower->isa->lanes : converted ? CONVERTED_BLOCK : COLUMN_BLOCK;
    struct cut cut = {0};
    if (!finds_position(&work->recipe)) {
        if (width > 1 && dense && x->strides[axis] == width)
            abreast = choose_abreast(left, width, lower->isa->lanes);
        if (left / abreast >= (width == 1 ? 2 : 4) * block)
            cut_off(&cut, &left, block, abreast);
        cut_off(&cut, &left, left / abreast, abreast);
    }
    cut_off(&cut, &left, left, 1);
    return cut;
}

/* Makes the axes after `axis`, which are dense, one that spans several of its positions. */
static void widen(struct view *view, int axis, int64_t abreast) {
    view->shape.dims[axis + 1] = abreast * shape_product(&view->shape, axis + 1, view->shape.rank);
    view->strides[axis + 1] = 1;
    view->shape.rank = axis + 2;
}

/* Only float32 has loops for many short rows. For other types they are staged as columns. */
static bool suits_rows(const struct view *to, int64_t length) {
    enum { SHORT = 8, MANY = 64 };
    return to->type == ORUN_FLOAT32 || length >= SHORT || view_count(to) < MANY;
}

/* Folds the longest reduced axis, wholly or in blocks. */
static void add_pass(struct lowering *lower, struct work *work, orun_type computed) {
    const struct view *x = &work->x;
    int axis = __builtin_ctz(work->axes);
    for (int each = axis + 1; each < x->shape.rank; each++)
        if (work->axes >> each & 1 && x->shape.dims[each] > x->shape.dims[axis])
            axis = each;
    struct cut cut = cut_axis(lower, work, axis, x->type != computed);
    orun_shape shape = x->shape;
    shape.dims[axis] = cut.partials;
    struct view partials = lower_new(lower, computed, &shape);
    if (cut.partials == 1)
        work->axes &= ~(1U << axis);

    int64_t read = 0, written = 0;
    for (const struct piece *piece = cut.pieces; piece < cut.pieces + cut.count; piece++) {
        struct view from = view_slice(x, axis, read, piece->blocks, piece->length * piece->abreast);
        struct view to = view_slice(&partials, axis, written, piece->blocks, piece->abreast);
        if (piece->abreast > 1) {
            widen(&from, axis, piece->abreast);
            widen(&to, axis, piece->abreast);
        }
        add_step(lower, work, &to, &from, piece->length, x->strides[axis] * piece->abreast,
                 axis == x->shape.rank - 1 && suits_rows(&to, piece->length));
        read += piece->blocks * piece->length * piece->abreast;
        written += piece->blocks * piece->abreast;
    }
    work->x = partials;
    work->recipe.fold = work->recipe.again;
}

static orun_type choose_type(const struct recipe *recipe, orun_type type, int64_t count) {
    orun_type computed = type_for_compute(type);
    bool compares = recipe->again == FOLD_MAX || recipe->again == FOLD_MIN;
    if (compares && !finds_position(recipe) && type_in(type, BYTE_INTEGERS | TYPE(BOOL)))
        return type == ORUN_INT8 ? type : ORUN_UINT8;
    if (compares && type_in(type, SMALL_INTEGERS | TYPE(BOOL)))
        computed = ORUN_FLOAT32; /* which holds them exactly, and has vectors */
    if (computed == ORUN_FLOAT32)
        return finds_position(recipe) && count > 1 << 24 ? ORUN_FLOAT64 : computed;
    bool real = recipe->finish == FINISH_ROOT || recipe->finish == FINISH_LOG || recipe->fold == FOLD_SUM_EXP;
    return real ? ORUN_FLOAT64 : computed;
}

/* For an integer, an infinity stands for the end of its range. */
static struct view empty_result(struct lowering *lower, orun_type type, double number) {
    if (!isinf(number) || !type_in(type, INTEGERS | TYPE(BOOL)))
        return lower_scalar(lower, type_for_compute(type), number);
    bool is_signed = type_in(type, SIGNED_INTEGERS);
    uint64_t largest = UINT64_MAX >> (64 - type_bits(type) + is_signed);
    struct view view;
    uint64_t *element = lower_table(lower, type_for_compute(type), &(orun_shape){0}, &view);
    if (element)
        *element = number > 0 ? largest : is_signed ? ~largest : 0;
    return view;
}

struct view lower_reduce(struct lowering *lower, enum reducer reducer, const struct view *x, unsigned axes) {
    struct work work = {*x, axes, RECIPES[reducer], 1};
    orun_shape shape = x->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (axes >> axis & 1) {
            work.count *= shape.dims[axis];
            shape.dims[axis] = 1;
        }
    }
    if (!view_count(x)) {
        struct view empty = empty_result(lower, x->type, work.recipe.empty);
        return view_broadcast(&empty, &shape);
    }
    orun_type computed = choose_type(&work.recipe, x->type, work.count);
    if (computed == ORUN_UINT8)
        work.x.type = computed; /* bools are ordered as their bytes are */
    merge_axes(&work);
    if (!work.axes) {
        if (work.recipe.fold == work.recipe.again && work.recipe.finish != FINISH_LOG)
            return lower_as_type(lower, x, type_for_compute(x->type));
        struct view terms = lower_new(lower, computed, &work.x.shape);
        add_step(lower, &work, &terms, &work.x, 1, 0, false);
        work.x = terms;
    }
    for (; work.axes; merge_axes(&work))
        add_pass(lower, &work, computed);
    work.x.shape = shape;
    view_lay_out(&work.x, layout_of(x));
    return work.x;
}
