/* What comes before and after the products of bytes: interleaving inputs, and turning sums into results. */
#include "kernels/integer.h"

#include "kernels/vector/bounds.h"
#include "kernels/vector/requantize.h"

enum { VECTORS = BYTE_PANEL_VECTORS, PANEL = VECTORS * LANES };

ALWAYS_INLINE void requantize_rows(const struct finishing *finishing, int vectors) {
    const struct finishing f = *finishing;
    const struct layer_terms terms = *f.terms;
    const int together = VECTORS / vectors;
    for (int64_t row = 0; row < f.rows; row += together) {
        ivec sums[VECTORS];
        UNROLLED_FOR (n, together * vectors)
            sums[n] = ivec_load(f.sums + (row * vectors + n) * LANES);
        requantize(&f, &terms, sums, (uint8_t *)f.y + row * f.y_stride, f.rows - row, vectors, together);
    }
}

static void finish_bytes(const struct finishing *f) {
    if (f->columns > 3 * LANES)
        requantize_rows(f, 4);
    else if (f->columns > 2 * LANES)
        requantize_rows(f, 3);
    else if (f->columns > LANES)
        requantize_rows(f, 2);
    else
        requantize_rows(f, 1);
}

ALWAYS_INLINE void finish_wide(const struct finishing *finishing, bool floats) {
    const struct finishing f = *finishing;
    const struct bounds bounds = bounds_of(f.activation);
    const int64_t width = divide_up(f.columns, LANES) * LANES;
    for (int64_t column = 0; column < f.columns; column += LANES) {
        vec scale = vec_load(f.scale + column), bias = vec_load(f.bias + column);
        vec_part part = vec_first(min_i64(LANES, f.columns - column));
        for (int64_t row = 0; row < f.rows; row++) {
            const int32_t *sums = f.sums + row * width + column;
            vec y =
                floats ? vec_fma(ivec_to_float(ivec_load(sums)), scale, bias) : vec_load((const float *)sums);
            if (floats && f.residual)
                y = vec_add(y, vec_load_part(f.residual + row * f.residual_stride + column, part));
            vec_store_part((float *)f.y + row * f.y_stride + column,
                           floats ? vec_clamp(y, bounds.low, bounds.high) : y, part);
        }
    }
}

static void finish_floats(const struct finishing *f) {
    finish_wide(f, true);
}

static void finish_sums(const struct finishing *f) {
    finish_wide(f, false);
}

static void center(const struct byte_product *product, const struct byte_product *of_x,
                   const int32_t *w_zero) {
    const int64_t rows = product->row_count, width = product->vectors * LANES,
                  x_width = of_x->vectors * LANES;
    for (int64_t column = 0; column < width; column += LANES) {
        ivec zero = ivec_load(w_zero + column);
        int32_t *sum = product->sums + column;
        const int32_t *x = of_x->sums + (column < x_width ? column : 0);
        for (int64_t row = 0; row < rows; row++, sum += width, x += x_width)
            ivec_store(sum, ivec_subtract(ivec_load(sum), ivec_multiply(zero, ivec_load(x))));
    }
}

ALWAYS_INLINE void combine_panel(uint8_t *y, const uint8_t *a, const uint8_t *b, int64_t count,
                                 const float *c, bool adds) {
    ivec left[VECTORS] = {bytes_load(a, count)}, right[VECTORS] = {bytes_load(b, count)};
    bytes_interleave(left);
    bytes_interleave(right);
    vec real[VECTORS], c0 = vec_set(c[0]), c1 = vec_set(c[1]), c2 = vec_set(c[2]);
    UNROLLED_FOR (v, VECTORS) {
        vec first = ivec_to_float(left[v]), second = ivec_to_float(right[v]);
        real[v] =
            vec_min(vec_set(UINT8_MAX),
                    adds ? vec_fma(first, c0, vec_fma(second, c1, c2))
                         : vec_multiply(vec_multiply(vec_subtract(first, c0), vec_subtract(second, c1)), c2));
    }
    bytes_store_quarters(y, bytes_round(real, (int32_t)c[3], 0), 0, VECTORS, count);
}

ALWAYS_INLINE enum fault combine(void *const *rows, int64_t count, const struct task *task, bool adds) {
    const float *given = ((const struct map_parameters *)task->parameters)->constants;
    const float constants[] = {given[0], given[1], given[2], given[3]};
    uint8_t *y = rows[0];
    const uint8_t *a = rows[1], *b = rows[2];
    int64_t at = 0;
    for (; at + PANEL <= count; at += PANEL)
        combine_panel(y + at, a + at, b + at, PANEL, constants, adds);
    if (at < count)
        combine_panel(y + at, a + at, b + at, count - at, constants, adds);
    return FAULT_NONE;
}

static enum fault add(void *const *rows, int64_t count, const struct task *task) {
    return combine(rows, count, task, true);
}

static enum fault multiply(void *const *rows, int64_t count, const struct task *task) {
    return combine(rows, count, task, false);
}

static void look_up(uint8_t *restrict y, const uint8_t *x, const uint8_t *table, int64_t count) {
    int64_t at = 0;
    for (; at + PANEL <= count; at += PANEL)
        ivec_store(y + at, bytes_look_up(ivec_load(x + at), table));
    for (; at < count; at++)
        y[at] = table[x[at]];
}

ALWAYS_INLINE void interleave_panel(uint8_t *to, const uint8_t *const *lines, int64_t at, int64_t count) {
    ivec quads[QUAD];
    UNROLLED_FOR (i, QUAD)
        quads[i] = bytes_load(lines[i] + at, count);
    bytes_interleave(quads);
    UNROLLED_FOR (i, QUAD)
        ivec_store(to + at * QUAD + i * PANEL, quads[i]);
}

static void interleave_lines(uint8_t *to, const uint8_t *const lines[QUAD], int64_t count) {
    const uint8_t *const held[QUAD] = {lines[0], lines[1], lines[2], lines[3]};
    int64_t at = 0;
    for (; at + PANEL <= count; at += PANEL)
        interleave_panel(to, held, at, PANEL);
    if (at < count)
        interleave_panel(to, held, at, count - at);
}

/* The compiler vectorizes this one. */
static void interleave_planes(uint8_t *restrict to, const uint8_t *restrict from, int64_t plane,
                              int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        to[3 * i] = from[i];
        to[3 * i + 1] = from[plane + i];
        to[3 * i + 2] = from[2 * plane + i];
    }
}

const struct integer_functions FOR_ISA(integer) = {
    .finish = {finish_bytes, finish_floats, finish_sums},
    .center = center,
    .add = add,
    .multiply = multiply,
    .look_up = look_up,
    .interleave_lines = interleave_lines,
    .interleave_planes = interleave_planes,
};
