/* Multiplies the state of a recurrent cell by weights that are plain floats, or bytes. */
#include "ops/recurrent/apart_kernel.h"

#include "kernels/integer.h"
#include "kernels/quantized.h"
#include "kernels/unpacked.h"

static void multiply_unpacked(const struct cell_step *step, const float *state, int first, int end) {
    const int64_t hidden = step->hidden, columns = cell_gates(step->cell->kind) * hidden;
    const float *weights = step->task->buffers[RECURRENT_WEIGHTS];
    for (int64_t row = 0; row < step->rows; row++)
        step->task->isa->unpacked->dot_rows[FACTOR_FLOAT32](
            step->products + row * columns + first * hidden, state + row * step->padded,
            weights + (step->direction * columns + first * hidden) * hidden, hidden, (end - first) * hidden,
            hidden);
}

KERNEL(recurrent_unpacked) {
    return run_recurrence(task, multiply_unpacked);
}

enum { MIDDLE = 1 << 15, TOGETHER = 3 /* rows of the state, which fill a tile */ };

/* A row of the state is (256 * high + low - MIDDLE) * unit. */
struct rounded_row {
    float unit, sum; /* the latter in units */
};

static struct rounded_row round_row(const struct isa *isa, uint8_t *restrict high, uint8_t *restrict low,
                                    const float *state, int64_t count) {
    float ends[2];
    isa->integer->range(ends, state, count);
    float largest = ends[1] > -ends[0] ? ends[1] : -ends[0];
    float unit = (largest < 0x1p-100F ? 0x1p-100F : largest) / (MIDDLE - 1), inverse = 1 / unit;
    int64_t sum = 0;
    for (int64_t i = 0; i < count; i++) {
        uint16_t code = (uint16_t)quantized(state[i] * inverse, MIDDLE, 0, UINT16_MAX);
        high[i] = (uint8_t)(code >> 8);
        low[i] = (uint8_t)code;
        sum += code;
    }
    return (struct rounded_row){unit, (float)(sum - count * MIDDLE)};
}

/* For the panel from `column`, counted through both directions, and one row. */
static void finish_panel(const struct task *task, float *restrict products, const int32_t *sums,
                         struct rounded_row row, int64_t column, float offset) {
    const struct recurrent_parameters *p = task->parameters;
    const int8_t *weights = task->buffers[RECURRENT_WEIGHTS];
    const int32_t *totals =
        (const int32_t *)(weights + p->directions * LSTM_GATES * p->hidden * p->hidden) + column;
    const float *scales = (const float *)task->buffers[RECURRENT_SCALES] + column;
    const float *zeros = (const float *)task->buffers[RECURRENT_ZEROS] + column;
    for (int64_t i = 0, panel = byte_panel(task->isa); i < panel; i++) {
        float sum = 256 * (float)sums[i] + offset * (float)totals[i] + (float)sums[panel + i];
        products[i] = (sum - zeros[i] * row.sum) * row.unit * scales[i];
    }
}

static void multiply_bytes(const struct cell_step *step, const float *state, int first, int end) {
    static const int32_t no_sums[WIDEST_BYTE_PANEL];
    static const int64_t only_tap = 0;
    const struct task *task = step->task;
    const struct dots_functions *dots = isa_dots(task->isa);
    const int64_t hidden = step->hidden, columns = (end - first) * hidden, panel = byte_panel(task->isa);
    const int64_t starts[2 * TOGETHER] = {0, hidden, 2 * hidden, 3 * hidden, 4 * hidden, 5 * hidden};
    uint8_t *bytes = (uint8_t *)(step->products + step->rows * columns);
    _Alignas(64) int32_t sums[4 * TOGETHER * WIDEST_BYTE_PANEL];
    for (int64_t top = 0; top < step->rows; top += TOGETHER) {
        int64_t count = min_i64(TOGETHER, step->rows - top);
        struct rounded_row rows[TOGETHER];
        for (int64_t i = 0; i < count; i++)
            rows[i] = round_row(task->isa, bytes + starts[2 * i], bytes + starts[2 * i + 1],
                                state + (top + i) * step->padded, hidden);
        for (int64_t done = 0; done < columns; done += panel) {
            int64_t at = step->backwards ? columns - panel - done : done,
                    column = step->direction * columns + at;
            const int8_t *weights = (const int8_t *)task->buffers[RECURRENT_WEIGHTS] + column * hidden;
            dots->multiply(&(struct byte_product){bytes, starts, &only_tap, 2 * count, 1, hidden / QUAD,
                                                  weights, BYTE_PANEL_VECTORS, no_sums, sums,
                                                  .ahead = (uintptr_t)weights});
            for (int64_t i = 0; i < count; i++)
                finish_panel(task, step->products + (top + i) * columns + at, sums + 2 * i * panel, rows[i],
                             column, (float)(257 * dots->offset - MIDDLE));
        }
    }
}

KERNEL(recurrent_bytes) {
    return run_recurrence(task, multiply_bytes);
}
