/* Holds the recurrent step of each instruction set against the portable one and the one in float64, at every
 * tail length and in every height of tile. */
#include "kernels/isa.h"
#include "kernels/real.h"
#include "kernels/recurrent.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { TIMES = 3, LONGEST = 2 * MAX_LANES + 3, TALLEST = 7 };

struct run {
    void *buffers[RECURRENT_BUFFERS];
    int64_t counts[RECURRENT_BUFFERS];
};

static float sample(int buffer, int64_t index) {
    return sinf((float)(index * 5 + buffer)) * (buffer == RECURRENT_WEIGHTS ? 0.125F : 1);
}

static void pack(float *packed, const struct recurrent_parameters *p, int64_t lanes) {
    int64_t gates = cell_gates(p->cells[0].kind), split = cell_first_gates(p->cells[0].kind), index = 0;
    for (int64_t gate = 0; gate < gates; gate++) {
        int64_t first = gate < split ? 0 : split, count = gate < split ? split : gates - split;
        float *pass = packed + first * p->padded * p->hidden;
        for (int64_t column = 0; column < p->hidden; column++)
            for (int64_t k = 0; k < p->hidden; k++)
                pass[((column / lanes * p->hidden + k) * count + gate - first) * lanes + column % lanes] =
                    sample(RECURRENT_WEIGHTS, index++);
    }
}

/* In blocks of the exact size. With no instruction set, it runs in float64. */
static struct run run_cell(const struct isa *isa, struct cell cell, int64_t rows, int64_t hidden) {
    bool wide = !isa;
    int64_t padded = wide ? hidden : divide_up(hidden, isa->lanes) * isa->lanes;
    int64_t columns = cell_gates(cell.kind) * hidden, state = rows * hidden,
            cells = cell.kind == CELL_LSTM ? state : 0;
    struct recurrent_parameters p = {
        wide ? 8 : 4, TIMES, rows, 1, hidden, padded, rows, 1, rows, 1, {{0, hidden, 1}, {0, 1, rows}},
        {cell}};
    struct run run = {.counts = {TIMES * rows * columns, columns * padded, 2 * columns,
                                 cells && !cell.usual ? 3 * hidden : 0, 0, TIMES * state, state, cells, state,
                                 cells}};
    for (int buffer = 0; buffer < RECURRENT_BUFFERS; buffer++) {
        int64_t count = run.counts[buffer];
        run.buffers[buffer] = count ? test_malloc((size_t)(count * p.size)) : NULL;
        for (int64_t i = 0; i < count; i++)
            real_store(run.buffers[buffer], i, sample(buffer, i), wide);
    }
    if (!wide)
        pack(run.buffers[RECURRENT_WEIGHTS], &p, isa->lanes);
    void *scratch = test_malloc((size_t)(RECURRENT_PLANES * rows * padded * p.size));
    assert_int_equal(
        recurrent.run(&(struct task){&p, run.buffers, 0, 1, scratch, .isa = wide ? &isa_scalar : isa}),
        FAULT_NONE);
    test_free(scratch);
    return run;
}

static void release(struct run *run) {
    for (int buffer = 0; buffer < RECURRENT_BUFFERS; buffer++)
        test_free(run->buffers[buffer]);
}

static void compare_and_release(const struct run *portable, struct run other, bool wide) {
    for (int buffer = RECURRENT_Y; buffer < RECURRENT_BUFFERS; buffer++) {
        for (int64_t i = 0; i < portable->counts[buffer]; i++) {
            double expected = real_load(portable->buffers[buffer], i, false);
            assert_true(fabs(real_load(other.buffers[buffer], i, wide) - expected) <=
                        1e-5 * (1 + fabs(expected)));
        }
    }
    release(&other);
}

static void check(struct cell cell, int64_t rows, int64_t hidden) {
    struct run portable = run_cell(&isa_scalar, cell, rows, hidden);
    compare_and_release(&portable, run_cell(NULL, cell, rows, hidden), true);
    for (int i = 1; isa_available(i); i++)
        compare_and_release(&portable, run_cell(isa_available(i), cell, rows, hidden), false);
    release(&portable);
}

static struct cell make_cell(int32_t kind, bool usual) {
    struct cell cell = {.kind = kind, .usual = usual};
    for (int role = 0; role < ROLE_COUNT; role++)
        cell.functions[role] = (struct gate_function){usual_gate_op(role), 1, 1, usual ? INFINITY : 1.5F};
    return cell;
}

static void cells_of_every_size_agree(void **state) {
    (void)state;
    for (int32_t kind = CELL_RNN; kind <= CELL_LSTM; kind++) {
        for (int64_t hidden = 1; hidden <= LONGEST; hidden++) {
            for (int64_t rows = 1; rows <= TALLEST; rows++) {
                check(make_cell(kind, true), rows, hidden);
                check(make_cell(kind, false), rows, hidden);
            }
        }
    }
}

static void every_function_agrees(void **state) {
    (void)state;
    for (int32_t op = 0; op < GATE_OP_COUNT; op++) {
        struct cell cell = make_cell(CELL_LSTM, false);
        cell.coupled = op % 2;
        cell.functions[ROLE_CANDIDATE] = (struct gate_function){op, 0.75F, 0.25F, INFINITY};
        check(cell, 2, LONGEST);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(cells_of_every_size_agree),
                                       cmocka_unit_test(every_function_agrees)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
