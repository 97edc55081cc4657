/* A hash table from keys to their positions in a list, as plain arrays that steps can read. */
#ifndef OPS_ML_DICTIONARY_KERNEL_H
#define OPS_ML_DICTIONARY_KERNEL_H

#include "kernels/hash.h"
#include "kernels/kernel.h"

#include <math.h>

/* A slot holds the position of a key, or `count` if it is free. Numbers are kept as words of 64 bits, with a
 * spare one after the last, so that a free slot can be compared like any other. */
struct dictionary_parameters {
    int64_t count;      /* of keys, which is also the position of any that is absent */
    int32_t slot_bits;  /* there are 2 to the power of this many slots, and some are free */
    int16_t type;       /* int64, float64 or string */
    int16_t value_size; /* in dictionary_look_up */
};

/* All NaNs are one key, and so are both zeros. */
static inline uint64_t dictionary_word(const void *key, bool is_real) {
    uint64_t word;
    double real;
    memcpy(&word, key, sizeof word);
    memcpy(&real, key, sizeof real);
    return !is_real ? word : isnan(real) ? UINT64_MAX : word << 1 ? word : 0;
}

/* The top bits of the product spread consecutive numbers evenly, so these seldom collide. */
static inline uint64_t dictionary_word_slot(const struct dictionary_parameters *dictionary,
                                            const int32_t *slots, const uint64_t *words, uint64_t word) {
    uint64_t slot = (word ^ word >> 32) * HASH_FACTOR >> (64 - dictionary->slot_bits);
    while (((uint64_t)(slots[slot] != dictionary->count) * (words[slots[slot]] ^ word)) != 0)
        slot = (slot + 1) & ((UINT64_C(1) << dictionary->slot_bits) - 1);
    return slot;
}

/* The slot of a key of the dictionary's type, or else the free one where it belongs. */
uint64_t dictionary_slot(const struct dictionary_parameters *dictionary, const int32_t *slots,
                         const void *keys, const void *key);

/* A unit is an element. Buffers: the results, the elements, the slots, the keys, and a value for each
 * position. With a `value_size` of 0 there are no values, and the results are the int64 positions. */
extern const struct kernel dictionary_look_up;

/* A unit is a row of the result. Buffers: float32 rows, the position of the 1 in each. */
struct one_hot_parameters {
    int64_t categories;
    int64_t allow_absent;
};

extern const struct kernel encode_one_hot;

#endif
