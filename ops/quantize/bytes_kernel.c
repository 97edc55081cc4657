/* Functions of one byte. */
#include "ops/quantize/bytes_kernel.h"

#include "kernels/map.h"

UNARY_KERNEL(map_change_sign, uint8_t, a ^ 0x80)

KERNEL(look_up_bytes) {
    uint8_t *restrict y = task->buffers[0];
    const uint8_t *x = task->buffers[1], *table = task->buffers[2];
    int64_t end = min_i64(task->end * LOOK_UP_UNIT, *(const int64_t *)task->parameters);
#pragma GCC unroll 8
    for (int64_t i = task->begin * LOOK_UP_UNIT; i < end; i++)
        y[i] = table[x[i]];
    return FAULT_NONE;
}
