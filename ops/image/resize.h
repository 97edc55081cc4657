/* What a Resize or an Upsample does, whichever opset it is written in. */
#ifndef OPS_IMAGE_RESIZE_H
#define OPS_IMAGE_RESIZE_H

#include "kernels/resample.h"
#include "lower/lower.h"

enum resize_mode { RESIZE_NEAREST, RESIZE_LINEAR, RESIZE_CUBIC };

enum transformation {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL_FOR_NN,
    TF_CROP_AND_RESIZE
};

enum rounding {
    ROUND_PREFER_FLOOR,
    ROUND_PREFER_CEIL,
    ROUND_FLOOR,
    ROUND_CEIL,
    ROUND_BY_SCALE /* before opset 11: down where an axis grows, and up where it shrinks */
};

/* A scale. Keeping its parts apart makes a coordinate that falls on a pixel, or halfway between two, exact.
 */
struct ratio {
    double numerator, denominator;
};

struct resize_axis {
    int64_t from, to; /* sizes, as dimensions */
    struct ratio scale;
    double start, end; /* of the region of interest */
};

struct resize {
    int mode, transformation, rounding;
    bool antialias, exclude_outside;
    bool by_scales; /* rather than by sizes */
    double cubic_a, extrapolation;
    struct resize_axis axes[MAX_RANK];
};

/* The tables of an axis, as the kernels take them. */
struct sampling {
    struct resampled_axis axis;
    struct view spans, weights;
    int64_t inside_first, inside_end; /* the positions that are not extrapolated */
};

/* `type` is that of the weights, which RESIZE_NEAREST has none of. */
struct sampling sample_axis(struct lowering *lower, const struct resize *resize,
                            const struct resize_axis *axis, orun_type type);

orun_status lower_resize(struct lowering *lower, const struct resize *resize);

/* From bytes to bytes, for a resize that interpolates and does not extrapolate. */
orun_status lower_quantized_resize(struct lowering *lower, const struct resize *resize);

#endif
