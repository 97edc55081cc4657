/* The register tiles of the matrix product. */
#include "kernels/gemm.h"

#include "kernels/simd/simd.h"

#include <math.h>

/* The widest tile takes three quarters of the registers. Narrower ones are taller, to keep at least eight
 * sums in flight, which is what hides the latency of a multiply-add. */
enum {
    PANEL_VECTORS = REGISTERS == 32 ? 4 : 2,
    WIDE_ROWS = 6,
    NARROW_ROWS = 8,
};

/* Where the next row of A starts. */
struct row_walk {
    const float *row;
    int64_t left_in_line;
};

typedef vec sums[NARROW_ROWS][PANEL_VECTORS];

ALWAYS_INLINE void accumulate(sums sum, const struct product *p, const float *const *a, int rows,
                              int vectors) {
    const float *b = p->b;
    const int64_t run = p->run, *tap = p->taps, *last_tap = tap + p->tap_count;
    do {
        int64_t k = *tap, end = k + run;
        do {
            vec weights[PANEL_VECTORS];
            UNROLLED_FOR (v, vectors)
                weights[v] = vec_load(b + v * LANES);
            UNROLLED_FOR (i, rows) {
                vec x = vec_set(a[i][k]);
                UNROLLED_FOR (v, vectors)
                    sum[i][v] = vec_fma(x, weights[v], sum[i][v]);
            }
            b += vectors * LANES;
        } while (++k != end);
    } while (++tap != last_tap);
}

ALWAYS_INLINE void finish(sums sum, const struct product *p, int64_t row, int64_t count, int rows,
                          int vectors, vec_part last) {
    if (p->residual) {
        UNROLLED_FOR (i, rows) {
            const float *residual = p->residual + (row + min_i64(i, count - 1)) * p->residual_stride;
            UNROLLED_FOR (v, vectors)
                sum[i][v] = vec_add(sum[i][v], vec_load_if(residual + v * LANES, v < vectors - 1, last));
        }
    }
    if (p->activation.op == VECTOR_CLAMP) {
        vec low = vec_set(p->activation.alpha), high = vec_set(p->activation.beta);
        UNROLLED_FOR (i, rows * vectors)
            sum[i / vectors][i % vectors] = vec_max(low, sum[i / vectors][i % vectors]);
        if (p->activation.beta < INFINITY)
            UNROLLED_FOR (i, rows * vectors)
                sum[i / vectors][i % vectors] = vec_min(high, sum[i / vectors][i % vectors]);
    }
    const int64_t stride = p->c_stride;
    float *c = p->c + row * stride;
    UNROLLED_FOR (i, rows)
        if (i < count)
            UNROLLED_FOR (v, vectors)
                vec_store_if(c + i * stride + v * LANES, sum[i][v], v < vectors - 1, last);
}

/* With fewer than `rows` left, the last is computed again and not stored. */
ALWAYS_INLINE int64_t tile(const struct product *p, struct row_walk *walk, int64_t row, int rows,
                           int vectors) {
    int64_t count = min_i64(rows, p->rows - row);
    vec_part last = vec_first(p->columns - (vectors - 1) * LANES);
    const float *a[NARROW_ROWS];
    if (walk->left_in_line > rows && count == rows) {
        UNROLLED_FOR (i, rows)
            a[i] = walk->row + i * p->a_stride;
        walk->row += rows * p->a_stride;
        walk->left_in_line -= rows;
    } else {
        UNROLLED_FOR (i, rows) {
            a[i] = walk->row;
            if (row + i + 1 < p->rows) {
                bool wraps = --walk->left_in_line == 0;
                walk->row += wraps ? p->line_stride - (p->line_rows - 1) * p->a_stride : p->a_stride;
                walk->left_in_line = wraps ? p->line_rows : walk->left_in_line;
            }
        }
    }
    sums sum;
    UNROLLED_FOR (v, vectors) {
        vec bias = p->bias ? vec_load_if(p->bias + v * LANES, v < vectors - 1, last) : vec_set(0);
        UNROLLED_FOR (i, rows)
            sum[i][v] = bias;
    }
    accumulate(sum, p, a, rows, vectors);
    finish(sum, p, row, count, rows, vectors, last);
    return count;
}

ALWAYS_INLINE void tiles(const struct product *p, int rows, int vectors) {
    struct row_walk walk = {p->a, p->line_rows};
    int64_t row = 0;
    while (p->rows - row > rows / 2 + 1)
        row += tile(p, &walk, row, rows, vectors);
    if (p->rows - row > 1)
        row += tile(p, &walk, row, rows / 2, vectors);
    if (row < p->rows)
        tile(p, &walk, row, 1, vectors);
}

#define TILES(vectors)                                                                     \
    __attribute__((noinline)) static void tiles_##vectors(const struct product *product) { \
        if ((vectors) <= PANEL_VECTORS)                                                    \
            tiles(product, (vectors) == PANEL_VECTORS ? WIDE_ROWS : NARROW_ROWS, vectors); \
    }

TILES(1)
TILES(2)
TILES(3)
TILES(4)

static void multiply(const struct product *product) {
    static void (*const by_vectors[])(const struct product *) = {tiles_1, tiles_2, tiles_3, tiles_4};
    by_vectors[(product->columns - 1) / LANES](product);
}

const struct gemm_functions FOR_ISA(gemm) = {PANEL_VECTORS * LANES, multiply};
