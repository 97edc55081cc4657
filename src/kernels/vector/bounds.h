/* The part of an activation that a kernel applies in registers. */
#ifndef KERNELS_VECTOR_BOUNDS_H
#define KERNELS_VECTOR_BOUNDS_H

#include "kernels/activation.h"
#include "kernels/simd/simd.h"

#include <math.h>

struct bounds {
    vec low, high;
};

ALWAYS_INLINE struct bounds bounds_of(struct activation activation) {
    bool clamps = activation.op == VECTOR_CLAMP;
    return (struct bounds){vec_set(clamps ? activation.alpha : -INFINITY),
                           vec_set(clamps ? activation.beta : INFINITY)};
}

#endif
