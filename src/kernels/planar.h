/* Kernels for float32 images whose channels lie in planes. Their vectors run along the rows, so they need no
 * change of layout, and are as fast on one channel as on many. */
#ifndef KERNELS_PLANAR_H
#define KERNELS_PLANAR_H

#include "kernels/window.h"

/* A depthwise convolution or a pool. The rows that a band of the output covers are first staged in the
 * scratch, between their padding; a pool folds those of each window into one as it does so. The columns are
 * then dealt into a phase for each place within the stride, after which every tap is a plain offset.
 *
 * A unit is a band of one slice of one plane. Buffers, the first two row-major: y, x, the taps, and then the
 * weights and the bias of a convolution, or in place of the weights an average's divisor for each column. */
struct planar_parameters {
    int32_t op; /* enum window_op */
    int32_t count_padding;
    struct window_axis axes[WINDOW_AXES];
    int64_t channels, repeats; /* of the output, and how many of those each channel of the input makes */
    int64_t band;              /* rows of the output */
    int64_t slice_rows;        /* that are staged for each slice of the kernel */
    int64_t pitch, phase_size; /* floats in a row of a phase, and in all of it */
    int64_t tap_count, run, run_weights;
    struct activation activation;
};

extern const struct kernel planar_window;

/* The first of a run of taps, each of which lies where the one before does for the next row of the output. */
struct planar_tap {
    int64_t input, weight;
};

/* A pointwise convolution: the weights times a panel of pixels, which is copied to the scratch. A unit is
 * such a panel, of one group of one image. Buffers, all row-major: y, x, the weights, the bias or NULL. */
struct planar_product_parameters {
    int64_t groups, inputs, outputs; /* the last two of a group */
    int64_t pixels;
    struct activation activation;
};

extern const struct kernel planar_product;

/* For each of `count` results, two or more rows of the input, of which the largest or the sum is taken. */
struct planar_fold {
    const float *x;
    int64_t slices, slice_step, rows, row_step;
    int64_t count, x_step, to_step;
    int64_t columns;
    bool largest;
};

/* A rectangle of outputs. Its input is read in whole tiles. */
struct planar_slide {
    const float *x, *weights; /* with no weights, it takes the largest */
    int64_t rows, columns, x_step, y_step;
    const struct planar_tap *taps;
    int64_t tap_count, run, run_weights;
    float bias;
};

struct planar_functions {
    int64_t tile_rows;
    void (*fold)(float *to, const struct planar_fold *fold);
    void (*slide)(float *y, const struct planar_slide *slide);
    void (*divide)(float *y, const float *divisors, float factor, int64_t rows, int64_t columns);
    /* For resample_words: a row, and `repeats` more that are the same. */
    void (*pick)(float *to, const float *from, const int32_t *picks, int64_t to_count, int64_t from_count,
                 int64_t repeats);
};

#endif
