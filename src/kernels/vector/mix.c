/* Mixes pixels of float32, a few vectors of channels at a time. */
#include "kernels/mix.h"

#include "kernels/vector/window.h"

enum { VECTORS = LANES_ARE_APART ? 1 : 4 };

ALWAYS_INLINE void mix_vectors(float *y, const struct share *shares, int64_t count, int64_t channel,
                               enum window_op op, int vectors, bool whole, vec_part part) {
    vec sums[VECTORS];
    UNROLLED_FOR (v, vectors)
        sums[v] = window_initial(op, NULL, 0, whole, part);
    for (const struct share *share = shares; share < shares + count; share++) {
        vec weight = vec_set((float)share->weight);
        UNROLLED_FOR (v, vectors) {
            vec x = vec_load_if((const float *)share->pixel + channel + v * LANES, whole, part);
            sums[v] = window_combine(op, sums[v], op == WINDOW_MAX ? vec_multiply(x, weight) : x, weight);
        }
    }
    UNROLLED_FOR (v, vectors)
        vec_store_if(y + channel + v * LANES, sums[v], whole, part);
}

ALWAYS_INLINE void mix_channels(float *y, const struct share *shares, int64_t count, int64_t channels,
                                enum window_op op) {
    int64_t at = 0;
    for (; at + VECTORS * LANES <= channels; at += VECTORS * LANES)
        mix_vectors(y, shares, count, at, op, VECTORS, true, vec_first(0));
    for (; at < channels; at += LANES)
        mix_vectors(y, shares, count, at, op, 1, false, vec_first(min_i64(LANES, channels - at)));
}

static void sum(void *y, const struct share *shares, int64_t count, int64_t channels) {
    mix_channels(y, shares, count, channels, WINDOW_WEIGHTED);
}

static void largest(void *y, const struct share *shares, int64_t count, int64_t channels) {
    mix_channels(y, shares, count, channels, WINDOW_MAX);
}

const struct mix_functions FOR_ISA(mix) = {sum, largest};
