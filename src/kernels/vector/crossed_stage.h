/* Stages the rows of A for the crossed product, a register tile at a time. */
#ifndef KERNELS_VECTOR_CROSSED_STAGE_H
#define KERNELS_VECTOR_CROSSED_STAGE_H

#include "kernels/crossed.h"
#include "kernels/vector/crossed_scales.h"
#include "kernels/vector/tile.h"

#include <string.h>

enum { ROWS = 5, CHUNK = 3 * ROWS * LANES };

ALWAYS_INLINE vec scaled(const float *a, const float *scales, int64_t k, bool whole, vec_part part) {
    return vec_multiply(vec_load_if(a + k, whole, part), vec_load_if(scales + k, whole, part));
}

/* Of the magnitudes in a row. */
struct sizes {
    float largest, sum;
};

ALWAYS_INLINE struct sizes measure(const float *a, const float *scales, int64_t depth) {
    vec largest = vec_set(0), sum = largest;
    int64_t k = 0;
    for (; k + 2 * LANES <= depth; k += 2 * LANES) {
        vec even = vec_abs(scaled(a, scales, k, true, vec_first(LANES)));
        vec odd = vec_abs(scaled(a, scales, k + LANES, true, vec_first(LANES)));
        largest = vec_max(largest, vec_max(even, odd));
        sum = vec_add(sum, vec_add(even, odd));
    }
    for (; k < depth; k += LANES) {
        vec x = vec_abs(scaled(a, scales, k, false, vec_first(min_i64(LANES, depth - k))));
        largest = vec_max(largest, x);
        sum = vec_add(sum, x);
    }
    return (struct sizes){vec_largest(largest), vec_sum(sum)};
}

ALWAYS_INLINE vec stage_chunk(float *to, const float *a, const float *scales, int64_t k, int64_t third,
                              vec factor, vec sum, bool whole) {
    vec x[3];
    UNROLLED_FOR (i, 3) {
        x[i] = vec_multiply(scaled(a, scales, i * third + k, whole, vec_first(whole ? LANES : third - k)),
                            factor);
        vec_store(to + i * ROWS * LANES, x[i]);
    }
    return vec_fma(x[0], x[1], sum);
}

/* Elements that are all alike should end up near the weights, and a few far larger ones at the fourth root of
 * the depth above them. Both hold if the size of a row is its largest to the power 3/4 times its mean to the
 * power 1/4, for which the bits of floats serve as logarithms. That size is brought to between 3 and 6. */
ALWAYS_INLINE void stage_row(struct staged_tile *tile, int row, const float *a, const float *scales,
                             int64_t depth, struct sizes sizes) {
    bool usual = sizes.largest >= LEAST_SCALE && sizes.sum <= GREATEST_SCALE;
    float size = float_of(bits_of(sizes.largest) / 4 * 3 + bits_of(sizes.sum / (float)depth) / 4);
    float scale = usual ? power_below(size * (1.0F / 3)) : 1, factor = 1 / scale,
          *to = tile->steps + row * LANES;
    vec sum = vec_set(0);
    int64_t third = depth / 3, k = 0;
    for (; k + LANES <= third; k += LANES, to += CHUNK)
        sum = stage_chunk(to, a, scales, k, third, vec_set(factor), sum, true);
    if (k < third)
        sum = stage_chunk(to, a, scales, k, third, vec_set(factor), sum, false);
    for (k = 3 * third; k < depth; k++)
        tile->rest[k - 3 * third][row] = a[k] * scales[k] * factor;
    tile->corrections[row] = -vec_sum(sum);
    tile->scales[row] = sizes.sum == 0 ? 0 : scale;
    tile->plain |= (uint32_t)(!usual && sizes.sum != 0) << row;
}

static inline struct staged_tile *tile_at(const struct product *p, int64_t index) {
    int64_t depth = p->tap_count * p->run;
    return (void *)(p->staging->floats + gathered_floats(depth) +
                    index * staged_tile_floats(ROWS, LANES, depth));
}

static inline const float *gather(const struct product *p, const float *a, float *to) {
    if (p->tap_count == 1)
        return a + p->taps[0];
    for (int64_t tap = 0; tap < p->tap_count; tap++)
        memcpy(to + tap * p->run, a + p->taps[tap], (size_t)p->run * sizeof *a);
    return to;
}

/* Each pass goes over all of a tile's rows, so that one need not wait for the last. */
static void stage(const struct product *p, const float *scales, int64_t first, int64_t count) {
    int64_t depth = p->tap_count * p->run, line = first / p->line_rows, place = first % p->line_rows;
    for (int64_t row = 0; row < count; row += ROWS) {
        int rows = (int)min_i64(ROWS, count - row);
        const float *a[ROWS];
        struct sizes sizes[ROWS];
        for (int i = 0; i < rows; i++) {
            a[i] =
                gather(p, p->a + line * p->line_stride + place * p->a_stride, p->staging->floats + i * depth);
            if (++place == p->line_rows) {
                place = 0;
                line++;
            }
        }
        for (int i = 0; i < rows; i++)
            sizes[i] = measure(a[i], scales, depth);
        struct staged_tile *tile = tile_at(p, row / ROWS);
        tile->plain = 0;
        for (int i = 0; i < rows; i++)
            stage_row(tile, i, a[i], scales, depth, sizes[i]);
    }
}

#endif
