/* What the loops of reduce.c are made from. A fold is an identity, a term for each element, and a way to
 * combine terms. It is always a constant, so that each loop is compiled for one. */
#ifndef KERNELS_VECTOR_FOLD_H
#define KERNELS_VECTOR_FOLD_H

#include "kernels/reduce.h"
#include "kernels/simd/math.h"

#include <float.h>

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

/* first, first + 1... in the lanes. */
ALWAYS_INLINE vec positions_from(int64_t first) {
    static const float lanes[MAX_LANES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vec_add(vec_set((float)first), vec_load(lanes));
}

ALWAYS_INLINE vec_mask lanes_below(int64_t count) {
    return vec_less(positions_from(0), vec_set((float)count));
}

/* The terms of a row's last `count` elements, which is 1 to LANES, and the identity in the other lanes. */
ALWAYS_INLINE vec last_terms(enum fold fold, const float *x, int64_t count, vec guide, vec position) {
    vec terms = term(fold, vec_load_part(x, vec_first(count)), guide, position);
    return vec_select(lanes_below(count), terms, identity(fold));
}

/* Combines neighbouring lanes of `count` vectors, laid end to end, until one vector is left. */
ALWAYS_INLINE vec fold_lanes(enum fold fold, const vec *vectors, int count) {
    vec tree[2 * MAX_LANES];
    UNROLLED_FOR (i, count)
        tree[i] = vectors[i];
    UNROLLED_FOR (i, count - 1)
        tree[count + i] =
            combine(fold, vec_evens(tree[2 * i], tree[2 * i + 1]), vec_odds(tree[2 * i], tree[2 * i + 1]));
    return tree[2 * count - 2];
}

#endif
