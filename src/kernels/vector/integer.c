/* What comes before and after the products of bytes: quantizing, interleaving, and turning sums into results.
 */
#include "kernels/integer.h"

#include "kernels/vector/bounds.h"
#include "kernels/vector/requantize.h"

enum { VECTORS = BYTE_PANEL_VECTORS, PANEL = VECTORS * LANES };

ALWAYS_INLINE void requantize_rows(const struct finishing *finishing, int vectors) {
    const struct finishing f = *finishing;
    const int together = VECTORS / vectors;
    for (int64_t row = 0; row < f.rows; row += together) {
        ivec sums[VECTORS];
        UNROLLED_FOR (n, together * vectors)
            sums[n] = ivec_load(f.sums + (row * vectors + n) * LANES);
        requantize(&f, sums, row, f.rows - row, together * vectors, vectors);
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

/* What changes signed bytes to unsigned ones and back, if they have a sign. */
ALWAYS_INLINE ivec sign_bits(bool has_sign) {
    return ivec_set(has_sign ? INT32_MIN | 0x808080 : 0);
}

ALWAYS_INLINE void combine_panel(uint8_t *y, const uint8_t *a, const uint8_t *b, int64_t count,
                                 const float *c, ivec flip, bool adds, bool bounded) {
    ivec left[VECTORS] = {bytes_load(a, count) ^ flip}, right[VECTORS] = {bytes_load(b, count) ^ flip};
    bytes_interleave(left);
    bytes_interleave(right);
    vec real[VECTORS], c0 = vec_set(c[0]), c1 = vec_set(c[1]), c2 = vec_set(c[2]);
    UNROLLED_FOR (v, VECTORS) {
        vec first = ivec_to_float(left[v]), second = ivec_to_float(right[v]);
        real[v] = adds ? vec_fma(first, c0, vec_fma(second, c1, c2))
                       : vec_multiply(vec_multiply(vec_subtract(first, c0), vec_subtract(second, c1)), c2);
        real[v] = bounded ? real[v] : vec_min(vec_set(UINT8_MAX), real[v]);
    }
    bytes_store_quarters(y, bytes_round(real, (int32_t)c[3], 0) ^ flip, 0, VECTORS, count);
}

ALWAYS_INLINE enum fault combine(void *const *rows, int64_t count, const struct task *task, bool adds) {
    const struct map_parameters *p = task->parameters;
    const ivec flip = sign_bits(p->operands[0].stored == ORUN_INT8);
    const float *given = p->constants;
    const float constants[] = {given[0], given[1], given[2], given[3]};
    uint8_t *y = rows[0];
    const uint8_t *a = rows[1], *b = rows[2];
    int64_t at = 0;
    /* With such constants, no result is more than bytes_round takes. */
    for (bool bounded = fabsf(given[0]) + fabsf(given[1]) + fabsf(given[2]) < 0x1p13F;
         bounded && at + PANEL <= count; at += PANEL)
        combine_panel(y + at, a + at, b + at, PANEL, constants, flip, adds, true);
    for (; at < count; at += PANEL)
        combine_panel(y + at, a + at, b + at, min_i64(PANEL, count - at), constants, flip, adds, false);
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

/* Multiplying by the reciprocal and then adding the remainder's share rounds as a division does. Nothing that
 * matters overflows or underflows for a `tame` scale, once x is within the bounds that saturate anyway. */
ALWAYS_INLINE vec quotient(vec x, float scale, float inverse, bool tame) {
    enum { BEYOND = 2 * UINT8_MAX };
    if (!tame)
        return vec_min(vec_set(BEYOND), vec_max(vec_divide(x, vec_set(scale)), vec_set(-BEYOND)));
    x = vec_min(vec_set(BEYOND * scale), vec_max(x, vec_set(-BEYOND * scale)));
    vec guess = vec_multiply(x, vec_set(inverse));
    return vec_fma(vec_fma(guess, vec_set(-scale), x), vec_set(inverse), guess);
}

ALWAYS_INLINE void quantize_panel(uint8_t *bytes, const float *reals, int64_t count, float scale,
                                  int32_t zero, ivec flip, bool tame) {
    vec x[VECTORS];
    UNROLLED_FOR (v, VECTORS) {
        int64_t left = count - (int64_t)v * LANES;
        x[v] = v && left <= 0
                   ? x[0]
                   : quotient(vec_load_if(reals + v * LANES, left >= LANES, vec_first(min_i64(LANES, left))),
                              scale, 1 / scale, tame);
    }
    bytes_store_quarters(bytes, bytes_round(x, zero, 0) ^ flip, 0, VECTORS, count);
}

static void quantize(const struct runs *runs) {
    const struct runs r = *runs;
    const ivec flip = sign_bits(r.flip);
    for (int64_t row = 0; row < r.rows; row++) {
        const float *reals = r.reals + row * r.strides[RUN_REALS],
                    scale = r.scales[row * r.strides[RUN_SCALES]];
        const int32_t zero = r.zeros[row * r.strides[RUN_ZEROS]] ^ r.flip;
        uint8_t *bytes = r.bytes + row * r.strides[RUN_BYTES];
        int64_t at = 0;
        for (; FMA_IS_FUSED && scale > 0x1p-60F && scale < 0x1p60F && at + PANEL <= r.columns; at += PANEL)
            quantize_panel(bytes + at, reals + at, PANEL, scale, zero, flip, true);
        for (; at < r.columns; at += PANEL)
            quantize_panel(bytes + at, reals + at, min_i64(PANEL, r.columns - at), scale, zero, flip, false);
    }
}

/* The compiler vectorizes this one too. */
ALWAYS_INLINE void dequantize_run(float *restrict reals, const uint8_t *restrict bytes,
                                  const float *restrict scales, const uint8_t *restrict zeros, int64_t count,
                                  uint8_t flip, int64_t step) {
    for (int64_t i = 0; i < count; i++)
        reals[i] = (float)((bytes[i] ^ flip) - (zeros[i * step] ^ flip)) * scales[i * step];
}

static void dequantize(const struct runs *runs) {
    const struct runs r = *runs;
    for (int64_t row = 0; row < r.rows; row++) {
        float *reals = r.reals + row * r.strides[RUN_REALS];
        const float *scales = r.scales + row * r.strides[RUN_SCALES];
        const uint8_t *bytes = r.bytes + row * r.strides[RUN_BYTES],
                      *zeros = r.zeros + row * r.strides[RUN_ZEROS];
        if (r.by_column)
            dequantize_run(reals, bytes, scales, zeros, r.columns, r.flip, 1);
        else
            dequantize_run(reals, bytes, scales, zeros, r.columns, r.flip, 0);
    }
}

static void range(float ends[2], const float *x, int64_t count) {
    const vec zero = vec_set(0);
    vec low = zero, high = zero, nan = zero;
    for (int64_t at = 0; at < count; at += 2 * LANES) {
        bool whole = count - at >= 2 * LANES;
        int64_t first = whole ? LANES : min_i64(LANES, count - at);
        vec a = vec_load_if(x + at, whole, vec_first(first));
        vec b = vec_load_if(x + at + first, whole, vec_first(min_i64(LANES, count - at - first)));
        low = vec_min(low, vec_min(a, b));
        high = vec_max(high, vec_max(a, b));
        nan = vec_select(vec_either_nan(a, b), vec_set(NAN), nan);
    }
    ends[0] = vec_sum(nan) - vec_largest(vec_subtract(zero, low));
    ends[1] = vec_sum(nan) + vec_largest(high);
}

const struct integer_functions FOR_ISA(integer) = {
    .quantize = quantize,
    .dequantize = dequantize,
    .range = range,
    .finish = {finish_bytes, finish_floats, finish_sums},
    .center = center,
    .add = add,
    .multiply = multiply,
    .look_up = look_up,
    .interleave_lines = interleave_lines,
    .interleave_planes = interleave_planes,
};
