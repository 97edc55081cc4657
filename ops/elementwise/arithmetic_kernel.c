/* The plain loops of arithmetic. Integers are computed unsigned, so that they wrap. */
#include "kernels/map.h"

BINARY_KERNEL(add_float64, double, a + b)
BINARY_KERNEL(add_integer, uint64_t, a + b)
BINARY_KERNEL(subtract_float64, double, a - b)
BINARY_KERNEL(subtract_integer, uint64_t, a - b)
BINARY_KERNEL(multiply_float64, double, (a * b))
BINARY_KERNEL(multiply_integer, uint64_t, (a * b))
