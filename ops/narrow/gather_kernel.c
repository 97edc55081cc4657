/* The loops of GatherBlockQuantized. */
#include "ops/narrow/gather_kernel.h"

#include "kernels/minifloat.h"
#include "kernels/narrow.h"

enum { Y, CODES, INDICES, SCALES, ZEROS };

static float scale_at(const void *scales, int64_t index, orun_type type) {
    if (type == ORUN_FLOAT32)
        return ((const float *)scales)[index];
    uint16_t code = ((const uint16_t *)scales)[index];
    return type == ORUN_FLOAT16 ? minifloat_decode(FLOAT16_FORMAT, code) : bfloat16_decode(code);
}

static int32_t unsigned_code(const struct block_gather_parameters *p, const void *codes, int64_t index,
                             int bits) {
    return (int32_t)((narrow_code(codes, index, bits) ^ p->flip) & p->mask);
}

/* Goes by runs along the last axis, in which the scale is either one, or the next for each element. */
static void dequantize(const struct task *task, float *y, int64_t at, int64_t end) {
    const struct block_gather_parameters *p = task->parameters;
    const void *zeros = task->buffers[ZEROS];
    int64_t blocks = divide_up(p->length, p->block);
    while (at < end) {
        int64_t position = at / p->inner % p->length, outer = at / p->inner / p->length;
        int64_t scale = (outer * blocks + position / p->block) * p->inner + at % p->inner;
        int64_t zero = scale / p->scale_row * p->zero_row + scale % p->scale_row;
        int64_t scale_count = p->inner == 1 ? 1 : p->scale_row - scale % p->scale_row;
        int64_t shared = p->inner == 1 ? min_i64(p->block - position % p->block, p->length - position) : 1;
        for (int64_t i = 0; i < scale_count && at < end; i++) {
            float factor = scale_at(task->buffers[SCALES], scale + i, p->scale_type);
            int32_t shift =
                zeros ? unsigned_code(p, zeros, zero + i, p->zero_bits) : (int32_t)p->uniform_zero;
            for (int64_t stop = min_i64(at + shared, end); at < stop; at++)
                *y++ = (float)(unsigned_code(p, task->buffers[CODES], at, p->code_bits) - shift) * factor;
        }
    }
}

KERNEL(gather_blocks) {
    const struct block_gather_parameters *p = task->parameters;
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        float *y = (float *)task->buffers[Y] + unit * p->slice;
        int64_t index = ((const int64_t *)task->buffers[INDICES])[unit % p->index_count];
        index += index < 0 ? p->size : 0;
        if (index < 0 || index >= p->size) {
            memset(y, 0, (size_t)p->slice * sizeof *y);
            continue;
        }
        int64_t start = (unit / p->index_count * p->size + index) * p->slice;
        dequantize(task, y, start, start + p->slice);
    }
    return FAULT_NONE;
}

KERNEL(pack_nibbles) {
    const int64_t *count = task->parameters;
    uint8_t *restrict bytes = task->buffers[0];
    const uint8_t *elements = task->buffers[1];
    int64_t i = task->begin;
    for (int64_t whole = min_i64(task->end, *count / 2); i < whole; i++)
        bytes[i] = (uint8_t)((elements[2 * i] & 15) | elements[2 * i + 1] << 4);
    if (i < task->end)
        bytes[i] = elements[2 * i] & 15;
    return FAULT_NONE;
}
