/* Weighted sums of neighbouring pixels or rows, in float32, and the way there and back for bytes. */
#include "kernels/resample.h"

#include "kernels/simd/simd.h"

ALWAYS_INLINE void blend_vector(float *to, const float *from, const float *weights, int64_t taps,
                                int64_t inner, bool whole, vec_part part) {
    vec sum = vec_multiply(vec_set(weights[0]), vec_load_if(from, whole, part));
    for (int64_t tap = 1; tap < taps; tap++)
        sum = vec_fma(vec_set(weights[tap]), vec_load_if(from + tap * inner, whole, part), sum);
    vec_store_if(to, sum, whole, part);
}

ALWAYS_INLINE void blend_span(float *restrict to, const float *from, const float *restrict weights,
                              int64_t taps, int64_t inner) {
    if (inner == 1) {
        float sum = weights[0] * from[0];
        for (int64_t tap = 1; tap < taps; tap++)
            sum += weights[tap] * from[tap];
        *to = sum;
        return;
    }
    int64_t at = 0;
    for (; at + LANES <= inner; at += LANES)
        blend_vector(to + at, from + at, weights, taps, inner, true, vec_first(0));
    if (at < inner)
        blend_vector(to + at, from + at, weights, taps, inner, false, vec_first(inner - at));
}

ALWAYS_INLINE void blend_spans(float *to, const float *from, struct blend blend, int64_t inner) {
    const float *weights = blend.weights;
    for (int64_t i = 0; i < blend.count; i++, to += blend.pitch, weights += blend.taps) {
        struct span span = blend.spans[i];
        if (span.count == 2)
            blend_span(to, from + span.first * inner, weights, 2, inner);
        else
            blend_span(to, from + span.first * inner, weights, span.count, inner);
    }
}

static void blend_float32(void *to, const void *from, struct blend blend) {
    if (blend.inner == 1)
        blend_spans(to, from, blend, 1);
    else
        blend_spans(to, from, blend, blend.inner);
}

enum { VECTORS = 4, PANEL = VECTORS * LANES }; /* of floats, for a vector of bytes */

static void blend_bytes(float *to, const uint8_t *from, struct blend blend, float zero) {
    const float *weights = blend.weights;
    const struct span span = *blend.spans;
    for (int64_t at = 0; at < blend.inner; at += PANEL) {
        vec sums[VECTORS];
        UNROLLED_FOR (v, VECTORS)
            sums[v] = vec_set(0);
        for (int64_t tap = 0; tap < span.count; tap++) {
            ivec x[VECTORS] = {
                bytes_load(from + (span.first + tap) * blend.inner + at, min_i64(PANEL, blend.inner - at))};
            bytes_interleave(x);
            UNROLLED_FOR (v, VECTORS)
                sums[v] =
                    vec_fma(vec_subtract(ivec_to_float(x[v]), vec_set(zero)), vec_set(weights[tap]), sums[v]);
        }
        UNROLLED_FOR (v, VECTORS)
            vec_store(to + at + v * LANES, sums[v]);
    }
}

/* It divides, as a reciprocal would move the ties that averages often are. */
static void round_to_bytes(uint8_t *to, const float *from, int64_t count, struct recoding recoding,
                           float divisor) {
    for (int64_t at = 0; at < count; at += PANEL) {
        vec real[VECTORS];
        UNROLLED_FOR (v, VECTORS) {
            real[v] = vec_multiply(vec_load(from + at + v * LANES), vec_set(recoding.ratio));
            real[v] =
                vec_min(vec_set(UINT8_MAX), divisor == 1 ? real[v] : vec_divide(real[v], vec_set(divisor)));
        }
        bytes_store_quarters(to + at, bytes_round(real, recoding.y_zero, 0), 0, VECTORS,
                             min_i64(PANEL, count - at));
    }
}

const struct resample_functions FOR_ISA(resample) = {blend_float32, blend_bytes, round_to_bytes};
