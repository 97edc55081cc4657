/* Resamples the two middle axes of a dense [outer, rows, columns, inner] array, by tables. */
#ifndef KERNELS_RESAMPLE_H
#define KERNELS_RESAMPLE_H

#include "kernels/clamp_size.h"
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
    RESAMPLE_ROW_WEIGHTS, /* these two have the type of the elements, or float32 for bytes */
    RESAMPLE_COLUMN_WEIGHTS,
    RESAMPLE_ROW_DIVISORS, /* for bytes: a float32 for each span, or both NULL */
    RESAMPLE_COLUMN_DIVISORS
};

/* y = round(sum of weight * (x - x_zero) * ratio / divisors) + y_zero, in unsigned bytes. */
struct recoding {
    float x_zero, ratio;
    int32_t y_zero, padding;
};

/* A unit is a row of the output, or for the kernels that take rows abreast as many as a vector has lanes. */
struct resample_parameters {
    struct resampled_axis rows, columns;
    int64_t inner; /* in elements; for resample_nearest, in bytes */
    int64_t pitch; /* the same, from one column of the output to the next */
    struct recoding recoding;
    int64_t row_count; /* for those: of all the images of the output */
};

/* Copies the first position of each span, and has no weights. */
extern const struct kernel resample_nearest;

/* The same for dense pixels of 4-byte words, where each vector of a row draws on one vector of the input. In
 * place of the column weights it has, for each, an int32 for where that starts and one for each lane. */
extern const struct kernel resample_words;

/* These need scratch for a row of the input, unless no span of rows is longer than 1. */
extern const struct kernel resample_float32, resample_float64;

/* Its scratch holds a row of the input and one of the output in float32, each with room to spare. */
extern const struct kernel resample_bytes;

static inline int64_t byte_row_floats(int64_t count) {
    return (divide_up(count, MAX_LANES) + 4) * MAX_LANES;
}

static inline size_t resample_bytes_scratch(const struct resample_parameters *p) {
    int64_t floats = byte_row_floats(p->columns.from * p->inner) + byte_row_floats(p->columns.to * p->inner);
    return clamp_size(floats * (int64_t)sizeof(float));
}

/* For dense pixels of so few channels that they would leave a vector mostly empty: rows are transposed, so
 * that each takes a lane. */
extern const struct kernel resample_float32_abreast, resample_bytes_abreast;

static inline size_t resample_abreast_scratch(const struct resample_parameters *p, int64_t lanes) {
    return clamp_size((uint64_t)lanes * 2 * resample_bytes_scratch(p));
}

/* Weighted sums along the outer axis of a dense [positions, inner] array. */
struct blend {
    const struct span *spans;
    const void *weights;
    int64_t count, taps, inner, pitch;
};

typedef void blend_function(void *to, const void *from, struct blend blend);

struct resample_functions {
    blend_function *blend;
    /* These go past the end of the floats, by less than four vectors. The first takes one span. */
    void (*blend_bytes)(float *to, const uint8_t *from, struct blend blend, float zero);
    void (*round_to_bytes)(uint8_t *to, const float *from, int64_t count, struct recoding recoding,
                           float divisor);
};

#endif
