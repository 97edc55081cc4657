/* Writes zeros, and a one at each peak. */
#include "ops/normalize/hardmax_kernel.h"

#include <string.h>

KERNEL(mark_peaks) {
    const struct hardmax_parameters p = *(const struct hardmax_parameters *)task->parameters;
    const int64_t *peaks = task->buffers[1], item_bytes = p.length * p.inner * p.size;
    char *y = task->buffers[0];
    memset(y + task->begin * item_bytes, 0, (size_t)((task->end - task->begin) * item_bytes));
    for (int64_t item = task->begin; item < task->end; item++)
        for (int64_t column = 0; column < p.inner; column++)
            memcpy(y + item * item_bytes + (peaks[item * p.inner + column] * p.inner + column) * p.size,
                   task->buffers[2], (size_t)p.size);
    return FAULT_NONE;
}
