/* Counts n-grams. They form a trie, so a search ends at the first token that leads nowhere. */
#ifndef OPS_TEXT_TF_IDF_KERNEL_H
#define OPS_TEXT_TF_IDF_KERNEL_H

#include "ops/ml/dictionary_kernel.h"

struct gram {
    int64_t column; /* or -1 if it is not counted */
    float weight;
    int32_t continues;
};

enum { EMPTY_GRAM = -1 };

/* The key of the gram that is a token longer than another. Both are known by their positions, of 31 bits. */
static inline int64_t gram_key(int64_t shorter, int64_t token) {
    return (shorter + 1) << 31 | token;
}

/* A unit is a row. Buffers: the counts, the positions of the tokens, the dictionary's slots and keys, the
 * grams. */
struct gram_parameters {
    struct dictionary_parameters dictionary;
    int64_t length, columns, most_skipped;
    int64_t absent_token;
    int64_t adds; /* else a gram only sets its column */
};

extern const struct kernel count_grams;

#endif
