/* Sums bytes in 16 bits for as long as those hold them, and then in floats. */
#include "ops/quantize/average_kernel.h"

#include "kernels/isa.h"

enum { TOGETHER = 4, STRETCH = 256 /* pixels */ };

static void add_stretch(float *restrict totals, const uint8_t *x, int64_t pixels, int64_t count,
                        int64_t stride, float zero) {
    uint16_t sums[AVERAGE_UNIT] = {0};
    int64_t pixel = 0;
    for (; pixel + TOGETHER <= pixels; pixel += TOGETHER, x += TOGETHER * stride)
        for (int64_t i = 0; i < count; i++)
            sums[i] += (uint16_t)(x[i] + x[stride + i] + x[2 * stride + i] + x[3 * stride + i]);
    for (; pixel < pixels; pixel++, x += stride)
        for (int64_t i = 0; i < count; i++)
            sums[i] += x[i];
    for (int64_t i = 0; i < count; i++)
        totals[i] += (float)sums[i] - zero * (float)pixels;
}

KERNEL(average_pixels) {
    const struct average_parameters *p = task->parameters;
    int64_t across = divide_up(p->channels, AVERAGE_UNIT);
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        int64_t image = unit / across, first = unit % across * AVERAGE_UNIT,
                count = min_i64(AVERAGE_UNIT, p->channels - first);
        const uint8_t *x = (const uint8_t *)task->buffers[1] + image * p->pixels * p->channels + first;
        float totals[AVERAGE_UNIT] = {0};
        for (int64_t pixel = 0; pixel < p->pixels; pixel += STRETCH)
            add_stretch(totals, x + pixel * p->channels, min_i64(STRETCH, p->pixels - pixel), count,
                        p->channels, p->recoding.x_zero);
        task->isa->resample->round_to_bytes((uint8_t *)task->buffers[0] + image * p->channels + first, totals,
                                            count, p->recoding, (float)p->pixels);
    }
    return FAULT_NONE;
}
