/* Turns indices into offsets, and gathers by them. */
#include "ops/index/selection_kernel.h"

#include "kernels/copy.h"

#include <string.h>

/* Sets the offsets for the first component of the tuples, and adds to them for any other. */
ALWAYS_INLINE bool locate_component(const struct locate_parameters *p, int component, int64_t *offsets,
                                    const char *indices, int64_t count, int64_t index_size) {
    int64_t stride = p->loop.axes[p->loop.rank - 1].strides[1] * index_size;
    uint64_t size = (uint64_t)p->sizes[component], step = (uint64_t)p->strides[component];
    const char *from = indices + component * p->component_stride * index_size;
    for (int64_t i = 0; i < count; i++) {
        int64_t index =
            index_size == 4 ? *(const int32_t *)(from + i * stride) : *(const int64_t *)(from + i * stride);
        uint64_t position = (uint64_t)index + (index < 0 ? size : 0);
        if (position >= size)
            return false;
        offsets[i] = (component ? offsets[i] : 0) + (int64_t)(position * step);
    }
    return true;
}

ALWAYS_INLINE bool locate_row(const struct locate_parameters *p, int64_t *offsets, const char *indices,
                              int64_t count, int64_t index_size) {
    bool inside = true;
    if (p->components)
        inside = locate_component(p, 0, offsets, indices, count, index_size);
    else
        memset(offsets, 0, (size_t)count * sizeof *offsets);
    for (int component = 1; inside && component < p->components; component++)
        inside = locate_component(p, component, offsets, indices, count, index_size);
    return inside;
}

KERNEL(index_locate) {
    const struct locate_parameters *p = task->parameters;
    const struct loop *loop = &p->loop;
    const int64_t *row_strides = loop->axes[loop->rank - 2].strides;
    struct cursor cursor;
    cursor_seek(&cursor, loop, task->begin);
    for (int64_t unit = task->begin; unit < task->end; unit++, cursor_next(&cursor, loop)) {
        int64_t columns = cursor_extent(&cursor, loop, loop->rank - 1);
        for (int64_t row = 0; row < cursor_extent(&cursor, loop, loop->rank - 2); row++) {
            int64_t *offsets = (int64_t *)task->buffers[0] + cursor.offsets[0] + row * row_strides[0];
            const char *indices =
                (const char *)task->buffers[1] + (cursor.offsets[1] + row * row_strides[1]) * p->index_size;
            if (!(p->index_size == 4 ? locate_row(p, offsets, indices, columns, 4)
                                     : locate_row(p, offsets, indices, columns, 8)))
                return FAULT_INDEX;
        }
    }
    return FAULT_NONE;
}

/* A tile of the result, whose rows are dense. */
struct tile {
    char *to;
    const char *from;
    const int64_t *offsets;
    int64_t rows, columns;
    int64_t row_strides[3], from_column, offsets_column;
};

ALWAYS_INLINE void gather_tile(struct tile tile, int64_t size) {
    enum { WORTH_A_CALL = 16 /* bytes */ };
    bool whole_rows = !tile.offsets_column && tile.from_column == 1 && tile.columns * size >= WORTH_A_CALL;
    for (int64_t row = 0; row < tile.rows; row++) {
        char *to = tile.to + row * tile.row_strides[0] * size;
        const char *from = tile.from + row * tile.row_strides[1] * size;
        const int64_t *offsets = tile.offsets + row * tile.row_strides[2];
        if (whole_rows) {
            memcpy(to, from + *offsets * size, (size_t)(tile.columns * size));
            continue;
        }
#pragma GCC unroll 4
        for (int64_t i = 0; i < tile.columns; i++)
            memcpy(to + i * size, from + (i * tile.from_column + offsets[i * tile.offsets_column]) * size,
                   (size_t)size);
    }
}

KERNEL(index_gather) {
    const struct move_parameters *p = task->parameters;
    const struct loop *loop = &p->loop;
    const int64_t *rows = loop->axes[loop->rank - 2].strides, *columns = loop->axes[loop->rank - 1].strides;
    struct cursor cursor;
    cursor_seek(&cursor, loop, task->begin);
    for (int64_t unit = task->begin; unit < task->end; unit++, cursor_next(&cursor, loop)) {
        struct tile tile = {.to = (char *)task->buffers[0] + cursor.offsets[0] * p->size,
                            .from = (const char *)task->buffers[1] + cursor.offsets[1] * p->size,
                            .offsets = (const int64_t *)task->buffers[2] + cursor.offsets[2],
                            .rows = cursor_extent(&cursor, loop, loop->rank - 2),
                            .columns = cursor_extent(&cursor, loop, loop->rank - 1),
                            .row_strides = {rows[0], rows[1], rows[2]},
                            .from_column = columns[1],
                            .offsets_column = columns[2]};
        WITH_ELEMENT_SIZE(p->size, gather_tile, tile);
    }
    return FAULT_NONE;
}
