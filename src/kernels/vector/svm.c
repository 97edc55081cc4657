/* Products and distances between rows and support vectors, a tile of registers at a time. */
#include "kernels/svm.h"

#include "kernels/simd/simd.h"

enum { TILE_VECTORS = 4, TILE_ROWS = REGISTERS / 8, TILE_WIDTH = TILE_VECTORS * LANES };

ALWAYS_INLINE void pair_tile(const struct pairing *pairing, int64_t row, int64_t column, int rows,
                             bool distance) {
    const int64_t features = pairing->features, within = column % SVM_PANEL;
    const float *x = pairing->x + row * features,
                *panel = pairing->panels + (column - within) * features + within;
    vec sums[TILE_ROWS][TILE_VECTORS];
    UNROLLED_FOR (i, rows)
        UNROLLED_FOR (j, TILE_VECTORS)
            sums[i][j] = vec_set(0);
    for (int64_t feature = 0; feature < features; feature++, panel += SVM_PANEL) {
        UNROLLED_FOR (i, rows) {
            vec a = vec_set(x[i * features + feature]);
            UNROLLED_FOR (j, TILE_VECTORS) {
                vec b = vec_load(panel + j * LANES), difference = vec_subtract(a, b);
                sums[i][j] =
                    distance ? vec_fma(difference, difference, sums[i][j]) : vec_fma(a, b, sums[i][j]);
            }
        }
    }
    float *results = pairing->results + row * pairing->vectors + column;
    const int64_t stride = pairing->vectors;
    UNROLLED_FOR (i, rows)
        UNROLLED_FOR (j, TILE_VECTORS)
            vec_store(results + i * stride + j * LANES, sums[i][j]);
}

ALWAYS_INLINE void pair_all(const struct pairing *pairing, bool distance) {
    for (int64_t column = 0; column < pairing->vectors; column += TILE_WIDTH) {
        int64_t row = 0;
        for (; row + TILE_ROWS <= pairing->rows; row += TILE_ROWS)
            pair_tile(pairing, row, column, TILE_ROWS, distance);
        for (; row < pairing->rows; row++)
            pair_tile(pairing, row, column, 1, distance);
    }
}

static void products(const struct pairing *pairing) {
    pair_all(pairing, false);
}

static void distances(const struct pairing *pairing) {
    pair_all(pairing, true);
}

static float dot(const float *a, const float *b, int64_t count) {
    vec even = vec_set(0), odd = even;
    int64_t at = 0;
    for (; at + 2 * LANES <= count; at += 2 * LANES) {
        even = vec_fma(vec_load(a + at), vec_load(b + at), even);
        odd = vec_fma(vec_load(a + at + LANES), vec_load(b + at + LANES), odd);
    }
    for (; at < count; at += LANES) {
        vec_part part = vec_first(min_i64(count - at, LANES));
        even = vec_fma(vec_load_part(a + at, part), vec_load_part(b + at, part), even);
    }
    return vec_sum(vec_add(even, odd));
}

const struct svm_functions FOR_ISA(svm) = {products, distances, dot};
