/* The plain loops of the activations. */
#include "kernels/map.h"

#include <math.h>

#define ALPHA constants[0]
#define BETA constants[1]

static double unit_clamp(double x) {
    return x < 0 ? 0 : x > 1 ? 1 : x;
}

static double sigmoid(double x) {
    double e = exp(-fabs(x));
    return (x < 0 ? e : 1) / (1 + e);
}

static double softplus(double x) {
    return (x < 0 ? 0 : x) + log1p(exp(-fabs(x)));
}

UNARY_KERNEL(map_leaky_relu_float64, double, a < 0 ? ALPHA * a : a)
UNARY_KERNEL(map_thresholded_relu_float64, double, a > ALPHA ? a : 0)
UNARY_KERNEL(map_shrink_float64, double, a<-ALPHA ? a + BETA : a> ALPHA ? a - BETA : 0)
UNARY_KERNEL(map_sigmoid_float64, double, sigmoid(a))
UNARY_KERNEL(map_hard_sigmoid_float64, double, unit_clamp(ALPHA *a + BETA))
UNARY_KERNEL(map_hard_swish_float64, double, (a * unit_clamp(a / 6 + 0.5)))
UNARY_KERNEL(map_swish_float64, double, (a * sigmoid(ALPHA * a)))
UNARY_KERNEL(map_gelu_float64, double, (a * erfc(-a * M_SQRT1_2) / 2))
UNARY_KERNEL(map_gelu_tanh_float64, double, (a * sigmoid(M_2_SQRTPI * M_SQRT2 * (a + 0.044715 * a * a * a))))
UNARY_KERNEL(map_elu_float64, double, a < 0 ? ALPHA * expm1(a) : a)
UNARY_KERNEL(map_selu_float64, double, (BETA * (a < 0 ? ALPHA * expm1(a) : a)))
UNARY_KERNEL(map_celu_float64, double, a < 0 ? ALPHA * expm1(a / ALPHA) : a)
UNARY_KERNEL(map_softplus_float64, double, softplus(a))
UNARY_KERNEL(map_softsign_float64, double, a / (1 + fabs(a)))
UNARY_KERNEL(map_mish_float64, double, (a * tanh(softplus(a))))
BINARY_KERNEL(map_prelu_float64, double, a < 0 ? a * b : a)

UNARY_KERNEL(map_relu_int8, int8_t, a < 0 ? 0 : a)
UNARY_KERNEL(map_relu_int32, int32_t, a < 0 ? 0 : a)
UNARY_KERNEL(map_relu_int64, uint64_t, a &((a >> 63) - 1))
BINARY_KERNEL(map_prelu_int64, uint64_t, a >> 63 ? a * b : a)
BINARY_KERNEL(map_prelu_uint64, uint64_t, a)
