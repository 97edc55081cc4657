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
    struct scoring scoring;
    struct sight sight;
    bool wide;           /* compute in float64 */
    struct view *scores; /* a result, or NULL; for it, K must have dense rows */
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

/* The scale that the node's attribute gives, or else 1 / sqrt(depth). */
double attention_scale(const struct node *node, int64_t depth);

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
