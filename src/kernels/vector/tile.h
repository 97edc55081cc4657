/* What the register tiles of the matrix products share. */
#ifndef KERNELS_VECTOR_TILE_H
#define KERNELS_VECTOR_TILE_H

#include "kernels/gemm.h"
#include "kernels/prefetch.h"
#include "kernels/vector/bounds.h"

/* The widest tile takes three quarters of the registers. Narrower ones are taller, to keep at least eight
 * sums in flight, which is what hides the latency of a multiply-add. */
enum {
    PANEL_VECTORS = GEMM_PANEL_VECTORS(REGISTERS),
    WIDE_ROWS = 6,
    NARROW_ROWS = 8,
    DOT_COLUMNS = 4,
    ROW_BYTES = PANEL_VECTORS * LANES * sizeof(float),
    FETCHES = ROW_BYTES > CACHE_LINE ? 2 : 1, /* for each row of B */
};

/* The address to prefetch, which moves on with each step along the depth. It may be past the end of B. */
struct lookahead {
    uintptr_t address, step;
};

ALWAYS_INLINE void fetch_ahead(struct lookahead *ahead) {
    PREFETCH_FAR(ahead->address);
    ahead->address += ahead->step;
}

typedef vec sums[NARROW_ROWS][PANEL_VECTORS];

/* They need not start on a line of the cache. */
static inline void fetch_rows(const float *row, int64_t stride, int64_t count, int64_t columns) {
    for (; count--; row += stride) {
        for (int64_t at = 0; at < columns; at += CACHE_LINE / sizeof *row)
            PREFETCH_NEAR(row + at);
        PREFETCH_NEAR(row + columns - 1);
    }
}

/* The vector whose lane i is the sum of the lanes of x[i], for the first `count`. */
ALWAYS_INLINE vec sum_each(vec *x, int count) {
    UNROLLED_FOR (level, __builtin_ctz(LANES)) {
        int left = count >> level, pairs = left > 1 ? left / 2 : 1;
        UNROLLED_FOR (i, pairs) {
            vec first = x[2 * i], second = x[left > 1 ? 2 * i + 1 : 0];
            x[i] = vec_add(vec_evens(first, second), vec_odds(first, second));
        }
    }
    return x[0];
}

/* Adds the residual, clamps, and stores the first `count` rows. */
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
            sum[i / vectors][i % vectors] = vec_at_least(sum[i / vectors][i % vectors], low);
        if (p->activation.beta < INFINITY)
            UNROLLED_FOR (i, rows * vectors)
                sum[i / vectors][i % vectors] = vec_at_most(sum[i / vectors][i % vectors], high);
    }
    const int64_t stride = p->c_stride;
    float *c = p->c + row * stride;
    UNROLLED_FOR (i, rows)
        if (i < count)
            UNROLLED_FOR (v, vectors)
                vec_store_if(c + i * stride + v * LANES, sum[i][v], v < vectors - 1, last);
}

#endif
