/* What MultiHeadAttention, Attention and QAttention of com.microsoft share. */
#ifndef OPS_ATTENTION_MULTI_HEAD_H
#define OPS_ATTENTION_MULTI_HEAD_H

#include "ops/attention/attend.h"

#define SCORE_ATTRIBUTES "num_heads:int! scale:float unidirectional:int mask_filter_value:float"

enum { Q, K, V };
enum { Y };

/* The padding mask has a 0 for each key to hide, as [batch, keys] or [batch, queries, keys]. With one axis,
 * it has the end of the keys of each sequence, and then perhaps the start of each. */
orun_status rule_padding(struct rule *rule, struct fact *padding, struct fact *bias, orun_shape scores);

/* Writes Y, from Q, K and V as [batch, heads, length, size]. The masks may be NULL. */
void lower_multi_head_output(struct lowering *lower, const struct view *heads, int64_t past_length,
                             const struct view *padding, const struct view *bias);

#endif
