/* The loop of Trilu. */
#include "ops/movement/diagonal_kernel.h"

#include <string.h>

KERNEL(keep_triangle) {
    const struct triangle_parameters *p = task->parameters;
    int64_t diagonal = max_i64(-p->rows, min_i64(*(const int64_t *)task->buffers[2], p->columns));
    int64_t row = task->begin % p->rows, bytes = p->columns * p->size;
    for (int64_t unit = task->begin; unit < task->end; unit++, row = row + 1 < p->rows ? row + 1 : 0) {
        char *to = (char *)task->buffers[0] + unit * bytes;
        const char *from = (const char *)task->buffers[1] + unit * bytes;
        size_t left = (size_t)(max_i64(0, min_i64(row + diagonal + !p->upper, p->columns)) * p->size);
        size_t right = (size_t)bytes - left;
        if (p->upper) {
            memset(to, 0, left);
            memcpy(to + left, from + left, right);
        } else {
            memcpy(to, from, left);
            memset(to + left, 0, right);
        }
    }
    return FAULT_NONE;
}
