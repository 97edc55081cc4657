/* The positions that ReverseSequence reads and that TensorScatter writes. */
#include "ops/index/time_axis_kernel.h"

#include "kernels/map.h"

static int64_t reversed(int64_t step, int64_t length, int64_t size, enum fault *fault) {
    if (length < 0 || length > size)
        *fault = FAULT_INDEX;
    return step < length ? length - 1 - step : step;
}

static int64_t linear(int64_t step, int64_t start, int64_t size, enum fault *fault) {
    if (start >= 0 && start < size - step)
        return start + step;
    *fault = FAULT_INDEX;
    return 0;
}

/* It may be negative, which as an index counts from the end. */
static int64_t circular(int64_t step, int64_t start, int64_t size) {
    int64_t position = start % size + step;
    return position < size ? position : position - size;
}

MAP_KERNEL(map_reversed_position, int64_t, int64_t, 3, reversed(a, b, c, &fault))
MAP_KERNEL(map_linear_position, int64_t, int64_t, 3, linear(a, b, c, &fault))
MAP_KERNEL(map_circular_position, int64_t, int64_t, 3, circular(a, b, c))
