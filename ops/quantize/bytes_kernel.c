/* Functions of one byte. */
#include "ops/quantize/bytes_kernel.h"

#include "kernels/integer.h"

KERNEL(look_up_bytes) {
    int64_t first = task->begin * LOOK_UP_UNIT,
            end = min_i64(task->end * LOOK_UP_UNIT, *(const int64_t *)task->parameters);
    task->isa->integer->look_up((uint8_t *)task->buffers[0] + first,
                                (const uint8_t *)task->buffers[1] + first, task->buffers[2], end - first);
    return FAULT_NONE;
}
