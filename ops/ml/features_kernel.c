/* The maps of the operators on numeric features. */
#include "ops/ml/features_kernel.h"

#include "kernels/map.h"

#include <math.h>

#define IMPUTED ((a == b) | (isunordered(a, a) & isunordered(b, b)) ? c : a)

MAP_KERNEL(map_rescale, double, double, 3, (a - b) * c)
BINARY_KERNEL(map_binarize_float32, float, a > b)
BINARY_KERNEL(map_binarize_float64, double, a > b)
MAP_KERNEL(map_impute_float32, float, float, 3, IMPUTED)
MAP_KERNEL(map_impute_float64, double, double, 3, IMPUTED)
MAP_KERNEL(map_impute_int64, int64_t, int64_t, 3, a == b ? c : a)
BINARY_KERNEL(map_divide_unless_zero, double, a / (b + (b == 0)))
BINARY_KERNEL(map_divide_unless_zero_float32, float, a / (b + (b == 0)))
