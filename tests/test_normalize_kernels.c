/* Holds the vector kernels that normalize and resample against their float64 twins, at every tail length. */
#include "kernels/normalize.h"
#include "kernels/real.h"
#include "kernels/resample.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { BUFFERS = NORMALIZE_INVERSE + 1, LONGEST = 4 * MAX_LANES + 1 };

/* The same numbers in float32 and in float64, in blocks of the exact size. */
struct twins {
    void *buffers[2][BUFFERS];
    int64_t counts[BUFFERS];
};

static void fill(struct twins *twins) {
    for (int wide = 0; wide < 2; wide++) {
        for (int buffer = 0; buffer < BUFFERS; buffer++) {
            size_t count = (size_t)twins->counts[buffer];
            void *block = twins->buffers[wide][buffer] = count ? calloc(count, wide ? 8 : 4) : NULL;
            for (size_t i = 0; block && i < count; i++)
                real_store(block, (int64_t)i, 3 * sinf((float)(i * 5 + (size_t)buffer)) - 4, wide);
        }
    }
}

static void compare_and_free(struct twins *twins) {
    for (int buffer = 0; buffer < BUFFERS; buffer++) {
        for (int64_t i = 0; i < twins->counts[buffer]; i++) {
            double expected = real_load(twins->buffers[1][buffer], i, true);
            assert_true(fabs(real_load(twins->buffers[0][buffer], i, false) - expected) <=
                        4e-6 * (1 + fabs(expected)));
        }
        free(twins->buffers[0][buffer]);
        free(twins->buffers[1][buffer]);
    }
}

static void check_normalize(const struct isa *isa, int32_t kind, int64_t length, int64_t inner) {
    enum { OUTER = 2 };
    bool scales_lines = length % 4 == 1;
    int64_t lines = OUTER * inner,
            weights = scales_lines ? lines
                      : inner == 1 ? length
                                   : 0,
            units = OUTER * divide_up(inner, MAX_LANES);
    struct twins twins = {
        .counts = {lines * length, lines * length, weights, length % 3 ? weights : 0, lines, lines, lines}};
    struct normalize_parameters parameters = {length, inner, kind, 0.25F, 0.5F, scales_lines};
    fill(&twins);
    for (int64_t unit = 0; unit < units; unit++)
        normalize_float32.run(
            &(struct task){&parameters, twins.buffers[0], unit, unit + 1, NULL, .isa = isa});
    normalize_float64.run(&(struct task){&parameters, twins.buffers[1], 0, units, NULL, .isa = isa});
    compare_and_free(&twins);
}

static void rows_and_columns_of_every_length_are_normalized(void **state) {
    (void)state;
    for (int i = 0; isa_available(i); i++) {
        for (int32_t kind = 0; kind <= NORMALIZE_L2; kind++) {
            for (int64_t size = 1; size <= LONGEST; size++) {
                check_normalize(isa_available(i), kind, size, 1);
                check_normalize(isa_available(i), kind, 1 + size % 5, size);
            }
        }
    }
}

static void check_resample(const struct isa *isa, int64_t inner) {
    enum { FROM = 4, TO = 3, TAPS = 3 };
    struct span spans[TO] = {{0, 3}, {3, 1}, {2, 2}};
    struct twins twins = {
        .counts = {TO * TO * inner, FROM * FROM * inner, 0, 0, TO * TAPS, TO * TAPS, FROM * inner}};
    struct resample_parameters parameters = {{FROM, TO, TAPS}, {FROM, TO, TAPS}, inner, .pitch = inner};
    fill(&twins);
    for (int wide = 0; wide < 2; wide++) {
        void **own = twins.buffers[wide], *buffers[] = {own[0], own[1], spans, spans, own[4], own[5]};
        (wide ? &resample_float64 : &resample_float32)
            ->run(&(struct task){&parameters, buffers, 0, TO, own[6], .isa = isa});
    }
    compare_and_free(&twins);
}

static void pixels_of_every_size_are_blended(void **state) {
    (void)state;
    for (int i = 0; isa_available(i); i++)
        for (int64_t inner = 1; inner <= LONGEST; inner++)
            check_resample(isa_available(i), inner);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_and_columns_of_every_length_are_normalized),
        cmocka_unit_test(pixels_of_every_size_are_blended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
