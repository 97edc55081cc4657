/* Drives the matrix product over panels, blocks of rows and batches. */
#include "kernels/gemm.h"

#include "kernels/crossed.h"

struct product gemm_plain(float *c, int64_t c_stride, const float *a, int64_t a_stride, const float *b,
                          int64_t rows, int64_t columns, int64_t depth) {
    static const int64_t only_tap = 0;
    return (struct product){.rows = rows,
                            .columns = columns,
                            .a = a,
                            .a_stride = a_stride,
                            .line_rows = rows,
                            .taps = &only_tap,
                            .tap_count = 1,
                            .run = depth,
                            .b = b,
                            .c = c,
                            .c_stride = c_stride};
}

void gemm_panels(const struct isa *isa, const struct product *product, int64_t first, int64_t end) {
    if (IS_REACHED(product_form, product->form, PRODUCT_CROSSED)) {
        crossed_panels(isa, product, first, end);
        return;
    }
    int64_t width = isa->gemm->panel, end_column = min_i64(end * width, product->columns);
    for (int64_t column = first * width; column < end_column; column += width) {
        struct product panel = gemm_panel(isa, product, column);
        isa->gemm->multiply(&panel);
    }
    activate_rows(isa, product->activation, product->c + first * width, product->rows,
                  end_column - first * width, product->c_stride);
}

KERNEL(matmul) {
    enum { C, A, B, RESIDUAL, BIAS };
    const struct matmul_parameters *p = task->parameters;
    float *const *buffers = (float *const *)task->buffers;
    const int64_t *strides = p->loop.axes[p->loop.rank - 1].strides;
    struct cursor at;
    cursor_seek(&at, &p->loop, task->begin / p->panels);
    int64_t first = task->begin % p->panels, block = task->begin / p->panels;
    struct staging *staging = task->scratch;
    if (p->form == PRODUCT_CROSSED && !task->resumed)
        staging->block = -1;
    for (int64_t unit = task->begin; unit < task->end; first = 0, cursor_next(&at, &p->loop)) {
        int64_t count = min_i64(p->panels - first, task->end - unit);
        struct product product = gemm_plain(
            buffers[C] + at.offsets[C], strides[C], buffers[A] + at.offsets[A], strides[A],
            buffers[B] + at.offsets[B], cursor_extent(&at, &p->loop, p->loop.rank - 1), p->columns, p->depth);
        product.bias = buffers[BIAS];
        product.residual = buffers[RESIDUAL] ? buffers[RESIDUAL] + at.offsets[RESIDUAL] : NULL;
        product.residual_stride = strides[RESIDUAL];
        product.activation = p->activation;
        product.form = p->form;
        product.ahead = p->ahead;
        product.staging = staging;
        product.most_rows = p->loop.axes[p->loop.rank - 1].step;
        product.block = block++;
        gemm_panels(task->isa, &product, first, first + count);
        unit += count;
    }
    return FAULT_NONE;
}

#define PLAIN_MATMUL(name, type)                                                                 \
    KERNEL(name) {                                                                               \
        typedef type element;                                                                    \
        const struct matmul_parameters *p = task->parameters;                                    \
        struct cursor at;                                                                        \
        cursor_seek(&at, &p->loop, task->begin);                                                 \
        for (int64_t unit = task->begin; unit < task->end; unit++, cursor_next(&at, &p->loop)) { \
            element *restrict c = (element *)task->buffers[0] + at.offsets[0];                   \
            const element *a = (const element *)task->buffers[1] + at.offsets[1];                \
            const element *b = (const element *)task->buffers[2] + at.offsets[2];                \
            for (int64_t column = 0, columns = p->columns; column < columns; column++)           \
                c[column] = 0;                                                                   \
            for (int64_t k = 0; k < p->depth; k++, b += p->columns)                              \
                for (int64_t column = 0, columns = p->columns; column < columns; column++)       \
                    c[column] += a[k] * b[column];                                               \
        }                                                                                        \
        return FAULT_NONE;                                                                       \
    }

PLAIN_MATMUL(matmul_float64, double)
PLAIN_MATMUL(matmul_integer, uint64_t)
