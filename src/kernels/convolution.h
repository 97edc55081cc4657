/* Dense and grouped convolution in float32, as a matrix product that reads its windows in place.
 *
 * The output is channels-last. It is computed a band of rows at a time; with padding or with channels in
 * planes, the input of a band is first copied into the scratch, channels-last and between zeros. */
#ifndef KERNELS_CONVOLUTION_H
#define KERNELS_CONVOLUTION_H

#include "kernels/window.h"

/* A unit is a panel of a group of a band. Buffers: y, x, packed weights, residual or NULL, bias or NULL, and
 * the taps, which are offsets in the padded band if there is one and else in the input. */
struct convolution_parameters {
    struct window_axis axes[WINDOW_AXES];
    int64_t channels, x_channel; /* of the input, and the floats from one to the next: 1, or a whole plane */
    int64_t x_pixel, y_pixel, residual_pixel; /* floats from one pixel to the next */
    int64_t groups, group_outputs, panels;
    int64_t group_weights; /* floats, as packed */
    int64_t tap_count, run;
    int64_t band;                      /* rows of the output */
    int64_t padded_rows, padded_width; /* of a band's copy; 0 if the input is read in place */
    int32_t form, ahead;
    struct activation activation;
};

extern const struct kernel convolution;

#endif
