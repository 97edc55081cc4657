/* The product of narrow codes with rows that are rounded to bytes. It pays only where it is compiled for
 * a CPU's dot products. */
#include "kernels/vector/strips.h"

#include <float.h>
#include <string.h>

/* The lower nibbles of a word are the even codes, so they meet the first four bytes of a step. */
static const int32_t byte_orders[][MAX_LANES] = {
    [NARROW_NIBBLES] = {0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15},
    [NARROW_BYTES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
};

ALWAYS_INLINE vec load_padded(const float *row, int64_t k, int64_t depth) {
    return vec_load_part(row + k, vec_first(max_i64(0, min_i64(LANES, depth - k))));
}

/* Whole steps are rounded, and a vector may be half of one. */
enum { ROUNDED_VECTORS = (int)LANES < NARROW_STEP ? 2 : 1 };

/* Returns the sum of the rounded vectors. */
ALWAYS_INLINE vec round_vectors(uint8_t *to, const float *row, int64_t k, int64_t end, float scale,
                                enum narrow_coding coding) {
    vec x[ROUNDED_VECTORS], sum = vec_set(0);
    UNROLLED_FOR (v, ROUNDED_VECTORS) {
        x[v] = vec_round(vec_divide(load_padded(row, k + v * LANES, end), vec_set(scale)));
        sum = v ? vec_add(sum, x[v]) : x[v];
        x[v] =
            vec_select(vec_less(x[v], vec_set(0)), vec_add(x[v], vec_set(256)), x[v]); /* two's complement */
    }
    vec first = ROUNDED_VECTORS == 1 ? vec_permute(x[0], byte_orders[coding]) : x[0],
        last = x[ROUNDED_VECTORS - 1];
    if (ROUNDED_VECTORS == 2 && coding == NARROW_NIBBLES) {
        first = vec_evens(x[0], last);
        last = vec_odds(x[0], last);
    }
    ivec bytes = bytes_round((vec[]){first, last, first, last}, 0, 0);
    memcpy(to + k, &bytes, (size_t)ROUNDED_VECTORS * LANES);
    return sum;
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
        for (int64_t k = first; k < end; k += ROUNDED_VECTORS * LANES)
            sum = vec_add(sum, round_vectors((uint8_t *)rounded, row, k, end, scale, format->coding));
        scales[block] = scale;
        minus_sums[block] = -vec_sum(sum);
    }
}

typedef ivec sums[NARROW_FEW_ROWS][VECTORS];

/* A single row has a sum for each half of a step, to hide the latency. */
ALWAYS_INLINE void dot_block(sums sum, const float *const *a, const uint8_t *codes, int64_t k, int64_t end,
                             int rows, enum narrow_coding coding) {
    const uint8_t *step = codes + k * (step_bytes(coding) / NARROW_STEP);
    UNROLLED_FOR (i, NARROW_FEW_ROWS * VECTORS)
        sum[i / VECTORS][i % VECTORS] = ivec_set(0);
    for (int64_t quad = k / 4; k < end;
         k += NARROW_STEP, quad += NARROW_STEP / 4, step += step_bytes(coding)) {
        fetch_ahead(step, coding);
        UNROLLED_FOR (half, 2) {
            UNROLLED_FOR (v, VECTORS) {
                ivec words = ivec_load(step + sizeof(ivec) *
                                                  (size_t)(coding == NARROW_BYTES ? half * VECTORS + v : v));
                words = coding == NARROW_BYTES ? words : ivec_nibbles(words, half);
                UNROLLED_FOR (i, rows) {
                    int32_t bytes;
                    memcpy(&bytes, a[i] + quad + half, sizeof bytes);
                    ivec *to = &sum[rows == 1 ? half : i][v];
                    *to = ivec_dot(*to, words, ivec_set(bytes));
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
    vec total[NARROW_FEW_ROWS][VECTORS];
    sums sum;
    UNROLLED_FOR (i, rows * VECTORS)
        total[i / VECTORS][i % VECTORS] = vec_set(0);
    for (int64_t block = 0, k = 0; block < format->blocks; block++, k += format->block) {
        dot_block(sum, a, strip->codes, k, min_i64(k + format->block, format->depth), rows, coding);
        UNROLLED_FOR (v, VECTORS) {
            vec scale = scale_of(strip, block, (int64_t)v * LANES);
            vec zero = zero_of(strip, block, (int64_t)v * LANES, coding);
            UNROLLED_FOR (i, rows) {
                vec x = ivec_to_float(sum[i][v]);
                x = rows == 1 ? vec_add(x, ivec_to_float(sum[1][v])) : x;
                if (DOT_OFFSET != 0) /* apart from the zero point, whose fraction it would round */
                    x = vec_fma(vec_set(-DOT_OFFSET), vec_set(a[i][minus_sums + block]), x);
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

const struct narrow_dots_functions FOR_ISA(narrow_dots) = {DOTS_ARE_NATIVE ? round_to_bytes : NULL,
                                                           DOTS_ARE_NATIVE ? multiply_bytes : NULL};
