/* Strided copies, a rectangle at a time. */
#include "kernels/copy.h"

#include "kernels/isa.h"

#include <string.h>

ALWAYS_INLINE void copy_elements(char *to, const char *from, struct plane plane, int64_t size) {
    for (int64_t row = 0; row < plane.rows; row++) {
        char *to_row = to + row * plane.to_row * size;
        const char *from_row = from + row * plane.from_row * size;
        for (int64_t column = 0; column < plane.columns; column++)
            memcpy(to_row + column * plane.to_column * size, from_row + column * plane.from_column * size,
                   (size_t)size);
    }
}

void copy_plane(const struct isa *isa, void *to, const void *from, const struct plane *plane, int64_t size) {
    enum { SHORT_ROW = 8, WORTH_A_CALL = 32 /* bytes */ };
    if (size == 4 && plane->to_column == 1 && isa->copy->plane(to, from, plane))
        return;
    if (plane->to_column == 1 && plane->from_column == 1 && plane->columns * size >= WORTH_A_CALL) {
        for (int64_t row = 0; row < plane->rows; row++)
            memcpy((char *)to + row * plane->to_row * size, (const char *)from + row * plane->from_row * size,
                   (size_t)(plane->columns * size));
        return;
    }
    struct plane walk = *plane;
    if (walk.columns < SHORT_ROW && walk.rows > walk.columns)
        walk = (struct plane){walk.columns, walk.rows,        walk.to_column,
                              walk.to_row,  walk.from_column, walk.from_row};
    WITH_ELEMENT_SIZE(size, copy_elements, to, from, walk);
}

KERNEL(copy_strided) {
    const struct copy_parameters *p = task->parameters;
    const struct loop *loop = &p->loop;
    const struct loop_axis *rows = &loop->axes[loop->rank - 2], *columns = rows + 1;
    struct plane plane = {0, 0, rows->strides[0], columns->strides[0], rows->strides[1], columns->strides[1]};
    struct cursor cursor;
    cursor_seek(&cursor, loop, task->begin);
    for (int64_t unit = task->begin; unit < task->end; unit++, cursor_next(&cursor, loop)) {
        plane.rows = cursor_extent(&cursor, loop, loop->rank - 2);
        plane.columns = cursor_extent(&cursor, loop, loop->rank - 1);
        copy_plane(task->isa, (char *)task->buffers[0] + cursor.offsets[0] * p->size,
                   (const char *)task->buffers[1] + cursor.offsets[1] * p->size, &plane, p->size);
    }
    return FAULT_NONE;
}
