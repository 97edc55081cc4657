/* The loop of Where, which sees only the size of an element. Buffers: result, condition, yes, no. */
#include "kernels/map.h"

#include <string.h>

/* By masks, because a branch on the condition would be mispredicted. An element is `words` of the type. */
#define SELECT(type, words)                                                 \
    for (int64_t i = 0; i < count * (words); i++) {                         \
        type mask = (type)(0 - (type)(conditions[i / (words)] != 0)), a, b; \
        memcpy(&a, yes + i * sizeof a, sizeof a);                           \
        memcpy(&b, no + i * sizeof b, sizeof b);                            \
        a = (type)((a & mask) | (b & ~mask));                               \
        memcpy(results + i * sizeof a, &a, sizeof a);                       \
    }                                                                       \
    return FAULT_NONE

static enum fault where_row(void *const *rows, int64_t count, const struct task *task) {
    char *restrict results = rows[0];
    const uint8_t *conditions = rows[1];
    const char *yes = rows[2], *no = rows[3];
    switch (((const struct map_parameters *)task->parameters)->operands[0].stored_size) {
    case 1:
        SELECT(uint8_t, 1);
    case 2:
        SELECT(uint16_t, 1);
    case 4:
        SELECT(uint32_t, 1);
    case 8:
        SELECT(uint64_t, 1);
    default:
        SELECT(uint64_t, 2);
    }
}

KERNEL(map_where) {
    return map_run(task, where_row);
}
