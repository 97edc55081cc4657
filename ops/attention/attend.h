/* What the attention operators share: the step itself, and the cutting of tensors into heads. */
#ifndef OPS_ATTENTION_ATTEND_H
#define OPS_ATTENTION_ATTEND_H

#include "kernels/attention.h"
#include "lower/lower.h"

/* The operands are matrices, of any type and strides, whose outer axes broadcast. */
struct attention {
    const struct view *q, *k, *v; /* [..., queries, depth], [..., keys, depth] and [..., keys, columns] */
    const struct view *mask;      /* [..., queries, keys up to the sight's end], or NULL */
    const struct view *lengths;   /* [..., 1, 1], or NULL */
    const struct view *blanks;    /* like the mask, and not 0 where a product is to count as 0; or NULL */
    struct scoring scoring;
    struct sight sight;
    bool wide;           /* compute in float64 */
    struct view *scores; /* a result, or NULL */
    enum score_stage stage;
};

static inline struct sight sight_of_all(int64_t keys) {
    return (struct sight){0, SIGHT_UNBOUNDED, SIGHT_UNBOUNDED, keys};
}

/* The result is laid out as Q is, so heads that were cut from one tensor are already merged. */
struct view lower_attention(struct lowering *lower, const struct attention *attention);

/* The view's own layout if its last axis is the innermost, and else row-major. */
struct layout layout_by_rows(const struct view *view);

/* A mask that is 1 where a condition has the value `hides`, and 0 elsewhere. */
struct view lower_marks(struct lowering *lower, const struct view *condition, bool hides);

/* [batch, heads, length, size], of a view that is that already or is [batch, length, heads * size]. */
struct view view_heads(const struct view *x, int64_t heads);

/* The way back, to the shape of an output. */
struct view lower_merge_heads(struct lowering *lower, const struct view *heads, const orun_shape *shape);

/* [batch, groups, heads of a group, rows, columns], of what broadcasts to [batch, heads, rows, columns]. */
struct view view_groups(const struct view *x, int64_t groups);

/* The scale that the node's attribute gives, or else 1 / sqrt(depth). In com.microsoft, 0 gives none. */
double attention_scale(const struct node *node, int64_t depth);

/* From the attributes `scale` and `softcap`, with -infinity as the mask that hides a key. */
struct scoring read_scoring(const struct node *node, int64_t depth);

/* The cosines and sines of some tokens, as [batch or 1, 1, length or 1, pairs]. */
struct angles {
    struct view cosines, sines;
};

/* From the input `cosines` and the one after it: their rows at `positions`, or all of them if that is NULL.
 */
orun_status lower_angles(struct lowering *lower, int cosines, const struct view *positions,
                         struct angles *angles);

/* Rotates the first pairs of each head of [batch, heads, length, size]. The result is `wanted`, or else
 * float32. */
struct view lower_rotation(struct lowering *lower, const struct view *heads, const struct angles *angles,
                           bool interleaved, orun_type wanted);

/* Relates the past keys and values, from input `past_key` on, to the present ones, which are outputs 1 and 2.
 * The two `shapes` are those of the new keys and values, and become those of the present. */
orun_status rule_caches(struct rule *rule, int past_key, orun_shape *shapes);

/* Of attention to the past and to the rows of input 1, or else of input 0. */
double attention_flops(const struct rule *rule, int past_key);

/* For `extended_input`, where the outputs from 1 on extend the inputs from `first_past` on. */
static inline int extended_cache(int first_past, int output, int *axis) {
    *axis = -2;
    return output ? first_past + output - 1 : -1;
}

/* An output that starts with the past. The caller fills in the rest. */
struct view lower_longer_cache(struct lowering *lower, const struct view *past, int64_t length, int output);

/* An output that is the past, which may be NULL, and then the latest keys or values. */
struct view lower_present(struct lowering *lower, const struct view *past, const struct view *latest,
                          int output);

/* Refuses a node that turns on any of these attributes. The list ends with NULL. */
orun_status rule_features_off(struct rule *rule, const char *const *attributes);

/* Reads an attribute that counts heads, and must be positive. */
orun_status rule_head_count(struct rule *rule, const char *attribute, int64_t *heads);

/* The size of a head, if the last axis of `x` holds `heads` of them. */
orun_status rule_head_size(struct rule *rule, struct fact *x, int64_t heads, int64_t *size);

/* Each head of keys must serve the same number of heads of queries. */
orun_status rule_groups(struct rule *rule, int64_t query_heads, int64_t key_heads);

/* Relates Q, K, V and Y, which are all [batch, heads, length, size]. */
orun_status rule_attention(struct rule *rule, struct fact *q, struct fact *k, struct fact *v, struct fact *y);

/* Reads `softmax_precision`. */
orun_status rule_softmax_precision(struct rule *rule, orun_type fallback, orun_type *precision);

#endif
