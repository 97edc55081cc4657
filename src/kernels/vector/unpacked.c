/* Products of a vector and a matrix that is not packed, and the register tiles of the wide types. */
#include "kernels/unpacked.h"

#include "kernels/vector/tile.h"
#include "kernels/vector/wide_sums.h"

enum {
    TOGETHER = 4, /* sums in flight, to hide the latency of a multiply-add */
    DOT_ROWS = LANES < TOGETHER ? LANES : TOGETHER,
    ROWS = LANES > 1 ? WIDE_ROWS : 2, /* of a tile */
    STRIP = 2 * TOGETHER,             /* vectors */
    BAND = 8 /* rows of a broad matrix: as many streams as the hardware fetches ahead */
};

static void dot_float32(void *y, const void *x, const void *matrix, int64_t stride, int64_t rows,
                        int64_t columns) {
    const float *factors = x;
    int64_t whole = columns / LANES * LANES;
    vec_part rest = vec_first(columns - whole);
    for (int64_t first = 0; first < rows; first += DOT_ROWS) {
        const float *row[DOT_ROWS];
        vec sum[DOT_ROWS];
        UNROLLED_FOR (i, DOT_ROWS) {
            row[i] = (const float *)matrix + min_i64(first + i, rows - 1) * stride;
            sum[i] = whole < columns ? vec_multiply(vec_load_part(factors + whole, rest),
                                                    vec_load_part(row[i] + whole, rest))
                                     : vec_set(0);
        }
        for (int64_t at = 0; at < whole; at += LANES)
            UNROLLED_FOR (i, DOT_ROWS)
                sum[i] = vec_fma(vec_load(factors + at), vec_load(row[i] + at), sum[i]);
        float results[LANES];
        vec_store(results, sum_each(sum, DOT_ROWS));
        if (rows - first >= DOT_ROWS)
            memcpy((float *)y + first, results, DOT_ROWS * sizeof *results);
        else
            vec_store_part((float *)y + first, vec_load(results), vec_first(rows - first));
    }
}

/* A strip of whole vectors, or else of one that may be partial. */
ALWAYS_INLINE void weigh_strip(float *y, const float *x, const float *matrix, int64_t stride, int64_t rows,
                               bool adds, int vectors, vec_part part) {
    vec sum[STRIP];
    UNROLLED_FOR (v, vectors)
        sum[v] = adds ? vec_load_if(y + v * LANES, vectors > 1, part) : vec_set(0);
    for (int64_t row = 0; row < rows; row++)
        UNROLLED_FOR (v, vectors)
            sum[v] = vec_fma(vec_set(x[row]),
                             vec_load_if(matrix + row * stride + v * LANES, vectors > 1, part), sum[v]);
    UNROLLED_FOR (v, vectors)
        vec_store_if(y + v * LANES, sum[v], vectors > 1, part);
}

static void weigh_float32(void *y, const void *x, const void *matrix, int64_t stride, int64_t rows,
                          int64_t columns) {
    int64_t band = columns > 2 * STRIP * LANES ? BAND : rows;
    for (int64_t first = 0; first < rows; first += band) {
        int64_t at = 0;
        UNROLLED_FOR (halvings, 4) {
            int vectors = STRIP >> halvings;
            for (; columns - at > (vectors > 1 ? vectors * LANES - 1 : 0); at += vectors * LANES)
                weigh_strip((float *)y + at, (const float *)x + first,
                            (const float *)matrix + first * stride + at, stride, min_i64(band, rows - first),
                            first > 0, vectors, vec_first(min_i64(LANES, columns - at)));
        }
    }
}

ALWAYS_INLINE void dot_wide(uint64_t *y, const uint64_t *x, const uint64_t *row, int64_t stride, int64_t rows,
                            int64_t columns, bool integers) {
    for (int64_t i = 0; i < rows; i++, row += stride) {
        wide sum[TOGETHER] = {{0}};
        int64_t at = 0;
        for (; !integers && columns - at >= TOGETHER * WIDE_LANES; at += TOGETHER * WIDE_LANES)
            UNROLLED_FOR (chain, TOGETHER)
                sum[chain] =
                    wide_fma(wide_load(x + at + chain * WIDE_LANES, WIDE_LANES),
                             wide_load(row + at + chain * WIDE_LANES, WIDE_LANES), sum[chain], integers);
        for (; at < columns; at += WIDE_LANES)
            sum[0] = wide_fma(wide_load(x + at, columns - at), wide_load(row + at, columns - at), sum[0],
                              integers);
        UNROLLED_FOR (chain, TOGETHER - 1)
            sum[0] = wide_add(sum[0], sum[chain + 1], integers);
        wide_store(y + i, wide_sum(sum[0], integers), 1);
    }
}

ALWAYS_INLINE void weigh_wide(uint64_t *y, const uint64_t *x, const uint64_t *matrix, int64_t stride,
                              int64_t rows, int64_t columns, bool integers) {
    for (int64_t first = 0; first < rows; first += BAND) {
        for (int64_t at = 0, end = min_i64(first + BAND, rows); at < columns; at += WIDE_LANES) {
            wide sum = first ? wide_load(y + at, columns - at) : (wide){0};
            for (int64_t row = first; row < end; row++)
                sum = wide_fma(wide_set(x + row), wide_load(matrix + row * stride + at, columns - at), sum,
                               integers);
            wide_store(y + at, sum, columns - at);
        }
    }
}

/* With fewer rows left than a tile has, the last is computed again. Only a lone vector may be partial. */
ALWAYS_INLINE void wide_tile(const struct wide_product *p, int64_t row, int64_t column, int vectors,
                             bool integers) {
    const int64_t count = vectors > 1 ? WIDE_LANES : p->columns - column, b_stride = p->b_stride;
    const uint64_t *a[ROWS], *b = (const uint64_t *)p->b + column;
    wide sum[ROWS][PANEL_VECTORS];
    UNROLLED_FOR (i, ROWS) {
        a[i] = (const uint64_t *)p->a + min_i64(row + i, p->rows - 1) * p->a_stride;
        UNROLLED_FOR (v, vectors)
            sum[i][v] = (wide){0};
    }
    for (int64_t k = 0, depth = p->depth; k < depth; k++, b += b_stride)
        UNROLLED_FOR (i, ROWS)
            UNROLLED_FOR (v, vectors)
                sum[i][v] = wide_fma(wide_set(a[i] + k), wide_load(b + v * WIDE_LANES, WIDE_LANES), sum[i][v],
                                     integers);
    wide totals[ROWS][PANEL_VECTORS];
    UNROLLED_FOR (i, ROWS * vectors)
        totals[i / vectors][i % vectors] = sum[i / vectors][i % vectors];
    for (int64_t i = 0; i < min_i64(ROWS, p->rows - row); i++) {
        uint64_t *c = (uint64_t *)p->c + (row + i) * p->c_stride + column;
        UNROLLED_FOR (v, vectors) {
            wide before = p->adds ? wide_load(c + v * WIDE_LANES, count) : (wide){0};
            wide_store(c + v * WIDE_LANES, wide_add(before, totals[i][v], integers), count);
        }
    }
}

/* Multiplying integers takes so long that one vector keeps the core busy. */
ALWAYS_INLINE void multiply_wide(const struct wide_product *p, bool integers) {
    for (int64_t row = 0; row < p->rows; row += ROWS) {
        if (!integers && p->columns == PANEL_VECTORS * WIDE_LANES)
            wide_tile(p, row, 0, PANEL_VECTORS, integers);
        else
            for (int64_t column = 0; column < p->columns; column += WIDE_LANES)
                wide_tile(p, row, column, 1, integers);
    }
}

#define FOR_WIDE_TYPE(name, integers)                                                                  \
    static void dot_##name(void *y, const void *x, const void *matrix, int64_t stride, int64_t rows,   \
                           int64_t columns) {                                                          \
        dot_wide(y, x, matrix, stride, rows, columns, integers);                                       \
    }                                                                                                  \
    static void weigh_##name(void *y, const void *x, const void *matrix, int64_t stride, int64_t rows, \
                             int64_t columns) {                                                        \
        weigh_wide(y, x, matrix, stride, rows, columns, integers);                                     \
    }                                                                                                  \
    static void multiply_##name(const struct wide_product *product) {                                  \
        multiply_wide(product, integers);                                                              \
    }

FOR_WIDE_TYPE(float64, false)
FOR_WIDE_TYPE(integer, true)

const struct unpacked_functions FOR_ISA(unpacked) = {
    .dot_rows = {dot_float32, dot_float64, dot_integer},
    .weigh_rows = {weigh_float32, weigh_float64, weigh_integer},
    .multiply = {NULL, multiply_float64, multiply_integer},
};
