/* Counting and seeking in a nest of loops. */
#include "kernels/loop.h"

static int64_t axis_turns(const struct loop_axis *axis) {
    return axis->step == 1 ? axis->size : divide_up(axis->size, axis->step);
}

int64_t loop_turns(const struct loop *loop) {
    int64_t turns = 1;
    for (int at = 0; at < loop->rank; at++)
        turns *= axis_turns(&loop->axes[at]);
    return turns;
}

void cursor_seek(struct cursor *cursor, const struct loop *loop, int64_t turn) {
    *cursor = (struct cursor){{0}, {0}};
    for (int at = loop->rank - 1; at >= 0 && turn; at--) {
        const struct loop_axis *axis = &loop->axes[at];
        int64_t turns = axis_turns(axis);
        cursor->index[at] = turn % turns * axis->step;
        turn /= turns;
        for (int operand = 0; operand < loop->operands; operand++)
            cursor->offsets[operand] += cursor->index[at] * axis->strides[operand];
    }
}
