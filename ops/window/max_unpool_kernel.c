/* The loop of MaxUnpool. */
#include "ops/window/max_unpool_kernel.h"

#include <string.h>

/* Whether each index is in its own window, in images of these sizes. */
static bool could_be_pooled(const struct unpool_parameters *p, const int64_t *indices, const int64_t *sizes) {
    for (int64_t i = 0; i < p->inputs; i++) {
        int64_t index = indices[i], window = i;
        for (int axis = p->rank - 1; axis >= 0; axis--) {
            const struct window_axis *along = &p->axes[axis];
            int64_t tap = index % sizes[axis] - window_start(along, window % along->input);
            if (index < 0 || tap < 0 || tap >= along->kernel)
                return false;
            index /= sizes[axis];
            window /= along->input;
        }
        if (index != window)
            return false;
    }
    return true;
}

static int64_t implied_to_output(const struct unpool_parameters *p, int64_t index) {
    int64_t place = 0, stride = 1;
    for (int axis = p->rank - 1; axis >= 0; axis--) {
        place += index % p->implied[axis] * stride;
        index /= p->implied[axis];
        stride *= p->sizes[axis];
    }
    return place + index * stride;
}

ALWAYS_INLINE enum fault put_back(const struct task *task, bool older, size_t size) {
    const struct unpool_parameters *p = task->parameters;
    const int64_t *indices = task->buffers[2], inputs = p->inputs, outputs = p->outputs;
    const char *x = task->buffers[1];
    char *y = task->buffers[0];
    for (int64_t i = 0; i < inputs; i++) {
        int64_t place = older ? implied_to_output(p, indices[i]) : indices[i];
        if ((uint64_t)place >= (uint64_t)outputs)
            return FAULT_INDEX;
        memcpy(y + (size_t)place * size, x + (size_t)i * size, size);
    }
    return FAULT_NONE;
}

KERNEL(unpool) {
    const struct unpool_parameters *p = task->parameters;
    const int64_t *indices = task->buffers[2];
    if (p->larger && could_be_pooled(p, indices, p->implied) && !could_be_pooled(p, indices, p->sizes))
        return put_back(task, true, p->wide ? sizeof(double) : sizeof(float));
    return p->wide ? put_back(task, false, sizeof(double)) : put_back(task, false, sizeof(float));
}
