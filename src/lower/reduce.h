/* Reductions, for any operator to use. */
#ifndef LOWER_REDUCE_H
#define LOWER_REDUCE_H

#include "lower/lower.h"

enum reducer {
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_PROD,
    REDUCE_MAX,
    REDUCE_MIN,
    REDUCE_L1,
    REDUCE_L2,
    REDUCE_SUM_SQUARE,
    REDUCE_LOG_SUM,
    REDUCE_LOG_SUM_EXP,
    /* These give a position along one axis, which must not be empty. NaN beats every number. */
    REDUCE_FIRST_MAX,
    REDUCE_LAST_MAX,
    REDUCE_FIRST_MIN,
    REDUCE_LAST_MIN
};

/* Reduces the axes whose bits are set, and keeps them with size 1. `x` may have any strides and any real
 * type. The result has the layout of `x`, and the type that was computed in: float32 for float32 and the
 * narrower floats, and for others one that lower_as_type turns into the answer. An empty axis gives the
 * reducer's identity, or for a mean NaN. */
struct view lower_reduce(struct lowering *lower, enum reducer reducer, const struct view *x, unsigned axes);

#endif
