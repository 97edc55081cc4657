/* Gemm's alpha and beta, for the types that have no vectors. */
#include "kernels/map.h"

UNARY_KERNEL(gemm_scale_float64, double, (a * constants[0]))
