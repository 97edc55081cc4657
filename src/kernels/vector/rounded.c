/* Products of narrow weights with rows that have been rounded to bfloat16 or to bytes, for the instruction
 * sets that multiply those directly. */
#include "kernels/vector/strips.h"

#include <float.h>
#include <string.h>

#ifdef HAS_NARROW_DOTS
enum { DOT_ROWS = 6, DOT_STRIPS = NARROW_UNIT / STRIP };

static void select_rows(struct product *part, const struct product *whole, int64_t first, int64_t count) {
    part->rows = count;
    part->c = whole->c + first * whole->c_stride;
    part->residual = whole->residual ? whole->residual + first * whole->residual_stride : NULL;
}

/* With fewer rows or strips left than a tile has, the last is computed again. */
static void dot_tile(const struct product *p, const uint16_t *rows, const uint8_t *const *strips,
                     uintptr_t ahead, uintptr_t ahead_step) {
    const uint16_t *a[DOT_ROWS];
    vec sum[DOT_STRIPS][DOT_ROWS][VECTORS];
    UNROLLED_FOR (i, DOT_ROWS) {
        a[i] = rows + min_i64(i, p->rows - 1) * p->a_stride;
        UNROLLED_FOR (v, DOT_STRIPS * VECTORS)
            sum[v / VECTORS][i][v % VECTORS] = vec_set(0);
    }
    for (int64_t line = 0, lines = p->run / 2; line < lines; line++, ahead += ahead_step) {
        __builtin_prefetch((const void *)ahead, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
        vec weights[DOT_STRIPS * VECTORS];
        UNROLLED_FOR (v, DOT_STRIPS * VECTORS)
            weights[v] = load_words(strips[v / VECTORS], line, (int64_t)(v % VECTORS) * LANES);
        UNROLLED_FOR (i, DOT_ROWS) {
            float pair;
            memcpy(&pair, a[i] + 2 * line, sizeof pair);
            UNROLLED_FOR (v, DOT_STRIPS * VECTORS)
                sum[v / VECTORS][i][v % VECTORS] =
                    vec_dot_bfloat16(sum[v / VECTORS][i][v % VECTORS], vec_set(pair), weights[v]);
        }
    }
    UNROLLED_FOR (strip, DOT_STRIPS)
        store_results(p, sum[strip], (int64_t)strip * STRIP, DOT_ROWS);
}

static void multiply_pairs(const struct product *product, const uint16_t *a,
                           const struct narrow_weights *weights, int64_t column) {
    const uint8_t *strips[DOT_STRIPS];
    UNROLLED_FOR (i, DOT_STRIPS)
        strips[i] = strip_at(weights, column + min_i64((int64_t)i * STRIP, product->columns - 1)).codes;
    /* Each tile fetches its share of the next unit's weights. */
    uintptr_t ahead = (uintptr_t)strips[0] + (uintptr_t)(DOT_STRIPS * weights->format->code_bytes);
    int64_t step =
        min_i64(CACHE_LINE, divide_up((int64_t)NARROW_UNIT * 4, divide_up(product->rows, DOT_ROWS)));
    struct product part = *product;
    for (int64_t row = 0; row < product->rows; row += DOT_ROWS) {
        select_rows(&part, product, row, min_i64(DOT_ROWS, product->rows - row));
        dot_tile(&part, a + row * product->a_stride, strips, ahead, (uintptr_t)step);
        ahead += (uintptr_t)(step * (product->run / 2));
    }
}

/* The lower nibbles of a word are the even codes, so they meet the first four bytes of a step. */
static const int32_t byte_orders[][MAX_LANES] = {
    [NARROW_NIBBLES] = {0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15},
    [NARROW_BYTES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
};

ALWAYS_INLINE vec load_padded(const float *row, int64_t k, int64_t depth) {
    return vec_load_part(row + k, vec_first(min_i64(LANES, depth - k)));
}

static void round_to_bytes(const struct narrow_format *format, float *rounded, const float *row) {
    float *scales = rounded + staged_depth(format) / 4, *minus_sums = scales + format->blocks;
    for (int64_t block = 0, first = 0; block < format->blocks; block++, first += format->block) {
        int64_t end = min_i64(first + format->block, format->depth);
        vec largest = vec_set(0), sum = vec_set(0);
        for (int64_t k = first; k < end; k += LANES)
            largest = vec_max(vec_abs(load_padded(row, k, end)), largest);
        float scale = vec_largest(largest) / INT8_MAX;
        scale = scale > FLT_MIN ? scale : FLT_MIN;
        for (int64_t k = first; k < end; k += LANES) {
            vec x = vec_round(vec_divide(load_padded(row, k, end), vec_set(scale)));
            sum = vec_add(sum, x);
            vec_store_int8((int8_t *)rounded + k, vec_permute(x, byte_orders[format->coding]));
        }
        scales[block] = scale;
        minus_sums[block] = -vec_sum(sum);
    }
}

typedef vec tile[NARROW_FEW_ROWS][VECTORS];

/* Leaves integers. A single row has a sum for each half of a step, to hide the latency. */
ALWAYS_INLINE void dot_block(tile sum, const float *const *a, const uint8_t *codes, int64_t k, int64_t end,
                             int rows, enum narrow_coding coding) {
    const uint8_t *step = codes + k * (step_bytes(coding) / NARROW_STEP);
    UNROLLED_FOR (i, NARROW_FEW_ROWS * VECTORS)
        sum[i / VECTORS][i % VECTORS] = vec_set(0);
    for (int64_t quad = k / 4; k < end;
         k += NARROW_STEP, quad += NARROW_STEP / 4, step += step_bytes(coding)) {
        fetch_ahead(step, coding);
        UNROLLED_FOR (half, 2) {
            UNROLLED_FOR (v, VECTORS) {
                vec words = load_words(step, coding == NARROW_BYTES ? half : 0, (int64_t)v * LANES);
                words = coding == NARROW_BYTES ? words : vec_nibbles(words, half);
                UNROLLED_FOR (i, rows) {
                    vec *to = &sum[rows == 1 ? half : i][v];
                    *to = vec_dot_bytes(*to, words, vec_set(a[i][quad + half]));
                }
            }
        }
    }
}

/* With fewer than `rows`, the last is computed again. */
ALWAYS_INLINE void byte_tile(const struct product *p, const struct narrow_weights *strip, int64_t column,
                             int rows, enum narrow_coding coding) {
    const struct narrow_format *format = strip->format;
    const int64_t scales = staged_depth(format) / 4, minus_sums = scales + format->blocks;
    const float *a[NARROW_FEW_ROWS];
    UNROLLED_FOR (i, rows)
        a[i] = p->a + min_i64(i, p->rows - 1) * p->a_stride;
    tile total, sum;
    UNROLLED_FOR (i, rows * VECTORS)
        total[i / VECTORS][i % VECTORS] = vec_set(0);
    for (int64_t block = 0, k = 0; block < format->blocks; block++, k += format->block) {
        dot_block(sum, a, strip->codes, k, min_i64(k + format->block, format->depth), rows, coding);
        UNROLLED_FOR (v, VECTORS) {
            vec scale = scale_of(strip, block, (int64_t)v * LANES);
            vec zero = zero_of(strip, block, (int64_t)v * LANES, coding);
            UNROLLED_FOR (i, rows) {
                vec x = vec_field(sum[i][v], 0, UINT32_MAX);
                x = rows == 1 ? vec_add(x, vec_field(sum[1][v], 0, UINT32_MAX)) : x;
                x = vec_fma(zero, vec_set(a[i][minus_sums + block]), x);
                total[i][v] = vec_fma(x, vec_multiply(scale, vec_set(a[i][scales + block])), total[i][v]);
            }
        }
    }
    store_results(p, total, column, rows);
}

static void multiply_bytes(const struct product *product, const struct narrow_weights *weights,
                           int64_t column) {
    const bool nibbles = weights->format->coding == NARROW_NIBBLES;
    for (int64_t at = 0; at < product->columns; at += STRIP) {
        struct narrow_weights strip = strip_at(weights, column + at);
        struct product part = *product;
        for (int64_t row = 0; row < product->rows; row += part.rows) {
            select_rows(&part, product, row, min_i64(NARROW_FEW_ROWS, product->rows - row));
            part.a = product->a + row * product->a_stride;
            if (part.rows == 1 && nibbles)
                byte_tile(&part, &strip, at, 1, NARROW_NIBBLES);
            else if (part.rows == 1)
                byte_tile(&part, &strip, at, 1, NARROW_BYTES);
            else if (nibbles)
                byte_tile(&part, &strip, at, NARROW_FEW_ROWS, NARROW_NIBBLES);
            else
                byte_tile(&part, &strip, at, NARROW_FEW_ROWS, NARROW_BYTES);
        }
    }
}

const struct rounded_functions FOR_ISA(rounded) = {multiply_pairs, round_to_bytes, multiply_bytes};
#else
const struct rounded_functions FOR_ISA(rounded) = {NULL, NULL, NULL};
#endif
