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

/* Adds a multiple of `count` elements of one array to those of another. */
static inline void real_accumulate(void *to, int64_t to_first, const void *from, int64_t from_first,
                                   double weight, int64_t count, bool wide) {
    if (wide)
        for (int64_t i = 0; i < count; i++)
            ((double *)to)[to_first + i] += weight * ((const double *)from)[from_first + i];
    else
        for (int64_t i = 0; i < count; i++)
            ((float *)to)[to_first + i] += (float)weight * ((const float *)from)[from_first + i];
}

#endif
