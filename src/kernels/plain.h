/* The comparisons, arithmetic and quantization that are common enough for the compiler to vectorize
 * once for each instruction set. Each is a kernel of the map driver, such as map_add_int32. */
#ifndef KERNELS_PLAIN_H
#define KERNELS_PLAIN_H

#include "kernels/map.h"

/* The constants say whether to detect the negative infinity, and the positive one. */
#define IS_INFINITE (((a == -INFINITY) & (constants[0] != 0)) | ((a == INFINITY) & (constants[1] != 0)))

/* With the arguments of MAP_ROW. Integers are unsigned where they might overflow, so that they wrap. */
#define PLAIN_ROWS(ROW)                                                                           \
    ROW(equal_float32, uint8_t, float, 2, a == b)                                                 \
    ROW(less_float32, uint8_t, float, 2, a < b)                                                   \
    ROW(at_most_float32, uint8_t, float, 2, a <= b)                                               \
    ROW(equal_float64, uint8_t, double, 2, a == b)                                                \
    ROW(less_float64, uint8_t, double, 2, a < b)                                                  \
    ROW(at_most_float64, uint8_t, double, 2, a <= b)                                              \
    ROW(equal_int32, uint8_t, int32_t, 2, a == b)                                                 \
    ROW(less_int32, uint8_t, int32_t, 2, a < b)                                                   \
    ROW(at_most_int32, uint8_t, int32_t, 2, a <= b)                                               \
    ROW(equal_int64, uint8_t, int64_t, 2, a == b)                                                 \
    ROW(less_int64, uint8_t, int64_t, 2, a < b)                                                   \
    ROW(at_most_int64, uint8_t, int64_t, 2, a <= b)                                               \
    ROW(is_nan_float32, uint8_t, float, 1, isunordered(a, a))                                     \
    ROW(is_infinite_float32, uint8_t, float, 1, IS_INFINITE)                                      \
    ROW(quantize_float32, uint8_t, float, 3, quantized(a / b, c, constants[0], constants[1]))     \
    ROW(quantize_to_16_bits, uint16_t, float, 3, quantized(a / b, c, constants[0], constants[1])) \
    ROW(change_sign, uint8_t, uint8_t, 1, a ^ 0x80)                                               \
    ROW(multiply_int8, uint8_t, uint8_t, 2, (a * b))                                              \
    ROW(add_int32, uint32_t, uint32_t, 2, a + b)                                                  \
    ROW(subtract_int32, uint32_t, uint32_t, 2, a - b)                                             \
    ROW(multiply_int32, uint32_t, uint32_t, 2, (a * b))                                           \
    ROW(negate_int32, uint32_t, uint32_t, 1, 0 - a)                                               \
    ROW(max_int32, int32_t, int32_t, 2, a > b ? a : b)                                            \
    ROW(min_int32, int32_t, int32_t, 2, a < b ? a : b)                                            \
    ROW(abs_int32, uint32_t, int32_t, 1, a < 0 ? 0 - (uint32_t)a : (uint32_t)a)                   \
    ROW(add_int64, uint64_t, uint64_t, 2, a + b)                                                  \
    ROW(subtract_int64, uint64_t, uint64_t, 2, a - b)                                             \
    ROW(multiply_int64, uint64_t, uint64_t, 2, (a * b))                                           \
    ROW(negate_int64, uint64_t, uint64_t, 1, 0 - a)                                               \
    ROW(max_int64, int64_t, int64_t, 2, a > b ? a : b)                                            \
    ROW(min_int64, int64_t, int64_t, 2, a < b ? a : b)                                            \
    ROW(abs_int64, uint64_t, int64_t, 1, a < 0 ? 0 - (uint64_t)a : (uint64_t)a)                   \
    ROW(divide_int32, uint32_t, int32_t, 2, UNLESS_ANY_IS_ZERO(quotient(a, b)))                   \
    ROW(mod_int32, uint32_t, int32_t, 2, UNLESS_ANY_IS_ZERO(residue(a, b, constants[0] != 0)))    \
    ROW(clamp_uint8, uint8_t, uint8_t, 3, clamped_uint8(a, SINGLE_B, SINGLE_C))                   \
    ROW(clamp_int32, int32_t, int32_t, 3, clamped_int32(a, SINGLE_B, SINGLE_C))                   \
    ROW(shift_left_int32, uint32_t, uint32_t, 2, a << (b & 31) & (0 - (uint32_t)(b < 32)))        \
    ROW(shift_right_uint32, uint32_t, uint32_t, 2, a >> (b & 31) & (0 - (uint32_t)(b < 32)))      \
    ROW(add_float64, double, double, 2, a + b)                                                    \
    ROW(subtract_float64, double, double, 2, a - b)                                               \
    ROW(multiply_float64, double, double, 2, (a * b))                                             \
    ROW(divide_float64, double, double, 2, a / b)                                                 \
    ROW(sqrt_float64, double, double, 1, sqrt(a))                                                 \
    ROW(negate_float64, double, double, 1, -a)                                                    \
    ROW(abs_float64, double, double, 1, fabs(a))                                                  \
    ROW(relu_float64, double, double, 1, a < 0 ? 0 : a)                                           \
    ROW(floor_float64, double, double, 1, floor(a))                                               \
    ROW(ceil_float64, double, double, 1, ceil(a))                                                 \
    ROW(round_float64, double, double, 1, rint(a))                                                \
    ROW(max_float64, double, double, 2, greater_of(a, b))                                         \
    ROW(min_float64, double, double, 2, lesser_of(a, b))                                          \
    ROW(clamp_float64, double, double, 3, clamped_float64(a, SINGLE_B, SINGLE_C))                 \
    ROW(affine_float64, double, double, 3, (a * b + c))

#define ROW(name, ...) extern const struct kernel map_##name;
PLAIN_ROWS(ROW)
#undef ROW

#define ROW(name, ...) PLAIN_##name,
enum { PLAIN_ROWS(ROW) };
#undef ROW

struct plain_functions {
#define ROW(name, ...) map_row *name; /* NOLINT(bugprone-macro-parentheses) */
    PLAIN_ROWS(ROW)
#undef ROW
};

#endif
