/* Walks the rows of a resampled image. Each is blended from rows of the input, then along itself, while it is
 * in the cache. */
#include "kernels/resample.h"

#include "kernels/copy.h"
#include "kernels/planar.h"

#include <string.h>

ALWAYS_INLINE void pick_blocks(char *to, const char *from, const struct span *spans, int64_t count,
                               int64_t size, int64_t pitch) {
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * pitch, from + spans[i].first * size, (size_t)size);
}

static void pick_pixels(const struct task *task, char *to, const char *from) {
    const struct resample_parameters *p = task->parameters;
    const struct span *spans = task->buffers[RESAMPLE_COLUMN_SPANS];
    if (p->inner == 1)
        pick_blocks(to, from, spans, p->columns.to, 1, p->pitch);
    else if (p->inner == 2)
        pick_blocks(to, from, spans, p->columns.to, 2, p->pitch);
    else if (p->inner == 3)
        pick_blocks(to, from, spans, p->columns.to, 3, p->pitch);
    else if (p->inner == 4)
        pick_blocks(to, from, spans, p->columns.to, 4, p->pitch);
    else if (p->inner == 8)
        pick_blocks(to, from, spans, p->columns.to, 8, p->pitch);
    else if (p->inner == 12)
        pick_blocks(to, from, spans, p->columns.to, 12, p->pitch);
    else
        pick_blocks(to, from, spans, p->columns.to, p->inner, p->pitch);
}

/* Makes a row of the output, and the `repeats` after it, which are the same. */
typedef void row_picker(const struct task *task, char *to, const char *from, int64_t repeats);

static void pick_and_repeat(const struct task *task, char *to, const char *from, int64_t repeats) {
    const struct resample_parameters *p = task->parameters;
    int64_t bytes = p->columns.to * p->inner;
    pick_pixels(task, to, from);
    for (int64_t i = 1; i <= repeats; i++)
        memcpy(to + i * bytes, to, (size_t)bytes);
}

static void pick_words(const struct task *task, char *to, const char *from, int64_t repeats) {
    const struct resample_parameters *p = task->parameters;
    int64_t words = p->inner / (int64_t)sizeof(float);
    task->isa->planar->pick((void *)to, (const void *)from, task->buffers[RESAMPLE_COLUMN_WEIGHTS],
                            p->columns.to * words, p->columns.from * words, repeats);
}

ALWAYS_INLINE enum fault pick_rows(const struct task *task, row_picker *pick) {
    const struct resample_parameters *p = task->parameters;
    const struct span *rows = task->buffers[RESAMPLE_ROW_SPANS];
    int64_t from_row = p->columns.from * p->inner, to_row = p->columns.to * p->pitch;
    int64_t image = task->begin / p->rows.to, row = task->begin % p->rows.to;
    for (int64_t unit = task->begin, count; unit < task->end; unit += count) {
        int64_t most = p->pitch == p->inner ? min_i64(task->end - unit, p->rows.to - row) : 1;
        for (count = 1; count < most && rows[row + count].first == rows[row].first;)
            count++;
        pick(task, (char *)task->buffers[RESAMPLE_Y] + unit * to_row,
             (const char *)task->buffers[RESAMPLE_X] + (image * p->rows.from + rows[row].first) * from_row,
             count - 1);
        row += count;
        if (row == p->rows.to) {
            row = 0;
            image++;
        }
    }
    return FAULT_NONE;
}

KERNEL(resample_nearest) {
    return pick_rows(task, pick_and_repeat);
}

KERNEL(resample_words) {
    return pick_rows(task, pick_words);
}

ALWAYS_INLINE void blend_doubles(double *restrict to, const double *from, struct blend blend, int64_t inner) {
    const double *weights = blend.weights;
    for (int64_t i = 0; i < blend.count; i++, to += blend.pitch, weights += blend.taps) {
        const double *source = from + blend.spans[i].first * inner;
        if (inner == 1 && blend.spans[i].count == 2) {
            *to = weights[0] * source[0] + weights[1] * source[1];
            continue;
        }
        for (int64_t at = 0; at < inner; at++)
            to[at] = weights[0] * source[at];
        for (int64_t tap = 1; tap < blend.spans[i].count; tap++)
            for (int64_t at = 0; at < inner; at++)
                to[at] += weights[tap] * source[tap * inner + at];
    }
}

static void blend_float64(void *to, const void *from, struct blend blend) {
    if (blend.inner == 1)
        blend_doubles(to, from, blend, 1);
    else
        blend_doubles(to, from, blend, blend.inner);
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

/* Blends the rows of the input that one of the output draws on. */
static void blend_down(const struct task *task, float *line, int64_t index, bool bytes) {
    const struct resample_parameters *p = task->parameters;
    int64_t width = p->columns.from * p->inner, row = index % p->rows.to;
    int64_t image = index / p->rows.to * p->rows.from * width;
    struct blend down = {(const struct span *)task->buffers[RESAMPLE_ROW_SPANS] + row,
                         (const float *)task->buffers[RESAMPLE_ROW_WEIGHTS] + row * p->rows.taps,
                         1,
                         0,
                         width,
                         width};
    if (bytes)
        task->isa->resample->blend_bytes(line, (const uint8_t *)task->buffers[RESAMPLE_X] + image, down,
                                         p->recoding.x_zero);
    else
        task->isa->resample->blend(line, (const float *)task->buffers[RESAMPLE_X] + image, down);
}

KERNEL(resample_bytes) {
    const struct resample_parameters *p = task->parameters;
    float *line = task->scratch, *sums = line + byte_row_floats(p->columns.from * p->inner);
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        blend_down(task, line, unit, true);
        task->isa->resample->blend(sums, line, along_row(task, p->inner));
        round_row(task, (uint8_t *)task->buffers[RESAMPLE_Y] + unit * p->columns.to * p->pitch, sums,
                  unit % p->rows.to);
    }
    return FAULT_NONE;
}

static enum fault blend_abreast(const struct task *task, bool bytes) {
    const struct resample_parameters *p = task->parameters;
    const struct isa *isa = task->isa;
    const int64_t lanes = isa->lanes, from = p->columns.from * p->inner, to = p->columns.to * p->inner;
    const int64_t from_pitch = byte_row_floats(from), to_pitch = byte_row_floats(to);
    float *lines = task->scratch, *turned = lines + lanes * from_pitch,
          *blended = turned + lanes * from_pitch, *sums = blended + lanes * to_pitch;
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        int64_t first = unit * lanes, rows = min_i64(lanes, p->row_count - first);
        for (int64_t row = 0; row < rows; row++)
            blend_down(task, lines + row * from_pitch, first + row, bytes);
        copy_plane(isa, turned, lines, &(struct plane){from, rows, rows, 1, 1, from_pitch}, sizeof(float));
        struct blend along = along_row(task, rows * p->inner);
        along.inner *= rows;
        isa->resample->blend(blended, turned, along);
        copy_plane(isa, bytes ? sums : (float *)task->buffers[RESAMPLE_Y] + first * to, blended,
                   &(struct plane){rows, to, to, 1, 1, rows}, sizeof(float));
        if (bytes)
            isa->resample->round_to_bytes((uint8_t *)task->buffers[RESAMPLE_Y] + first * to, sums, rows * to,
                                          p->recoding, 1);
    }
    return FAULT_NONE;
}

KERNEL(resample_float32_abreast) {
    return blend_abreast(task, false);
}

KERNEL(resample_bytes_abreast) {
    return blend_abreast(task, true);
}
