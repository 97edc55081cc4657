/* The float64 loops of the functions of one real number. */
#include "kernels/map.h"
#include "kernels/wide.h"

#include <math.h>

WIDE_KERNEL(map_exp_float64, WIDE_EXP, 1)
WIDE_KERNEL(map_log_float64, WIDE_LOG, 1)
WIDE_KERNEL(map_sin_float64, WIDE_SIN, 1)
WIDE_KERNEL(map_cos_float64, WIDE_COS, 1)
WIDE_KERNEL(map_tanh_float64, WIDE_TANH, 1)

UNARY_KERNEL(map_reciprocal_float64, double, 1 / a)
UNARY_KERNEL(map_atan_float64, double, atan(a))
UNARY_KERNEL(map_erf_float64, double, erf(a))
UNARY_KERNEL(map_tan_float64, double, tan(a))
UNARY_KERNEL(map_asin_float64, double, asin(a))
UNARY_KERNEL(map_acos_float64, double, acos(a))
UNARY_KERNEL(map_sinh_float64, double, sinh(a))
UNARY_KERNEL(map_cosh_float64, double, cosh(a))
UNARY_KERNEL(map_asinh_float64, double, asinh(a))
UNARY_KERNEL(map_acosh_float64, double, acosh(a))
UNARY_KERNEL(map_atanh_float64, double, atanh(a))
UNARY_KERNEL(map_expm1_float64, double, expm1(a))
UNARY_KERNEL(map_log1p_float64, double, log1p(a))
