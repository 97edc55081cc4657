/* Mixes pixels of float64. */
#include "kernels/mix.h"

#include <math.h>

static void mix_sum(void *y, const struct share *shares, int64_t count, int64_t channels) {
    for (int64_t channel = 0; channel < channels; channel++) {
        double sum = 0;
        for (int64_t i = 0; i < count; i++)
            sum += shares[i].weight * ((const double *)shares[i].pixel)[channel];
        ((double *)y)[channel] = sum;
    }
}

static void mix_largest(void *y, const struct share *shares, int64_t count, int64_t channels) {
    for (int64_t channel = 0; channel < channels; channel++) {
        double largest = -INFINITY;
        for (int64_t i = 0; i < count; i++) {
            double value = shares[i].weight * ((const double *)shares[i].pixel)[channel];
            largest = value > largest || isnan(value) ? value : largest;
        }
        ((double *)y)[channel] = largest;
    }
}

const struct mix_functions *mix_of(const struct isa *isa, bool wide) {
    static const struct mix_functions float64 = {mix_sum, mix_largest};
    return wide ? &float64 : isa->mix;
}
