/* The two ends of a p-norm, for any p. */
#include "kernels/map.h"

#include <math.h>

UNARY_KERNEL(norm_power, double, pow(fabs(a), constants[0]))
UNARY_KERNEL(norm_root, double, pow(a, 1.0 / constants[0]))
