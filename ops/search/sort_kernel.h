/* Sorting, on unsigned keys that are in the order of the numbers that they stand for. */
#ifndef OPS_SEARCH_SORT_KERNEL_H
#define OPS_SEARCH_SORT_KERNEL_H

#include "kernels/kernel.h"
#include "kernels/minifloat.h"

#include <math.h>
#include <string.h>

struct keyed {
    uint64_t key;
    int64_t position;
};

#define KEY_SIGN ((uint64_t)1 << 63)

/* From the bits of a float, aligned to the left. Bits that are 0 in every float stay 0. */
static inline uint64_t real_key(uint64_t bits) {
    uint64_t negative = 0 - (bits >> 63);
    return (((bits & ~KEY_SIGN) ^ negative) - negative) ^ KEY_SIGN;
}

/* The key of an element of a float32, float64, int32, int64 or uint64 array. The two zeros have one key, and
 * so have all NaNs, above infinity's. */
static inline uint64_t sort_key(orun_type type, const void *numbers, int64_t index) {
    if (type == ORUN_FLOAT32) {
        float x = ((const float *)numbers)[index];
        return isnan(x) ? (uint64_t)UINT32_MAX << 32 : real_key((uint64_t)float_bits(x) << 32);
    }
    if (type == ORUN_INT32)
        return (uint64_t)((const uint32_t *)numbers)[index] << 32 ^ KEY_SIGN;
    uint64_t bits;
    memcpy(&bits, (const uint64_t *)numbers + index, sizeof bits);
    if (type == ORUN_FLOAT64)
        return isnan(((const double *)numbers)[index]) ? UINT64_MAX : real_key(bits);
    return type == ORUN_INT64 ? bits ^ KEY_SIGN : bits;
}

/* Into `count` sorted items, after those with the same key. */
static inline void insert_keyed(struct keyed *items, int64_t count, struct keyed item) {
    for (; count && items[count - 1].key > item.key; count--)
        items[count] = items[count - 1];
    items[count] = item;
}

/* Ascending, stable, and in linear time. `spare` has room for as many. */
void sort_keyed(struct keyed *items, struct keyed *spare, int64_t count);

#endif
