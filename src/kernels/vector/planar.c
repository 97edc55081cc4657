/* Windows that slide along the rows of a plane. A tile is one vector of each of several rows. */
#include "kernels/planar.h"

#include "kernels/vector/window.h"

enum { ROWS = LANES == 1 || LANES_ARE_APART ? 1 : REGISTERS == 32 ? 8 : 6 };

ALWAYS_INLINE void fold_vectors(float *to, const float *x, struct planar_fold fold, enum window_op op,
                                int vectors, bool whole, vec_part part) {
    vec sums[2] = {window_initial(op, NULL, 0, whole, part), window_initial(op, NULL, 0, whole, part)};
    for (int64_t slice = 0; slice < fold.slices; slice++) {
        for (int64_t row = 0; row < fold.rows; row++) {
            const float *line = x + slice * fold.slice_step + row * fold.row_step;
            UNROLLED_FOR (v, vectors)
                sums[v] = window_combine(op, sums[v], vec_load_if(line + v * LANES, whole, part), sums[v]);
        }
    }
    UNROLLED_FOR (v, vectors)
        vec_store_if(to + v * LANES, sums[v], whole, part);
}

ALWAYS_INLINE void fold_row(float *to, struct planar_fold fold, enum window_op op) {
    int64_t at = 0;
    for (; at + 2 * LANES <= fold.columns; at += 2 * LANES)
        fold_vectors(to + at, fold.x + at, fold, op, 2, true, vec_first(0));
    for (; at < fold.columns; at += LANES)
        fold_vectors(to + at, fold.x + at, fold, op, 1, false, vec_first(min_i64(LANES, fold.columns - at)));
}

static void fold(float *to, const struct planar_fold *fold) {
    if (fold->largest)
        fold_row(to, *fold, WINDOW_MAX);
    else
        fold_row(to, *fold, WINDOW_AVERAGE);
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

static void divide(float *row, const float *divisors, float factor, int64_t count) {
    for (int64_t at = 0; at < count; at += LANES) {
        vec_part part = vec_first(min_i64(LANES, count - at));
        vec divisor = vec_multiply(vec_load_part(divisors + at, part), vec_set(factor));
        vec_store_part(row + at, vec_divide(vec_load_part(row + at, part), divisor), part);
    }
}

static void pick(float *to, const float *from, const int32_t *picks, int64_t to_count, int64_t from_count) {
    vec_part source = vec_first(min_i64(LANES, from_count));
    for (; to_count >= LANES; to_count -= LANES, to += LANES, picks += 1 + LANES)
        vec_store(to, vec_permute(vec_load_part(from + *picks, source), picks + 1));
    if (to_count)
        vec_store_part(to, vec_permute(vec_load_part(from + *picks, source), picks + 1), vec_first(to_count));
}

const struct planar_functions FOR_ISA(planar) = {ROWS, fold, slide, divide, pick};
