/* Weighted sums of neighbouring pixels or rows, in float32. */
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

const struct resample_functions FOR_ISA(resample) = {blend_float32};
