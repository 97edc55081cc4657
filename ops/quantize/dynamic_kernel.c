/* The scale that fits the range [-a, b] into a byte. */
#include "kernels/map.h"

BINARY_KERNEL(map_scale_of_range, float, a + b == 0 ? 1 : (a + b) / UINT8_MAX)
