/* A hash table from keys to their positions in a list, as plain arrays that steps can read. */
#ifndef OPS_ML_DICTIONARY_KERNEL_H
#define OPS_ML_DICTIONARY_KERNEL_H

#include "kernels/kernel.h"

struct dictionary_parameters {
    int64_t count;     /* of keys, which is also the position of any that is absent */
    int64_t slot_mask; /* the slots are a power of two, and some are free */
    int32_t type;      /* int64, float64 or string */
};

/* The slot that holds the position of a key, or else the free one where it belongs. A free slot holds
 * `count`. All NaNs are one key, and so are both zeros. */
int64_t dictionary_slot(const struct dictionary_parameters *dictionary, const int32_t *slots,
                        const void *keys, const void *key);

/* A unit is an element. Buffers: int64 positions, the elements, the slots, the keys. */
extern const struct kernel dictionary_look_up;

/* A unit is a row of the result. Buffers: float32 rows, the position of the 1 in each. */
struct one_hot_parameters {
    int64_t categories;
    int64_t allow_absent;
};

extern const struct kernel encode_one_hot;

#endif
