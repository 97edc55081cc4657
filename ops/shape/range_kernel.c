/* The loop of Range. Each element is computed from its position, so that no error adds up. */
#include "ops/shape/range_kernel.h"

#include "kernels/convert.h"

KERNEL(range_fill) {
    enum { BLOCK = 256 };
    const struct range_parameters *p = task->parameters;
    union {
        uint64_t wholes[BLOCK];
        double reals[BLOCK];
    } block;
    for (int64_t first = task->begin; first < task->end; first += BLOCK) {
        int64_t count = min_i64(BLOCK, task->end - first);
        for (int64_t i = 0; i < count; i++) {
            if (p->is_real)
                block.reals[i] = p->start.real + (double)(first + i) * p->delta.real;
            else
                block.wholes[i] = (uint64_t)p->start.whole + (uint64_t)(first + i) * (uint64_t)p->delta.whole;
        }
        convert_with(task->isa, 0, p->type, (char *)task->buffers[0] + first * p->size,
                     p->is_real ? ORUN_FLOAT64 : ORUN_INT64, &block, count);
    }
    return FAULT_NONE;
}
