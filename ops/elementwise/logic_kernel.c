/* The loops of the logical and bitwise operators. A bool is a byte, and any but 0 is true. */
#include "kernels/map.h"

/* 1 or 0, in one vector instruction. */
static uint8_t truth(uint8_t x) {
    return x < 1 ? x : 1;
}

UNARY_KERNEL(map_not, uint8_t, truth(a) ^ 1)
BINARY_KERNEL(map_and, uint8_t, truth(a < b ? a : b))
BINARY_KERNEL(map_or, uint8_t, truth(a | b))
BINARY_KERNEL(map_xor, uint8_t, truth(a) ^ truth(b))
BINARY_KERNEL(map_equal_bool, uint8_t, truth(a) ^ truth(b) ^ 1)

#define BITWISE_KERNELS(stem, inputs, expression)                          \
    MAP_KERNEL(map_##stem##_int8, uint8_t, uint8_t, inputs, expression)    \
    MAP_KERNEL(map_##stem##_int32, uint32_t, uint32_t, inputs, expression) \
    MAP_KERNEL(map_##stem##_int64, uint64_t, uint64_t, inputs, expression)

BITWISE_KERNELS(bitwise_not, 1, ~a)
BITWISE_KERNELS(bitwise_and, 2, (a & b))
BITWISE_KERNELS(bitwise_or, 2, a | b)
BITWISE_KERNELS(bitwise_xor, 2, a ^ b)

/* A negative count, like one that is too large, shifts every bit out. */
BINARY_KERNEL(map_shift_left_int64, uint64_t, b < 64 ? a << b : 0)
BINARY_KERNEL(map_shift_right_int64, int64_t, a >> ((uint64_t)b < 64 ? b : 63))
BINARY_KERNEL(map_shift_right_uint64, uint64_t, b < 64 ? a >> b : 0)
