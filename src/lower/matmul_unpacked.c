/* Chooses how to multiply by a B that is read where it lies. */
#include "kernels/unpacked.h"
#include "lower/matmul.h"

enum { NO_METHOD = -1 };

/* `rows` of A go with each matrix of B in turn, and `uses` with it in all. */
static int choose_method(const struct isa *isa, const struct unpacked_parameters *p, int64_t rows,
                         int64_t uses) {
    enum {
        FEW_DOTS = 6,
        FEW_ROWS = 2,
        SHALLOW = 4,
        BROAD = 256,
        TINY = 32,
        MANY_USES = 480,
        CACHED = 128 << 10
    };
    bool floats = p->type == FACTOR_FLOAT32;
    bool dense_columns = p->b_row == 1 && p->depth >= isa->lanes,
         dense_rows = p->b_column == 1 && 2 * p->columns >= isa->lanes;
    if (dense_columns && (uses <= FEW_DOTS || (!floats && p->columns <= FEW_ROWS)))
        return BY_DOTS;
    if (dense_rows && (rows <= FEW_ROWS || (p->depth <= SHALLOW && p->columns >= BROAD)))
        return BY_ROWS;
    if (!floats)
        return rows * p->columns * p->depth > TINY ? BY_PANELS : NO_METHOD;
    bool one_block = rows <= MANY_USES && rows * min_i64(p->depth, UNPACKED_CHUNK) <= CACHED;
    return uses == rows && one_block && p->columns >= isa->lanes ? BY_PANELS : NO_METHOD;
}

/* A panel is copied anew for each block, so blocks are only as short as gives some threads a unit each. */
static void cut_into_units(const struct isa *isa, struct unpacked_parameters *p, int64_t matrices) {
    enum { UNITS = 4, DOT_SPAN = 16, ROW_SPAN = 1024, SHORTEST = 2 * GEMM_ROW_MULTIPLE };
    struct loop_axis *rows = &p->loop.axes[p->loop.rank - 1];
    if (p->method == BY_DOTS)
        p->span = DOT_SPAN * divide_up(ROW_SPAN, p->depth);
    else if (p->method == BY_ROWS)
        p->span = matrices * rows->size < UNITS && p->columns <= ROW_SPAN ? ROW_SPAN / 2 : ROW_SPAN;
    else
        p->span = p->type == FACTOR_FLOAT32 ? isa->gemm->panel : isa->gemm->panel / 2;
    p->spans = divide_up(p->columns, p->span);
    int64_t share = divide_up(rows->size, divide_up(UNITS, matrices * p->spans));
    rows->step = block_rows(max_i64(share, SHORTEST), 1, INT64_MAX);
}

bool lower_matmul_unpacked(struct lowering *lower, const struct view *c, const struct view *a,
                           const struct view *b, struct activation activation) {
    int last = b->shape.rank - 1;
    struct unpacked_parameters p = {b->shape.dims[last],
                                    b->shape.dims[last - 1],
                                    b->strides[last - 1],
                                    b->strides[last],
                                    .type = c->type == ORUN_FLOAT32   ? FACTOR_FLOAT32
                                            : c->type == ORUN_FLOAT64 ? FACTOR_FLOAT64
                                                                      : FACTOR_INTEGER,
                                    .activation = activation};
    loop_over_rows(&p.loop, c, a, b, NULL);
    int64_t rows = p.loop.axes[p.loop.rank - 1].size, all_rows = view_count(c) / p.columns;
    p.method = choose_method(lower->isa, &p, rows, all_rows / shape_product(&b->shape, 0, last - 1));
    if (p.method == NO_METHOD)
        return false;
    cut_into_units(lower->isa, &p, all_rows / rows);
    size_t chunk_bytes = (size_t)(min_i64(p.depth, UNPACKED_CHUNK) * lower->isa->gemm->panel) * sizeof(float);
    lower_step(lower, &(struct step_request){&matmul_unpacked, &p, bytes_through_loop(&p, &p.loop),
                                             .buffers = {c, a, b}, .units = loop_turns(&p.loop) * p.spans,
                                             .scratch_bytes = p.method == BY_PANELS ? chunk_bytes : 0,
                                             .flops = 2 * (double)view_count(c) * (double)p.depth});
    return true;
}
