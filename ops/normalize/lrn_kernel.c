/* The last step of LRN, from x and the sum of squares. The constants are bias, alpha, size and beta. */
#include "kernels/map.h"

#include <math.h>

BINARY_KERNEL(lrn_float64, double, a / pow(constants[0] + constants[1] * b / constants[2], constants[3]))
