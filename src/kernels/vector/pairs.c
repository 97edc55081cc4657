/* The product of bfloat16 rows and weights, for an instruction set that multiplies pairs of those. */
#include "kernels/prefetch.h"
#include "kernels/vector/strips.h"

#include <string.h>

#ifdef HAS_BFLOAT16_DOTS
enum { DOT_ROWS = 6, DOT_STRIPS = NARROW_UNIT / STRIP };

/* With fewer rows or strips left than a tile has, the last is computed again. */
static void dot_tile(const struct product *p, const uint16_t *rows, const uint8_t *const *strips,
                     uintptr_t ahead, uintptr_t ahead_step) {
    const uint16_t *a[DOT_ROWS];
    vec sum[DOT_STRIPS][DOT_ROWS][VECTORS];
    UNROLLED_FOR (i, DOT_ROWS) {
        a[i] = rows + min_i64(i, p->rows - 1) * p->a_stride;
        UNROLLED_FOR (v, DOT_STRIPS * VECTORS)
            sum[v / VECTORS][i][v % VECTORS] = vec_set(0);
    }
    for (int64_t line = 0, lines = p->run / 2; line < lines; line++, ahead += ahead_step) {
        PREFETCH_FAR(ahead);
        vec weights[DOT_STRIPS * VECTORS];
        UNROLLED_FOR (v, DOT_STRIPS * VECTORS)
            weights[v] = load_words(strips[v / VECTORS], line, (int64_t)(v % VECTORS) * LANES);
        UNROLLED_FOR (i, DOT_ROWS) {
            float pair;
            memcpy(&pair, a[i] + 2 * line, sizeof pair);
            UNROLLED_FOR (v, DOT_STRIPS * VECTORS)
                sum[v / VECTORS][i][v % VECTORS] =
                    vec_dot_bfloat16(sum[v / VECTORS][i][v % VECTORS], vec_set(pair), weights[v]);
        }
    }
    UNROLLED_FOR (strip, DOT_STRIPS)
        store_results(p, sum[strip], (int64_t)strip * STRIP, DOT_ROWS);
}

static void multiply_pairs(const struct product *product, const uint16_t *a,
                           const struct narrow_weights *weights, int64_t column) {
    const uint8_t *strips[DOT_STRIPS];
    UNROLLED_FOR (i, DOT_STRIPS)
        strips[i] = strip_at(weights, column + min_i64((int64_t)i * STRIP, product->columns - 1)).codes;
    /* Each tile fetches its share of the next unit's weights. */
    uintptr_t ahead = (uintptr_t)strips[0] + (uintptr_t)(DOT_STRIPS * weights->format->code_bytes);
    int64_t step =
        min_i64(CACHE_LINE, divide_up((int64_t)NARROW_UNIT * 4, divide_up(product->rows, DOT_ROWS)));
    struct product part = *product;
    for (int64_t row = 0; row < product->rows; row += DOT_ROWS) {
        select_rows(&part, product, row, min_i64(DOT_ROWS, product->rows - row));
        dot_tile(&part, a + row * product->a_stride, strips, ahead, (uintptr_t)step);
        ahead += (uintptr_t)(step * (product->run / 2));
    }
}

const struct pairs_functions FOR_ISA(pairs) = {multiply_pairs};
#else
const struct pairs_functions FOR_ISA(pairs) = {NULL};
#endif
