/* The register tiles of the matrix product. */
#include "kernels/prefetch.h"
#include "kernels/vector/tile.h"

#include <string.h>

/* Where the next row of A starts. */
struct row_walk {
    const float *row;
    int64_t left_in_line;
};

/* Points at the next rows. With fewer than `rows` left, the last is computed again and not stored. */
ALWAYS_INLINE void take_rows(const float **a, const struct product *p, struct row_walk *walk, int64_t row,
                             int rows) {
    if (walk->left_in_line > rows && row + rows <= p->rows) {
        UNROLLED_FOR (i, rows)
            a[i] = walk->row + i * p->a_stride;
        walk->row += rows * p->a_stride;
        walk->left_in_line -= rows;
        return;
    }
    UNROLLED_FOR (i, rows) {
        a[i] = walk->row;
        if (row + i + 1 < p->rows) {
            bool wraps = --walk->left_in_line == 0;
            walk->row += wraps ? p->line_stride - (p->line_rows - 1) * p->a_stride : p->a_stride;
            walk->left_in_line = wraps ? p->line_rows : walk->left_in_line;
        }
    }
}

#ifdef HAS_LANE_PRODUCTS
/* Each row holds a register too, and two more let weights be loaded ahead of their use. */
ALWAYS_INLINE int tile_rows(int vectors) {
    const int fit = (REGISTERS - 2) / (vectors + 1);
    return fit < NARROW_ROWS ? fit & -2 : NARROW_ROWS;
}

/* One step or LANES, from one load of each row. */
ALWAYS_INLINE void add_steps(sums sum, const float *const *a, ptrdiff_t k, const float *b,
                             struct lookahead *ahead, int rows, int vectors, int steps) {
    vec x[NARROW_ROWS], next = vec_load(b);
    UNROLLED_FOR (i, rows)
        x[i] = vec_load_part(a[i] + k, vec_first(steps));
    UNROLLED_FOR (n, steps * vectors) {
        vec weights = next;
        if (n + 1 < steps * vectors)
            next = vec_load(b + (n + 1) * LANES);
        UNROLLED_FOR (i, rows)
            sum[i][n % vectors] = vec_fma_lane(x[i], n / vectors, weights, sum[i][n % vectors]);
    }
    if (steps > 1 && vectors == PANEL_VECTORS) {
        PREFETCH_FAR(ahead->address);
        ahead->address += LANES * ahead->step;
    }
}

ALWAYS_INLINE void accumulate(sums sum, const struct product *p, const float *const *a,
                              struct lookahead *ahead, int rows, int vectors) {
    const float *b = p->b;
    const ptrdiff_t run = (ptrdiff_t)p->run;
    for (const int64_t *tap = p->taps, *last_tap = tap + p->tap_count; tap != last_tap; tap++) {
        ptrdiff_t k = (ptrdiff_t)*tap;
        for (ptrdiff_t end = k + (run & -LANES); k != end; k += LANES, b += LANES * vectors * LANES)
            add_steps(sum, a, k, b, ahead, rows, vectors, LANES);
        for (ptrdiff_t end = k + (run & (LANES - 1)); k != end; k++, b += vectors * LANES)
            add_steps(sum, a, k, b, ahead, rows, vectors, 1);
    }
}
#else
ALWAYS_INLINE int tile_rows(int vectors) {
    return LANES_ARE_APART ? 4 / vectors : vectors == PANEL_VECTORS ? WIDE_ROWS : NARROW_ROWS;
}

ALWAYS_INLINE void add_step(sums sum, const float *const *a, int64_t k, const float *b,
                            struct lookahead *ahead, int rows, int vectors) {
    vec weights[PANEL_VECTORS];
    UNROLLED_FOR (v, vectors)
        weights[v] = vec_load(b + v * LANES);
    UNROLLED_FOR (i, rows) {
        vec x = vec_set(a[i][k]);
        UNROLLED_FOR (v, vectors)
            sum[i][v] = vec_fma(x, weights[v], sum[i][v]);
    }
    if (ahead && vectors == PANEL_VECTORS)
        UNROLLED_FOR (i, FETCHES)
            fetch_ahead(ahead);
}

ALWAYS_INLINE void accumulate(sums sum, const struct product *p, const float *const *a,
                              struct lookahead *ahead, int rows, int vectors) {
    const float *b = p->b;
    const int64_t run = p->run, *tap = p->taps, *last_tap = tap + p->tap_count;
    if (run == 1 && rows >= WIDE_ROWS) {
        for (; tap != last_tap; tap++, b += vectors * LANES)
            add_step(sum, a, *tap, b, NULL, rows, vectors);
        return;
    }
    do {
        int64_t k = *tap, end = k + run;
        do {
            add_step(sum, a, k, b, ahead, rows, vectors);
            b += vectors * LANES;
        } while (++k != end);
    } while (++tap != last_tap);
}
#endif

ALWAYS_INLINE void add_pair(sums sum, const float *const *a, int64_t k, const float *b, int rows, int halves,
                            bool both) {
    UNROLLED_FOR (i, rows) {
        vec x = vec_set_pair(a[i] + k, both);
        UNROLLED_FOR (v, halves)
            sum[i][v] = vec_fma(x, vec_load(b + v * LANES), sum[i][v]);
    }
}

/* For columns that leave half of the last vector empty. */
ALWAYS_INLINE void accumulate_pairs(sums sum, const struct product *p, const float *const *a, int rows,
                                    int vectors) {
    const int halves = 2 * vectors - 1;
    const float *b = p->b;
    sums pairs;
    UNROLLED_FOR (i, rows * halves)
        pairs[i / halves][i % halves] = vec_set(0);
    const int64_t run = p->run, *tap = p->taps, *last_tap = tap + p->tap_count;
    do {
        int64_t k = *tap;
        for (int64_t end = k + (run & -2); k != end; k += 2, b += halves * LANES)
            add_pair(pairs, a, k, b, rows, halves, true);
        if (run & 1) {
            add_pair(pairs, a, k, b, rows, halves, false);
            b += halves * LANES;
        }
    } while (++tap != last_tap);
    UNROLLED_FOR (i, rows) {
        UNROLLED_FOR (v, vectors) {
            vec first = pairs[i][2 * v], second = pairs[i][2 * v + (v < vectors - 1)];
            sum[i][v] = vec_add(sum[i][v], vec_add(vec_evens(first, second), vec_odds(first, second)));
        }
    }
}

ALWAYS_INLINE int64_t tile(const struct product *p, struct row_walk *walk, struct lookahead *ahead,
                           int64_t row, int rows, int vectors, bool paired) {
    int64_t count = min_i64(rows, p->rows - row);
    vec_part last = vec_first(p->columns - (vectors - 1) * LANES);
    const float *a[NARROW_ROWS];
    take_rows(a, p, walk, row, rows);
    sums sum;
    UNROLLED_FOR (v, vectors) {
        vec bias = p->bias ? vec_load_if(p->bias + v * LANES, v < vectors - 1, last) : vec_set(0);
        UNROLLED_FOR (i, rows)
            sum[i][v] = bias;
    }
    if (paired)
        accumulate_pairs(sum, p, a, rows, vectors);
    else
        accumulate(sum, p, a, ahead, rows, vectors);
    finish(sum, p, row, count, rows, vectors, last);
    return count;
}

ALWAYS_INLINE void tiles(const struct product *p, int rows, int vectors) {
    struct row_walk walk = {p->a, p->line_rows};
    struct lookahead ahead = {(uintptr_t)p->b, 0};
    if (vectors == PANEL_VECTORS && p->ahead) {
        ahead.address += (uintptr_t)(p->tap_count * p->run) * ROW_BYTES;
        ahead.step = fetch_step(ROW_BYTES / FETCHES, divide_up(p->rows, rows));
    } else if (p->narrow_ahead) {
        int64_t bytes = (int64_t)ROW_BYTES / FETCHES * p->narrow_bits / 32;
        ahead = (struct lookahead){p->narrow_ahead, fetch_step(bytes, divide_up(p->rows, rows))};
    }
    int64_t row = 0;
    while (p->rows - row > (LANES_ARE_APART ? 1 : 4)) {
        if (vectors == PANEL_VECTORS && p->narrow_ahead) /* a decoder's logits are too many for the cache */
            fetch_rows(p->c + row * p->c_stride, p->c_stride, min_i64(rows, p->rows - row), p->columns);
        row += tile(p, &walk, &ahead, row, rows, vectors, false);
    }
    if (!LANES_ARE_APART && p->rows - row > 2)
        tile(p, &walk, &ahead, row, 4, vectors, false);
    else if (!LANES_ARE_APART && p->rows - row == 2)
        tile(p, &walk, &ahead, row, 2, vectors, false);
    else if (p->rows - row == 1)
        tile(p, &walk, &ahead, row, 1, vectors, false);
}

#define TILES(vectors)                                                                     \
    __attribute__((noinline)) static void tiles_##vectors(const struct product *product) { \
        if ((vectors) <= PANEL_VECTORS)                                                    \
            tiles(product, tile_rows(vectors), vectors);                                   \
    }

TILES(1)
TILES(2)
TILES(3)
TILES(4)

ALWAYS_INLINE void pair_tiles(const struct product *p, int vectors) {
    struct row_walk walk = {p->a, p->line_rows};
    for (int64_t row = 0; row < p->rows && 2 * vectors <= PANEL_VECTORS;)
        row += tile(p, &walk, NULL, row, tile_rows(2 * vectors - 1), vectors, true);
}

__attribute__((noinline)) static void multiply_by_pairs(const struct product *product) {
    if (product->columns <= LANES)
        pair_tiles(product, 1);
    else
        pair_tiles(product, 2);
}

ALWAYS_INLINE void add_dots(vec *sum, const float *const *a, int64_t k, const float *b, int64_t b_stride,
                            int rows, int columns, bool whole, vec_part last) {
    vec weights[DOT_COLUMNS];
    UNROLLED_FOR (j, columns)
        weights[j] = vec_load(b + j * b_stride);
    UNROLLED_FOR (i, rows) {
        vec x = vec_load_if(a[i] + k, whole, last);
        UNROLLED_FOR (j, columns)
            sum[i * columns + j] = vec_fma(x, weights[j], sum[i * columns + j]);
    }
}

/* Gives a tile's products, row by row. */
ALWAYS_INLINE vec dot_tile(const struct product *p, const float *const *a, int64_t column, int rows,
                           int columns) {
    const int64_t whole = p->run / LANES * LANES, b_stride = p->tap_count * divide_up(p->run, LANES) * LANES;
    const float *b = p->b + column * b_stride;
    vec_part last = vec_first(p->run - whole);
    vec sum[NARROW_ROWS * DOT_COLUMNS];
    UNROLLED_FOR (i, rows * columns)
        sum[i] = vec_set(0);
    for (const int64_t *tap = p->taps; tap < p->taps + p->tap_count; tap++) {
        for (int64_t k = *tap, end = k + whole; k < end; k += LANES, b += LANES)
            add_dots(sum, a, k, b, b_stride, rows, columns, true, last);
        if (whole < p->run) {
            add_dots(sum, a, *tap + whole, b, b_stride, rows, columns, false, last);
            b += LANES;
        }
    }
    return sum_each(sum, rows * columns);
}

ALWAYS_INLINE void dots(const struct product *p, int64_t column, int columns) {
    const int rows = LANES / columns < NARROW_ROWS ? LANES / columns : NARROW_ROWS;
    struct bounds bounds = bounds_of(p->activation);
    float lanes[LANES];
    UNROLLED_FOR (i, LANES)
        lanes[i] = p->bias ? p->bias[column + i % columns] : 0;
    vec bias = vec_load(lanes);
    struct row_walk walk = {p->a, p->line_rows};
    for (int64_t row = 0; row < p->rows; row += rows) {
        const float *a[NARROW_ROWS];
        take_rows(a, p, &walk, row, rows);
        vec result = vec_add(dot_tile(p, a, column, rows, columns), bias);
        int64_t count = min_i64(rows, p->rows - row);
        if (p->residual) {
            for (int64_t i = 0; i < count; i++)
                memcpy(lanes + i * columns, p->residual + (row + i) * p->residual_stride + column,
                       (size_t)columns * sizeof(float));
            result = vec_add(result, vec_load(lanes));
        }
        vec_store(lanes, vec_clamp(result, bounds.low, bounds.high));
        float *c = p->c + row * p->c_stride + column;
        UNROLLED_FOR (i, rows)
            if (i < count)
                memcpy(c + i * p->c_stride, lanes + i * columns, (size_t)columns * sizeof(float));
    }
}

static void multiply_by_dots(const struct product *product) {
    if (LANES == 1)
        return;
    int64_t column = 0;
    for (; product->columns - column >= DOT_COLUMNS; column += DOT_COLUMNS)
        dots(product, column, DOT_COLUMNS);
    if (product->columns & 2)
        dots(product, column, 2);
    if (product->columns & 1)
        dots(product, product->columns - 1, 1);
}

static void multiply(const struct product *product) {
    static void (*const by_vectors[])(const struct product *) = {
        IF_REACHED(tile_width, 1, tiles_1), IF_REACHED(tile_width, 2, tiles_2),
        IF_REACHED(tile_width, 3, tiles_3), IF_REACHED(tile_width, 4, tiles_4)};
    if (LANES > 1 && IS_REACHED(product_form, product->form, PRODUCT_DOTS))
        multiply_by_dots(product);
    else if (LANES > 1 && IS_REACHED(product_form, product->form, PRODUCT_PAIRS))
        multiply_by_pairs(product);
    else
        by_vectors[(product->columns - 1) / LANES](product);
}

const struct gemm_functions FOR_ISA(gemm) = {PANEL_VECTORS * LANES, multiply};
