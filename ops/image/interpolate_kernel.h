/* The arithmetic that Resize and GridSample share. */
#ifndef OPS_IMAGE_INTERPOLATE_KERNEL_H
#define OPS_IMAGE_INTERPOLATE_KERNEL_H

#include "kernels/map.h"

/* Keys' cubic convolution filter, at a distance that is not negative. */
static inline double cubic_weight(double distance, double a) {
    if (distance <= 1)
        return (distance - 1) * (((a + 2) * distance - 1) * distance - 1);
    return distance < 2 ? a * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

/* Maps from float64, to that or to int32: the whole number from b to c that is nearest to a. */
extern const struct kernel round_within, round_to_int32;

#endif
