/* The loop of Trilu. */
#include "ops/movement/diagonal_kernel.h"

#include <string.h>

KERNEL(keep_triangle) {
    enum { LONG_ROW = 256 /* bytes; shorter ones are not worth a copy each */ };
    const struct triangle_parameters *p = task->parameters;
    int64_t diagonal = max_i64(-p->rows, min_i64(*(const int64_t *)task->buffers[2], p->columns));
    int64_t row = task->begin % p->rows, bytes = p->columns * p->size;
    char *to = (char *)task->buffers[0] + task->begin * bytes;
    const char *from = (const char *)task->buffers[1] + task->begin * bytes;
    if (bytes < LONG_ROW)
        memcpy(to, from, (size_t)((task->end - task->begin) * bytes));
    for (int64_t unit = task->begin; unit < task->end; unit++, to += bytes, from += bytes) {
        int64_t left = max_i64(0, min_i64(row + diagonal + !p->upper, p->columns)) * p->size;
        int64_t zeros = p->upper ? left : bytes - left, kept_at = p->upper ? left : 0;
        if (bytes >= LONG_ROW)
            memcpy(to + kept_at, from + kept_at, (size_t)(bytes - zeros));
        if (zeros)
            memset(to + left - kept_at, 0, (size_t)zeros);
        row = row + 1 < p->rows ? row + 1 : 0;
    }
    return FAULT_NONE;
}
