/* A nest of loops over strided operands, and a cursor that walks it with no division per turn. */
#ifndef KERNELS_LOOP_H
#define KERNELS_LOOP_H

#include "kernels/kernel.h"

enum { LOOP_OPERANDS = 8 };

struct loop_axis {
    int64_t size;
    int64_t step;                   /* 1, or the size of a tile */
    int64_t strides[LOOP_OPERANDS]; /* in each operand's elements; may be 0 or negative */
};

/* The outermost axis comes first. No size is 0. With no axes, it has one turn. */
struct loop {
    int32_t rank, operands;
    struct loop_axis axes[ORUN_MAX_RANK];
};

struct cursor {
    int64_t offsets[LOOP_OPERANDS];
    int64_t index[ORUN_MAX_RANK];
};

/* The bytes of parameters that end with a loop, without the axes that it does not use. */
static inline size_t bytes_through_loop(const void *parameters, const struct loop *loop) {
    return (size_t)((const char *)(loop->axes + loop->rank) - (const char *)parameters);
}

int64_t loop_turns(const struct loop *loop);

void cursor_seek(struct cursor *cursor, const struct loop *loop, int64_t turn);

/* From the last turn, it goes back to the first. */
static inline void cursor_next(struct cursor *cursor, const struct loop *loop) {
    for (int at = loop->rank - 1; at >= 0; at--) {
        const struct loop_axis *axis = &loop->axes[at];
        bool wraps = cursor->index[at] + axis->step >= axis->size;
        int64_t move = wraps ? -cursor->index[at] : axis->step;
        cursor->index[at] += move;
        for (int operand = 0; operand < loop->operands; operand++)
            cursor->offsets[operand] += move * axis->strides[operand];
        if (!wraps)
            return;
    }
}

/* The size of the current tile along an axis. */
static inline int64_t cursor_extent(const struct cursor *cursor, const struct loop *loop, int axis) {
    return min_i64(loop->axes[axis].step, loop->axes[axis].size - cursor->index[axis]);
}

#endif
