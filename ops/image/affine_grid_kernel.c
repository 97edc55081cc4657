/* The loop of AffineGrid. */
#include "ops/image/affine_grid_kernel.h"

#include "kernels/real.h"

KERNEL(affine_grid) {
    const struct affine_grid_parameters *parameters = task->parameters;
    const struct grid_axis *axes = parameters->axes;
    int rank = parameters->rank;
    for (int64_t row = task->begin; row < task->end; row++) {
        double point[3];
        int64_t rest = row;
        for (int axis = 1; axis < rank; rest /= axes[axis++].size)
            point[axis] = axes[axis].first + (double)(rest % axes[axis].size) * axes[axis].step;
        for (int result = 0; result < rank; result++) {
            const double *factors = (const double *)task->buffers[1] + (rest * rank + result) * (rank + 1);
            double offset = factors[rank];
            for (int axis = 1; axis < rank; axis++)
                offset += factors[axis] * point[axis];
            for (int64_t x = 0; x < axes[0].size; x++)
                real_store(task->buffers[0], (row * axes[0].size + x) * rank + result,
                           offset + factors[0] * (axes[0].first + (double)x * axes[0].step),
                           parameters->wide);
        }
    }
    return FAULT_NONE;
}
