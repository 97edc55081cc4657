/* The loops of GroupedMatMul. */
#include "ops/linear/grouped_kernel.h"

#include <string.h>

/* Computes the panels [first, end) of some rows of Y, which all chose one group. */
static void multiply_rows(const struct task *task, int64_t group, const int64_t *rows, int64_t count,
                          int64_t first, int64_t end) {
    const struct grouped_parameters *p = task->parameters;
    float *const *buffers = (float *const *)task->buffers;
    float *x = task->scratch, *y = x + GROUPED_ROWS * p->depth;
    for (int64_t i = 0; i < count; i++)
        memcpy(x + i * p->depth, buffers[GROUPED_X] + rows[i] / p->choices * p->depth,
               (size_t)p->depth * sizeof *x);
    struct product product =
        gemm_plain(y, p->columns, x, p->depth, buffers[GROUPED_WEIGHTS] + group * p->matrix_floats, count,
                   p->columns, p->depth);
    product.bias = buffers[GROUPED_BIAS] ? buffers[GROUPED_BIAS] + group * p->columns : NULL;
    gemm_panels(task->isa, &product, first, end);
    int64_t column = first * task->isa->gemm->panel,
            width = min_i64(end * task->isa->gemm->panel, p->columns) - column;
    for (int64_t i = 0; i < count; i++)
        memcpy(buffers[GROUPED_Y] + rows[i] * p->columns + column, y + i * p->columns + column,
               (size_t)width * sizeof *y);
}

KERNEL(grouped_matmul) {
    const struct grouped_parameters *p = task->parameters;
    const int64_t *indices = task->buffers[GROUPED_INDICES];
    for (int64_t group = task->begin / p->panels; group * p->panels < task->end; group++) {
        int64_t first = max_i64(task->begin - group * p->panels, 0);
        int64_t end = min_i64(task->end - group * p->panels, p->panels), rows[GROUPED_ROWS], count = 0;
        for (int64_t row = 0, last = p->rows * p->choices - 1; row <= last; row++) {
            if (indices[row] < 0 || indices[row] >= p->groups)
                return FAULT_INDEX;
            if (indices[row] == group)
                rows[count++] = row;
            if (count == GROUPED_ROWS || (count && row == last)) {
                multiply_rows(task, group, rows, count, first, end);
                count = 0;
            }
        }
    }
    return FAULT_NONE;
}

KERNEL(grouped_matmul_float64) {
    const struct grouped_parameters *p = task->parameters;
    double *const *buffers = (double *const *)task->buffers;
    for (int64_t row = task->begin, columns = p->columns; row < task->end; row++) {
        int64_t group = ((const int64_t *)task->buffers[GROUPED_INDICES])[row];
        if (group < 0 || group >= p->groups)
            return FAULT_INDEX;
        double *restrict y = buffers[GROUPED_Y] + row * columns;
        const double *x = buffers[GROUPED_X] + row / p->choices * p->depth;
        for (int64_t i = 0; i < columns; i++)
            y[i] = buffers[GROUPED_BIAS] ? buffers[GROUPED_BIAS][group * columns + i] : 0;
        for (int64_t k = 0; k < p->depth; k++)
            for (int64_t i = 0; i < columns; i++)
                y[i] += x[k] * buffers[GROUPED_WEIGHTS][(group * p->depth + k) * columns + i];
    }
    return FAULT_NONE;
}
