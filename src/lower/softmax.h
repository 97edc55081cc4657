/* Softmax, and the other steps that scale a tensor by statistics over some of its axes. */
#ifndef LOWER_SOFTMAX_H
#define LOWER_SOFTMAX_H

#include "kernels/normalize.h"
#include "lower/lower.h"

struct normalize_request {
    enum normalization kind;
    const struct view *x;
    unsigned axes;      /* as a set of bits */
    orun_type computed; /* float32 or float64; the default is the narrower that holds x */

    /* The rest are optional, and are for NORMALIZE_STANDARD and NORMALIZE_RMS. */
    float epsilon, margin;
    const struct view *scale, *bias;        /* broadcast to x; a bias needs a scale */
    struct view *mean, *variance, *inverse; /* results, with a size of 1 on the axes */
};

/* The results have the computed type, and x's layout where that suits the vectors. */
struct view lower_normalize(struct lowering *lower, const struct normalize_request *request);

/* The result is float64 if x is, and otherwise float32. */
struct view lower_softmax(struct lowering *lower, const struct view *x, int axis);

/* x * scale + bias in the type of x, for any type of float. Both are broadcast to x, and `bias` may be NULL.
 */
struct view lower_affine(struct lowering *lower, const struct view *x, const struct view *scale,
                         const struct view *bias);

/* The set of the axes in [first, end). */
static inline unsigned axes_between(int first, int end) {
    return (1U << end) - (1U << first);
}

#endif
