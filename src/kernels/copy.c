/* Strided copies, a rectangle at a time. */
#include "kernels/copy.h"

#include "kernels/isa.h"
#include "kernels/riffle.h"

#include <string.h>

ALWAYS_INLINE void copy_elements(char *to, const char *from, struct plane plane, int64_t size) {
    for (int64_t row = 0; REACHED(element_size, VARIANT_BIT(size)) && row < plane.rows; row++) {
        char *to_row = to + row * plane.to_row * size;
        const char *from_row = from + row * plane.from_row * size;
#pragma GCC unroll 4
        for (int64_t column = 0; column < plane.columns; column++)
            memcpy(to_row + column * plane.to_column * size, from_row + column * plane.from_column * size,
                   (size_t)size);
    }
}

/* Rows of `piece` to twice that many bytes, each as two moves that overlap. */
ALWAYS_INLINE void copy_short_rows(char *to, const char *from, struct plane bytes, int64_t piece) {
    for (int64_t row = 0, last = bytes.columns - piece; row < bytes.rows; row++) {
        memcpy(to + row * bytes.to_row, from + row * bytes.from_row, (size_t)piece);
        memcpy(to + row * bytes.to_row + last, from + row * bytes.from_row + last, (size_t)piece);
    }
}

/* Repeats the first `done` bytes, by copies that double while they fit the cache with ease. */
static void repeat_start(char *to, int64_t done, int64_t bytes) {
    enum { LONG_COPY = 2048 };
    for (int64_t piece = done; done < bytes; done += piece) {
        piece = piece < LONG_COPY ? done : piece;
        memcpy(to + done, to, (size_t)min_i64(piece, bytes - done));
    }
}

static void copy_dense_rows(char *to, const char *from, const struct plane *plane, int64_t size) {
    enum { WORTH_DOUBLING = 64 /* rows */ };
    struct plane bytes = {plane->rows, plane->columns * size, .to_row = plane->to_row * size,
                          .from_row = plane->from_row * size};
    if (!bytes.from_row && bytes.to_row == bytes.columns && bytes.rows >= WORTH_DOUBLING) {
        memcpy(to, from, (size_t)bytes.columns);
        repeat_start(to, bytes.columns, bytes.rows * bytes.columns);
        return;
    }
    if (bytes.columns <= TWO_MOVES) {
        WITH_ELEMENT_SIZE(piece_for_two_moves(bytes.columns), copy_short_rows, to, from, bytes);
        return;
    }
    for (int64_t row = 0; row < bytes.rows; row++)
        memcpy(to + row * bytes.to_row, from + row * bytes.from_row, (size_t)bytes.columns);
}

/* A row of at least a word, which repeats one element that is no larger. The C library has wider stores. */
static void fill_row(char *to, const char *element, int64_t bytes, int64_t size) {
    enum { WORD = sizeof(uint64_t), BY_WORDS = 256 /* bytes */ };
    uint64_t word = 0;
    for (int64_t at = 0; at < WORD; at++)
        word |= (uint64_t)(uint8_t)element[at & (size - 1)] << 8 * at;
    if (word == (uint8_t)word * (UINT64_MAX / UINT8_MAX)) {
        memset(to, (uint8_t)word, (size_t)bytes);
        return;
    }
    int64_t done = min_i64(bytes, BY_WORDS);
    for (int64_t at = 0; at < done - WORD; at += WORD)
        memcpy(to + at, &word, WORD);
    memcpy(to + done - WORD, &word, WORD);
    repeat_start(to, done, bytes);
}

static void copy_scattered(char *to, const char *from, struct plane plane, int64_t size) {
    enum { SHORT_ROW = 8 };
    if (plane.columns < SHORT_ROW && plane.rows > plane.columns)
        plane = (struct plane){plane.columns, plane.rows,        plane.to_column,
                               plane.to_row,  plane.from_column, plane.from_row};
    WITH_ELEMENT_SIZE(size, copy_elements, to, from, plane);
}

/* For rows of words: whether the C library's aligned stores, or two moves, are faster. */
static bool beats_vectors(const void *from, const struct plane *plane) {
    enum { LONG_ROW = 1024 /* bytes */, LONG_CLEARING = 16384 };
    int64_t bytes = plane->columns * 4;
    if (!plane->from_column)
        return bytes >= LONG_CLEARING && memcmp(from, &(uint32_t){0}, 4) == 0;
    return plane->from_column == 1 && (bytes >= LONG_ROW || bytes <= TWO_MOVES);
}

void copy_plane(const struct isa *isa, void *to, const void *from, const struct plane *plane, int64_t size) {
    enum { WORTH_A_FILL = 64 /* bytes */ };
    int64_t bytes = plane->columns * size;
    bool writes_rows = plane->to_column == 1 && plane->columns > 1,
         dense = writes_rows && plane->from_column == 1,
         fills = writes_rows && !plane->from_column && size <= 8 && bytes >= WORTH_A_FILL;
    if (writes_rows && !dense && !fills && isa->riffle->plane(to, from, plane, size))
        return;
    if (writes_rows && size == 4 && !beats_vectors(from, plane) && isa->copy->plane(to, from, plane))
        return;
    if (dense)
        copy_dense_rows(to, from, plane, size);
    else if (fills)
        for (int64_t row = 0; row < plane->rows; row++)
            fill_row((char *)to + row * plane->to_row * size,
                     (const char *)from + row * plane->from_row * size, bytes, size);
    else
        copy_scattered(to, from, *plane, size);
}

KERNEL(copy_strided) {
    const struct copy_parameters *p = task->parameters;
    const struct loop *loop = &p->loop;
    const struct loop_axis *rows = &loop->axes[loop->rank - 2], *columns = rows + 1;
    struct plane plane = {0, 0, rows->strides[0], columns->strides[0], rows->strides[1], columns->strides[1]};
    if (loop->rank == 2 && rows->step == rows->size && columns->step == columns->size) {
        plane.rows = rows->size;
        plane.columns = columns->size;
        copy_plane(task->isa, task->buffers[0], task->buffers[1], &plane, p->size);
        return FAULT_NONE;
    }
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
