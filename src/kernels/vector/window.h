/* The arithmetic that the two kinds of window kernel share. */
#ifndef KERNELS_VECTOR_WINDOW_H
#define KERNELS_VECTOR_WINDOW_H

#include "kernels/vector/bounds.h"
#include "kernels/window.h"

ALWAYS_INLINE vec window_initial(enum window_op op, const float *bias, int64_t channel, bool whole,
                                 vec_part part) {
    if (op == WINDOW_WEIGHTED && bias)
        return vec_load_if(bias + channel, whole, part);
    return vec_set(op == WINDOW_MAX ? -INFINITY : 0);
}

ALWAYS_INLINE vec window_combine(enum window_op op, vec sum, vec x, vec weight) {
    if (op == WINDOW_MAX)
        return vec_select(vec_either_nan(x, x), x, vec_max(x, sum));
    return op == WINDOW_WEIGHTED ? vec_fma(x, weight, sum) : vec_add(sum, x);
}

#endif
