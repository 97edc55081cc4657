/* Drives the products whose right factor is not packed, over batches, blocks of rows and spans of columns. */
#include "kernels/unpacked.h"

#include "kernels/copy.h"

#include <string.h>

/* The matrices of a unit. Strides are in elements of `size` bytes. */
struct unit {
    const struct task *task;
    char *c;
    const char *a, *b;
    int64_t c_stride, a_stride;
    int64_t rows, columns, size;
};

static void multiply_each_row(const struct unit *unit) {
    const struct unpacked_parameters *p = unit->task->parameters;
    const struct unpacked_functions *functions = unit->task->isa->unpacked;
    for (int64_t row = 0; row < unit->rows; row++) {
        char *c = unit->c + row * unit->c_stride * unit->size;
        const char *a = unit->a + row * unit->a_stride * unit->size;
        if (p->method == BY_DOTS)
            functions->dot_rows[p->type](c, a, unit->b, p->b_column, unit->columns, p->depth);
        else
            functions->weigh_rows[p->type](c, a, unit->b, p->b_row, p->depth, unit->columns);
    }
}

/* Some rows of B as a dense matrix of `width` columns, which is B itself if that is one already. */
static const void *chunk_of_panel(const struct unit *unit, int64_t first, int64_t depth, int64_t width) {
    const struct unpacked_parameters *p = unit->task->parameters;
    const char *from = unit->b + first * p->b_row * unit->size;
    if (unit->columns == width && p->b_row == width && p->b_column == 1)
        return from;
    if (unit->columns < width)
        memset(unit->task->scratch, 0, (size_t)(depth * width * unit->size));
    copy_plane(unit->task->isa, unit->task->scratch, from,
               &(struct plane){depth, unit->columns, width, 1, p->b_row, p->b_column}, unit->size);
    return unit->task->scratch;
}

static void multiply_by_panel(const struct unit *unit) {
    const struct unpacked_parameters *p = unit->task->parameters;
    const struct isa *isa = unit->task->isa;
    int64_t width = p->type == FACTOR_FLOAT32 ? whole_vectors(isa, unit->columns)
                                              : whole_vectors(isa, 2 * unit->columns) / 2;
    for (int64_t first = 0; first < p->depth; first += UNPACKED_CHUNK) {
        int64_t depth = min_i64(UNPACKED_CHUNK, p->depth - first);
        const void *a = unit->a + first * unit->size, *b = chunk_of_panel(unit, first, depth, width);
        if (p->type != FACTOR_FLOAT32) {
            isa->unpacked->multiply[p->type](&(struct wide_product){unit->c, a, b, unit->c_stride,
                                                                    unit->a_stride, width, unit->rows,
                                                                    unit->columns, depth, first > 0});
            continue;
        }
        struct product product = gemm_plain((float *)unit->c, unit->c_stride, a, unit->a_stride, b,
                                            unit->rows, unit->columns, depth);
        product.residual = first ? product.c : NULL;
        product.residual_stride = product.c_stride;
        isa->gemm->multiply(&product);
    }
}

KERNEL(matmul_unpacked) {
    enum { C, A, B };
    const struct unpacked_parameters *p = task->parameters;
    char *const *buffers = (char *const *)task->buffers;
    const int64_t *strides = p->loop.axes[p->loop.rank - 1].strides;
    const int64_t size = p->type == FACTOR_FLOAT32 ? sizeof(float) : sizeof(double);
    struct cursor at;
    cursor_seek(&at, &p->loop, task->begin / p->spans);
    for (int64_t index = task->begin, column = index % p->spans * p->span; index < task->end; index++) {
        struct unit unit = {task,
                            buffers[C] + (at.offsets[C] + column) * size,
                            buffers[A] + at.offsets[A] * size,
                            buffers[B] + (at.offsets[B] + column * p->b_column) * size,
                            strides[C],
                            strides[A],
                            cursor_extent(&at, &p->loop, p->loop.rank - 1),
                            min_i64(p->span, p->columns - column),
                            size};
        (p->method == BY_PANELS ? multiply_by_panel : multiply_each_row)(&unit);
        activate_any_rows(task->isa, p->activation, (float *)unit.c, unit.rows, unit.columns, unit.c_stride);
        column += p->span;
        if (column >= p->columns) {
            column = 0;
            cursor_next(&at, &p->loop);
        }
    }
    return FAULT_NONE;
}
