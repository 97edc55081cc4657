/* The loops of the comparisons. A bool is a byte, and any but 0 is true. */
#include "kernels/map.h"

#include <math.h>
#include <string.h>

#define COMPARISON_KERNEL(name, type, expression) MAP_KERNEL(name, uint8_t, type, 2, expression)

#define COMPARISON_KERNELS(stem, expression)                    \
    COMPARISON_KERNEL(map_##stem##_float32, float, expression)  \
    COMPARISON_KERNEL(map_##stem##_float64, double, expression) \
    COMPARISON_KERNEL(map_##stem##_int32, int32_t, expression)  \
    COMPARISON_KERNEL(map_##stem##_int64, int64_t, expression)

COMPARISON_KERNELS(equal, a == b)
COMPARISON_KERNELS(less, a < b)
COMPARISON_KERNELS(at_most, a <= b)
COMPARISON_KERNEL(map_less_uint64, uint64_t, a < b)
COMPARISON_KERNEL(map_at_most_uint64, uint64_t, a <= b)
COMPARISON_KERNEL(map_equal_bool, uint8_t, !a == !b)
COMPARISON_KERNEL(map_equal_string, orun_string,
                  a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0))

#define TEST_KERNELS(stem, expression)                              \
    MAP_KERNEL(map_##stem##_float32, uint8_t, float, 1, expression) \
    MAP_KERNEL(map_##stem##_float64, uint8_t, double, 1, expression)

TEST_KERNELS(is_nan, isunordered(a, a))
TEST_KERNELS(is_infinite, ((a == -INFINITY) & (constants[0] != 0)) | ((a == INFINITY) & (constants[1] != 0)))
