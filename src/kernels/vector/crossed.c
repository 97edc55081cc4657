/* The register tiles of the crossed product, and the scaling of its operands. */
#include "kernels/crossed.h"

#include "kernels/hash.h"
#include "kernels/vector/tile.h"

/* With narrower vectors or fewer registers, the instructions are too many to gain anything. */
#ifdef __AVX512F__
enum { ROWS = 5, PANEL = PANEL_VECTORS * LANES, CHUNK = 3 * ROWS * LANES };

/* Scales stay within these, so that no product of two leaves the range of a float. */
#define LEAST_SCALE 0x1p-60F
#define GREATEST_SCALE 0x1p60F

union float_bits {
    float number;
    uint32_t bits;
};

static inline uint32_t bits_of(float x) {
    return (union float_bits){x}.bits;
}

static inline float float_of(uint32_t bits) {
    return (union float_bits){.bits = bits}.number;
}

/* The power of two at or below a positive number. */
static inline float power_below(float x) {
    return float_of(bits_of(x) & 0x7f800000);
}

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
