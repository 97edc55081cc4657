/* The folds of float32. Each is an identity, a term and a way to combine terms, put into three loops: down
 * columns, along rows, and across rows so short that a vector holds several. */
#include "kernels/reduce.h"

#include "kernels/simd/math.h"

#include <float.h>

/* Vectors in flight, which hide the latency of combining. */
enum { CHAINS = 4 };

static const float LANE_NUMBERS[MAX_LANES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

ALWAYS_INLINE vec identity(enum fold fold) {
    return vec_set(fold == FOLD_PRODUCT                     ? 1
                   : fold == FOLD_MAX || fold == FOLD_LAST  ? -INFINITY
                   : fold == FOLD_MIN || fold == FOLD_FIRST ? INFINITY
                                                            : 0);
}

ALWAYS_INLINE vec as_guide(enum fold fold, vec guide) {
    return fold == FOLD_SUM_EXP ? vec_clamp(guide, vec_set(-FLT_MAX), vec_set(FLT_MAX)) : guide;
}

ALWAYS_INLINE vec term(enum fold fold, vec x, vec guide, vec position) {
    switch (fold) {
    case FOLD_SUM_ABS:
        return vec_abs(x);
    case FOLD_SUM_SQUARE:
        return vec_multiply(x, x);
    case FOLD_SUM_EXP:
        return vec_exp(vec_subtract(x, guide));
    case FOLD_FIRST:
    case FOLD_LAST:
        return vec_select(vec_either_nan(x, x), position,
                          vec_select(vec_equal(x, guide), position, identity(fold)));
    default:
        return x;
    }
}

ALWAYS_INLINE vec combine(enum fold fold, vec total, vec x) {
    switch (fold) {
    case FOLD_PRODUCT:
        return vec_multiply(total, x);
    case FOLD_MAX:
        return vec_select(vec_either_nan(x, x), x, vec_max(x, total));
    case FOLD_MIN:
        return vec_select(vec_either_nan(x, x), x, vec_min(x, total));
    case FOLD_FIRST:
        return vec_min(total, x);
    case FOLD_LAST:
        return vec_max(total, x);
    default:
        return vec_add(total, x);
    }
}

/* Where a loop is in the three arrays of a fold. */
struct place {
    float *results;
    const float *x, *guides;
};

ALWAYS_INLINE struct place advance(struct place place, int64_t results, int64_t elements) {
    return (struct place){place.results + results, place.x + elements, place.guides + results};
}

/* Folds rows [first, end) into CHAINS whole vectors of results, or into part of one. */
ALWAYS_INLINE void fold_strip(enum fold fold, struct place at, int64_t stride, int64_t first, int64_t end,
                              int vectors, vec_part part) {
    bool whole = vectors > 1;
    vec totals[CHAINS], guides[CHAINS];
    UNROLLED_FOR (i, vectors) {
        totals[i] = first ? vec_load_if(at.results + i * LANES, whole, part) : identity(fold);
        guides[i] = as_guide(fold, vec_load_if(at.guides + i * LANES, whole, part));
    }
    for (int64_t row = first; row < end; row++) {
        UNROLLED_FOR (i, vectors) {
            vec x = vec_load_if(at.x + row * stride + i * LANES, whole, part);
            totals[i] = combine(fold, totals[i], term(fold, x, guides[i], vec_set((float)row)));
        }
    }
    UNROLLED_FOR (i, vectors)
        vec_store_if(at.results + i * LANES, totals[i], whole, part);
}

/* Takes a band of rows at a time across the whole width, so that memory is read as a few forward streams. */
ALWAYS_INLINE void fold_columns(enum fold fold, struct place start, struct slab slab) {
    enum { STRIP = CHAINS * LANES, BAND = 8 };
    vec_part all = vec_first(LANES), rest = vec_first((slab.width - 1) % LANES + 1);
    if (slab.width <= LANES) {
        for (int64_t item = 0; item < slab.items; item++)
            fold_strip(fold, advance(start, item * slab.width, item * slab.item_stride), slab.stride, 0,
                       slab.length, 1, rest);
        return;
    }
    for (int64_t item = 0; item < slab.items; item++) {
        struct place at = advance(start, item * slab.width, item * slab.item_stride);
        for (int64_t first = 0; first < slab.length; first += BAND) {
            int64_t end = min_i64(first + BAND, slab.length), column = 0;
            for (; column + STRIP <= slab.width; column += STRIP)
                fold_strip(fold, advance(at, column, column), slab.stride, first, end, CHAINS, all);
            for (; column < slab.width; column += LANES)
                fold_strip(fold, advance(at, column, column), slab.stride, first, end, 1,
                           column + LANES < slab.width ? all : rest);
        }
    }
}

ALWAYS_INLINE vec positions_from(int64_t first) {
    return vec_add(vec_set((float)first), vec_load(LANE_NUMBERS));
}

/* Folds a row down to one vector. The elements before `tail` are whole vectors, and 1 to LANES follow. */
ALWAYS_INLINE vec fold_row(enum fold fold, struct place at, int64_t tail, vec_part rest, vec_mask real) {
    vec guide = as_guide(fold, vec_set(*at.guides));
    vec total = term(fold, vec_load_part(at.x + tail, rest), guide, positions_from(tail));
    total = vec_select(real, total, identity(fold));
    int64_t done = 0;
    if (tail >= 2 * CHAINS * LANES) {
        vec totals[CHAINS] = {total, identity(fold), identity(fold), identity(fold)};
        for (; done + CHAINS * LANES <= tail; done += CHAINS * LANES) {
            UNROLLED_FOR (i, CHAINS) {
                int64_t next = done + i * LANES;
                totals[i] =
                    combine(fold, totals[i], term(fold, vec_load(at.x + next), guide, positions_from(next)));
            }
        }
        total = combine(fold, combine(fold, totals[0], totals[1]), combine(fold, totals[2], totals[3]));
    }
    for (; done < tail; done += LANES)
        total = combine(fold, total, term(fold, vec_load(at.x + done), guide, positions_from(done)));
    return total;
}

/* Lane i of the result is the fold of vector i. */
ALWAYS_INLINE vec fold_lanes(enum fold fold, const vec vectors[LANES]) {
    vec tree[2 * LANES];
    UNROLLED_FOR (i, LANES)
        tree[i] = vectors[i];
    UNROLLED_FOR (i, LANES - 1)
        tree[LANES + i] =
            combine(fold, vec_evens(tree[2 * i], tree[2 * i + 1]), vec_odds(tree[2 * i], tree[2 * i + 1]));
    return tree[2 * LANES - 2];
}

/* Takes LANES rows at a time, which share the work of folding across lanes. */
ALWAYS_INLINE void fold_rows(enum fold fold, struct place start, struct slab slab) {
    int64_t tail = (slab.length - 1) / LANES * LANES;
    vec_part rest = vec_first(slab.length - tail);
    vec_mask real = vec_less(vec_load(LANE_NUMBERS), vec_set((float)(slab.length - tail)));
    vec rows[LANES];
    for (int64_t first = 0; first < slab.items; first += LANES) {
        struct place at = advance(start, first, first * slab.item_stride);
        int64_t count = min_i64(LANES, slab.items - first);
        if (!tail && count == LANES) {
            for (int64_t i = 0; i < LANES; i++)
                rows[i] = fold_row(fold, advance(at, i, i * slab.item_stride), 0, rest, real);
        } else {
            for (int64_t i = 0; i < LANES; i++)
                rows[i] = i < count ? fold_row(fold, advance(at, i, i * slab.item_stride), tail, rest, real)
                                    : identity(fold);
        }
        vec_store_part(at.results, fold_lanes(fold, rows), vec_first(count));
    }
}

/* Deals LANES rows of 2, 3 or 4 elements, which lie back to back, out into a vector for each column. */
ALWAYS_INLINE void load_columns(const float *x, int length, vec *columns) {
    vec in[4];
    UNROLLED_FOR (i, length)
        in[i] = vec_load(x + i * LANES);
    if (length == 3) {
        UNROLLED_FOR (i, 3)
            columns[i] = vec_thirds(in, i);
        return;
    }
    columns[0] = vec_evens(in[0], in[1]);
    columns[1] = vec_odds(in[0], in[1]);
    if (length == 4) {
        vec later[2] = {vec_evens(in[2], in[3]), vec_odds(in[2], in[3])};
        UNROLLED_FOR (i, 2) {
            columns[i + 2] = vec_odds(columns[i], later[i]);
            columns[i] = vec_evens(columns[i], later[i]);
        }
    }
}

/* For a multiple of LANES such rows. */
ALWAYS_INLINE void fold_short_rows(enum fold fold, struct place start, int64_t items, int length) {
    for (int64_t first = 0; first < items; first += LANES) {
        struct place at = advance(start, first, first * length);
        vec columns[4], guide = as_guide(fold, vec_load(at.guides));
        load_columns(at.x, length, columns);
        vec total = term(fold, columns[0], guide, vec_set(0));
        UNROLLED_FOR (i, length - 1)
            total = combine(fold, total, term(fold, columns[i + 1], guide, vec_set((float)(i + 1))));
        vec_store(at.results, total);
    }
}

ALWAYS_INLINE void fold_slab(enum fold fold, struct place start, struct slab slab) {
    if (slab.width > 1 || slab.stride != 1) {
        fold_columns(fold, start, slab);
        return;
    }
    int64_t done = slab.item_stride == slab.length ? slab.items / LANES * LANES : 0;
    if (slab.length == 2)
        fold_short_rows(fold, start, done, 2);
    else if (slab.length == 3)
        fold_short_rows(fold, start, done, 3);
    else if (slab.length == 4)
        fold_short_rows(fold, start, done, 4);
    else
        done = 0;
    slab.items -= done;
    fold_rows(fold, advance(start, done, done * slab.item_stride), slab);
}

#define FOLD(name, fold)                                                                          \
    static void name(void *results, const void *x, const void *guides, const struct slab *slab) { \
        fold_slab(fold, (struct place){results, x, guides}, *slab);                               \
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
        bool whole = at + LANES <= count;
        vec_part part = vec_first(whole ? LANES : count - at);
        vec logarithm = vec_log(vec_load_if(x, whole, part));
        if (!whole)
            logarithm = vec_select(vec_less(vec_load(LANE_NUMBERS), vec_set((float)(count - at))), logarithm,
                                   vec_set(0));
        farthest = vec_max(vec_abs(logarithm), farthest);
        vec_store_if(x, vec_add(logarithm, vec_load_if((const float *)guides + at, whole, part)), whole,
                     part);
    }
    return vec_largest(farthest) < safe;
}

const struct reduce_functions FOR_ISA(reduce) = {
    .folds = {sum, sum_abs, sum_square, product, max, min, sum_exp, first_match, last_match},
    .finish = finish_all,
    .undo_exp = undo_exp,
};
