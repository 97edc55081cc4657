/* The range of DynamicQuantizeLinear. */
#include "ops/quantize/dynamic_kernel.h"

#include "kernels/integer.h"
#include "kernels/quantized.h"

KERNEL(find_ranges) {
    int64_t count = *(const int64_t *)task->parameters;
    for (int64_t unit = task->begin; unit < task->end; unit++)
        task->isa->integer->range((float *)task->buffers[1] + 2 * unit,
                                  (const float *)task->buffers[0] + unit * RANGE_UNIT,
                                  min_i64(RANGE_UNIT, count - unit * RANGE_UNIT));
    return FAULT_NONE;
}

KERNEL(fit_range) {
    float ends[2], *scale = task->buffers[1];
    task->isa->integer->range(ends, task->buffers[0], *(const int64_t *)task->parameters);
    *scale = ends[1] - ends[0] == 0 ? 1 : (ends[1] - ends[0]) / UINT8_MAX;
    *(uint8_t *)task->buffers[2] = (uint8_t)quantized(-ends[0] / *scale, 0, 0, UINT8_MAX);
    return FAULT_NONE;
}
