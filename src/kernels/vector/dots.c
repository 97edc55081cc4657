/* The register tiles of the products of bytes. This file is compiled once more for a CPU's dot products. */
#include "kernels/prefetch.h"
#include "kernels/vector/requantize.h"

#include <string.h>

/* A dot product that takes several instructions needs registers for its parts, and so do Arm's rows. */
enum {
#ifdef __aarch64__
    TILE_SUMS = DOTS_ARE_NATIVE ? 16 : 8,
#else
    TILE_SUMS = DOTS_ARE_NATIVE ? REGISTERS * 3 / 4 : REGISTERS / 2,
#endif
    TALLEST = 8,
    VECTOR_BYTES = LANES * QUAD
};

ALWAYS_INLINE ivec spread_quad(const uint8_t *from) {
    int32_t quad;
    memcpy(&quad, from, sizeof quad);
    return ivec_set(quad);
}

/* With `apart`, each column has its own quad of A. */
ALWAYS_INLINE void add_step(ivec *sum, const uint8_t *const *a, int64_t k, const int8_t *b, int rows,
                            int vectors, bool apart) {
    /* The shorter side of the tile is the one to hold in registers. */
    UNROLLED_FOR (n, rows * vectors) {
        int i = rows >= vectors ? n / vectors : n % rows, v = rows >= vectors ? n % vectors : n / rows;
        ivec x = apart ? ivec_load(a[i] + k + v * VECTOR_BYTES) : spread_quad(a[i] + k);
        sum[i * vectors + v] = ivec_dot(sum[i * vectors + v], x, ivec_load(b + v * VECTOR_BYTES));
#ifdef __aarch64__
        /* Or else GCC loads all of A first, and the fullest tiles spill. */
        if (apart && (DOTS_ARE_NATIVE || vectors == BYTE_PANEL_VECTORS) && n + 1 == TILE_SUMS / 2)
            __asm__ volatile("");
#endif
    }
}

#ifdef HAS_LANE_DOTS
/* LANES steps, from one load of each row. */
ALWAYS_INLINE void add_steps(ivec *sum, const uint8_t *const *a, int64_t k, const int8_t *b, int rows,
                             int vectors) {
    ivec x[TALLEST], next = ivec_load(b);
    UNROLLED_FOR (i, rows)
        x[i] = ivec_load(a[i] + k);
    UNROLLED_FOR (n, LANES * vectors) {
        ivec weights = next;
        if (n + 1 < LANES * vectors)
            next = ivec_load(b + (n + 1) * VECTOR_BYTES);
        UNROLLED_FOR (i, rows)
            sum[i * vectors + n % vectors] =
                ivec_dot_lane(sum[i * vectors + n % vectors], x[i], n / vectors, weights);
    }
}
#endif

ALWAYS_INLINE void accumulate(ivec *sum, struct byte_product *p, const uint8_t *const *a, int rows,
                              int vectors, bool apart) {
    const int8_t *b = p->b;
    const int64_t run = apart ? QUAD : p->quads * QUAD, *tap = p->taps, *last_tap = tap + p->tap_count;
    uintptr_t ahead = p->ahead, ahead_step = p->ahead_step;
    do {
        ptrdiff_t k = (ptrdiff_t)*tap, end = k + (ptrdiff_t)run;
#ifdef HAS_LANE_DOTS
        for (; end - k >= VECTOR_BYTES; k += VECTOR_BYTES, b += LANES * vectors * VECTOR_BYTES)
            add_steps(sum, a, k, b, rows, vectors);
        if (k == end)
            continue;
#endif
        do {
            add_step(sum, a, k, b, rows, vectors, apart);
            b += vectors * VECTOR_BYTES;
            if (!apart && vectors == BYTE_PANEL_VECTORS) {
                PREFETCH_FAR(ahead);
                ahead += ahead_step;
            }
        } while ((k += QUAD) != end);
    } while (++tap != last_tap);
    p->ahead = ahead;
}

/* With fewer than `rows` left, the last is computed again. */
ALWAYS_INLINE void tile(struct byte_product *p, int64_t row, int rows, int vectors, bool apart) {
    const int64_t left = p->row_count - row;
    const uint8_t *a[TALLEST];
    if (__builtin_expect(left >= rows, true)) {
        UNROLLED_FOR (i, rows)
            a[i] = p->a + p->rows[row + i];
    } else {
        UNROLLED_FOR (i, rows)
            a[i] = p->a + p->rows[row + min_i64(i, left - 1)];
    }
    ivec sum[TILE_SUMS];
    UNROLLED_FOR (n, rows * vectors)
        sum[n] = ivec_load(p->initial + n % vectors * LANES);
    accumulate(sum, p, a, rows, vectors, apart);
    /* Or else the registers that the rest needs are taken from the loop. */
    UNROLLED_FOR (n, LANES > 1 ? rows * vectors : 0)
        LOAD_ONCE(sum[n]);
    if (!p->bytes) {
        int32_t *to = p->sums + row * vectors * LANES;
        UNROLLED_FOR (n, rows * vectors)
            ivec_store(to + n * LANES, sum[n]);
        return;
    }
    requantize(p->bytes, sum, row, left, rows * vectors, vectors);
}

ALWAYS_INLINE void tiles(struct byte_product *p, int vectors, bool apart) {
    enum { FEW = 2 };
    const int fit = TILE_SUMS / vectors, rows = fit >= TALLEST ? TALLEST : fit == 5 ? 4 : fit;
    const bool has_short_tile = rows > FEW && vectors == BYTE_PANEL_VECTORS;
    int64_t row = 0;
    for (; p->row_count - row > (has_short_tile ? FEW : 0); row += rows)
        tile(p, row, rows, vectors, apart);
    if (has_short_tile && row < p->row_count)
        tile(p, row, FEW, vectors, apart);
}

ALWAYS_INLINE void any_tiles(struct byte_product *p, bool apart) {
    if (p->vectors == 4)
        tiles(p, 4, apart);
    else if (p->vectors == 3)
        tiles(p, 3, apart);
    else if (p->vectors == 2)
        tiles(p, 2, apart);
    else
        tiles(p, 1, apart);
}

static void multiply(struct byte_product *product) {
    any_tiles(product, false);
}

static void multiply_depthwise(struct byte_product *product) {
    any_tiles(product, true);
}

const struct dots_functions FOR_ISA(dots) = {
    .multiply = multiply,
    .depthwise = multiply_depthwise,
    .offset = DOT_OFFSET,
};
