/* Widens narrow weights: in registers as they are multiplied, or into a panel.
 *
 * A code is masked out of its word but not shifted down, which saves one instruction in four. It is then too
 * large by a power of two, and the factor that it meets is made smaller by as much. */
#include "kernels/narrow.h"

#include "kernels/simd/simd.h"

#include <string.h>

enum {
    VECTORS = STRIP_VECTORS,
    STRIP = VECTORS * LANES,
    MOST_CHAINS = 4, /* of sums for one result, to hide the latency of a multiply-add */
    CACHE_LINE = 64,
    FETCH_AHEAD = 4096, /* bytes */
};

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

ALWAYS_INLINE int64_t step_bytes(enum narrow_coding coding) {
    return (int64_t)NARROW_STEP * STRIP * narrow_bits(coding) / 8;
}

/* Strips lie one after another, so this reaches into the next, or past the end. */
ALWAYS_INLINE void fetch_ahead(const uint8_t *step, enum narrow_coding coding) {
    UNROLLED_FOR (line, step_bytes(coding) / CACHE_LINE) {
        uintptr_t address = (uintptr_t)step + FETCH_AHEAD + (uintptr_t)line * CACHE_LINE;
        __builtin_prefetch((const void *)address); /* NOLINT(performance-no-int-to-ptr) */
    }
}

ALWAYS_INLINE vec load_words(const uint8_t *lines, int64_t line, int64_t lane) {
    return vec_load((const float *)lines + line * STRIP + lane);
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

static struct narrow_weights strip_at(const struct narrow_weights *weights, int64_t column) {
    const struct narrow_format *format = weights->format;
    int64_t strip = column / STRIP;
    return (struct narrow_weights){format, weights->codes + strip * format->code_bytes,
                                   weights->scales ? weights->scales + strip * format->scale_bytes : NULL,
                                   weights->zeros ? weights->zeros + strip * format->zero_bytes : NULL};
}

ALWAYS_INLINE vec scale_of(const struct narrow_weights *strip, int64_t block, int64_t lane) {
    return strip->format->half_scales
               ? vec_load_float16((const uint16_t *)strip->scales + block * STRIP + lane)
               : load_words(strip->scales, block, lane);
}

ALWAYS_INLINE vec zero_of(const struct narrow_weights *strip, int64_t block, int64_t lane,
                          enum narrow_coding coding) {
    const int bits = narrow_bits(coding), group = 32 / bits;
    if (strip->format->zeros == ZEROS_UNIFORM)
        return vec_set(strip->format->uniform_zero);
    if (strip->format->zeros == ZEROS_FLOATS)
        return load_words(strip->zeros, block, lane);
    return vec_field(load_words(strip->zeros, block / group, lane), (int)(block % group) * bits,
                     (1U << bits) - 1);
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

/* For a strip of at most `rows`. */
ALWAYS_INLINE void store_results(const struct product *p, vec (*total)[VECTORS], int64_t column, int rows) {
    UNROLLED_FOR (v, VECTORS) {
        const int64_t at = column + (int64_t)v * LANES;
        if (at >= p->columns)
            return;
        vec_part part = vec_first(min_i64(LANES, p->columns - at));
        vec bias = p->bias ? vec_load_part(p->bias + at, part) : vec_set(0);
        UNROLLED_FOR (row, rows) {
            if (row == p->rows)
                break;
            vec x = vec_add(total[row][v], bias);
            if (p->residual)
                x = vec_add(x, vec_load_part(p->residual + row * p->residual_stride + at, part));
            vec_store_part(p->c + row * p->c_stride + at, x, part);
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

/* Writes a strip's part of the rows [k, end) of a panel. Without `whole`, that is only its first vector. */
ALWAYS_INLINE void widen_strip(float *to, int64_t stride, const struct narrow_weights *strip, bool whole,
                               int64_t k, int64_t end, enum narrow_coding coding) {
    const int64_t size = strip->format->block, second = whole ? LANES : 0;
    const uint8_t *step = strip->codes + k * (step_bytes(coding) / NARROW_STEP);
    for (int64_t block = k / size; k < end; block++) {
        vec scale[VECTORS], shift[VECTORS];
        UNROLLED_FOR (v, VECTORS) {
            scale[v] = has_scales(coding) ? scale_of(strip, block, v * second) : vec_set(1);
            shift[v] = vec_subtract(vec_set(0), zero_of(strip, block, v * second, coding));
        }
        for (int64_t stop = min_i64(end, (block + 1) * size); k < stop; k += NARROW_STEP) {
            fetch_ahead(step, coding);
            UNROLLED_FOR (i, NARROW_STEP) {
                UNROLLED_FOR (v, VECTORS) {
                    vec x = placed_code(step, v * second, i, coding);
                    if (has_scales(coding))
                        x = vec_multiply(vec_fma(x, vec_set(place_factors[coding][i]), shift[v]), scale[v]);
                    vec_store(to + v * second, x);
                }
                to += stride;
            }
            step += step_bytes(coding);
        }
    }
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
    static void widen_##name(float *to, int64_t stride, const struct narrow_weights *strip, bool whole,     \
                             int64_t first, int64_t end) {                                                  \
        widen_strip(to, stride, strip, whole, first, end, coding);                                          \
    }

FOR_CODING(nibbles, NARROW_NIBBLES)
FOR_CODING(bytes, NARROW_BYTES)
FOR_CODING(float16, NARROW_FLOAT16)
FOR_CODING(bfloat16, NARROW_BFLOAT16)

static const struct {
    void (*multiply)(sums result, const struct product *p, const struct narrow_weights *strip);
    void (*widen)(float *to, int64_t stride, const struct narrow_weights *strip, bool whole, int64_t first,
                  int64_t end);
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

static void widen(float *panel, const struct narrow_weights *weights, int64_t column, int64_t columns,
                  int64_t first, int64_t count) {
    const int64_t width = divide_up(columns, LANES) * LANES;
    for (int64_t at = 0; at < width; at += STRIP) {
        struct narrow_weights strip = strip_at(weights, column + at);
        by_coding[weights->format->coding].widen(panel + at, width, &strip, at + STRIP <= width, first,
                                                 first + count);
    }
}

#ifdef HAS_BFLOAT16_DOTS
enum { DOT_ROWS = 6, DOT_STRIPS = NARROW_UNIT / STRIP };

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

static void multiply_bfloat16_pairs(const struct product *product, const uint16_t *a,
                                    const struct narrow_weights *weights, int64_t column) {
    const uint8_t *strips[DOT_STRIPS];
    UNROLLED_FOR (i, DOT_STRIPS)
        strips[i] = strip_at(weights, column + min_i64((int64_t)i * STRIP, product->columns - 1)).codes;
    /* Each tile fetches its share of the next unit's weights. */
    uintptr_t ahead = (uintptr_t)strips[0] + (uintptr_t)(DOT_STRIPS * weights->format->code_bytes);
    int64_t step =
        min_i64(CACHE_LINE, divide_up((int64_t)NARROW_UNIT * 4, divide_up(product->rows, DOT_ROWS)));
    struct product tile = *product;
    for (int64_t row = 0; row < product->rows; row += DOT_ROWS) {
        tile.rows = min_i64(DOT_ROWS, product->rows - row);
        tile.c = product->c + row * product->c_stride;
        tile.residual = product->residual ? product->residual + row * product->residual_stride : NULL;
        dot_tile(&tile, a + row * product->a_stride, strips, ahead, (uintptr_t)step);
        ahead += (uintptr_t)(step * (product->run / 2));
    }
}
#else
#define multiply_bfloat16_pairs NULL
#endif

const struct narrow_functions FOR_ISA(narrow) = {stage, multiply, widen, multiply_bfloat16_pairs};
