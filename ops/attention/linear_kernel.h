/* The recurrence of linear attention. */
#ifndef OPS_ATTENTION_LINEAR_KERNEL_H
#define OPS_ATTENTION_LINEAR_KERNEL_H

#include "kernels/kernel.h"

/* The buffers, all dense. The last three may be NULL, and the past may be the state. */
enum {
    LINEAR_Y,
    LINEAR_STATE,
    LINEAR_Q,
    LINEAR_K,
    LINEAR_V,
    LINEAR_PAST,
    LINEAR_DECAYS, /* factors, not their logarithms */
    LINEAR_RATES,
    LINEAR_HISTORY
};

/* A unit is a head of the state, in one sequence. The scratch holds 2 * depth + columns floats. */
struct linear_parameters {
    int64_t tokens, depth, columns;
    int64_t heads;         /* of the state and the values */
    int64_t key_heads;     /* which divide those */
    int64_t readers;       /* the heads of queries for each head of keys */
    int64_t decays, rates; /* for each token: heads or heads * depth, and 1 or heads */
    float scale;
};

extern const struct kernel linear_attention;

#endif
