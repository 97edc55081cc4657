/* Holds the matrix product of each instruction set against a plain loop, in every size of tile. The elements
 * are small integers, so that every sum is exact in whatever order it is taken. */
#include "base/memory.h"
#include "fenced.h"
#include "kernels/gemm.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { A, B, C, BIAS, RESIDUAL };
enum { TALLEST = 17, MOST_TAPS = 3, GAP = 3 /* floats between rows, which must stay as they are */ };

struct trial {
    int64_t rows, columns, run, tap_count;
    int64_t line_rows; /* 0 for a single line */
    bool dots, ahead, bias, poisoned;
    enum { NO_RESIDUAL, SEPARATE, IN_PLACE } residual;
    struct activation activation;
};

static float small_integer(int64_t index, int salt) {
    return (float)((uint32_t)(index * 8 + salt + 1) * 2654435761U >> 28) - 8;
}

static float *integers(int area, int64_t count, bool at_end) {
    float *data = fenced(area, count * (int64_t)sizeof *data, at_end);
    for (int64_t i = 0; i < count; i++)
        data[i] = small_integer(i, area);
    return data;
}

static float weight(const struct trial *trial, int64_t tap, int64_t k, int64_t column) {
    return small_integer((tap * trial->run + k) * trial->columns + column, B);
}

/* In the two forms that kernels/gemm.h describes. */
static const float *pack(const struct isa *isa, const struct trial *trial, bool at_end) {
    int64_t lanes = isa->lanes, panel = isa->gemm->panel, depth = trial->tap_count * trial->run;
    int64_t run = divide_up(trial->run, lanes) * lanes, columns = divide_up(trial->columns, lanes) * lanes;
    int64_t count = trial->dots ? trial->columns * trial->tap_count * run : depth * columns;
    float *b = memset(fenced(B, count * (int64_t)sizeof *b, at_end), 0, (size_t)count * sizeof *b);
    for (int64_t column = 0; column < trial->columns; column++) {
        int64_t first = column / panel * panel, width = min_i64(panel, columns - first);
        for (int64_t tap = 0; tap < trial->tap_count; tap++)
            for (int64_t k = 0; k < trial->run; k++)
                b[trial->dots ? (column * trial->tap_count + tap) * run + k
                              : first * depth + (tap * trial->run + k) * width + column - first] =
                    weight(trial, tap, k, column);
    }
    return b;
}

static int64_t row_offset(const struct product *p, int64_t row) {
    return row / p->line_rows * p->line_stride + row % p->line_rows * p->a_stride;
}

static float plain_element(const struct trial *trial, const struct product *p, int64_t row, int64_t column) {
    float sum = p->bias ? p->bias[column] : 0;
    for (int64_t tap = 0; tap < p->tap_count; tap++)
        for (int64_t k = 0; k < p->run; k++)
            sum += p->a[row_offset(p, row) + p->taps[tap] + k] * weight(trial, tap, k, column);
    sum += p->residual ? p->residual[row * p->residual_stride + column] : 0;
    struct activation activation = p->activation;
    if (activation.op == VECTOR_CLAMP)
        return sum < activation.alpha ? activation.alpha : sum > activation.beta ? activation.beta : sum;
    return activation.op == VECTOR_LEAKY_RELU && sum < 0 ? activation.alpha * sum : sum;
}

static void check_on(const struct isa *isa, const struct trial *trial, bool at_end) {
    const int64_t rows = trial->rows, columns = trial->columns, run = trial->run;
    const int64_t taps[MOST_TAPS] = {0, run + 1, 2 * run + 5},
                  line = trial->line_rows ? trial->line_rows : rows;
    struct product p = {rows,
                        columns,
                        .a_stride = run + GAP,
                        .line_rows = line,
                        .line_stride = line * (run + GAP) + 7,
                        .taps = taps,
                        .tap_count = trial->tap_count,
                        .run = run,
                        .b = pack(isa, trial, at_end),
                        .dots = trial->dots,
                        .ahead = trial->ahead,
                        .c_stride = columns + GAP,
                        .bias = trial->bias ? integers(BIAS, columns, at_end) : NULL,
                        .residual_stride = trial->residual == IN_PLACE ? columns + GAP : columns + 1,
                        .activation = trial->activation};
    int64_t count = rows * p.c_stride - GAP;
    float *a = integers(A, row_offset(&p, rows - 1) + taps[p.tap_count - 1] + run, at_end);
    for (int64_t row = 0; trial->poisoned && row < rows; row++) {
        a[row_offset(&p, row)] = (const float[]){1, NAN, 2, INFINITY, -INFINITY}[row % 5];
        if (row + 1 < rows)
            a[row_offset(&p, row) + run] = NAN; /* between the rows, where it must do no harm */
    }
    p.a = a;
    p.c = integers(C, count, at_end);
    if (trial->residual)
        p.residual = trial->residual == IN_PLACE ? p.c : integers(RESIDUAL, rows * (columns + 1) - 1, at_end);

    static float expected[FENCED_BYTES / sizeof(float)];
    for (int64_t i = 0; i < count; i++)
        expected[i] =
            i % p.c_stride < columns ? plain_element(trial, &p, i / p.c_stride, i % p.c_stride) : p.c[i];
    gemm_panels(isa, &p, 0, divide_up(columns, isa->gemm->panel));
    for (int64_t i = 0; i < count; i++)
        if (p.c[i] != expected[i] && !(isnan(p.c[i]) && isnan(expected[i])))
            fail_msg("on %s, element (%d, %d) of %d by %d, %d deep, is %g and not %g", isa->name,
                     (int)(i / p.c_stride), (int)(i % p.c_stride), (int)rows, (int)columns, (int)run, p.c[i],
                     expected[i]);
}

/* Dot products are for fewer columns than a vector holds. */
static void check(struct trial trial) {
    const struct isa *isa;
    for (int index = 0; (isa = isa_available(index)); index++)
        for (int at_end = 0; at_end < 2 && (!trial.dots || trial.columns < isa->lanes); at_end++)
            check_on(isa, &trial, at_end);
}

/* With every height of tile, and every width of the last panel. */
static void check_each_size(struct trial trial) {
    for (trial.rows = 1; trial.rows <= TALLEST; trial.rows++)
        for (trial.columns = 1; trial.columns <= 4 * MAX_LANES + 1; trial.columns++)
            for (int dots = 0; dots < 2; dots++)
                trial.dots = dots, check(trial);
}

static void tiles_of_every_size_are_whole(void **state) {
    (void)state;
    check_each_size((struct trial){.run = 5, .tap_count = 1});
}

static void runs_of_every_length_are_whole(void **state) {
    (void)state;
    for (int64_t run = 1; run <= 2 * MAX_LANES + 1; run++)
        for (int64_t taps = 1; taps <= MOST_TAPS; taps++)
            for (int dots = 0; dots < 2; dots++)
                check((struct trial){9, 7, run, taps, .dots = dots});
}

static void tiles_cross_lines_of_every_length(void **state) {
    (void)state;
    for (int64_t line = 1; line <= TALLEST; line++)
        for (int64_t rows = line; rows <= 2 * TALLEST; rows++)
            for (int dots = 0; dots < 2; dots++)
                check((struct trial){rows, dots ? 7 : 4 * MAX_LANES + 3, 2, 2, line, .dots = dots});
}

static void fetching_ahead_changes_nothing(void **state) {
    (void)state;
    for (int64_t rows = 1; rows <= TALLEST; rows++)
        check((struct trial){rows, 8 * MAX_LANES, 9, 2, .ahead = true});
}

static void bias_and_residual_come_before_the_activation(void **state) {
    (void)state;
    static const struct trial trials[] = {
        {.bias = true},
        {.residual = SEPARATE, .activation = {VECTOR_CLAMP, 0, INFINITY}},
        {.bias = true, .residual = IN_PLACE, .activation = {VECTOR_CLAMP, -20, 6}},
        {.bias = true, .residual = SEPARATE, .activation = {VECTOR_LEAKY_RELU, 0.25F, 0}},
    };
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        struct trial trial = trials[i];
        trial.run = 2, trial.tap_count = 1;
        check_each_size(trial);
    }
}

static void nan_and_infinity_stay_in_their_rows(void **state) {
    (void)state;
    static const struct activation activations[] = {{0}, {VECTOR_CLAMP, 0, INFINITY}, {VECTOR_CLAMP, 0, 6}};
    for (size_t i = 0; i < COUNT_OF(activations); i++)
        check_each_size(
            (struct trial){.run = 3, .tap_count = 1, .poisoned = true, .activation = activations[i]});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiles_of_every_size_are_whole),
        cmocka_unit_test(runs_of_every_length_are_whole),
        cmocka_unit_test(tiles_cross_lines_of_every_length),
        cmocka_unit_test(fetching_ahead_changes_nothing),
        cmocka_unit_test(bias_and_residual_come_before_the_activation),
        cmocka_unit_test(nan_and_infinity_stay_in_their_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
