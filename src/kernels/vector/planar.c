/* Windows that slide along the rows of a plane. A tile is one vector of each of several rows. */
#include "kernels/planar.h"

#include "kernels/vector/window.h"

enum { ROWS = LANES == 1 || LANES_ARE_APART ? 1 : REGISTERS == 32 ? 8 : 6 };

enum { FOLDED_AT_ONCE = 3 };

ALWAYS_INLINE void fold_vector(float *to, const float *const *lines, int count, int64_t at, enum window_op op,
                               bool whole, vec_part part) {
    vec sum = vec_load_if(lines[0] + at, whole, part);
    UNROLLED_FOR (i, count - 1)
        sum = window_combine(op, sum, vec_load_if(lines[1 + i] + at, whole, part), sum);
    vec_store_if(to + at, sum, whole, part);
}

/* `lines` are for the first row of the result, and the first of them may be that row. */
ALWAYS_INLINE void fold_lines(float *to, const float *lines[FOLDED_AT_ONCE], int count,
                              struct planar_fold fold, enum window_op op) {
    const int64_t whole = fold.columns / LANES * LANES,
                  first_step = lines[0] == to ? fold.to_step : fold.x_step;
    const vec_part rest = vec_first(fold.columns - whole);
    for (int64_t row = 0; row < fold.count; row++) {
        const float *own[FOLDED_AT_ONCE];
        UNROLLED_FOR (i, count)
            own[i] = lines[i] + row * (i ? fold.x_step : first_step);
        for (int64_t at = 0; at < whole; at += LANES)
            fold_vector(to + row * fold.to_step, own, count, at, op, true, rest);
        if (whole < fold.columns)
            fold_vector(to + row * fold.to_step, own, count, whole, op, false, rest);
    }
}

ALWAYS_INLINE void fold_rows(float *to, struct planar_fold fold, enum window_op op) {
    const float *lines[FOLDED_AT_ONCE];
    int count = 0;
    for (int64_t slice = 0; slice < fold.slices; slice++) {
        for (int64_t row = 0; row < fold.rows; row++) {
            lines[count++] = fold.x + slice * fold.slice_step + row * fold.row_step;
            if (count == FOLDED_AT_ONCE) {
                fold_lines(to, lines, FOLDED_AT_ONCE, fold, op);
                lines[0] = to;
                count = 1;
            }
        }
    }
    if (count == 2)
        fold_lines(to, lines, 2, fold, op);
}

static void fold(float *to, const struct planar_fold *fold) {
    if (fold->largest)
        fold_rows(to, *fold, WINDOW_MAX);
    else
        fold_rows(to, *fold, WINDOW_AVERAGE);
}

/* Along a run, each row of the tile takes over the input of the next, so only one is loaded. */
ALWAYS_INLINE void add_run(vec sums[ROWS], const float *x, const float *weights, const struct planar_slide *s,
                           enum window_op op) {
    vec held[ROWS];
    UNROLLED_FOR (row, ROWS - 1) {
        held[row] = vec_load(x);
        x += s->x_step;
        KEEP_IN_REGISTER(x);
    }
    int64_t tap = 0;
    do {
        held[ROWS - 1] = vec_load(x + tap * s->x_step);
        vec weight = vec_set(op == WINDOW_MAX ? 0 : weights[tap * s->run_weights]);
        UNROLLED_FOR (row, ROWS)
            sums[row] = window_combine(op, sums[row], held[row], weight);
        UNROLLED_FOR (row, ROWS - 1)
            held[row] = held[row + 1];
    } while (op != WINDOW_MAX && ++tap < s->run);
}

ALWAYS_INLINE void slide_tiles(float *y, struct planar_slide s, enum window_op op) {
    for (int64_t top = 0; top < s.rows; top += ROWS) {
        for (int64_t left = 0; left < s.columns; left += LANES) {
            vec sums[ROWS];
            UNROLLED_FOR (row, ROWS)
                sums[row] = vec_set(op == WINDOW_MAX ? -INFINITY : s.bias);
            for (const struct planar_tap *tap = s.taps; tap < s.taps + s.tap_count; tap++)
                add_run(sums, s.x + top * s.x_step + left + tap->input,
                        op == WINDOW_MAX ? NULL : s.weights + tap->weight, &s, op);
            vec_part part = vec_first(min_i64(LANES, s.columns - left));
            UNROLLED_FOR (row, ROWS)
                if (top + row < s.rows)
                    vec_store_part(y + (top + row) * s.y_step + left, sums[row], part);
        }
    }
}

static void slide(float *y, const struct planar_slide *slide) {
    if (slide->weights)
        slide_tiles(y, *slide, WINDOW_WEIGHTED);
    else
        slide_tiles(y, *slide, WINDOW_MAX);
}

static void divide(float *y, const float *divisors, float factor, int64_t rows, int64_t columns) {
    for (int64_t at = 0; at < columns; at += LANES) {
        vec_part part = vec_first(min_i64(LANES, columns - at));
        vec divisor = vec_multiply(vec_load_part(divisors + at, part), vec_set(factor));
        for (float *row = y; row < y + rows * columns; row += columns)
            vec_store_part(row + at, vec_divide(vec_load_part(row + at, part), divisor), part);
    }
}

static void pick(float *to, const float *from, const int32_t *picks, int64_t to_count, int64_t from_count,
                 int64_t repeats) {
    int64_t at = 0;
    for (; from_count >= LANES && at + LANES <= to_count; at += LANES, picks += 1 + LANES) {
        vec x = vec_permute(vec_load(from + *picks), picks + 1);
        vec_store(to + at, x);
        for (int64_t row = 1; row <= repeats; row++)
            vec_store(to + row * to_count + at, x);
    }
    for (; at < to_count; at += LANES, picks += 1 + LANES) {
        vec x = vec_permute(vec_load_part(from + *picks, vec_first(min_i64(LANES, from_count))), picks + 1);
        for (int64_t row = 0; row <= repeats; row++)
            vec_store_part(to + row * to_count + at, x, vec_first(min_i64(LANES, to_count - at)));
    }
}

const struct planar_functions FOR_ISA(planar) = {ROWS, fold, slide, divide, pick};
