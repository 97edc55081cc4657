/* The register tiles of the crossed product. */
#include "kernels/crossed.h"

#include "kernels/vector/tile.h"

/* With narrower vectors or fewer registers, the instructions are too many to gain anything. */
#ifdef __AVX512F__
#include "kernels/vector/crossed_balance.h"
#include "kernels/vector/crossed_stage.h"

/* Were a factor dead, GCC would give its register to the sum, and then have to move sums about and spill one.
 */
ALWAYS_INLINE vec add_product(vec sum, vec a, vec b) {
    sum = vec_fma(a, b, sum);
    __asm__("" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

ALWAYS_INLINE void add_plainly(sums sum, const float *a, int64_t a_stride, const float *b, int rows,
                               int vectors) {
    vec weights[PANEL_VECTORS];
    UNROLLED_FOR (v, vectors) {
        weights[v] = vec_load(b + v * LANES);
        LOAD_ONCE(weights[v]);
    }
    UNROLLED_FOR (i, rows) {
        vec x = vec_set(a[i * a_stride]);
        UNROLLED_FOR (v, vectors)
            sum[i][v] = add_product(sum[i][v], x, weights[v]);
    }
}

ALWAYS_INLINE void add_crossed(sums sum, const float *a, const float *b1, const float *b2, int rows,
                               int vectors) {
    vec first[PANEL_VECTORS], second[PANEL_VECTORS];
    UNROLLED_FOR (v, vectors) {
        first[v] = vec_load(b1 + v * LANES);
        second[v] = vec_load(b2 + v * LANES);
        LOAD_ONCE(first[v]);
        LOAD_ONCE(second[v]);
    }
    UNROLLED_FOR (i, rows) {
        vec a1 = vec_set(a[i * LANES]), a2 = vec_set(a[(ROWS + i) * LANES]);
        UNROLLED_FOR (v, vectors)
            sum[i][v] = add_product(sum[i][v], vec_add(a1, second[v]), vec_add(a2, first[v]));
    }
}

/* A panel at work, and two stretches of memory that are fetched meanwhile. */
struct panel {
    const struct product *product;
    const struct balance *balance;
    struct lookahead ahead[2];
};

ALWAYS_INLINE void accumulate(sums sum, struct panel *panel, const struct staged_tile *tile, int first,
                              int rows, int vectors, bool crossed) {
    const struct product *p = panel->product;
    const int64_t depth = p->tap_count * p->run, third = depth / 3, apart = third * vectors * LANES;
    const float *b = p->b, *a = tile->steps + first * LANES;
    const int plain_thirds = crossed ? 1 : 3;
    struct lookahead ahead[] = {panel->ahead[0], panel->ahead[1]};
    for (int64_t left = third; left > 0; left -= LANES, a += CHUNK - LANES) {
        for (const float *end = a + min_i64(left, LANES); a != end; a++, b += vectors * LANES) {
            if (crossed)
                add_crossed(sum, a, b, b + apart, rows, vectors);
            UNROLLED_FOR (i, plain_thirds)
                add_plainly(sum, a + (2 - i) * ROWS * LANES, LANES, b + (2 - i) * apart, rows, vectors);
            if (vectors == PANEL_VECTORS && rows == ROWS) {
                fetch_ahead(&ahead[0]);
                fetch_ahead(&ahead[1]);
            }
        }
    }
    memcpy(panel->ahead, ahead, sizeof ahead);
    for (int64_t k = 0; k < depth - 3 * third; k++)
        add_plainly(sum, tile->rest[k] + first, 1, b + 2 * apart + k * vectors * LANES, rows, vectors);
}

/* Computes some rows of a staged tile from `first`, and stores `count` of them at `row` of C. */
ALWAYS_INLINE void compute(struct panel *panel, const struct staged_tile *tile, int first, int64_t row,
                           int64_t count, int rows, int vectors, bool crossed) {
    const struct product *p = panel->product;
    vec_part last = vec_first(p->columns - (vectors - 1) * LANES);
    sums sum;
    UNROLLED_FOR (i, rows)
        UNROLLED_FOR (v, vectors)
            sum[i][v] = crossed ? vec_add(vec_set(tile->corrections[first + i]),
                                          vec_load(panel->balance->corrections + v * LANES))
                                : vec_set(0);
    accumulate(sum, panel, tile, first, rows, vectors, crossed);
    UNROLLED_FOR (v, vectors) {
        vec bias = p->bias ? vec_load_if(p->bias + v * LANES, v < vectors - 1, last) : vec_set(0);
        vec scale = vec_load(panel->balance->column_scales + v * LANES);
        UNROLLED_FOR (i, rows)
            sum[i][v] = vec_fma(vec_multiply(sum[i][v], vec_set(tile->scales[first + i])), scale, bias);
    }
    finish(sum, p, row, count, rows, vectors, last);
}

typedef void tile_function(struct panel *panel, const struct staged_tile *tile, int first, int64_t row,
                           int64_t count);

/* Each loop needs every register, so it is a function of its own. */
#define TILE(name, rows, vectors, crossed)                                                        \
    static void name(struct panel *panel, const struct staged_tile *tile, int first, int64_t row, \
                     int64_t count) {                                                             \
        if ((vectors) <= PANEL_VECTORS)                                                           \
            compute(panel, tile, first, row, count, rows, vectors, crossed);                      \
    }
#define TILES(vectors)                         \
    TILE(whole_##vectors, ROWS, vectors, true) \
    TILE(pair_##vectors, 2, vectors, true)     \
    TILE(plain_##vectors, 1, vectors, false)

TILES(1)
TILES(2)
TILES(3)
TILES(4)

/* Cold weights come first, and need both turns when they pass under few rows. */
static void choose_fetches(struct lookahead ahead[2], const struct product *p, struct upcoming rows) {
    int64_t depth = p->tap_count * p->run, bytes = depth * ROW_BYTES,
            steps = p->rows / ROWS * (depth / 3) + 1;
    uintptr_t next = (uintptr_t)p->b + (uintptr_t)bytes;
    if (p->ahead && bytes > steps * CACHE_LINE) {
        ahead[0] = ahead[1] = (struct lookahead){next, 2 * fetch_step(bytes / 2, steps)};
        ahead[1].address += ahead[1].step / 2;
        return;
    }
    ahead[0] = (struct lookahead){next, p->ahead ? fetch_step(bytes, steps) : 0};
    ahead[1] = (struct lookahead){rows.address, fetch_step(rows.floats * (int64_t)sizeof(float), steps)};
}

struct tile_functions {
    tile_function *whole, *pair, *plain;
};

static void multiply(const struct product *p, const struct balance *balance, struct upcoming rows) {
    enum { SHORT_DEPTH = 256 }; /* up to here, results come faster than their stores find lines */
    static const struct tile_functions by_vectors[] = {{whole_1, pair_1, plain_1},
                                                       {whole_2, pair_2, plain_2},
                                                       {whole_3, pair_3, plain_3},
                                                       {whole_4, pair_4, plain_4}};
    const struct tile_functions *tiles = &by_vectors[(p->columns - 1) / LANES];
    int64_t depth = p->tap_count * p->run;
    struct panel panel = {p, balance, .ahead = {{0}}};
    choose_fetches(panel.ahead, p, rows);
    for (int64_t row = 0; row < p->rows; row += ROWS) {
        const struct staged_tile *tile = tile_at(p, row / ROWS);
        int count = (int)min_i64(ROWS, p->rows - row), step = tile->plain ? 1 : 2;
        if (depth <= SHORT_DEPTH)
            fetch_rows(p->c + row * p->c_stride, p->c_stride, count, p->columns);
        if (p->residual)
            fetch_rows(p->residual + row * p->residual_stride, p->residual_stride, count, p->columns);
        if (count > 2 && !tile->plain)
            tiles->whole(&panel, tile, 0, row, count);
        else
            for (int i = 0; i < count; i += step)
                (tile->plain >> i & 1 ? tiles->plain : tiles->pair)(&panel, tile, i, row + i,
                                                                    min_i64(step, count - i));
    }
}

const struct crossed_functions FOR_ISA(crossed) = {
    .rows = ROWS,
    .balance = balance,
    .stage = IF_REACHED(product_form, PRODUCT_CROSSED, stage),
    .multiply = IF_REACHED(product_form, PRODUCT_CROSSED, multiply),
};
#else
const struct crossed_functions FOR_ISA(crossed) = {0};
#endif
