/* Walks the rows of a resampled image. Each is blended from rows of the input, then along itself, while it is
 * in the cache. */
#include "kernels/resample.h"

#include <string.h>

ALWAYS_INLINE void pick_blocks(char *to, const char *from, const struct span *spans, int64_t count,
                               int64_t size, int64_t pitch) {
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * pitch, from + spans[i].first * size, (size_t)size);
}

static void pick(char *to, const char *from, const struct span *spans, const struct resample_parameters *p) {
    if (p->inner == 1)
        pick_blocks(to, from, spans, p->columns.to, 1, p->pitch);
    else if (p->inner == 4)
        pick_blocks(to, from, spans, p->columns.to, 4, p->pitch);
    else
        pick_blocks(to, from, spans, p->columns.to, p->inner, p->pitch);
}

KERNEL(resample_nearest) {
    const struct resample_parameters *parameters = task->parameters;
    const struct span *rows = task->buffers[RESAMPLE_ROW_SPANS];
    int64_t from_row = parameters->columns.from * parameters->inner,
            to_row = parameters->columns.to * parameters->pitch;
    int64_t image = task->begin / parameters->rows.to, row = task->begin % parameters->rows.to, previous = -1;
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        char *to = (char *)task->buffers[RESAMPLE_Y] + unit * to_row;
        int64_t source = image * parameters->rows.from + rows[row].first;
        if (source == previous && parameters->pitch == parameters->inner)
            memcpy(to, to - to_row, (size_t)to_row);
        else
            pick(to, (const char *)task->buffers[RESAMPLE_X] + source * from_row,
                 task->buffers[RESAMPLE_COLUMN_SPANS], parameters);
        previous = source;
        if (++row == parameters->rows.to) {
            row = 0;
            image++;
        }
    }
    return FAULT_NONE;
}

static void blend_float64(void *to, const void *from, struct blend blend) {
    for (int64_t i = 0; i < blend.count; i++) {
        const double *source = (const double *)from + blend.spans[i].first * blend.inner;
        const double *weights = (const double *)blend.weights + i * blend.taps;
        for (int64_t at = 0; at < blend.inner; at++) {
            double sum = weights[0] * source[at];
            for (int64_t tap = 1; tap < blend.spans[i].count; tap++)
                sum += weights[tap] * source[tap * blend.inner + at];
            ((double *)to)[i * blend.pitch + at] = sum;
        }
    }
}

static struct blend along_row(const struct task *task, int64_t pitch) {
    const struct resample_parameters *p = task->parameters;
    return (struct blend){task->buffers[RESAMPLE_COLUMN_SPANS],
                          task->buffers[RESAMPLE_COLUMN_WEIGHTS],
                          p->columns.to,
                          p->columns.taps,
                          p->inner,
                          pitch};
}

static enum fault blend_rows(const struct task *task, blend_function *blend, int64_t size) {
    const struct resample_parameters *parameters = task->parameters;
    const struct resampled_axis *rows = &parameters->rows, *columns = &parameters->columns;
    const struct span *spans = task->buffers[RESAMPLE_ROW_SPANS];
    const char *weights = task->buffers[RESAMPLE_ROW_WEIGHTS];
    struct blend along = along_row(task, parameters->pitch);
    int64_t width = columns->from * parameters->inner, image = task->begin / rows->to,
            row = task->begin % rows->to;
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        const char *from = (const char *)task->buffers[RESAMPLE_X] + image * rows->from * width * size;
        if (spans[row].count == 1) { /* whose weight is 1 */
            from += spans[row].first * width * size;
        } else {
            blend(task->scratch, from,
                  (struct blend){spans + row, weights + row * rows->taps * size, 1, 0, width, width});
            from = task->scratch;
        }
        blend((char *)task->buffers[RESAMPLE_Y] + unit * columns->to * parameters->pitch * size, from, along);
        if (++row == rows->to) {
            row = 0;
            image++;
        }
    }
    return FAULT_NONE;
}

KERNEL(resample_float32) {
    return blend_rows(task, task->isa->resample->blend, sizeof(float));
}

KERNEL(resample_float64) {
    return blend_rows(task, blend_float64, sizeof(double));
}

/* Neighbours in y that have one divisor are rounded together. */
static void round_row(const struct task *task, uint8_t *y, const float *sums, int64_t row) {
    const struct resample_parameters *p = task->parameters;
    const float *down = task->buffers[RESAMPLE_ROW_DIVISORS],
                *across = task->buffers[RESAMPLE_COLUMN_DIVISORS];
    for (int64_t first = 0, end = 1; first < p->columns.to; first = end++) {
        while (p->pitch == p->inner && end < p->columns.to && (!across || across[end] == across[first]))
            end++;
        task->isa->resample->round_to_bytes(y + first * p->pitch, sums + first * p->inner,
                                            (end - first) * p->inner, p->recoding,
                                            across ? down[row] * across[first] : 1);
    }
}

KERNEL(resample_bytes) {
    const struct resample_parameters *p = task->parameters;
    const struct span *spans = task->buffers[RESAMPLE_ROW_SPANS];
    const float *weights = task->buffers[RESAMPLE_ROW_WEIGHTS];
    int64_t width = p->columns.from * p->inner;
    float *line = task->scratch, *sums = line + byte_row_floats(width);
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        int64_t row = unit % p->rows.to;
        const uint8_t *image =
            (const uint8_t *)task->buffers[RESAMPLE_X] + unit / p->rows.to * p->rows.from * width;
        task->isa->resample->blend_bytes(
            line, image, (struct blend){spans + row, weights + row * p->rows.taps, .inner = width},
            p->recoding.x_zero);
        task->isa->resample->blend(sums, line, along_row(task, p->inner));
        round_row(task, (uint8_t *)task->buffers[RESAMPLE_Y] + unit * p->columns.to * p->pitch, sums, row);
    }
    return FAULT_NONE;
}
