/* Where the new tokens of GroupQueryAttention lie in their sequences. */
#ifndef OPS_ATTENTION_GROUP_QUERY_KERNEL_H
#define OPS_ATTENTION_GROUP_QUERY_KERNEL_H

#include "kernels/loop.h"

/* A unit is a sequence. Buffers, all dense: int64 positions [batch, tokens], int64 lengths [batch], and the
 * int32 position of the last token of each sequence, which must leave room for the tokens. */
struct placing_parameters {
    int64_t tokens, capacity;
};

extern const struct kernel place_tokens;

#endif
