/* Copies, fills and transposes rectangles of 4-byte elements. */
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

static bool copy_words(float *to, const float *from, const struct plane *plane) {
    enum { WORTH_A_SQUARE = 4 };
    if (LANES == 1 || plane->columns == 1)
        return false;
    if (plane->from_column == 1)
        copy_rows(to, from, *plane, false);
    else if (plane->from_column == 0)
        copy_rows(to, from, *plane, true);
    else if (plane->from_row == 1 && min_i64(plane->rows, plane->columns) >= WORTH_A_SQUARE)
        transpose(to, from, *plane);
    else
        return false;
    return true;
}

const struct copy_functions FOR_ISA(copy) = {copy_words};
