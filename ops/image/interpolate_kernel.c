/* Rounds an interpolated number for an integer type. */
#include "ops/image/interpolate_kernel.h"

#include <math.h>

MAP_KERNEL(round_within, double, double, 3, (a < b ? b : a > c ? c : rint(a)))
