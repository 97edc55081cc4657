/* The average of all the pixels of an image of bytes. */
#ifndef OPS_QUANTIZE_AVERAGE_KERNEL_H
#define OPS_QUANTIZE_AVERAGE_KERNEL_H

#include "kernels/resample.h"

enum { AVERAGE_UNIT = 512 /* channels */ };

/* A unit is some channels of an image. Buffers: y, and x, which is channels-last; both are unsigned. */
struct average_parameters {
    int64_t pixels, channels;
    struct recoding recoding;
};

extern const struct kernel average_pixels;

#endif
