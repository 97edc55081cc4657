/* The loops that fold a slab of float32: down columns or along rows, each also for slabs so small or narrow
 * that a vector spans several rows. */
#include "kernels/vector/fold.h"

/* Vectors in flight, which hide the latency of combining. */
enum { CHAINS = 4 };

/* Where a loop is in the three arrays of a fold. */
struct place {
    float *results;
    const float *x, *guides;
};

ALWAYS_INLINE struct place at_item(struct place start, struct slab slab, int64_t item) {
    return (struct place){start.results + item * slab.width, start.x + item * slab.item_stride,
                          start.guides + item * slab.width};
}

/* Folds rows [first, end) into some vectors of results from `column`, of which the last may be a part. */
ALWAYS_INLINE void fold_strip(enum fold fold, struct place at, int64_t stride, int64_t first, int64_t end,
                              int64_t column, int vectors, bool ragged, vec_part part) {
    int whole = vectors - ragged;
    vec totals[CHAINS], guides[CHAINS], position = vec_set((float)first);
    UNROLLED_FOR (i, vectors) {
        totals[i] = first ? vec_load_if(at.results + column + i * LANES, i < whole, part) : identity(fold);
        guides[i] = as_guide(fold, vec_load_if(at.guides + column + i * LANES, i < whole, part));
    }
    for (int64_t row = first; row < end; row++, position = vec_add(position, vec_set(1))) {
        UNROLLED_FOR (i, vectors) {
            vec x = vec_load_if(at.x + row * stride + column + i * LANES, i < whole, part);
            totals[i] = combine(fold, totals[i], term(fold, x, guides[i], position));
        }
    }
    UNROLLED_FOR (i, vectors)
        vec_store_if(at.results + column + i * LANES, totals[i], i < whole, part);
}

/* Takes a band of rows at a time across the whole width, so that memory is read as a few forward streams. */
ALWAYS_INLINE void fold_columns(enum fold fold, struct place start, struct slab slab) {
    enum { STRIP = CHAINS * LANES, BAND = 8 };
    int64_t tail = slab.width / STRIP * STRIP, tail_vectors = divide_up(slab.width - tail, LANES);
    int64_t band = slab.width > STRIP ? BAND : slab.length;
    vec_part rest = vec_first((slab.width - 1) % LANES + 1);
    for (int64_t item = 0; item < slab.items; item++) {
        struct place at = at_item(start, slab, item);
        for (int64_t first = 0; first < slab.length; first += band) {
            int64_t end = min_i64(first + band, slab.length);
            for (int64_t column = 0; column < tail; column += STRIP)
                fold_strip(fold, at, slab.stride, first, end, column, CHAINS, false, rest);
            UNROLLED_FOR (i, CHAINS)
                if (tail_vectors == i + 1)
                    fold_strip(fold, at, slab.stride, first, end, tail, i + 1, true, rest);
        }
    }
}

/* The row and the column of each lane, in a vector that holds rows of `width` back to back. */
static void place_lanes(int64_t width, int32_t rows[LANES], int32_t columns[LANES]) {
    for (int lane = 0, row = 0, column = 0; lane < LANES; lane++) {
        rows[lane] = row;
        columns[lane] = column;
        column = column + 1 < width ? column + 1 : 0;
        row += !column;
    }
}

/* For dense items of which a vector holds two rows or more. It folds such vectors, and then folds the total
 * in half until one row is left. */
ALWAYS_INLINE void fold_narrow_columns(enum fold fold, struct place start, struct slab slab) {
    int64_t abreast = 2;
    while (2 * abreast * slab.width <= LANES && abreast < slab.length)
        abreast *= 2;
    int64_t step = abreast * slab.width, tail_row = (slab.length - 1) & -abreast;
    int64_t tail = tail_row * slab.width, left = slab.length * slab.width - tail;
    int32_t rows[LANES], columns[LANES];
    float positions[LANES];
    place_lanes(slab.width, rows, columns);
    for (int lane = 0; lane < LANES; lane++)
        positions[lane] = (float)rows[lane];
    static const int32_t ROTATIONS[MAX_LANES * 3 / 2] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                         8, 9, 10, 11, 12, 13, 14, 15};
    vec_part used = vec_first(step), row = vec_first(slab.width);
    for (int64_t item = 0; item < slab.items; item++) {
        struct place at = at_item(start, slab, item);
        vec guide = as_guide(fold, vec_permute(vec_load_part(at.guides, row), columns));
        vec position = vec_load(positions);
        vec total = last_terms(fold, at.x + tail, left, guide, vec_add(position, vec_set((float)tail_row)));
        for (int64_t done = 0; done < tail; done += step) {
            total = combine(fold, total, term(fold, vec_load_part(at.x + done, used), guide, position));
            position = vec_add(position, vec_set((float)abreast));
        }
        for (int64_t half = step >> 1; half >= slab.width; half >>= 1)
            total = combine(fold, total, vec_permute(total, ROTATIONS + half));
        vec_store_part(at.results, total, row);
    }
}

/* For items so small that one load reaches the same row of several. Returns how many items it has done. */
ALWAYS_INLINE int64_t fold_small_items(enum fold fold, struct place start, struct slab slab) {
    int64_t together = (LANES - slab.width) / slab.item_stride + 1, first = 0;
    int32_t items[LANES], order[LANES];
    place_lanes(slab.width, items, order);
    for (int lane = 0; lane < LANES; lane++)
        order[lane] += items[lane] * (int32_t)slab.item_stride;
    vec_part reach = vec_first((together - 1) * slab.item_stride + slab.width);
    vec_part results = vec_first(together * slab.width);
    for (; first + together <= slab.items; first += together) {
        struct place at = at_item(start, slab, first);
        vec total = identity(fold), guide = as_guide(fold, vec_load_part(at.guides, results));
        for (int64_t row = 0; row < slab.length; row++) {
            vec x = vec_permute(vec_load_part(at.x + row * slab.stride, reach), order);
            total = combine(fold, total, term(fold, x, guide, vec_set((float)row)));
        }
        vec_store_part(at.results, total, results);
    }
    return first;
}

/* Folds a row to a vector, CHAINS of its vectors at a time. */
ALWAYS_INLINE vec fold_long_row(enum fold fold, struct place at, int64_t length) {
    int64_t tail = (length - 1) & -LANES, done = 0;
    vec guide = as_guide(fold, vec_set(*at.guides)), position = positions_from(0);
    vec totals[CHAINS] = {identity(fold), identity(fold), identity(fold), identity(fold)};
    for (; done + CHAINS * LANES <= tail; done += CHAINS * LANES) {
        UNROLLED_FOR (i, CHAINS) {
            vec x = vec_load(at.x + done + i * LANES);
            totals[i] = combine(fold, totals[i], term(fold, x, guide, vec_add(position, vec_set(i * LANES))));
        }
        position = vec_add(position, vec_set(CHAINS * LANES));
    }
    vec total = last_terms(fold, at.x + tail, length - tail, guide, positions_from(tail));
    for (; done < tail; done += LANES, position = vec_add(position, vec_set(LANES)))
        total = combine(fold, total, term(fold, vec_load(at.x + done), guide, position));
    vec chains = combine(fold, combine(fold, totals[0], totals[1]), combine(fold, totals[2], totals[3]));
    return combine(fold, total, chains);
}

/* Folds each of `count` rows to a vector, all in one loop. */
ALWAYS_INLINE void fold_rows_together(enum fold fold, vec *totals, struct place at, struct slab slab,
                                      int count) {
    int64_t tail = (slab.length - 1) & -LANES;
    vec guides[CHAINS], position = positions_from(0);
    UNROLLED_FOR (i, count) {
        guides[i] = as_guide(fold, vec_set(at.guides[i]));
        totals[i] = last_terms(fold, at_item(at, slab, i).x + tail, slab.length - tail, guides[i],
                               positions_from(tail));
    }
    for (int64_t done = 0; done < tail; done += LANES, position = vec_add(position, vec_set(LANES)))
        UNROLLED_FOR (i, count)
            totals[i] = combine(fold, totals[i],
                                term(fold, vec_load(at_item(at, slab, i).x + done), guides[i], position));
}

/* Takes LANES rows at a time, which share the work of folding across lanes. */
ALWAYS_INLINE void fold_rows(enum fold fold, struct place start, struct slab slab) {
    enum { GROUP = LANES > 1 ? CHAINS : 1, GROUPS = LANES / GROUP, LONG = 16 * LANES };
    vec groups[GROUPS], singles[GROUP];
    int64_t first = 0;
    for (; slab.length < LONG && first + LANES <= slab.items; first += LANES) {
        for (int group = 0; group < GROUPS; group++) {
            vec totals[GROUP];
            fold_rows_together(fold, totals, at_item(start, slab, first + group * GROUP), slab, GROUP);
            groups[group] = fold_lanes(fold, totals, GROUP);
        }
        vec_store(start.results + first, fold_lanes(fold, groups, GROUPS));
    }
    for (; first < slab.items; first += LANES) {
        int64_t count = min_i64(LANES, slab.items - first);
        for (int group = 0, row = 0; group < GROUPS; group++) {
            for (int i = 0; i < GROUP; i++, row++)
                singles[i] = row < count ? fold_long_row(fold, at_item(start, slab, first + row), slab.length)
                                         : identity(fold);
            groups[group] = fold_lanes(fold, singles, GROUP);
        }
        vec_store_part(start.results + first, fold_lanes(fold, groups, GROUPS), vec_first(count));
    }
}

/* For LANES dense rows, of which a vector holds two: one goes in each half. */
ALWAYS_INLINE vec fold_row_pairs(enum fold fold, struct place at, int64_t length, const int32_t *order) {
    enum { HALF = (LANES + 1) / 2 };
    vec_mask low = lanes_below(HALF);
    vec pairs[HALF], position = vec_select(low, positions_from(0), positions_from(-HALF));
    UNROLLED_FOR (i, HALF) {
        vec x = vec_permute(vec_load_part(at.x + 2 * i * length, vec_first(2 * length)), order);
        vec guide = as_guide(fold, vec_select(low, vec_set(at.guides[2 * i]), vec_set(at.guides[2 * i + 1])));
        pairs[i] = vec_select(vec_less(position, vec_set((float)length)), term(fold, x, guide, position),
                              identity(fold));
    }
    return fold_lanes(fold, pairs, HALF);
}

/* For LANES dense rows of 2, 3 or 4, which it deals out into a vector for each column. */
ALWAYS_INLINE vec fold_tiny_rows(enum fold fold, struct place at, int length) {
    vec in[4], columns[4], guide = as_guide(fold, vec_load(at.guides));
    UNROLLED_FOR (i, length)
        in[i] = vec_load(at.x + i * LANES);
    columns[0] = length == 3 ? vec_thirds(in, 0) : vec_evens(in[0], in[1]);
    columns[1] = length == 3 ? vec_thirds(in, 1) : vec_odds(in[0], in[1]);
    if (length == 3)
        columns[2] = vec_thirds(in, 2);
    if (length == 4) {
        vec later[2] = {vec_evens(in[2], in[3]), vec_odds(in[2], in[3])};
        UNROLLED_FOR (i, 2) {
            columns[i + 2] = vec_odds(columns[i], later[i]);
            columns[i] = vec_evens(columns[i], later[i]);
        }
    }
    vec total = term(fold, columns[0], guide, vec_set(0));
    UNROLLED_FOR (i, length - 1)
        total = combine(fold, total, term(fold, columns[i + 1], guide, vec_set((float)(i + 1))));
    return total;
}

/* For dense rows of half a vector at most. Returns how many it has done. */
ALWAYS_INLINE int64_t fold_short_rows(enum fold fold, struct place start, struct slab slab) {
    int32_t order[LANES];
    for (int lane = 0; lane < LANES; lane++)
        order[lane] = lane < LANES / 2 ? lane : lane - LANES / 2 + (int32_t)slab.length;
    int64_t first = 0;
    for (; first + LANES <= slab.items; first += LANES) {
        struct place at = at_item(start, slab, first);
        vec_store(at.results, slab.length == 2   ? fold_tiny_rows(fold, at, 2)
                              : slab.length == 3 ? fold_tiny_rows(fold, at, 3)
                              : slab.length == 4 || LANES <= 8
                                  ? fold_tiny_rows(fold, at, 4)
                                  : fold_row_pairs(fold, at, slab.length, order));
    }
    return first;
}

ALWAYS_INLINE void fold_slab(enum fold fold, struct place start, struct slab slab) {
#ifdef FLUSHES_SUBNORMALS
    /* Only in a sum does it matter little that a tiny element is lost. */
    if (fold != FOLD_SUM && fold != FOLD_SUM_ABS && fold != FOLD_SUM_SQUARE && fold != FOLD_SUM_EXP) {
        isa_scalar.reduce->folds[fold](start.results, start.x, start.guides, &slab);
        return;
    }
#endif
    bool rows = slab.width == 1 && slab.stride == 1;
    bool packs = LANES > 1 && fold != FOLD_LAST /* too rare for the room */ && slab.length > 1 &&
                 slab.stride == slab.width;
    bool dense = packs && slab.item_stride == slab.length * slab.width;
    int64_t done = 0;
    if (dense && rows && slab.length <= LANES / 2)
        done = fold_short_rows(fold, start, slab);
    else if (dense && slab.length <= 4 && slab.item_stride + slab.width <= LANES)
        done = fold_small_items(fold, start, slab);
    start = at_item(start, slab, done);
    slab.items -= done;
    if (!slab.items)
        return;
    if (rows)
        fold_rows(fold, start, slab);
    else if (packs && slab.width <= LANES / 2)
        fold_narrow_columns(fold, start, slab);
    else
        fold_columns(fold, start, slab);
}

#define FOLD(name, fold)                                                                          \
    static void name(void *results, const void *x, const void *guides, const struct slab *slab) { \
        if (REACHED(fold_kind, VARIANT_BIT(fold)))                                                \
            fold_slab(fold, (struct place){results, x, guides}, *slab);                           \
    }

FOLD(sum, FOLD_SUM)
FOLD(sum_abs, FOLD_SUM_ABS)
FOLD(sum_square, FOLD_SUM_SQUARE)
FOLD(product, FOLD_PRODUCT)
FOLD(max, FOLD_MAX)
FOLD(min, FOLD_MIN)
FOLD(sum_exp, FOLD_SUM_EXP)
FOLD(first_match, FOLD_FIRST)
FOLD(last_match, FOLD_LAST)

ALWAYS_INLINE vec finished(enum finish finish, vec x, vec divisor) {
    return finish == FINISH_DIVIDE ? vec_divide(x, divisor)
           : finish == FINISH_ROOT ? vec_sqrt(x)
                                   : vec_log(x);
}

static void finish_all(enum finish finish, void *results, int64_t count, int64_t divisor) {
    float *x = results;
    for (; count > LANES; count -= LANES, x += LANES)
        vec_store(x, finished(finish, vec_load(x), vec_set((float)divisor)));
    vec_part rest = vec_first(count);
    vec_store_part(x, finished(finish, vec_load_part(x, rest), vec_set((float)divisor)), rest);
}

static bool undo_exp(void *sums, const void *guides, int64_t count) {
    const float safe = 64; /* terms that underflowed are below e^-87, and do not show in a sum of e^-64 */
    vec farthest = vec_set(0);
    for (int64_t at = 0; at < count; at += LANES) {
        float *x = (float *)sums + at;
        vec_part part = vec_first(min_i64(LANES, count - at));
        vec logarithm = vec_log(vec_select(lanes_below(count - at), vec_load_part(x, part), vec_set(1)));
        farthest = vec_max(vec_abs(logarithm), farthest);
        vec_store_part(x, vec_add(logarithm, vec_load_part((const float *)guides + at, part)), part);
    }
    return vec_largest(farthest) < safe;
}

const struct reduce_functions FOR_ISA(reduce) = {
    .folds = {sum, sum_abs, sum_square, product, max, min, sum_exp, first_match, last_match},
    .finish = finish_all,
    .undo_exp = IF_REACHED(fold_kind, FOLD_SUM_EXP, undo_exp),
};
