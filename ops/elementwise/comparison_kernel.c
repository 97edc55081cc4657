/* The loops of the comparisons that kernels/plain.h does not have.  */
#include "kernels/plain.h"

#include <math.h>
#include <string.h>

#define COMPARISON_KERNEL(name, type, expression) MAP_KERNEL(name, uint8_t, type, 2, expression)

COMPARISON_KERNEL(map_equal_int8, uint8_t, a == b)
COMPARISON_KERNEL(map_equal_string, orun_string,
                  a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0))
COMPARISON_KERNEL(map_less_int8, int8_t, a < b)
COMPARISON_KERNEL(map_less_uint8, uint8_t, a < b)
COMPARISON_KERNEL(map_less_uint64, uint64_t, a < b)
COMPARISON_KERNEL(map_at_most_int8, int8_t, a <= b)
COMPARISON_KERNEL(map_at_most_uint8, uint8_t, a <= b)
COMPARISON_KERNEL(map_at_most_uint64, uint64_t, a <= b)

MAP_KERNEL(map_is_infinite_float64, uint8_t, double, 1, IS_INFINITE)
