/* The loop of AffineGrid. */
#include "ops/image/affine_grid_kernel.h"

#include "kernels/real.h"

enum { BATCH = 12 /* elements, which are whole points of either rank */ };

/* What each element of a batch is made from. */
struct affine_terms {
    double offsets[BATCH], factors[BATCH];
    double columns[BATCH]; /* counted from the batch's first */
};

ALWAYS_INLINE double affine_element(const struct affine_terms *terms, struct grid_axis axis, double x,
                                    int64_t i) {
    return terms->offsets[i] + terms->factors[i] * (axis.first + (x + terms->columns[i]) * axis.step);
}

static void fill_row(void *grid, int64_t at, const struct affine_terms *terms,
                     const struct affine_grid_parameters *p) {
    struct grid_axis axis = p->axes[0];
    int64_t end = at + axis.size * p->rank, points = p->rank == 2 ? BATCH / 2 : BATCH / 3, x = 0;
    for (; !p->wide && at + BATCH <= end; at += BATCH, x += points)
        for (int i = 0; i < BATCH; i++)
            ((float *)grid)[at + i] = (float)affine_element(terms, axis, (double)x, i);
    for (; at < end; at += BATCH, x += points)
        for (int64_t i = 0; i < min_i64(BATCH, end - at); i++)
            real_store(grid, at + i, affine_element(terms, axis, (double)x, i), p->wide);
}

KERNEL(affine_grid) {
    const struct affine_grid_parameters *parameters = task->parameters;
    const struct grid_axis *axes = parameters->axes;
    int rank = parameters->rank;
    for (int64_t row = task->begin; row < task->end; row++) {
        struct affine_terms terms;
        double point[3];
        int64_t rest = row;
        for (int axis = 1; axis < rank; rest /= axes[axis++].size)
            point[axis] = axes[axis].first + (double)(rest % axes[axis].size) * axes[axis].step;
        for (int result = 0; result < rank; result++) {
            const double *factors = (const double *)task->buffers[1] + (rest * rank + result) * (rank + 1);
            double offset = factors[rank];
            for (int axis = 1; axis < rank; axis++)
                offset += factors[axis] * point[axis];
            for (int i = result, column = 0; i < BATCH; i += rank, column++) {
                terms.offsets[i] = offset;
                terms.factors[i] = factors[0];
                terms.columns[i] = column;
            }
        }
        fill_row(task->buffers[0], row * axes[0].size * rank, &terms, parameters);
    }
    return FAULT_NONE;
}
