/* Copies, fills, thins out and transposes rectangles of 4-byte elements. */
#include "kernels/copy.h"

#include "kernels/simd/simd.h"

#include <string.h>

ALWAYS_INLINE void copy_rows(float *to, const float *from, struct plane plane, bool fill) {
    int64_t whole = plane.columns / LANES * LANES;
    vec_part rest = vec_first(plane.columns - whole);
    for (int64_t row = 0; row < plane.rows; row++) {
        float *to_row = to + row * plane.to_row, first;
        const float *from_row = from + row * plane.from_row;
        memcpy(&first, from_row, sizeof first);
        for (int64_t at = 0; at < whole; at += LANES)
            vec_store(to_row + at, fill ? vec_set(first) : vec_load(from_row + at));
        if (whole < plane.columns)
            vec_store_part(to_row + whole, fill ? vec_set(first) : vec_load_part(from_row + whole, rest),
                           rest);
    }
}

ALWAYS_INLINE void transpose_square(float *to, const float *from, const struct plane *plane, int64_t rows,
                                    int64_t columns) {
    vec square[LANES];
    UNROLLED_FOR (i, LANES)
        square[i] = i < columns ? vec_load_if(from + i * plane->from_column, rows == LANES, vec_first(rows))
                                : vec_set(0);
    vec_transpose(square);
    UNROLLED_FOR (i, LANES)
        if (i < rows)
            vec_store_if(to + i * plane->to_row, square[i], columns == LANES, vec_first(columns));
}

static void transpose(float *to, const float *from, struct plane plane) {
    for (int64_t row = 0; row < plane.rows; row += LANES) {
        for (int64_t column = 0; column < plane.columns; column += LANES) {
            int64_t rows = min_i64(LANES, plane.rows - row), columns = min_i64(LANES, plane.columns - column);
            float *square = to + row * plane.to_row + column;
            const float *source = from + row + column * plane.from_column;
            if (rows == LANES && columns == LANES)
                transpose_square(square, source, &plane, LANES, LANES);
            else
                transpose_square(square, source, &plane, rows, columns);
        }
    }
}

/* Elements that are `step` apart, which is -1, 2 or 3. */
ALWAYS_INLINE vec load_stepping(const float *from, int step) {
    if (step == -1) {
        int32_t order[LANES];
        UNROLLED_FOR (lane, LANES)
            order[lane] = LANES - 1 - lane;
        return vec_permute(vec_load(from - (LANES - 1)), order);
    }
    /* The last load stops at the last element that is wanted. */
    vec last = vec_load_part(from + (step - 1) * LANES, vec_first(LANES - (step - 1) % LANES));
    if (step == 2)
        return vec_evens(vec_load(from), last);
    return vec_thirds((vec[]){vec_load(from), vec_load(from + LANES), last}, 0);
}

ALWAYS_INLINE void copy_stepping(float *to, const float *from, struct plane plane, int step) {
    for (int64_t row = 0; row < plane.rows; row++)
        for (int64_t at = 0; at < plane.columns; at = next_block(at, LANES, plane.columns))
            vec_store(to + row * plane.to_row + at,
                      load_stepping(from + row * plane.from_row + at * step, step));
}

/* Vector `part` of those that take a lane from each of `ways` vectors in turn. */
ALWAYS_INLINE vec interleaved(const vec *sources, int ways, int part) {
    int32_t order[LANES];
    float turns[LANES];
    UNROLLED_FOR (lane, LANES) {
        order[lane] = (part * LANES + lane) / ways;
        turns[lane] = (float)((part * LANES + lane) % ways);
    }
    vec result = vec_permute(sources[0], order);
    UNROLLED_FOR (way, ways)
        if (way)
            result = vec_select(vec_equal(vec_load(turns), vec_set((float)way)),
                                vec_permute(sources[way], order), result);
    return result;
}

enum { MOST_WAYS = 3 };

/* A transposition into dense rows of `ways` columns. */
ALWAYS_INLINE void interleave(float *to, const float *from, struct plane plane, int ways) {
    for (int64_t row = 0; row < plane.rows; row = next_block(row, LANES, plane.rows)) {
        vec sources[MOST_WAYS];
        UNROLLED_FOR (way, ways)
            sources[way] = vec_load(from + row + way * plane.from_column);
        UNROLLED_FOR (part, ways)
            vec_store(to + row * ways + part * LANES, interleaved(sources, ways, part));
    }
}

static bool copy_words(float *to, const float *from, const struct plane *plane) {
    enum { WORTH_A_SQUARE = 4 };
    if (LANES == 1 || LANES_ARE_APART || plane->columns == 1)
        return false;
    bool long_rows = plane->columns >= LANES;
    bool interleaves = plane->from_row == 1 && plane->to_row == plane->columns && plane->rows >= LANES;
    if (plane->from_column == 1)
        copy_rows(to, from, *plane, false);
    else if (long_rows && plane->from_column == -1)
        copy_stepping(to, from, *plane, -1);
    else if (long_rows && plane->from_column == 2)
        copy_stepping(to, from, *plane, 2);
    else if (long_rows && plane->from_column == 3)
        copy_stepping(to, from, *plane, 3);
    else if (interleaves && plane->columns == 2)
        interleave(to, from, *plane, 2);
    else if (interleaves && plane->columns == 3)
        interleave(to, from, *plane, 3);
    else if (plane->from_column == 0)
        copy_rows(to, from, *plane, true);
    else if (plane->from_row == 1 && min_i64(plane->rows, plane->columns) >= WORTH_A_SQUARE)
        transpose(to, from, *plane);
    else
        return false;
    return true;
}

const struct copy_functions FOR_ISA(copy) = {copy_words};
