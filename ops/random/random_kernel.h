/* Draws from random streams, which are made in float64. A stream is SplitMix64, which scrambles a counter. */
#ifndef OPS_RANDOM_RANDOM_KERNEL_H
#define OPS_RANDOM_RANDOM_KERNEL_H

#include "kernels/kernel.h"

/* Each kernel has one unit. The stream is how far its counter has come from `start`. */
enum random_buffer { RANDOM_Y, RANDOM_STREAM, RANDOM_X, RANDOM_RATIO, RANDOM_MASK };

struct random_parameters {
    uint64_t start;
    int64_t count; /* of results */
    double offset, scale;
    int64_t digits;           /* that a uniform number has, in binary */
    int64_t classes, samples; /* in a row */
    int32_t x_type, y_type;   /* orun_type; x and y are dense */
    int32_t x_size, y_size;
};

extern const struct kernel draw_uniform, draw_normal, draw_bernoulli, draw_dropout;

/* Its x is float64 and its y int64, and the scratch holds a row of x. */
extern const struct kernel draw_multinomial;

static inline uint64_t random_bits(uint64_t *counter) {
    uint64_t bits = *counter += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

#endif
