/* Balances the weights of the crossed product, once, at load. */
#ifndef KERNELS_VECTOR_CROSSED_BALANCE_H
#define KERNELS_VECTOR_CROSSED_BALANCE_H

#include "kernels/crossed.h"
#include "kernels/hash.h"
#include "kernels/vector/crossed_scales.h"
#include "kernels/vector/tile.h"

enum { PANEL = PANEL_VECTORS * LANES };

static inline float scale_for(float mean) {
    return mean == 0 ? 0 : mean < LEAST_SCALE ? LEAST_SCALE : power_below(mean);
}

static inline float inverse(float scale) {
    return scale == 0 ? 0 : 1 / scale;
}

/* One vector of columns: its first row, and the distance to the next. */
struct strip {
    float *b;
    int64_t stride;
};

static struct strip strip_at(float *b, int64_t depth, int64_t columns, int64_t column) {
    int64_t start = column / PANEL * PANEL;
    return (struct strip){b + start * depth + column - start,
                          min_i64(PANEL, divide_up(columns - start, LANES) * LANES)};
}

/* Leaves the inverses of the scales. Their signs vary, so that the sums of a1 a2 and b1 b2 stay small even
 * where all terms are positive. */
static bool measure_rows(float *b, float *inverses, int64_t depth, int64_t columns) {
    for (int64_t column = 0; column < columns; column += PANEL) {
        struct strip panel = strip_at(b, depth, columns, column);
        for (int64_t k = 0; k < depth; k++) {
            vec sum = vec_set(0);
            for (int64_t at = 0; at < panel.stride; at += LANES)
                sum = vec_add(sum, vec_abs(vec_load(panel.b + k * panel.stride + at)));
            inverses[k] += vec_sum(sum);
        }
    }
    for (int64_t k = 0; k < depth; k++) {
        if (!(inverses[k] <= GREATEST_SCALE))
            return false;
        float scale = scale_for(inverses[k] ? fmaxf(inverses[k] / (float)columns, LEAST_SCALE) : 0);
        inverses[k] = inverse(hash_bytes(&k, sizeof k) & 1 ? -scale : scale);
    }
    return true;
}

/* Returns false if a column is sparse: a third of its weights are next to nothing. Rows and columns that are
 * so as a whole do not count. */
static bool measure_columns(struct strip strip, const float *inverses, float *scales, int64_t depth) {
    vec sum = vec_set(0), negligible = sum;
    for (int64_t k = 0; k < depth; k++)
        sum = vec_add(sum, vec_abs(vec_multiply(vec_load(strip.b + k * strip.stride), vec_set(inverses[k]))));
    vec bound = vec_multiply(sum, vec_set(0x1p-8F / (float)depth));
    float live = 0, counts[LANES];
    for (int64_t k = 0; k < depth; k++) {
        if (inverses[k] == 0 || fabsf(inverses[k]) >= 1 / LEAST_SCALE)
            continue;
        vec weights = vec_abs(vec_multiply(vec_load(strip.b + k * strip.stride), vec_set(inverses[k])));
        negligible = vec_select(vec_less(weights, bound), vec_add(negligible, vec_set(1)), negligible);
        live++;
    }
    vec_store(scales, sum);
    vec_store(counts, negligible);
    for (int lane = 0; lane < LANES; lane++) {
        scales[lane] = scale_for(scales[lane] ? fmaxf(scales[lane] / (float)depth, LEAST_SCALE) : 0);
        if (scales[lane] > LEAST_SCALE && 3 * counts[lane] > live)
            return false;
    }
    return true;
}

static void scale_columns(struct strip strip, const float *inverses, const float *scales, float *corrections,
                          int64_t depth) {
    vec zero = vec_set(0), scale = vec_load(scales), sum = zero;
    scale = vec_select(vec_equal(scale, zero), zero, vec_divide(vec_set(1), scale));
    for (int64_t k = 0; k < depth; k++) {
        float *row = strip.b + k * strip.stride;
        vec_store(row, vec_multiply(vec_multiply(vec_load(row), vec_set(inverses[k])), scale));
    }
    for (int64_t k = 0, third = depth / 3; k < third; k++)
        sum = vec_fma(vec_load(strip.b + k * strip.stride), vec_load(strip.b + (third + k) * strip.stride),
                      sum);
    vec_store(corrections, vec_subtract(zero, sum));
}

static bool balance(float *b, const struct balance *to, int64_t depth, int64_t columns) {
    float *inverses = to->depth_scales;
    if (!measure_rows(b, inverses, depth, columns))
        return false;
    for (int64_t at = 0; at < columns; at += LANES)
        if (!measure_columns(strip_at(b, depth, columns, at), inverses, to->column_scales + at, depth))
            return false;
    for (int64_t at = 0; at < columns; at += LANES)
        scale_columns(strip_at(b, depth, columns, at), inverses, to->column_scales + at, to->corrections + at,
                      depth);
    for (int64_t k = 0; k < depth; k++)
        to->depth_scales[k] = inverse(inverses[k]);
    return true;
}

#endif
