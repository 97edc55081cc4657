/* The input of a dense or grouped convolution, whose channels-last output is computed a band of rows at a
 * time.
 *
 * A band's windows are read in place where that is possible. With padding or with channels in planes, they
 * are first copied into the scratch, channels-last and between their padding. */
#ifndef KERNELS_BAND_H
#define KERNELS_BAND_H

#include "kernels/window.h"

/* Strides are in elements. */
struct bands {
    struct window_axis axes[WINDOW_AXES];
    int64_t channels, group_channels;
    int64_t x_channel, x_pixel; /* the first is 1, or a whole plane; bytes may be in three planes only */
    int64_t rows;               /* of the output, in a band */
    int64_t padded_rows, padded_width; /* of a band's copy; 0 if the input is read in place */
};

struct band {
    const void *input;   /* where its first window starts */
    struct range pixels; /* of the output, counted through all the images */
};

typedef void plane_interleaver(uint8_t *to, const uint8_t *from, int64_t plane, int64_t count);

/* Bands are counted through all the images and slices of x. Its elements have `size` bytes, and each byte of
 * the padding is `padding`. `interleave` is for bytes, and otherwise NULL. */
struct band read_band(const struct task *task, const struct bands *bands, int64_t index, const void *x,
                      int64_t size, int padding, plane_interleaver *interleave);

#endif
