/* The arithmetic that BatchNormalization does once for each channel. */
#ifndef OPS_NORMALIZE_BATCH_NORMALIZATION_KERNEL_H
#define OPS_NORMALIZE_BATCH_NORMALIZATION_KERNEL_H

#include "kernels/map.h"

#include <math.h>

/* With these, y = x * factor + offset. */
static inline double batch_factor(double scale, double variance, double epsilon) {
    return scale / sqrt(variance + epsilon);
}

static inline double batch_offset(double bias, double mean, double factor) {
    return bias - mean * factor;
}

/* Maps in float64. The first two apply those functions, with epsilon as the constant. The third moves a
 * running statistic towards the batch's, with the momentum as the constant. */
extern const struct kernel batch_factors, batch_offsets, batch_running;

#endif
