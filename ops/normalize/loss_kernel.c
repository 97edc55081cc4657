/* The loop of the two loss operators. */
#include "ops/normalize/loss_kernel.h"

#include "kernels/real.h"

KERNEL(likelihood_loss) {
    const struct loss_parameters *parameters = task->parameters;
    const int64_t *labels = task->buffers[2], *strides = parameters->strides;
    const double *weights = task->buffers[3];
    double *result = task->buffers[0], total_loss = 0, total_weight = 0;
    for (int64_t sample = 0; sample < parameters->batch; sample++) {
        for (int64_t position = 0; position < parameters->positions; position++) {
            int64_t label = *labels++;
            double loss = 0;
            if (!parameters->ignores || label != parameters->ignored) {
                if (label < 0 || label >= parameters->classes)
                    return FAULT_INDEX;
                int64_t at = sample * strides[0] + label * strides[1] + position * strides[2];
                double weight = weights ? weights[label] : 1;
                loss = -weight * real_load(task->buffers[1], at, parameters->wide);
                total_loss += loss;
                total_weight += weight;
            }
            if (parameters->reduction == LOSS_NONE)
                *result++ = loss;
        }
    }
    if (parameters->reduction != LOSS_NONE)
        *result = parameters->reduction == LOSS_MEAN ? total_loss / total_weight : total_loss;
    return FAULT_NONE;
}
