/* Sorting and selecting, on unsigned keys that are in the order of the numbers that they stand for. */
#ifndef OPS_SEARCH_SORT_KERNEL_H
#define OPS_SEARCH_SORT_KERNEL_H

#include "kernels/kernel.h"

struct keyed {
    uint64_t key;
    int64_t position;
};

/* The key of an element of a float32, float64, int64 or uint64 array. The two zeros have one key, and so have
 * all NaNs, above infinity's. */
uint64_t sort_key(orun_type type, const void *numbers, int64_t index);

/* Ascending, stable, and in linear time. `spare` has room for as many. */
void sort_keyed(struct keyed *items, struct keyed *spare, int64_t count);

/* A unit is a row. Buffers, all with dense rows: the values, their indices (int64), the input. */
struct top_parameters {
    int32_t type; /* of an element, which sort_key must take */
    int32_t largest;
    int64_t length, k;
    int64_t room; /* more than k; the scratch holds twice as many struct keyed */
};

extern const struct kernel select_top;

#endif
