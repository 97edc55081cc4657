/* Dense and grouped convolution in float32, as a matrix product that reads its windows in place. */
#ifndef KERNELS_CONVOLUTION_H
#define KERNELS_CONVOLUTION_H

#include "kernels/band.h"

/* A unit is a panel of a group of a band. Buffers: y, x, packed weights, residual or NULL, bias or NULL, and
 * the taps, which are offsets in the padded band if there is one and else in the input. */
struct convolution_parameters {
    struct bands bands;
    int64_t y_pixel, residual_pixel; /* floats from one pixel to the next */
    int64_t groups, group_outputs, panels;
    int64_t group_weights; /* floats, as packed */
    int64_t tap_count, run;
    int64_t staging; /* its offset in the scratch, for PRODUCT_CROSSED */
    int32_t form, ahead;
    struct activation activation;
};

extern const struct kernel convolution;

#endif
