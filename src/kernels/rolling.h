/* Depthwise convolution and pooling with the common square windows, which roll along a few rows at once.
 *
 * Each column of the input is loaded once, and added to all the windows that are open on it. */
#ifndef KERNELS_ROLLING_H
#define KERNELS_ROLLING_H

#include "kernels/window.h"

/* A unit is a window_tile of rows. The parameters and buffers are those of `depthwise`. The scratch is a row
 * of the input, to stand for the padding; only the first vector of each pixel is used. */
extern const struct kernel rolling_depthwise, rolling_pool;

struct rolling_band {
    const struct window_parameters *parameters;
    float *y;
    const float *x; /* the image */
    const float *weights, *bias, *padding;
    struct window_tile rows;
};

struct rolling_form {
    enum window_op op;
    int kernel, stride;
    int rows; /* with only one, the height may have any stride and dilation */
    bool repeats;
    void (*roll)(const struct rolling_band *band);
};

/* Operation, kernel, stride, rows with AVX-512 and with the rest, and whether channels repeat. AVX2 has half
 * the registers, and NEON's multiply-add needs spare ones, as it overwrites its addend. */
#define ROLLING_FORMS(FORM)              \
    FORM(WINDOW_WEIGHTED, 3, 1, 4, 2, 0) \
    FORM(WINDOW_WEIGHTED, 3, 1, 4, 1, 1) \
    FORM(WINDOW_WEIGHTED, 3, 1, 1, 1, 0) \
    FORM(WINDOW_WEIGHTED, 3, 2, 2, 2, 0) \
    FORM(WINDOW_WEIGHTED, 5, 1, 2, 2, 0) \
    FORM(WINDOW_WEIGHTED, 5, 1, 1, 1, 0) \
    FORM(WINDOW_WEIGHTED, 5, 2, 2, 2, 0) \
    FORM(WINDOW_WEIGHTED, 7, 1, 2, 1, 0) \
    FORM(WINDOW_MAX, 2, 2, 1, 1, 0)      \
    FORM(WINDOW_MAX, 3, 2, 2, 2, 0)

/* The fields of a rolling_form but the last, from a line of that list. */
#define ROLLING_FIELDS(lanes, op, kernel, stride, many, few, repeats) \
    op, kernel, stride, (lanes) == 16 ? (many) : (few), repeats

struct rolling_functions {
    const struct rolling_form *forms;
    int form_count, fewest_channels;
    void (*fill_padding)(float *padding, const struct window_parameters *parameters);
};

#endif
