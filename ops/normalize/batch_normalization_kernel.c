/* The maps of BatchNormalization. */
#include "ops/normalize/batch_normalization_kernel.h"

BINARY_KERNEL(batch_factors, double, batch_factor(a, b, constants[0]))
MAP_KERNEL(batch_offsets, double, double, 3, batch_offset(a, b, c))
BINARY_KERNEL(batch_running, double, (a * constants[0] + b * (1.0 - constants[0])))
