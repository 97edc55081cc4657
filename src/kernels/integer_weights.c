/* Packs the weights of an integer layer, and works out the terms that finish its sums. */
#include "kernels/integer.h"

#include <math.h>
#include <string.h>

/* For `count` weights of a column that lie side by side, in whole quads. Returns their sum. */
static uint32_t pack_quads(int8_t *to, const uint8_t *from, int64_t count, int64_t width, uint8_t flip) {
    uint32_t sum = 0;
    for (int64_t k = 0; k < count; k++)
        sum += (uint32_t)(int8_t)(from[k] ^ flip);
    for (int64_t k = 0; k < count; k += QUAD) {
        uint32_t quad;
        memcpy(&quad, from + k, QUAD);
        quad ^= flip * 0x01010101U;
        memcpy(to + k * width, &quad, QUAD);
    }
    return sum;
}

/* Returns the sum of the column. */
static uint32_t pack_column(int8_t *to, const uint8_t *from, const struct byte_packing *packing,
                            int64_t width) {
    const struct byte_packing p = *packing;
    uint32_t sum = 0;
    for (int64_t tap = 0; tap < p.taps; tap++, to += p.quads * width * QUAD) {
        for (int64_t piece = 0, k = 0; piece < p.pieces; piece++) {
            const uint8_t *stretch = from + tap * p.tap_stride + piece * p.pieces_stride;
            int64_t whole = p.pieces == 1 && p.piece_stride == 1 ? p.piece & -QUAD : 0;
            sum += pack_quads(to, stretch, whole, width, (uint8_t)p.flip);
            k += whole;
            for (int64_t i = whole; i < p.piece; i++, k++) {
                int8_t weight = (int8_t)(stretch[i * p.piece_stride] ^ p.flip);
                to[(k & -QUAD) * width + (k & (QUAD - 1))] = weight;
                sum += (uint32_t)weight;
            }
        }
    }
    return sum;
}

/* For `count` columns that lie side by side, and have one stretch each. */
static void pack_lines(const struct task *task, int8_t *restrict to, uint32_t *restrict sums,
                       const uint8_t *from, int64_t count, int64_t width) {
    const struct byte_packing p = *(const struct byte_packing *)task->parameters;
    const uint8_t flip = (uint8_t)p.flip;
    uint8_t padding[WIDEST_BYTE_PANEL], quads[QUAD * WIDEST_BYTE_PANEL];
    memset(padding, flip, sizeof padding);
    memset(sums, 0, (size_t)count * sizeof *sums);
    for (int64_t k = 0; k < p.piece; k += QUAD, to += width * QUAD) {
        const uint8_t *lines[QUAD];
        for (int line = 0; line < QUAD; line++)
            lines[line] = k + line < p.piece ? from + (k + line) * p.piece_stride : padding;
        task->isa->integer->interleave_lines(quads, lines, count);
        for (int64_t i = 0; i < count * QUAD; i++)
            to[i] = (int8_t)(quads[i] ^ flip);
        for (int64_t i = 0; i < count; i++)
            sums[i] += (uint32_t)((int8_t)(lines[0][i] ^ flip) + (int8_t)(lines[1][i] ^ flip) +
                                  (int8_t)(lines[2][i] ^ flip) + (int8_t)(lines[3][i] ^ flip));
    }
}

KERNEL(pack_bytes) {
    const struct byte_packing *p = task->parameters;
    const uint8_t *weights = task->buffers[1];
    int8_t *packed = task->buffers[0];
    uint32_t *sums = (uint32_t *)(packed + p->groups * p->group_bytes);
    int64_t panel = byte_panel(task->isa), lanes = task->isa->lanes, column_bytes = p->taps * p->quads * QUAD;
    int64_t panels = divide_up(p->columns * p->copies, panel);
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        int64_t group = unit / panels, first = unit % panels * panel;
        int64_t count = min_i64(panel, p->columns * p->copies - first),
                width = divide_up(count, lanes) * lanes;
        int8_t *to = packed + group * p->group_bytes + first * column_bytes;
        memset(to, 0, (size_t)(width * column_bytes));
        if (p->column_stride == 1 && p->taps * p->pieces * p->copies == 1) {
            int64_t column = group * p->columns + first;
            pack_lines(task, to, sums + column, weights + column, count, width);
            continue;
        }
        for (int64_t i = 0; i < count; i++) {
            int64_t column = group * p->columns + (first + i) % p->columns;
            sums[column] = pack_column(to + i * QUAD, weights + column * p->column_stride, p, width);
        }
    }
    return FAULT_NONE;
}

enum { TERMS, SUMS, X_SCALE, X_ZERO, W_SCALE, W_ZERO, Y_SCALE, Y_ZERO, SUM_BIAS, BIAS };

static const void *or_else(const void *given, const void *fallback) {
    return given ? given : fallback;
}

static float quantized_bound(float bound, float scale, int32_t zero, float otherwise) {
    return isinf(bound) ? otherwise : fminf(fmaxf(rintf(bound / scale) + (float)zero, 0), UINT8_MAX);
}

KERNEL(work_out_terms) {
    static const float one = 1, no_bias = 0;
    static const uint32_t zero = 0;
    const struct terms_parameters p = *(const struct terms_parameters *)task->parameters;
    void *const *buffers = task->buffers;
    float x_scale = *(const float *)or_else(buffers[X_SCALE], &one);
    float y_scale = *(const float *)or_else(buffers[Y_SCALE], &one);
    struct layer_terms *terms = buffers[TERMS];
    terms->x_zero = *(const uint8_t *)or_else(buffers[X_ZERO], &zero) ^ p.x_flip;
    terms->y_zero = *(const uint8_t *)or_else(buffers[Y_ZERO], &zero) ^ p.y_flip;
    terms->high = quantized_bound(p.high, y_scale, terms->y_zero, UINT8_MAX) - (float)terms->y_zero;
    terms->low = (int32_t)quantized_bound(p.low, y_scale, terms->y_zero, 0);

    const uint32_t *sums = buffers[SUMS], *sum_bias = or_else(buffers[SUM_BIAS], &zero);
    const uint8_t *w_zero = or_else(buffers[W_ZERO], &zero);
    const float *w_scale = or_else(buffers[W_SCALE], &one), *bias = or_else(buffers[BIAS], &no_bias);
    int64_t length = term_list_length(p.columns);
    uint32_t *integers = (uint32_t *)terms->lists,
             x_zero = (uint32_t)(terms->x_zero - task->isa->dots->offset);
    float *reals = (float *)terms->lists;
    bool saturates = terms->high + (float)terms->y_zero == UINT8_MAX;
    for (int64_t at = 0, i = 0; at < length; at++, i = i + 1 < p.columns ? i + 1 : 0) {
        uint32_t center = (uint32_t)(int8_t)(w_zero[i * p.w_zero_step] ^ p.w_flip);
        integers[TERM_OFFSET * length + at] =
            sum_bias[i * p.sum_bias_step] - x_zero * (sums[i] - (uint32_t)p.depth * center);
        integers[TERM_W_ZERO * length + at] = center;
        reals[TERM_SCALE * length + at] = x_scale * w_scale[i * p.w_scale_step] / y_scale;
        reals[TERM_BIAS * length + at] = bias[i * p.bias_step] / y_scale;
        /* No sum can then give more than bytes_round takes. */
        saturates &= fabsf(reals[TERM_SCALE * length + at]) <= 0.25F &&
                     fabsf(reals[TERM_BIAS * length + at]) <= 0x1p28F;
    }
    terms->high = saturates ? INFINITY : terms->high;
    return FAULT_NONE;
}
