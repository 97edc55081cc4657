/* The loop of Range. Each element is computed from its position, so that no error adds up. */
#include "ops/shape/range_kernel.h"

#include "kernels/convert.h"

/* Each element follows from one far enough back that its addition need not be waited for. */
#define COUNTER(name, type)                                                                      \
    static void name(void *to, int64_t first, int64_t count, const struct range_parameters *p) { \
        enum { BACK = 128 };                                                                     \
        typedef type element;                                                                    \
        element *elements = to, delta = (element)p->delta.whole;                                 \
        element next = (element)p->start.whole + (element)first * delta;                         \
        for (int64_t i = 0; i < min_i64(count, BACK); i++, next += delta)                        \
            elements[i] = next;                                                                  \
        for (int64_t i = BACK; i < count; i++)                                                   \
            elements[i] = elements[i - BACK] + BACK * delta;                                     \
    }

COUNTER(count_wholes, uint64_t)
COUNTER(count_words, uint32_t)

KERNEL(range_fill) {
    enum { BLOCK = 256 };
    const struct range_parameters *p = task->parameters;
    if (p->type == ORUN_INT64) {
        count_wholes((uint64_t *)task->buffers[0] + task->begin, task->begin, task->end - task->begin, p);
        return FAULT_NONE;
    }
    if (p->type == ORUN_INT32) {
        count_words((uint32_t *)task->buffers[0] + task->begin, task->begin, task->end - task->begin, p);
        return FAULT_NONE;
    }
    union {
        uint64_t wholes[BLOCK];
        double reals[BLOCK];
    } block;
    for (int64_t first = task->begin; first < task->end; first += BLOCK) {
        int count = (int)min_i64(BLOCK, task->end - first);
        if (p->is_real)
            for (int i = 0; i < count; i++)
                block.reals[i] = p->start.real + ((double)first + i) * p->delta.real;
        else
            count_wholes(block.wholes, first, count, p);
        convert_with(task->isa, 0, p->type, (char *)task->buffers[0] + first * p->size,
                     p->is_real ? ORUN_FLOAT64 : ORUN_INT64, &block, count);
    }
    return FAULT_NONE;
}
