/* The positions of the new tokens of GroupQueryAttention. */
#include "ops/attention/group_query_kernel.h"

KERNEL(place_tokens) {
    const struct placing_parameters *p = task->parameters;
    int64_t *positions = task->buffers[0], *lengths = task->buffers[1];
    const int32_t *lasts = task->buffers[2];
    for (int64_t sequence = task->begin; sequence < task->end; sequence++) {
        int64_t length = lengths[sequence] = (int64_t)lasts[sequence] + 1;
        if (length < p->tokens || length > p->capacity)
            return FAULT_RANGE;
        for (int64_t token = 0; token < p->tokens; token++)
            positions[sequence * p->tokens + token] = length - p->tokens + token;
    }
    return FAULT_NONE;
}
