/* Hands the tiles of a tensor to the loops that quantize and dequantize. */
#include "ops/quantize/runs_kernel.h"

#include "kernels/integer.h"

KERNEL(recode_runs) {
    const struct runs_parameters *p = task->parameters;
    const struct loop *loop = &p->loop;
    struct cursor at;
    cursor_seek(&at, loop, task->begin);
    for (int64_t unit = task->begin; unit < task->end; unit++, cursor_next(&at, loop)) {
        struct runs runs = {(float *)task->buffers[RUN_REALS] + at.offsets[RUN_REALS],
                            (uint8_t *)task->buffers[RUN_BYTES] + at.offsets[RUN_BYTES],
                            (const float *)task->buffers[RUN_SCALES] + at.offsets[RUN_SCALES],
                            (const uint8_t *)task->buffers[RUN_ZEROS] + at.offsets[RUN_ZEROS],
                            cursor_extent(&at, loop, loop->rank - 2),
                            cursor_extent(&at, loop, loop->rank - 1),
                            loop->axes[loop->rank - 2].strides,
                            p->has_sign ? 0x80 : 0,
                            loop->axes[loop->rank - 1].strides[RUN_SCALES] != 0};
        (p->quantizes ? task->isa->integer->quantize : task->isa->integer->dequantize)(&runs);
    }
    return FAULT_NONE;
}
