/* Rounds an interpolated number for an integer type. */
#include "ops/image/interpolate_kernel.h"

#include <math.h>

MAP_KERNEL(round_within, double, double, 3, (a < b ? b : a > c ? c : rint(a)))

/* Written so that it vectorizes: a sum with this has no bits for a fraction. */
static inline double nearest_int32(double x, double low, double high) {
    const double rounder = 0x1.8p52;
    x = isnan(x) ? 0 : x;
    x = x > low ? x : low;
    x = x < high ? x : high;
    return (double)(x + rounder) - rounder;
}

MAP_KERNEL(round_to_int32, int32_t, double, 3, nearest_int32(a, b, c))
