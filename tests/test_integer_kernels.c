/* Holds the products of bytes against a plain loop, with and without dot products on each instruction set,
 * for every height and width of a tile. Nothing past the end of a buffer may be touched. */
#include "fenced.h"
#include "kernels/integer.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { A, B, Y, MOST_ROWS = 24, TAPS = 2, ZERO = 101, LOW = 3, HIGH = 250, DIVISOR = 1024 };

/* Half are the ends of the range, whose sums saturate in 16 bits. */
static uint8_t *noise(int area, int64_t count, uint8_t extreme) {
    static uint32_t seed = 1;
    uint8_t *bytes = fenced(area, count, true);
    for (int64_t i = 0; i < count; i++) {
        seed = seed * 1664525 + 1013904223;
        bytes[i] = seed >> 31 ? extreme : (uint8_t)(seed >> 16);
    }
    return bytes;
}

static int32_t plain_sum(const struct byte_product *p, int64_t row, int64_t column, int64_t width, bool apart,
                         int32_t offset) {
    int32_t sum = p->initial[column];
    for (int64_t step = 0; step < TAPS * p->quads; step++) {
        const uint8_t *a =
            p->a + p->rows[row] + p->taps[step / p->quads] + (apart ? column : step % p->quads) * QUAD;
        for (int i = 0; i < QUAD; i++)
            sum += (a[i] - offset) * p->b[(step * width + column) * QUAD + i];
    }
    return sum;
}

static int64_t plain_byte(int32_t sum) {
    int32_t rest = sum & (DIVISOR - 1), down = (sum - rest) / DIVISOR;
    return min_i64(HIGH, max_i64(LOW, ZERO + down + (rest + (down & 1) > DIVISOR / 2)));
}

static void check(const struct dots_functions *dots, int lanes, int64_t rows, int64_t columns, bool apart) {
    int64_t vectors = divide_up(columns, lanes), width = vectors * lanes, quads = apart ? 1 : 3;
    int64_t run = (apart ? width : quads) * QUAD, offsets[MOST_ROWS], taps[TAPS] = {run, 0};
    int32_t initial[WIDEST_BYTE_PANEL], sums[MOST_ROWS * WIDEST_BYTE_PANEL];
    float scale[WIDEST_BYTE_PANEL], bias[WIDEST_BYTE_PANEL] = {0};
    for (int i = 0; i < WIDEST_BYTE_PANEL; i++) {
        initial[i] = 30000 * (int32_t)quads * (i % 5);
        scale[i] = 1.0F / DIVISOR;
    }
    for (int64_t row = 0; row < rows; row++)
        offsets[row] = row * run;
    struct byte_product product = {noise(A, (rows + 1) * run, UINT8_MAX),
                                   offsets,
                                   taps,
                                   rows,
                                   TAPS,
                                   quads,
                                   (const int8_t *)noise(B, TAPS * quads * width * QUAD, 0x80),
                                   vectors,
                                   initial,
                                   .sums = sums};
    void (*multiply)(struct byte_product *) = apart ? dots->depthwise : dots->multiply;
    multiply(&product);
    uint8_t *y = fenced(Y, rows * columns, true);
    struct layer_terms terms = {.y_zero = ZERO, .low = LOW, .high = HIGH - ZERO};
    struct finishing finishing = {
        .columns = columns, .terms = &terms, .scale = scale, .bias = bias, .y = y, .y_stride = columns};
    product.bytes = &finishing;
    multiply(&product);
    for (int64_t at = 0; at < rows * columns; at++) {
        int32_t expected = plain_sum(&product, at / columns, at % columns, width, apart, dots->offset);
        assert_int_equal(sums[at / columns * width + at % columns], expected);
        assert_int_equal(y[at], plain_byte(expected));
    }
}

static void check_all(const struct dots_functions *dots, const struct isa *isa) {
    for (int64_t rows = 1; rows <= MOST_ROWS; rows++) {
        for (int64_t columns = 1; columns <= byte_panel(isa); columns++) {
            check(dots, isa->lanes, rows, columns, false);
            check(dots, isa->lanes, rows, columns, true);
        }
    }
}

static void every_tile_is_exact(void **state) {
    (void)state;
    const struct isa *isa;
    for (int index = 0; (isa = isa_available(index)); index++) {
        check_all(isa->dots, isa);
        check_all(isa_dots(isa), isa);
    }
#ifdef HAVE_AVX_VNNI
    /* Which a CPU that also has AVX-512 would not choose. */
    extern const struct dots_functions dots_avx2_vnni;
    if (__builtin_cpu_supports("avxvnni"))
        check_all(&dots_avx2_vnni, isa_available(1));
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_tile_is_exact)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
