/* Packs panels, and cuts a matrix product into blocks. */
#include "lower/matmul.h"

#include "chosen.h"
#include "kernels/crossed.h"
#include "kernels/plain.h"
#include "lower/elementwise.h"

int64_t panels_size(const struct isa *isa, int64_t depth, int64_t columns) {
    return depth * whole_vectors(isa, columns);
}

/* `count` panels of `width` columns from column `first`, as [batch..., panel, depth..., column]. */
static struct view panel_source(const struct view *b, int batch_rank, int64_t first, int64_t count,
                                int64_t width) {
    int last = b->shape.rank - 1;
    struct view columns = view_slice(b, last, first, width, 1);
    struct view panels = view_insert_axis(&columns, batch_rank, count);
    panels.strides[batch_rank] = width * b->strides[last];
    return panels;
}

/* Where those go, if they are stored `stored` columns wide. */
static struct view panel_target(const struct view *packed, const struct view *source, int64_t offset,
                                int64_t stored) {
    int last = source->shape.rank - 1;
    struct view target = {packed->type, packed->buffer, offset, source->shape, {0}};
    target.shape.dims[last] = stored;
    view_lay_out(&target, layout_row_major());
    for (int axis = 0; axis < packed->shape.rank - 1; axis++)
        target.strides[axis] = packed->strides[axis];
    return target;
}

struct view lower_panels(struct lowering *lower, const struct view *b, int batch_rank) {
    int last = b->shape.rank - 1;
    int64_t columns = b->shape.dims[last], depth = shape_product(&b->shape, batch_rank, last);
    int64_t width = lower->isa->gemm->panel, rest = columns % width, whole = columns - rest;
    orun_shape shape = b->shape;
    shape.rank = batch_rank + 1;
    shape.dims[batch_rank] = panels_size(lower->isa, depth, columns);
    struct view packed = lower_new(lower, ORUN_FLOAT32, &shape);
    if (whole) {
        struct view source = panel_source(b, batch_rank, 0, whole / width, width);
        struct view target = panel_target(&packed, &source, 0, width);
        lower_copy(lower, &target, &source);
    }
    if (rest) {
        int64_t stored = whole_vectors(lower->isa, rest);
        struct view source = panel_source(b, batch_rank, whole, 1, rest);
        struct view target = panel_target(&packed, &source, whole * depth, stored);
        struct view used = view_slice(&target, last + 1, 0, rest, 1);
        struct view padding = view_slice(&target, last + 1, rest, stored - rest, 1);
        lower_copy(lower, &used, &source);
        lower_zero(lower, &padding);
    }
    return packed;
}

int64_t block_rows(int64_t rows, int64_t row_floats, int64_t weight_floats) {
    /* Weights that stay in the second-level cache cost nothing to read again, so blocks can be small, which
     * suits threads and the first-level cache. Larger ones should go by as seldom as possible. */
    enum { CACHED_WEIGHTS = 64 << 10, SMALL_BLOCK = 4 << 10, LARGE_BLOCK = 80 << 10, MOST_ROWS = 480 };
    int64_t budget = weight_floats <= CACHED_WEIGHTS ? SMALL_BLOCK : LARGE_BLOCK;
    return even_blocks(rows, max_i64(GEMM_ROW_MULTIPLE, min_i64(budget / row_floats, MOST_ROWS)),
                       GEMM_ROW_MULTIPLE);
}

bool weights_are_cold(int64_t rows, int64_t weight_floats) {
    enum { FEW = 4 << 10, MANY_ROWS = 2000 }; /* over many rows, a miss for each weight is lost in the rest */
    return weight_floats > FEW && rows < MANY_ROWS;
}

static struct view add(struct lowering *lower, const struct view *product, const struct view *addend) {
    if (product->type == ORUN_FLOAT32)
        return lower_vector(lower, ORUN_FLOAT32, VECTOR_ADD, product, addend, 0, 0);
    struct view sum = lower_new_in(lower, product->type, &product->shape, layout_of(product));
    lower_map(lower, &(struct map_request){
                         product->type == ORUN_FLOAT64 ? &map_add_float64 : &map_add_int64,
                         .operands = {{.view = &sum}, {.view = product}, {addend, product->type}}});
    return sum;
}

struct view lower_epilogue(struct lowering *lower, const struct view *product,
                           const struct epilogue *epilogue) {
    struct view result = *product;
    struct activation activation = epilogue->activation;
    if (epilogue->bias)
        result = add(lower, &result, epilogue->bias);
    if (epilogue->residual)
        result = add(lower, &result, epilogue->residual);
    if (activation.op)
        result =
            lower_vector(lower, result.type, activation.op, &result, NULL, activation.alpha, activation.beta);
    return result;
}

static orun_shape product_shape(const orun_shape *a, const orun_shape *b) {
    orun_shape left = *a, right = *b;
    left.dims[left.rank - 1] = right.dims[right.rank - 2] = 1;
    return shape_broadcast(&left, &right);
}

void loop_over_rows(struct loop *loop, const struct view *c, const struct view *a, const struct view *b,
                    const struct view *residual) {
    orun_shape shape = c->shape;
    shape.dims[shape.rank - 1] = 1;
    struct view firsts[] = {view_broadcast(c, &shape), view_broadcast(a, &shape), view_broadcast(b, &shape),
                            view_broadcast(residual ? residual : c, &shape)};
    firsts[2].strides[shape.rank - 2] = 0;
    loop_over(loop, (const struct view *[]){firsts, firsts + 1, firsts + 2, firsts + 3}, COUNT_OF(firsts));
    /* The last axis is that of the rows, which share one matrix of B. */
    if (!loop->rank || loop->axes[loop->rank - 1].strides[2])
        loop->axes[loop->rank++] = (struct loop_axis){.size = 1, .step = 1};
}

static struct view with_dense_rows(struct lowering *lower, const struct view *view, orun_type type) {
    int last = view->shape.rank - 1;
    bool dense = view->shape.dims[last] == 1 || view->strides[last] == 1;
    return dense && view->type == type ? *view : lower_dense(lower, view, type);
}

static bool is_row(const struct view *view, int64_t columns) {
    return view->shape.rank && view->shape.dims[view->shape.rank - 1] == columns &&
           view_count(view) == columns;
}

static bool spans_rows(const struct view *view, const orun_shape *shape) {
    orun_shape both = shape_broadcast(&view->shape, shape);
    return view->shape.rank && shape_equal(&both, shape) &&
           view->shape.dims[view->shape.rank - 1] == shape->dims[shape->rank - 1];
}

struct view lower_matmul_packed(struct lowering *lower, const struct view *a, const struct view *panels,
                                const orun_shape *b_shape, const struct epilogue *epilogue) {
    orun_shape shape = product_shape(&a->shape, b_shape);
    struct view c = lower_new(lower, ORUN_FLOAT32, &shape);
    return lower_matmul_into(lower, &c, a, panels, b_shape, epilogue);
}

struct view lower_matmul_into(struct lowering *lower, const struct view *c, const struct view *a,
                              const struct view *panels, const orun_shape *b_shape,
                              const struct epilogue *epilogue) {
    int rank = b_shape->rank;
    int64_t columns = b_shape->dims[rank - 1], depth = b_shape->dims[rank - 2];
    /* The kernel takes a leading part of the epilogue, and the rest follows in steps of its own. */
    struct epilogue rest = *epilogue;
    struct matmul_parameters parameters = {columns, depth, divide_up(columns, lower->isa->gemm->panel),
                                           .loop = {0}};
    struct view bias, residual, rows = with_dense_rows(lower, a, ORUN_FLOAT32), weights = *panels;
    struct step_request step = {&matmul, PARAMETERS(parameters), .buffers = {c, &rows, &weights},
                                .flops = 2 * (double)view_count(c) * (double)depth};
    if (rest.bias && is_row(rest.bias, columns) && rest.bias->shape.rank <= c->shape.rank) {
        bias = with_dense_rows(lower, rest.bias, ORUN_FLOAT32);
        step.buffers[4] = &bias;
        rest.bias = NULL;
    }
    if (rest.residual && spans_rows(rest.residual, &c->shape)) {
        residual = with_dense_rows(lower, rest.residual, ORUN_FLOAT32);
        step.buffers[3] = &residual;
        rest.residual = NULL;
    }
    if (!rest.bias && !rest.residual) {
        parameters.activation = rest.activation;
        rest.activation.op = VECTOR_NONE;
    }
    parameters.form = lower_choose_form(
        lower, &weights, &(struct matrices){shape_product(b_shape, 0, rank - 2), columns, 1, depth});
    struct view b = {.shape = *b_shape};
    b.shape.dims[rank - 2] = weights.shape.dims[1];
    b.shape.dims[rank - 1] = 1;
    view_lay_out(&b, layout_row_major());
    loop_over_rows(&parameters.loop, c, &rows, &b, step.buffers[3]);
    struct loop_axis *blocks = &parameters.loop.axes[parameters.loop.rank - 1];
    blocks->step = block_rows(blocks->size, depth, depth * columns);
    parameters.ahead = weights_are_cold(blocks->size, depth * columns);
    if (parameters.form == PRODUCT_CROSSED) {
        blocks->step = even_blocks(blocks->size, blocks->step, CROSSED_ROW_MULTIPLE);
        step.scratch_bytes = staging_bytes(lower->isa, blocks->step, depth);
    }
    step.units = loop_turns(&parameters.loop) * parameters.panels;
    step.parameter_bytes = bytes_through_loop(&parameters, &parameters.loop);
    lower_step(lower, &step);
    return lower_epilogue(lower, c, &rest);
}

/* For the wide types, where no faster method pays or is built. */
static void multiply_plainly(struct lowering *lower, const struct view *c, const struct view *a,
                             const struct view *b) {
    struct view right = lower_dense(lower, b, c->type);
    struct matmul_parameters parameters = {.columns = c->shape.dims[c->shape.rank - 1],
                                           .depth = a->shape.dims[a->shape.rank - 1]};
    loop_over_rows(&parameters.loop, c, a, &right, NULL);
    lower_step(lower, &(struct step_request){c->type == ORUN_FLOAT64 ? &matmul_float64 : &matmul_integer,
                                             PARAMETERS(parameters), .buffers = {c, a, &right},
                                             .units = loop_turns(&parameters.loop),
                                             .flops = 2 * (double)view_count(c) * (double)parameters.depth});
}

struct view lower_matmul(struct lowering *lower, const struct view *a, const struct view *b,
                         const struct epilogue *epilogue) {
    struct epilogue rest = epilogue ? *epilogue : (struct epilogue){0};
    orun_type type = type_for_compute(a->type);
    orun_shape shape = product_shape(&a->shape, &b->shape);
    /* Panels take one more axis. */
    struct view c =
        lower_new(lower, type == ORUN_FLOAT32 && b->shape.rank == MAX_RANK ? ORUN_FLOAT64 : type, &shape);
    if (!view_count(a) || !view_count(b)) {
        lower_zero(lower, &c);
    } else {
        struct view left = with_dense_rows(lower, a, c.type), right = lower_as_type(lower, b, c.type);
        bool activates = c.type == ORUN_FLOAT32 && !rest.bias && !rest.residual;
        if (HAS_MATRIX_PRODUCTS && !lower->isa->frugal &&
            lower_matmul_unpacked(lower, &c, &left, &right,
                                  activates ? rest.activation : (struct activation){0})) {
            rest.activation.op = activates ? VECTOR_NONE : rest.activation.op;
        } else if (c.type == ORUN_FLOAT32) {
            struct view panels = lower_panels(lower, &right, b->shape.rank - 2);
            return lower_matmul_into(lower, &c, &left, &panels, &b->shape, &rest);
        } else {
            multiply_plainly(lower, &c, &left, &right);
        }
    }
    c = lower_as_type(lower, &c, type);
    return lower_epilogue(lower, &c, &rest);
}
