/* The plain loops of the functions of one real number. */
#include "kernels/map.h"

#include <math.h>

UNARY_KERNEL(map_floor_float64, double, floor(a))
UNARY_KERNEL(map_ceil_float64, double, ceil(a))
UNARY_KERNEL(map_round_float64, double, rint(a))
UNARY_KERNEL(map_reciprocal_float64, double, 1 / a)
UNARY_KERNEL(map_sqrt_float64, double, sqrt(a))
UNARY_KERNEL(map_exp_float64, double, exp(a))
UNARY_KERNEL(map_log_float64, double, log(a))
UNARY_KERNEL(map_tanh_float64, double, tanh(a))
UNARY_KERNEL(map_sin_float64, double, sin(a))
UNARY_KERNEL(map_cos_float64, double, cos(a))
UNARY_KERNEL(map_atan_float64, double, atan(a))
UNARY_KERNEL(map_erf_float64, double, erf(a))

#define LIBRARY_KERNELS(function)                                 \
    UNARY_KERNEL(map_##function##_float32, float, function##f(a)) \
    UNARY_KERNEL(map_##function##_float64, double, function(a))

LIBRARY_KERNELS(tan)
LIBRARY_KERNELS(asin)
LIBRARY_KERNELS(acos)
LIBRARY_KERNELS(sinh)
LIBRARY_KERNELS(cosh)
LIBRARY_KERNELS(asinh)
LIBRARY_KERNELS(acosh)
LIBRARY_KERNELS(atanh)
LIBRARY_KERNELS(expm1)
LIBRARY_KERNELS(log1p)
