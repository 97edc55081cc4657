/* How the vector kernels read strips of narrow weights, and store a strip's results. */
#ifndef KERNELS_VECTOR_STRIPS_H
#define KERNELS_VECTOR_STRIPS_H

#include "kernels/narrow.h"
#include "kernels/prefetch.h"
#include "kernels/simd/simd.h"

enum {
    VECTORS = STRIP_VECTORS,
    STRIP = VECTORS * LANES,
    FETCH_AHEAD = 4096, /* bytes */
};

ALWAYS_INLINE int64_t step_bytes(enum narrow_coding coding) {
    return (int64_t)NARROW_STEP * STRIP * narrow_bits(coding) / 8;
}

/* Strips lie one after another, so this reaches into the next, or past the end. */
ALWAYS_INLINE void fetch_ahead(const uint8_t *step, enum narrow_coding coding) {
    UNROLLED_FOR (line, step_bytes(coding) / CACHE_LINE) {
        uintptr_t address = (uintptr_t)step + FETCH_AHEAD + (uintptr_t)line * CACHE_LINE;
        PREFETCH_NEAR(address);
    }
}

ALWAYS_INLINE vec load_words(const uint8_t *lines, int64_t line, int64_t lane) {
    return vec_load((const float *)lines + line * STRIP + lane);
}

static inline struct narrow_weights strip_at(const struct narrow_weights *weights, int64_t column) {
    const struct narrow_format *format = weights->format;
    int64_t strip = column / STRIP;
    return (struct narrow_weights){format, weights->codes + strip * format->code_bytes,
                                   weights->scales + strip * format->scale_bytes,
                                   weights->zeros + strip * format->zero_bytes};
}

ALWAYS_INLINE vec scale_of(const struct narrow_weights *strip, int64_t block, int64_t lane) {
    return strip->format->half_scales
               ? vec_load_float16((const uint16_t *)strip->scales + block * STRIP + lane)
               : load_words(strip->scales, block, lane);
}

/* Of the codes in some lines. */
ALWAYS_INLINE vec code_of(const uint8_t *lines, int64_t index, int64_t lane, enum narrow_coding coding) {
    const int bits = narrow_bits(coding), group = 32 / bits;
    return vec_field(load_words(lines, index / group, lane), (int)(index % group) * bits, (1U << bits) - 1);
}

ALWAYS_INLINE vec zero_of(const struct narrow_weights *strip, int64_t block, int64_t lane,
                          enum narrow_coding coding) {
    if (strip->format->zeros == ZEROS_UNIFORM)
        return vec_set(strip->format->uniform_zero);
    if (strip->format->zeros == ZEROS_FLOATS)
        return load_words(strip->zeros, block, lane);
    return code_of(strip->zeros, block, lane, coding);
}

static inline void select_rows(struct product *part, const struct product *whole, int64_t first,
                               int64_t count) {
    part->rows = count;
    part->c = whole->c + first * whole->c_stride;
    part->residual = whole->residual ? whole->residual + first * whole->residual_stride : NULL;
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

#endif
