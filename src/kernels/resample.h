/* Resamples the two middle axes of a dense [outer, rows, columns, inner] array, by tables. */
#ifndef KERNELS_RESAMPLE_H
#define KERNELS_RESAMPLE_H

#include "kernels/isa.h"

/* The positions of the input that one position of the output draws on. There is at least one. */
struct span {
    int64_t first, count;
};

struct resampled_axis {
    int64_t from, to; /* sizes */
    int64_t taps;     /* the weights that its table holds for each span */
};

enum resample_buffer {
    RESAMPLE_Y,
    RESAMPLE_X,
    RESAMPLE_ROW_SPANS,
    RESAMPLE_COLUMN_SPANS,
    RESAMPLE_ROW_WEIGHTS, /* these two have the type of the elements */
    RESAMPLE_COLUMN_WEIGHTS
};

/* A unit is a row of the output. */
struct resample_parameters {
    struct resampled_axis rows, columns;
    int64_t inner; /* in elements; for resample_nearest, in bytes */
    int64_t pitch; /* the same, from one column of the output to the next */
};

/* Copies the first position of each span, and has no weights. */
extern const struct kernel resample_nearest;

/* These need scratch for a row of the input, unless no span of rows is longer than 1. */
extern const struct kernel resample_float32, resample_float64;

/* Weighted sums along the outer axis of a dense [positions, inner] array. */
struct blend {
    const struct span *spans;
    const void *weights;
    int64_t count, taps, inner, pitch;
};

typedef void blend_function(void *to, const void *from, struct blend blend);

struct resample_functions {
    blend_function *blend;
};

#endif
