/* The loop of the two loss operators. */
#include "ops/normalize/loss_kernel.h"

#include "kernels/real.h"

/* `plain` says that x is float32, that there are no weights and that the loss is reduced. */
ALWAYS_INLINE enum fault add_losses(const struct task *task, bool plain) {
    const struct loss_parameters p = *(const struct loss_parameters *)task->parameters;
    const int64_t *labels = task->buffers[2], *strides = p.strides;
    const void *x = task->buffers[1];
    const double *weights = plain ? NULL : task->buffers[3];
    double *result = task->buffers[0], total_loss = 0, total_weight = 0;
    for (int64_t sample = 0; sample < p.batch; sample++) {
        for (int64_t position = 0; position < p.positions; position++) {
            int64_t label = *labels++;
            double loss = 0;
            if (!p.ignores || label != p.ignored) {
                if (label < 0 || label >= p.classes)
                    return FAULT_INDEX;
                int64_t at = sample * strides[0] + label * strides[1] + position * strides[2];
                double weight = weights ? weights[label] : 1;
                loss = -weight * real_load(x, at, !plain && p.wide);
                total_loss += loss;
                total_weight += weight;
            }
            if (!plain && p.reduction == LOSS_NONE)
                *result++ = loss;
        }
    }
    if (p.reduction != LOSS_NONE)
        *result = p.reduction == LOSS_MEAN ? total_loss / total_weight : total_loss;
    return FAULT_NONE;
}

KERNEL(likelihood_loss) {
    const struct loss_parameters *p = task->parameters;
    return !p->wide && !task->buffers[3] && p->reduction != LOSS_NONE ? add_losses(task, true)
                                                                      : add_losses(task, false);
}
