/* What comes before and after the products of bytes: interleaving inputs, and turning sums into results. */
#include "kernels/integer.h"

#include "kernels/vector/bounds.h"

enum { VECTORS = BYTE_PANEL_VECTORS, PANEL = VECTORS * LANES };

ALWAYS_INLINE void requantize(const struct finishing *finishing, int vectors, bool leaky) {
    const struct finishing f = *finishing;
    const int32_t zero = f.terms->y_zero, low = f.terms->low;
    vec scale[VECTORS], bias[VECTORS], high = vec_set(f.terms->high), slope = vec_set(f.activation.alpha);
    UNROLLED_FOR (v, vectors) {
        scale[v] = vec_load(f.scale + v * LANES);
        bias[v] = vec_load(f.bias + v * LANES);
    }
    for (int64_t row = 0; row < f.rows; row++) {
        vec y[VECTORS];
        UNROLLED_FOR (v, vectors) {
            y[v] = vec_fma(ivec_to_float(ivec_load(f.sums + (row * vectors + v) * LANES)), scale[v], bias[v]);
            y[v] = vec_min(high, leaky ? vec_max(y[v], vec_multiply(y[v], slope)) : y[v]);
        }
        UNROLLED_FOR (v, VECTORS - vectors)
            y[vectors + v] = y[v % vectors];
        bytes_store((uint8_t *)f.y + row * f.y_stride, bytes_round(y, zero, low), f.columns);
    }
}

ALWAYS_INLINE void requantize_any(const struct finishing *f, bool leaky) {
    if (f->columns > 3 * LANES)
        requantize(f, 4, leaky);
    else if (f->columns > 2 * LANES)
        requantize(f, 3, leaky);
    else if (f->columns > LANES)
        requantize(f, 2, leaky);
    else
        requantize(f, 1, leaky);
}

static void finish_bytes(const struct finishing *f) {
    if (f->activation.op == VECTOR_LEAKY_RELU)
        requantize_any(f, true);
    else
        requantize_any(f, false);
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
    {finish_bytes, finish_floats, finish_sums}, center, interleave_lines, interleave_planes};
