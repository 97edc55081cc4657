/* The maps of the operators on numeric features. Those with no type in their name are in float64. */
#ifndef OPS_ML_FEATURES_KERNEL_H
#define OPS_ML_FEATURES_KERNEL_H

#include "kernels/kernel.h"

/* Inputs: x, the offset, the scale. */
extern const struct kernel map_rescale;

/* Inputs: x, the threshold. */
extern const struct kernel map_binarize_float32, map_binarize_float64;

/* Inputs: x, the value to replace, and what to put there. */
extern const struct kernel map_impute_float32, map_impute_float64, map_impute_int64;

extern const struct kernel map_divide_unless_zero, map_divide_unless_zero_float32;

#endif
