/* Turns tuples of indices into offsets, and gathers. */
#include "ops/index/selection_kernel.h"

#include "kernels/copy.h"

#include <string.h>

/* Sets the offsets for the first component of the tuples, and adds to them for any other. */
ALWAYS_INLINE bool locate_component(const struct locate_parameters *p, int component, int64_t *offsets,
                                    const char *indices, int64_t count, int64_t index_size) {
    int64_t stride = p->loop.axes[p->loop.rank - 1].strides[1] * index_size;
    const struct indexed_axis axis = p->axes[component];
    const char *from = indices + component * p->component_stride * index_size;
    for (int64_t i = 0, offset; i < count; i++) {
        if (!find_offset(axis, read_index(from + i * stride, index_size), &offset))
            return false;
        offsets[i] = (component ? offsets[i] : 0) + offset;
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

/* A tile of the result, whose rows are dense. Strides are in bytes, the axis's too. */
struct tile {
    char *to;
    const char *from, *indices;
    int64_t rows, columns;
    int64_t to_row, from_row, index_row, from_column, index_column;
    struct indexed_axis axis;
};

ALWAYS_INLINE bool gather_elements(struct tile tile, int64_t index_size, int64_t size) {
    for (int64_t row = 0; row < tile.rows; row++) {
        char *to = tile.to + row * tile.to_row;
        const char *from = tile.from + row * tile.from_row, *indices = tile.indices + row * tile.index_row;
        for (int64_t i = 0; i < tile.columns; i++) {
            int64_t offset;
            if (!find_offset(tile.axis, read_index(indices + i * tile.index_column, index_size), &offset))
                return false;
            memcpy(to + i * size, from + i * tile.from_column + offset, (size_t)size);
        }
    }
    return true;
}

/* Where all rows have the same few indices, each is checked once for as many rows as stay in the cache. */
static bool gather_few_columns(struct tile tile) {
    enum { ROWS = 64, SIZE = 4 };
    for (int64_t first = 0; first < tile.rows; first += ROWS) {
        for (int64_t i = 0, offset; i < tile.columns; i++) {
            if (!find_offset(tile.axis, read_index(tile.indices + i * tile.index_column, 8), &offset))
                return false;
            char *to = tile.to + first * tile.to_row + i * SIZE;
            const char *from = tile.from + first * tile.from_row + offset;
#pragma GCC unroll 4
            for (int64_t row = 0; row < min_i64(ROWS, tile.rows - first); row++)
                memcpy(to + row * tile.to_row, from + row * tile.from_row, SIZE);
        }
    }
    return true;
}

/* Dense rows of `piece` to twice that many bytes are two moves that overlap.
 */
ALWAYS_INLINE bool gather_short_rows(struct tile tile, int64_t index_size, int64_t bytes, int64_t piece) {
    for (int64_t row = 0, offset; row < tile.rows; row++) {
        if (!find_offset(tile.axis, read_index(tile.indices + row * tile.index_row, index_size), &offset))
            return false;
        char *to = tile.to + row * tile.to_row;
        const char *from = tile.from + row * tile.from_row + offset;
        memcpy(to, from, (size_t)piece);
        memcpy(to + bytes - piece, from + bytes - piece, (size_t)piece);
    }
    return true;
}

/* Rows that are neighbours on both sides go in one call. */
static bool gather_long_rows(struct tile tile, int64_t index_size, int64_t bytes) {
    int64_t to = 0, from = 0, waiting = 0;
    for (int64_t row = 0, offset; row < tile.rows; row++, waiting += bytes) {
        if (!find_offset(tile.axis, read_index(tile.indices + row * tile.index_row, index_size), &offset))
            return false;
        offset += row * tile.from_row;
        if (offset == from + waiting && tile.to_row == bytes)
            continue;
        memcpy(tile.to + to, tile.from + from, (size_t)waiting);
        to = row * tile.to_row;
        from = offset;
        waiting = 0;
    }
    memcpy(tile.to + to, tile.from + from, (size_t)waiting);
    return true;
}

static bool gather_tile(const struct tile *tile, int64_t index_size, int64_t size) {
    int64_t bytes = tile->columns * size;
    if (size == 4 && index_size == 8 && !tile->index_row && !tile->from_column && tile->columns <= 8)
        return gather_few_columns(*tile);
    if (tile->index_column || tile->from_column != size)
        return WITH_ELEMENT_SIZE(size, gather_elements, *tile, index_size);
    if (bytes > TWO_MOVES)
        return gather_long_rows(*tile, index_size, bytes);
    return WITH_ELEMENT_SIZE(piece_for_two_moves(bytes), gather_short_rows, *tile, index_size, bytes);
}

static enum fault gather_tiles(const struct task *task,
                               bool (*gather)(const struct tile *, int64_t, int64_t)) {
    const struct move_parameters *p = task->parameters;
    const struct loop *loop = &p->loop;
    const int64_t *rows = loop->axes[loop->rank - 2].strides, *columns = loop->axes[loop->rank - 1].strides;
    struct tile tile = {.to_row = rows[0] * p->size,
                        .from_row = rows[1] * p->size,
                        .index_row = rows[2] * p->index_size,
                        .from_column = columns[1] * p->size,
                        .index_column = columns[2] * p->index_size,
                        .axis = {p->axis.size, p->axis.stride * p->size, p->axis.wrap}};
    struct cursor cursor;
    cursor_seek(&cursor, loop, task->begin);
    for (int64_t unit = task->begin; unit < task->end; unit++, cursor_next(&cursor, loop)) {
        tile.to = (char *)task->buffers[0] + cursor.offsets[0] * p->size;
        tile.from = (const char *)task->buffers[1] + cursor.offsets[1] * p->size;
        tile.indices = (const char *)task->buffers[2] + cursor.offsets[2] * p->index_size;
        tile.rows = cursor_extent(&cursor, loop, loop->rank - 2);
        tile.columns = cursor_extent(&cursor, loop, loop->rank - 1);
        if (!gather(&tile, p->index_size, p->size))
            return FAULT_INDEX;
    }
    return FAULT_NONE;
}

KERNEL(index_gather) {
    return gather_tiles(task, gather_tile);
}

ALWAYS_INLINE bool pick_within_rows(struct tile tile, int64_t index_size, int64_t size) {
    tile.axis.stride = size;
    for (int64_t row = 0; row < tile.rows; row++) {
        char *to = tile.to + row * tile.to_row;
        const char *from = tile.from + row * tile.from_row, *indices = tile.indices + row * tile.index_row;
#pragma GCC unroll 2
        for (int64_t i = 0; i < tile.columns; i++) {
            int64_t offset;
            if (!find_offset(tile.axis, read_index(indices + i * index_size, index_size), &offset))
                return false;
            memcpy(to + i * size, from + offset, (size_t)size);
        }
    }
    return true;
}

static bool pick_tile(const struct tile *tile, int64_t index_size, int64_t size) {
    if (size > 8 || tile->from_column || tile->axis.stride != size || tile->index_column != index_size)
        return gather_tile(tile, index_size, size);
    return index_size == 4 ? WITH_ELEMENT_SIZE(size, pick_within_rows, *tile, 4)
                           : WITH_ELEMENT_SIZE(size, pick_within_rows, *tile, 8);
}

KERNEL(index_pick) {
    return gather_tiles(task, pick_tile);
}
