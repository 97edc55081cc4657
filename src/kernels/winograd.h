/* Convolution by Winograd's method, which trades multiplications for additions.
 *
 * Along one axis, a tile of m outputs and a kernel of r taps make a product of polynomials, which is known
 * from its values at n = m + r - 1 points. So the n inputs and the taps are each transformed into n values,
 * each point has a matrix product over the channels, and the n results are transformed back. The points are
 * 0, pairs +p and -p, and infinity. An image is transformed along one axis and then along the other. */
#ifndef KERNELS_WINOGRAD_H
#define KERNELS_WINOGRAD_H

#include "kernels/window.h"

enum { FEWEST_POINTS = 4, MOST_POINTS = 10, MOST_TILE_POINTS = 48 };

/* Channels that go through both passes of a transform together. No panel is wider. */
enum { WINOGRAD_CHUNK = 64 };

/* In each array the height comes first. An axis with a kernel of 1 has one point, and is not transformed. */
struct winograd_form {
    int64_t kernel[2], points[2];
    int64_t inputs, outputs; /* channels */
};

/* A unit is a panel. Buffers: the result, as [panel, point, input, column]; the weights, as Conv packs them.
 * The parameters are a winograd_form, and the scratch is a winograd_scratch. */
extern const struct kernel winograd_weights;

/* A unit is a panel of a block of tiles. Buffers: y, x, transformed weights, residual or NULL, bias or NULL.
 */
struct winograd_parameters {
    struct winograd_form form;
    struct window_axis axes[2];
    int64_t x_pixel, y_pixel, residual_pixel; /* floats from one pixel to the next */
    int64_t tiles, block_tiles, panels;
    int64_t input_point, output_point; /* floats from one point's matrix to the next */
    int64_t input_offset; /* of the inputs' matrices, which results may overwrite once they are read */
    struct activation activation;
};

extern const struct kernel winograd;

struct winograd_scratch {
    union {
        int64_t block; /* whose inputs are in `matrices` */
        float line[MAX_LANES];
    };
    float between[MOST_TILE_POINTS * WINOGRAD_CHUNK];
    float matrices[]; /* [point, tile, channel]: the results for one panel, and the inputs */
};

/* Floats from one element to the next along the axis that is transformed, and along the other. */
struct grid {
    float *data;
    int64_t along, across;
};

/* The transform of some lines along one axis. Elements are `channels` floats, and the ones in the scratch or
 * among the weights have room for whole vectors. */
struct pass {
    struct grid to, from;
    int64_t lines, channels;
    struct range used; /* of the inputs, taps or outputs; inputs outside it are zeros */
    int64_t last;      /* the last output of a whole tile */
    /* For outputs. Either may be NULL; of an activation, only the clamp is applied. */
    const float *bias;
    struct grid residual;
    struct activation activation;
};

enum transform { TRANSFORM_INPUTS, TRANSFORM_TAPS, TRANSFORM_OUTPUTS, TRANSFORM_COUNT };

struct winograd_functions {
    /* By (points - FEWEST_POINTS) / 2. */
    void (*passes[(MOST_POINTS - FEWEST_POINTS) / 2 + 1][TRANSFORM_COUNT])(const struct pass *pass);
};

#endif
