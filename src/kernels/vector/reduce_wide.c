/* The loops that fold a slab of a 64-bit type. Every vector is a dvec, whatever its bits mean. */
#include "kernels/reduce.h"
#include "kernels/simd/wide.h"

#include <float.h>

/* The common folds have loops in which this is a constant, and the others share one. A position has the type
 * of the elements. */
struct wide_fold {
    orun_type type;
    enum fold kind;
    bool common;
};

ALWAYS_INLINE bool seeks_least(struct wide_fold fold) {
    return fold.kind == FOLD_MIN || fold.kind == FOLD_FIRST;
}

ALWAYS_INLINE bool seeks_greatest(struct wide_fold fold) {
    return fold.kind == FOLD_MAX || fold.kind == FOLD_LAST;
}

ALWAYS_INLINE dvec repeated(struct wide_fold fold, int64_t number) {
    return fold.type == ORUN_FLOAT64 ? dvec_set((double)number) : (dvec)((lvec){0} + number);
}

ALWAYS_INLINE dvec start_of(struct wide_fold fold) {
    if (!seeks_least(fold) && !seeks_greatest(fold))
        return repeated(fold, fold.kind == FOLD_PRODUCT);
    if (fold.type == ORUN_FLOAT64)
        return dvec_set(seeks_least(fold) ? INFINITY : -INFINITY);
    int64_t lowest = fold.type == ORUN_INT64 ? INT64_MIN : 0;
    return repeated(fold, seeks_least(fold) ? ~lowest : lowest);
}

/* Integers are taken as unsigned, which wrap. */
ALWAYS_INLINE dvec plus(struct wide_fold fold, dvec a, dvec b) {
    return fold.type == ORUN_FLOAT64 ? a + b : (dvec)((uvec)a + (uvec)b);
}

ALWAYS_INLINE dvec times(struct wide_fold fold, dvec a, dvec b) {
    return fold.type == ORUN_FLOAT64 ? a * b : (dvec)((uvec)a * (uvec)b);
}

/* Written a lane at a time, from which compilers make one instruction. With a NaN it gives `b`. */
ALWAYS_INLINE dvec extreme_of(struct wide_fold fold, dvec a, dvec b) {
    union wide_view x = {a}, y = {b};
    if (fold.type == ORUN_UINT64)
        return DVEC_SELECT(seeks_least(fold) ? (uvec)a < (uvec)b : (uvec)a > (uvec)b, a, b);
    for (int i = 0; i < WIDE_LANES; i++) {
        if (fold.type == ORUN_FLOAT64)
            y.reals[i] = (seeks_least(fold) ? x.reals[i] < y.reals[i] : x.reals[i] > y.reals[i]) ? x.reals[i]
                                                                                                 : y.reals[i];
        else
            y.wholes[i] =
                seeks_least(fold) ? min_i64(x.wholes[i], y.wholes[i]) : max_i64(x.wholes[i], y.wholes[i]);
    }
    return y.wide;
}

ALWAYS_INLINE uvec is_nan(struct wide_fold fold, dvec x) {
    return fold.type == ORUN_FLOAT64 ? (uvec)(x != x) : (uvec){0}; /* NOLINT(misc-redundant-expression) */
}

static __attribute__((noinline)) dvec exp_below_guide(dvec x, dvec guide) {
    dvec finite = DVEC_SELECT(dvec_abs(guide) > DBL_MAX, dvec_copy_sign(dvec_set(DBL_MAX), guide), guide);
    return dvec_exp(x - finite, false);
}

ALWAYS_INLINE dvec term_of(struct wide_fold fold, dvec x, dvec guide, dvec position) {
    bool real = fold.type == ORUN_FLOAT64;
    if (fold.kind >= FOLD_FIRST)
        return select_bits(real ? (uvec)(x == guide) | is_nan(fold, x) : (uvec)((uvec)x == (uvec)guide),
                           position, start_of(fold));
    if (fold.kind == FOLD_SUM_ABS)
        return real ? dvec_abs(x) : DVEC_SELECT((lvec)x < 0, (dvec)(0 - (uvec)x), x);
    return fold.kind == FOLD_SUM_SQUARE ? times(fold, x, x)
           : fold.kind == FOLD_SUM_EXP  ? exp_below_guide(x, guide)
                                        : x;
}

/* All ones are a NaN. */
ALWAYS_INLINE dvec joined(struct wide_fold fold, dvec total, dvec x) {
    if (!seeks_least(fold) && !seeks_greatest(fold))
        return fold.kind == FOLD_PRODUCT ? times(fold, total, x) : plus(fold, total, x);
    dvec extreme = extreme_of(fold, x, total);
    return fold.kind < FOLD_FIRST ? (dvec)((uvec)extreme | is_nan(fold, x)) : extreme;
}

/* The first lane gets the fold of all. */
ALWAYS_INLINE dvec across_lanes(struct wide_fold fold, dvec total) {
    static const int32_t ROTATIONS[MAX_LANES * 3 / 2] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                         8, 9, 10, 11, 12, 13, 14, 15};
    for (int half = LANES / 2; half > 1; half /= 2) {
        vec upper = vec_permute((union wide_view){total}.floats, ROTATIONS + half);
        total = joined(fold, total, (union wide_view){.floats = upper}.wide);
    }
    return total;
}

ALWAYS_INLINE dvec fold_wide_row(struct wide_fold fold, const double *x, dvec guide, int64_t length) {
    static const double REAL_LANES[MAX_LANES / 2] = {0, 1, 2, 3, 4, 5, 6, 7};
    static const int64_t WHOLE_LANES[MAX_LANES / 2] = {0, 1, 2, 3, 4, 5, 6, 7};
    lvec lanes = (lvec)dvec_load((const void *)WHOLE_LANES);
    dvec position = fold.type == ORUN_FLOAT64 ? dvec_load(REAL_LANES) : (dvec)lanes;
    dvec step = repeated(fold, WIDE_LANES), totals[2] = {start_of(fold), start_of(fold)};
    for (; fold.common && length >= 2 * WIDE_LANES; length -= 2 * WIDE_LANES) {
        UNROLLED_FOR (i, 2) {
            totals[i] = joined(fold, totals[i], term_of(fold, dvec_load(x), guide, position));
            position = plus(fold, position, step);
            x += WIDE_LANES;
        }
    }
    for (int64_t at = 0; at < length; at += WIDE_LANES, position = plus(fold, position, step)) {
        dvec term = term_of(fold, dvec_load_first(x + at, min_i64(WIDE_LANES, length - at)), guide, position);
        totals[0] = joined(fold, totals[0],
                           WIDE_LANES > 1 ? DVEC_SELECT(lanes < length - at, term, start_of(fold)) : term);
    }
    return across_lanes(fold, fold.common ? joined(fold, totals[0], totals[1]) : totals[0]);
}

/* Takes a band of rows at a time across the whole width, so that memory is read as a few forward streams. */
ALWAYS_INLINE void fold_wide_columns(struct wide_fold fold, double *results, const double *x,
                                     const double *guides, const struct slab *slab) {
    enum { BAND = 8 };
    const int64_t length = slab->length, width = slab->width, stride = slab->stride;
    for (int64_t first = 0; first < length; first += BAND) {
        for (int64_t column = 0; column < width; column += WIDE_LANES) {
            int64_t lanes = min_i64(WIDE_LANES, width - column), end = min_i64(first + BAND, length);
            dvec total = first ? dvec_load_first(results + column, lanes) : start_of(fold);
            dvec guide = dvec_load_first(guides + column, lanes), position = repeated(fold, first);
            for (int64_t row = first; row < end; row++, position = plus(fold, position, repeated(fold, 1)))
                total =
                    joined(fold, total,
                           term_of(fold, dvec_load_first(x + row * stride + column, lanes), guide, position));
            dvec_store_first(results + column, total, lanes);
        }
    }
}

ALWAYS_INLINE void fold_wide_slab(struct wide_fold fold, double *results, const double *x,
                                  const double *guides, const struct slab *slab) {
    for (int64_t item = 0; item < slab->items; item++, results += slab->width, guides += slab->width) {
        if (slab->width > 1 || slab->stride != 1) {
            fold_wide_columns(fold, results, x + item * slab->item_stride, guides, slab);
            continue;
        }
        uint64_t guide;
        memcpy(&guide, guides, sizeof guide);
        dvec total =
            fold_wide_row(fold, x + item * slab->item_stride, (dvec)((uvec){0} + guide), slab->length);
        memcpy(results, &total, sizeof *results);
    }
}

static __attribute__((noinline)) void fold_any(orun_type type, enum fold kind, void *results, const void *x,
                                               const void *guides, const struct slab *slab) {
    fold_wide_slab((struct wide_fold){type, kind, false}, results, x, guides, slab);
}

#define WIDE_FOLD(name, type, kind, common)                                                       \
    static void name(void *results, const void *x, const void *guides, const struct slab *slab) { \
        if ((common) && WIDE_LANES > 1 && REACHED(fold_kind, VARIANT_BIT(kind)))                  \
            fold_wide_slab((struct wide_fold){type, kind, true}, results, x, guides, slab);       \
        else                                                                                      \
            fold_any(type, kind, results, x, guides, slab);                                       \
    }

WIDE_FOLD(real_sum, ORUN_FLOAT64, FOLD_SUM, true)
WIDE_FOLD(real_sum_abs, ORUN_FLOAT64, FOLD_SUM_ABS, true)
WIDE_FOLD(real_sum_square, ORUN_FLOAT64, FOLD_SUM_SQUARE, true)
WIDE_FOLD(real_product, ORUN_FLOAT64, FOLD_PRODUCT, false)
WIDE_FOLD(real_max, ORUN_FLOAT64, FOLD_MAX, true)
WIDE_FOLD(real_min, ORUN_FLOAT64, FOLD_MIN, true)
WIDE_FOLD(real_sum_exp, ORUN_FLOAT64, FOLD_SUM_EXP, false)
WIDE_FOLD(real_first, ORUN_FLOAT64, FOLD_FIRST, true)
WIDE_FOLD(real_last, ORUN_FLOAT64, FOLD_LAST, false)

/* These serve both signs. */
WIDE_FOLD(integer_sum, ORUN_INT64, FOLD_SUM, true)
WIDE_FOLD(integer_sum_square, ORUN_INT64, FOLD_SUM_SQUARE, false)
WIDE_FOLD(integer_product, ORUN_INT64, FOLD_PRODUCT, false)
WIDE_FOLD(integer_first, ORUN_INT64, FOLD_FIRST, true)
WIDE_FOLD(integer_last, ORUN_INT64, FOLD_LAST, false)

WIDE_FOLD(signed_sum_abs, ORUN_INT64, FOLD_SUM_ABS, false)
WIDE_FOLD(signed_max, ORUN_INT64, FOLD_MAX, true)
WIDE_FOLD(signed_min, ORUN_INT64, FOLD_MIN, true)
WIDE_FOLD(unsigned_max, ORUN_UINT64, FOLD_MAX, false)
WIDE_FOLD(unsigned_min, ORUN_UINT64, FOLD_MIN, false)

static void real_finish(enum finish finish, void *results, int64_t count, int64_t divisor) {
    double *x = results;
    for (int64_t i = 0; finish == FINISH_DIVIDE && i < count; i++)
        x[i] /= (double)divisor;
    for (int64_t i = 0; finish != FINISH_DIVIDE && i < count; i++)
        x[i] = finish == FINISH_ROOT ? sqrt(x[i]) : log(x[i]);
}

static bool real_undo_exp(void *sums, const void *guides, int64_t count) {
    double *x = sums;
    bool safe = true;
    for (int64_t i = 0; i < count; i++) {
        safe &= x[i] > 0x1p-512 && x[i] < INFINITY;
        x[i] = log(x[i]) + ((const double *)guides)[i];
    }
    return safe;
}

static void signed_divide(enum finish finish, void *results, int64_t count, int64_t divisor) {
    (void)finish;
    for (int64_t i = 0; i < count; i++)
        ((int64_t *)results)[i] /= divisor;
}

static void unsigned_divide(enum finish finish, void *results, int64_t count, int64_t divisor) {
    (void)finish;
    for (int64_t i = 0; i < count; i++)
        ((uint64_t *)results)[i] /= (uint64_t)divisor;
}

static const struct reduce_functions real_folds = {
    .folds = {real_sum, real_sum_abs, real_sum_square, real_product, real_max, real_min, real_sum_exp,
              real_first, real_last},
    .finish = real_finish,
    .undo_exp = real_undo_exp,
};

static const struct reduce_functions signed_folds = {
    .folds = {integer_sum, signed_sum_abs, integer_sum_square, integer_product, signed_max, signed_min, NULL,
              integer_first, integer_last},
    .finish = signed_divide,
};

static const struct reduce_functions unsigned_folds = {
    .folds = {integer_sum, integer_sum, integer_sum_square, integer_product, unsigned_max, unsigned_min, NULL,
              integer_first, integer_last},
    .finish = unsigned_divide,
};

const struct reduce_wide_functions FOR_ISA(reduce_wide) = {
    IF_REACHED(fold_type, ORUN_FLOAT64, &real_folds), IF_REACHED(fold_type, ORUN_INT64, &signed_folds),
    IF_REACHED(fold_type, ORUN_UINT64, &unsigned_folds)};
