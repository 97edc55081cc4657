/* Widens narrow weights: in registers as they are multiplied, or into a panel.
 *
 * In registers, a code is masked out of its word but not shifted down, which saves one instruction in four.
 * It is then too large by a power of two, and the factor that it meets is made smaller by as much. */
#include "kernels/vector/strips.h"

#include <string.h>

enum { MOST_CHAINS = 4 }; /* of sums for one result, to hide the latency of a multiply-add */

/* What makes up for the place of code k in its word. The highest is shifted, as it would be read as signed.
 */
static const float place_factors[][MAX_LANES] = {
#define NIBBLES 1, 0x1p-4F, 0x1p-8F, 0x1p-12F, 0x1p-16F, 0x1p-20F, 0x1p-24F, 1
#define BYTES 1, 0x1p-8F, 0x1p-16F, 1
    [NARROW_NIBBLES] = {NIBBLES, NIBBLES},
    [NARROW_BYTES] = {BYTES, BYTES, BYTES, BYTES},
};

ALWAYS_INLINE bool has_scales(enum narrow_coding coding) {
    return coding == NARROW_NIBBLES || coding == NARROW_BYTES;
}

/* Code k of a step, in its place. */
ALWAYS_INLINE vec placed_code(const uint8_t *step, int64_t lane, int k, enum narrow_coding coding) {
    if (coding == NARROW_FLOAT16)
        return vec_load_float16((const uint16_t *)step + (int64_t)k * STRIP + lane);
    const int bits = narrow_bits(coding), group = 32 / bits, shift = k % group * bits;
    vec words = load_words(step, k / group, lane);
    if (coding == NARROW_BFLOAT16)
        return vec_bfloat16(words, k % 2);
    return shift + bits == 32 ? vec_field(words, shift, UINT32_MAX)
                              : vec_field(words, 0, ((1U << bits) - 1) << shift);
}

/* The zero points are taken off once for a block, as sum(x * (code - zero)) = sum(x * code) - zero * sum(x).
 */
static void stage(const struct narrow_format *format, float *staged, const float *row) {
    const int64_t depth = staged_depth(format);
    memcpy(staged, row, (size_t)format->depth * sizeof *row);
    memset(staged + format->depth, 0, (size_t)(depth - format->depth) * sizeof *row);
    for (int64_t block = 0, k = 0; has_scales(format->coding) && block < format->blocks; block++) {
        vec sum = vec_set(0);
        for (int64_t end = min_i64(k + format->block, depth); k < end; k += LANES) {
            vec x = vec_load(staged + k);
            sum = vec_add(sum, x);
            vec_store(staged + k, vec_multiply(x, vec_load(place_factors[format->coding] + k % MAX_LANES)));
        }
        staged[depth + block] = -vec_sum(sum);
    }
}

typedef vec sums[NARROW_FEW_ROWS][VECTORS];

/* Multiplies the depth [first, end) of the rows by a strip's codes. */
ALWAYS_INLINE void sum_block(sums sum, const float *const *a, const uint8_t *codes, int64_t first,
                             int64_t end, int rows, enum narrow_coding coding) {
    const int chains = rows == 1 && has_scales(coding) ? 2 : MOST_CHAINS / rows;
    sums partial[MOST_CHAINS];
    UNROLLED_FOR (chain, chains)
        UNROLLED_FOR (i, rows * VECTORS)
            partial[chain][i / VECTORS][i % VECTORS] = vec_set(0);
    const uint8_t *step = codes + first * (step_bytes(coding) / NARROW_STEP);
    do {
        fetch_ahead(step, coding);
        UNROLLED_FOR (k, NARROW_STEP) {
            UNROLLED_FOR (v, VECTORS) {
                vec code = placed_code(step, (int64_t)v * LANES, k, coding);
                UNROLLED_FOR (i, rows)
                    partial[k % chains][i][v] =
                        vec_fma(code, vec_set(a[i][first + k]), partial[k % chains][i][v]);
            }
        }
        step += step_bytes(coding);
        first += NARROW_STEP;
    } while (first < end);
    UNROLLED_FOR (i, rows) {
        UNROLLED_FOR (v, VECTORS) {
            sum[i][v] = partial[0][i][v];
            UNROLLED_FOR (chain, chains - 1)
                sum[i][v] = vec_add(sum[i][v], partial[chain + 1][i][v]);
        }
    }
}

/* With fewer than `rows`, the last is computed again. */
ALWAYS_INLINE void multiply_strip(sums result, const struct product *p, const struct narrow_weights *strip,
                                  int rows, enum narrow_coding coding) {
    const struct narrow_format *format = strip->format;
    const float *a[NARROW_FEW_ROWS];
    UNROLLED_FOR (i, rows)
        a[i] = p->a + min_i64(i, p->rows - 1) * p->a_stride;
    if (!has_scales(coding)) {
        sum_block(result, a, strip->codes, 0, format->depth, rows, coding);
        return;
    }
    sums total, sum;
    UNROLLED_FOR (i, rows * VECTORS)
        total[i / VECTORS][i % VECTORS] = vec_set(0);
    const int64_t row_sums = staged_depth(format);
    for (int64_t block = 0, k = 0; block < format->blocks; block++, k += format->block) {
        sum_block(sum, a, strip->codes, k, min_i64(k + format->block, format->depth), rows, coding);
        UNROLLED_FOR (v, VECTORS) {
            vec scale = scale_of(strip, block, (int64_t)v * LANES);
            vec zero = zero_of(strip, block, (int64_t)v * LANES, coding);
            UNROLLED_FOR (i, rows)
                total[i][v] =
                    vec_fma(vec_fma(zero, vec_set(a[i][row_sums + block]), sum[i][v]), scale, total[i][v]);
        }
    }
    UNROLLED_FOR (i, rows * VECTORS)
        result[i / VECTORS][i % VECTORS] = total[i / VECTORS][i % VECTORS];
}

enum { HEAD_ROWS = REGISTERS / 4 }; /* whose sums take half of the registers */
typedef vec head_sums[HEAD_ROWS][VECTORS];

/* A strip's part of a panel, and the rows that are multiplied by it as it is written. */
struct widening {
    float *to;
    int64_t stride;
    int64_t second;            /* the lane of its second vector; 0 if it has only one */
    int64_t first, end;        /* of the depth */
    const float *a[HEAD_ROWS]; /* at `first` */
    head_sums total;
};

ALWAYS_INLINE void widen_line(head_sums sum, struct widening *w, int64_t at, const vec x[VECTORS]) {
    UNROLLED_FOR (v, VECTORS)
        vec_store(w->to + v * w->second, x[v]);
    w->to += w->stride;
    UNROLLED_FOR (row, HEAD_ROWS) {
        vec factor = vec_set(w->a[row][at]);
        UNROLLED_FOR (v, VECTORS)
            sum[row][v] = vec_fma(factor, x[v], sum[row][v]);
    }
}

ALWAYS_INLINE void widen_strip(struct widening *widening, const struct narrow_weights *strip,
                               enum narrow_coding coding) {
    struct widening w = *widening;
    const int group = 32 / narrow_bits(coding);
    const int64_t size = strip->format->block;
    const uint8_t *step = strip->codes + w.first * (step_bytes(coding) / NARROW_STEP);
    head_sums sum;
    UNROLLED_FOR (i, HEAD_ROWS * VECTORS)
        sum[i / VECTORS][i % VECTORS] = widening->total[i / VECTORS][i % VECTORS];
    for (int64_t k = w.first, at = 0, block = k / size; k < w.end; block++) {
        vec scale[VECTORS], zero[VECTORS], x[VECTORS];
        UNROLLED_FOR (v, VECTORS) {
            scale[v] = has_scales(coding) ? scale_of(strip, block, v * w.second) : vec_set(1);
            zero[v] = zero_of(strip, block, v * w.second, coding);
        }
        for (int64_t stop = min_i64(w.end, (block + 1) * size); k < stop;
             k += group, at += group, step += STRIP * sizeof(float)) {
            fetch_ahead(step, NARROW_NIBBLES); /* whose step is one line of words, as this is */
            UNROLLED_FOR (i, group) {
                if (i && k + i >= stop)
                    break;
                UNROLLED_FOR (v, VECTORS)
                    x[v] = has_scales(coding)
                               ? vec_multiply(vec_subtract(code_of(step, i, v * w.second, coding), zero[v]),
                                              scale[v])
                               : placed_code(step, v * w.second, i, coding);
                widen_line(sum, &w, at + i, x);
            }
        }
    }
    UNROLLED_FOR (i, HEAD_ROWS * VECTORS)
        widening->total[i / VECTORS][i % VECTORS] = sum[i / VECTORS][i % VECTORS];
}

/* The portable code is not worth a copy for each number of rows. */
#define FOR_CODING(name, coding)                                                                            \
    static void multiply_##name(sums result, const struct product *p, const struct narrow_weights *strip) { \
        if (LANES == 1)                                                                                     \
            for (int64_t row = 0; row < p->rows; row++)                                                     \
                multiply_strip(result + row, &(struct product){.rows = 1, .a = p->a + row * p->a_stride},   \
                               strip, 1, coding);                                                           \
        else if (p->rows == 1)                                                                              \
            multiply_strip(result, p, strip, 1, coding);                                                    \
        else if (p->rows == 2)                                                                              \
            multiply_strip(result, p, strip, 2, coding);                                                    \
        else                                                                                                \
            multiply_strip(result, p, strip, NARROW_FEW_ROWS, coding);                                      \
    }                                                                                                       \
    static void widen_##name(struct widening *widening, const struct narrow_weights *strip) {               \
        widen_strip(widening, strip, coding);                                                               \
    }

FOR_CODING(nibbles, NARROW_NIBBLES)
FOR_CODING(bytes, NARROW_BYTES)
FOR_CODING(float16, NARROW_FLOAT16)
FOR_CODING(bfloat16, NARROW_BFLOAT16)

static const struct {
    void (*multiply)(sums result, const struct product *p, const struct narrow_weights *strip);
    void (*widen)(struct widening *widening, const struct narrow_weights *strip);
} by_coding[] = {{multiply_nibbles, widen_nibbles},
                 {multiply_bytes, widen_bytes},
                 {multiply_float16, widen_float16},
                 {multiply_bfloat16, widen_bfloat16}};

static void multiply(const struct product *product, const struct narrow_weights *weights, int64_t column) {
    for (int64_t at = 0; at < product->columns; at += STRIP) {
        struct narrow_weights strip = strip_at(weights, column + at);
        sums total;
        by_coding[weights->format->coding].multiply(total, product, &strip);
        store_results(product, total, at, NARROW_FEW_ROWS);
    }
}

/* The sums start from the bias, as those of the float32 kernel do, so a row has the same bits from either. */
static void widen(float *panel, const struct product *product, const struct narrow_weights *weights,
                  int64_t column, int64_t first) {
    struct widening w = {
        .stride = divide_up(product->columns, LANES) * LANES, .first = first, .end = first + product->run};
    for (int64_t row = 0; row < HEAD_ROWS; row++)
        w.a[row] = product->a + min_i64(row, product->rows - 1) * product->a_stride;
    struct product unbiased = *product;
    unbiased.bias = NULL;
    for (int64_t at = 0; at < w.stride; at += STRIP) {
        struct narrow_weights strip = strip_at(weights, column + at);
        w.to = panel + at;
        w.second = at + STRIP <= w.stride ? LANES : 0;
        for (int64_t v = 0, start = at; v < VECTORS; v++, start += w.second) {
            vec_part part = vec_first(min_i64(LANES, product->columns - start));
            for (int64_t row = 0; row < HEAD_ROWS; row++)
                w.total[row][v] = product->bias ? vec_load_part(product->bias + start, part) : vec_set(0);
        }
        by_coding[weights->format->coding].widen(&w, &strip);
        store_results(&unbiased, w.total, at, HEAD_ROWS);
    }
}

const struct narrow_functions FOR_ISA(narrow) = {stage, multiply, widen, HEAD_ROWS};
