/* The loop of OneHot. */
#include "ops/index/one_hot_kernel.h"

#include "kernels/copy.h"

#include <string.h>

ALWAYS_INLINE void mark_blocks(const struct task *task, struct mark_parameters p, int64_t size) {
    const int64_t *indices = task->buffers[1];
    for (int64_t block = task->begin; block < task->end; block++) {
        char *result = (char *)task->buffers[0] + block * p.depth * p.lines * size;
        for (int64_t line = 0; line < p.lines; line++) {
            int64_t index = indices[block * p.lines + line];
            if (index >= p.least && index < p.depth)
                memcpy(result + ((index < 0 ? index + p.depth : index) * p.lines + line) * size,
                       task->buffers[2], (size_t)size);
        }
    }
}

KERNEL(one_hot_mark) {
    const struct mark_parameters *p = task->parameters;
    WITH_ELEMENT_SIZE(p->size, mark_blocks, task, *p);
    return FAULT_NONE;
}
