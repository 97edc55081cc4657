/* Adds one tap of many blocks into a row of a float32 image. */
#include "kernels/overlap.h"

#include "kernels/simd/simd.h"

ALWAYS_INLINE void add_vectors(struct addends a, int64_t channel, bool whole, vec_part part) {
    vec weight = a.weights ? vec_load_if((const float *)a.weights + channel, whole, part) : vec_set(1);
    for (int64_t i = 0; i < a.pixels; i++) {
        float *to = (float *)a.to + i * a.to_stride + channel;
        vec x = vec_load_if((const float *)a.from + i * a.from_stride + channel, whole, part);
        vec_store_if(to, vec_fma(x, weight, vec_load_if(to, whole, part)), whole, part);
    }
}

static void add_multiple(float *to, const float *from, float factor, int64_t count) {
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        vec_store(to + at, vec_fma(vec_load(from + at), vec_set(factor), vec_load(to + at)));
    if (at < count) {
        vec_part part = vec_first(count - at);
        vec_store_part(to + at,
                       vec_fma(vec_load_part(from + at, part), vec_set(factor), vec_load_part(to + at, part)),
                       part);
    }
}

static void add(const struct addends *addends) {
    enum { FEW_CHANNELS = 4, MANY_CHANNELS = 4 * LANES };
    struct addends a = *addends;
    if (!a.weights && a.to_stride == a.channels && a.from_stride == a.channels) {
        add_multiple(a.to, a.from, 1, a.pixels * a.channels);
        return;
    }
    if (!a.weights &&
        a.channels >= MANY_CHANNELS) { /* the blocks are seldom in cache, so each is read in one go */
        for (int64_t i = 0; i < a.pixels; i++)
            add_multiple((float *)a.to + i * a.to_stride, (const float *)a.from + i * a.from_stride, 1,
                         a.channels);
        return;
    }
    int64_t channel = 0;
    for (; channel + LANES <= a.channels; channel += LANES)
        add_vectors(a, channel, true, vec_first(0));
    if (a.channels - channel >= FEW_CHANNELS) {
        add_vectors(a, channel, false, vec_first(a.channels - channel));
        return;
    }
    for (; channel < a.channels; channel++) {
        float *to = (float *)a.to + channel, weight = a.weights ? ((const float *)a.weights)[channel] : 1;
        for (int64_t i = 0; i < a.pixels; i++)
            to[i * a.to_stride] += weight * ((const float *)a.from)[i * a.from_stride + channel];
    }
}

const struct overlap_functions FOR_ISA(overlap) = {
    .add = add,
    .add_multiple = add_multiple,
};
