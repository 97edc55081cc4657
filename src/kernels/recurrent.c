/* Drives a recurrent cell through time, for each direction and each block of the batch. */
#include "kernels/recurrent.h"

#include "kernels/copy.h"
#include "kernels/isa.h"

#include <string.h>

struct unit {
    int64_t direction, first_row, rows;
    const int32_t *lengths; /* of its rows, or NULL */
    char *h[2], *c;         /* step i reads h[i % 2] and writes the other */
    struct cell_step step;
};

/* NULL stays NULL. */
static char *element(const struct task *task, int buffer, int64_t index) {
    const struct recurrent_parameters *p = task->parameters;
    return task->buffers[buffer] ? (char *)task->buffers[buffer] + index * p->size : NULL;
}

static enum fault start(const struct task *task, struct unit *unit, int64_t index, char *scratch,
                        state_multiplier *multiply) {
    const struct recurrent_parameters *p = task->parameters;
    const int32_t *lengths = task->buffers[RECURRENT_LENGTHS];
    int64_t direction = index % p->directions, first = index / p->directions * p->block;
    int64_t rows = min_i64(p->block, p->batch - first), plane = rows * p->padded * p->size;
    int64_t gates = cell_gates(p->cells[0].kind), columns = gates * p->hidden;
    *unit = (struct unit){
        direction,
        first,
        rows,
        lengths ? lengths + first : NULL,
        {scratch, scratch + 2 * plane},
        scratch + plane,
        {.cell = &p->cells[direction],
         .hidden = p->hidden,
         .padded = p->padded,
         .weights = multiply ? NULL : element(task, RECURRENT_WEIGHTS, direction * columns * p->padded),
         .bias = element(task, RECURRENT_BIAS, direction * 2 * columns),
         .peepholes = element(task, RECURRENT_PEEPHOLES, direction * (gates - 1) * p->hidden),
         .projection_stride = p->batch_stride * p->directions * columns,
         .y_stride = p->batch_stride * p->directions * p->hidden,
         .multiply = multiply,
         .products = (float *)(scratch + RECURRENT_PLANES * plane),
         .task = task,
         .direction = direction}};
    memset(scratch, 0, (size_t)(2 * plane));
    for (int state = 0; state < 2; state++) {
        const int64_t *strides = p->initial_strides[state];
        const char *initial =
            element(task, RECURRENT_INITIAL + state, direction * strides[0] + first * strides[1]);
        if (initial)
            copy_plane(task->isa, scratch + state * plane, initial,
                       &(struct plane){rows, p->hidden, p->padded, 1, strides[1], strides[2]}, p->size);
    }
    for (int64_t row = 0; lengths && row < rows; row++)
        if (unit->lengths[row] < 0 || unit->lengths[row] > p->times)
            return FAULT_RANGE;
    return FAULT_NONE;
}

/* Neighbouring rows take the step together. Past its end, a sequence keeps its state and puts out zeros. */
static void advance(const struct task *task, struct unit *unit, int64_t turn) {
    const struct recurrent_parameters *p = task->parameters;
    struct cell_step *step = &unit->step;
    int64_t time = step->cell->reverse ? p->times - 1 - turn : turn;
    step->backwards = turn & 1;
    for (int64_t row = 0, end; row < unit->rows; row = max_i64(end, row + 1)) {
        end = unit->lengths ? row : unit->rows;
        while (end < unit->rows && time < unit->lengths[end])
            end++;
        int64_t position = time * p->time_stride + (unit->first_row + row) * p->batch_stride;
        int64_t output = (position * p->directions + unit->direction) * p->hidden,
                offset = row * p->padded * p->size;
        step->rows = end - row;
        step->projection = element(task, RECURRENT_PROJECTION, output * cell_gates(step->cell->kind));
        step->y = element(task, RECURRENT_Y, output);
        step->h = unit->h[turn & 1] + offset;
        step->next_h = unit->h[~turn & 1] + offset;
        step->c = unit->c + offset;
        if (step->rows) {
            (p->size == sizeof(float) ? task->isa->recurrent->step : cell_step_wide)(step);
            continue;
        }
        memcpy(step->next_h, step->h, (size_t)(p->padded * p->size));
        if (step->y)
            memset(step->y, 0, (size_t)(p->hidden * p->size));
    }
}

/* The specification leaves open the last state of an empty sequence. It is zero, as in ONNX Runtime. */
static void finish(const struct task *task, const struct unit *unit) {
    const struct recurrent_parameters *p = task->parameters;
    int64_t row_bytes = p->hidden * p->size;
    for (int state = 0; state < 2; state++) {
        char *final = element(task, RECURRENT_FINAL + state,
                              (unit->direction * p->batch + unit->first_row) * p->hidden);
        if (!final)
            continue;
        copy_plane(task->isa, final, state ? unit->c : unit->h[p->times & 1],
                   &(struct plane){unit->rows, p->hidden, p->hidden, 1, p->padded, 1}, p->size);
        for (int64_t row = 0; row < unit->rows; row++)
            if (!(unit->lengths ? unit->lengths[row] : p->times))
                memset(final + row * row_bytes, 0, (size_t)row_bytes);
    }
}

enum fault run_recurrence(const struct task *task, state_multiplier *multiply) {
    const struct recurrent_parameters *p = task->parameters;
    int64_t unit_bytes = RECURRENT_PLANES * p->block * p->padded * p->size;
    for (int64_t first = task->begin; first < task->end; first += p->together) {
        struct unit units[2];
        int64_t count = min_i64(p->together, task->end - first);
        for (int64_t i = 0; i < count; i++)
            if (start(task, &units[i], first + i, (char *)task->scratch + i * unit_bytes, multiply))
                return FAULT_RANGE;
        for (int64_t turn = 0; turn < p->times; turn++)
            for (int64_t i = 0; i < count; i++)
                advance(task, &units[i], turn);
        for (int64_t i = 0; i < count; i++)
            finish(task, &units[i]);
    }
    return FAULT_NONE;
}

KERNEL(recurrent) {
    return run_recurrence(task, NULL);
}
