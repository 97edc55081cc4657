/* For plain loops that serve both float32 and float64. They compute in double, and `wide` says what is
 * stored. */
#ifndef KERNELS_REAL_H
#define KERNELS_REAL_H

#include "kernels/kernel.h"

static inline double real_load(const void *array, int64_t index, bool wide) {
    return wide ? ((const double *)array)[index] : ((const float *)array)[index];
}

static inline void real_store(void *array, int64_t index, double value, bool wide) {
    if (wide)
        ((double *)array)[index] = value;
    else
        ((float *)array)[index] = (float)value;
}

/* Rounds as the stored type would. For a result that is then made whole, where the last bit picks a pixel. */
static inline double real_round(double value, bool wide) {
    return wide ? value : (float)value;
}

#endif
