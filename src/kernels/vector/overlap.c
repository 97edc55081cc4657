/* Adds one tap of many blocks into some rows of a float32 image. */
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

ALWAYS_INLINE void add_dense(float *to, const float *from, int64_t count) {
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        vec_store(to + at, vec_add(vec_load(from + at), vec_load(to + at)));
    if (at < count) {
        vec_part part = vec_first(count - at);
        vec_store_part(to + at, vec_add(vec_load_part(from + at, part), vec_load_part(to + at, part)), part);
    }
}

/* Adds to every second float. Those between get -0, which changes no number. */
ALWAYS_INLINE void add_spread(float *to, const float *from, int64_t count) {
    int32_t order[LANES];
    float odd[LANES];
    UNROLLED_FOR (lane, LANES) {
        order[lane] = lane / 2;
        odd[lane] = (float)(lane % 2);
    }
    vec_mask between = vec_equal(vec_load(odd), vec_set(1));
    int64_t at = 0;
    for (; !PARTS_ARE_FREE && at + LANES <= count; at += (LANES + 1) / 2) {
        vec x = vec_select(between, vec_set(-0.0F), vec_permute(vec_load(from + at), order));
        vec_store(to + 2 * at, vec_add(vec_load(to + 2 * at), x));
    }
    for (; at < count; at += (LANES + 1) / 2) {
        vec_part taken = vec_first(min_i64((LANES + 1) / 2, count - at));
        vec_part part = vec_first(min_i64(LANES, 2 * (count - at) - 1));
        vec x = vec_select(between, vec_set(-0.0F), vec_permute(vec_load_part(from + at, taken), order));
        vec_store_part(to + 2 * at, vec_add(vec_load_part(to + 2 * at, part), x), part);
    }
}

ALWAYS_INLINE void add_row(struct addends a) {
    enum { FEW_CHANNELS = 4 };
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

static void add(const struct addends *addends) {
    enum {
        MANY_CHANNELS = 4 * LANES
    }; /* the blocks are seldom in cache, so each of these is read in one go */
    struct addends a = *addends;
    bool dense = !a.weights && a.to_stride == a.channels && a.from_stride == a.channels;
    bool spread = !a.weights && a.to_stride == 2 && a.from_stride == 1 && a.channels == 1 && a.alone;
    for (int64_t row = 0; row < a.rows; row++) {
        float *to = a.to = (float *)addends->to + row * a.to_row;
        const float *from = a.from = (const float *)addends->from + row * a.from_row;
        if (dense)
            add_dense(to, from, a.pixels * a.channels);
        else if (spread)
            add_spread(to, from, a.pixels);
        else if (!a.weights && a.channels >= MANY_CHANNELS)
            for (int64_t i = 0; i < a.pixels; i++)
                add_dense(to + i * a.to_stride, from + i * a.from_stride, a.channels);
        else
            add_row(a);
    }
}

const struct overlap_functions FOR_ISA(overlap) = {add};
