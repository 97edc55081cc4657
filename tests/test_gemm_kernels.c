/* Holds the matrix product of each instruction set against a plain loop, in every size of tile. The elements
 * are small integers, so that every sum is exact in whatever order it is taken. */
#include "base/memory.h"
#include "fenced.h"
#include "kernels/crossed.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { A, B, C, BIAS, RESIDUAL, STAGING };
enum { TALLEST = 17, MOST_TAPS = 3, GAP = 3 /* floats between rows, which must stay as they are */ };

struct trial {
    int64_t rows, columns, run, tap_count;
    int64_t line_rows; /* 0 for a single line */
    enum product_form form;
    bool ahead, bias, poisoned;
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
    float number = small_integer((tap * trial->run + k) * trial->columns + column, B);
    return trial->form == PRODUCT_CROSSED && number == 0 ? 1
                                                         : number; /* or a short column may count as sparse */
}

static int64_t round_up(int64_t count, int64_t multiple) {
    return divide_up(count, multiple) * multiple;
}

/* In the forms that kernels/gemm.h describes. */
static const float *pack(const struct isa *isa, const struct trial *trial, bool at_end) {
    bool dots = trial->form == PRODUCT_DOTS, pairs = trial->form == PRODUCT_PAIRS;
    int64_t run = round_up(trial->run, dots ? isa->lanes : 1 + pairs), depth = trial->tap_count * run;
    int64_t columns = round_up(trial->columns, dots ? 1 : isa->lanes / (1 + pairs)), panel = isa->gemm->panel;
    int64_t floats =
        depth * columns + (trial->form == PRODUCT_CROSSED ? balance_floats(isa, depth, columns) : 0);
    float *b = fenced(B, floats * (int64_t)sizeof *b, at_end);
    memset(b, 0, (size_t)floats * sizeof *b);
    for (int64_t column = 0; column < trial->columns; column++) {
        int64_t first = column / panel * panel, width = min_i64(panel, columns - first);
        for (int64_t k = 0; k < depth; k++) {
            int64_t at = dots    ? column * depth + k
                         : pairs ? (k / 2 * columns + column) * 2 + k % 2
                                 : first * depth + k * width + column - first;
            b[at] = k % run < trial->run ? weight(trial, k / run, k % run, column) : 0;
        }
    }
    if (trial->form == PRODUCT_CROSSED) {
        struct balance balance = balance_of(isa, b, depth, trial->columns);
        assert_true(isa->crossed->balance(b, &balance, depth, trial->columns));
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
                        .form = trial->form,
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
    if (p.form == PRODUCT_CROSSED) {
        p.most_rows = rows;
        p.staging = fenced(STAGING, (int64_t)staging_bytes(isa, rows, p.tap_count * run), at_end);
    }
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
            fail_msg("on %s in form %d, element (%d, %d) of %d by %d, %d deep, is %g and not %g", isa->name,
                     p.form, (int)(i / p.c_stride), (int)(i % p.c_stride), (int)rows, (int)columns, (int)run,
                     p.c[i], expected[i]);
}

static bool form_suits(const struct isa *isa, enum product_form form, int64_t columns) {
    int64_t vectors = divide_up(2 * columns, isa->lanes);
    if (form == PRODUCT_CROSSED)
        return isa->crossed->rows > 0;
    if (form == PRODUCT_PAIRS)
        return isa->lanes > 1 && vectors % 2 && vectors * isa->lanes < isa->gemm->panel;
    return form == PRODUCT_PANELS || columns < isa->lanes;
}

/* In each form that suits it. */
static void check(struct trial trial) {
    const struct isa *isa;
    for (int index = 0; (isa = isa_available(index)); index++)
        for (trial.form = PRODUCT_PANELS; trial.form <= PRODUCT_CROSSED; trial.form++)
            for (int at_end = 0; at_end < 2 && form_suits(isa, trial.form, trial.columns); at_end++)
                check_on(isa, &trial, at_end);
}

/* With every height of tile, and every width of the last panel. */
static void check_each_size(struct trial trial) {
    for (trial.rows = 1; trial.rows <= TALLEST; trial.rows++)
        for (trial.columns = 1; trial.columns <= 4 * MAX_LANES + 1; trial.columns++)
            check(trial);
}

static void tiles_of_every_size_are_whole(void **state) {
    (void)state;
    check_each_size((struct trial){.run = 5, .tap_count = 1});
}

static void runs_of_every_length_are_whole(void **state) {
    (void)state;
    for (int64_t run = 1; run <= 2 * MAX_LANES + 1; run++)
        for (int64_t taps = 1; taps <= MOST_TAPS; taps++)
            for (int64_t columns = 3; columns < 24; columns += 4)
                check((struct trial){9, columns, run, .tap_count = taps});
}

static void tiles_cross_lines_of_every_length(void **state) {
    (void)state;
    for (int64_t line = 1; line <= TALLEST; line++)
        for (int64_t rows = line; rows <= 2 * TALLEST; rows++)
            for (int64_t columns = 3; columns < 5 * MAX_LANES; columns += MAX_LANES)
                check((struct trial){rows, columns, 2, 2, .line_rows = line});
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
