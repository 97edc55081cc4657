/* MultiHeadAttention of com.microsoft, and the masks that it shares with the operators in projected.c. */
#include "ops/attention/multi_head.h"

#include "lower/elementwise.h"
#include "ops/shape/range.h"

#include <float.h>
#include <math.h>

enum { BIAS = V + 1, PADDING, SCORE_BIAS, PAST_KEY, PAST_VALUE };
enum { PRESENT_KEY = Y + 1, PRESENT_VALUE };

orun_status rule_padding(struct rule *rule, struct fact *padding, struct fact *bias, orun_shape scores) {
    TRY(rule_rank(rule, bias, 4));
    TRY(rule_broadcasts_to(rule, bias, &(struct fact){.kind = ORUN_TENSOR, .shape = scores}));
    if (!padding || !fact_has_rank(padding))
        return ORUN_OK;
    int64_t batch = scores.dims[0], count = fact_dim(padding, 0);
    if (padding->shape.rank == 3)
        return rule_shape(rule, padding, &(orun_shape){3, {batch, scores.dims[2], scores.dims[3]}});
    if (padding->shape.rank != 1)
        return rule_shape(rule, padding, &(orun_shape){2, {batch, scores.dims[3]}});
    if (dim_known(batch) && dim_known(count) && count != batch && count - batch != batch)
        return RULE_FAIL(rule, "a mask of one axis must have one or two numbers for each sequence");
    return ORUN_OK;
}

/* For each key, how far its position lies beyond the bound of its sequence, as [batch, keys]. */
static struct view lower_distances(struct lowering *lower, const struct view *bounds, int64_t keys) {
    struct view positions = lower_counting(lower, 0, keys), column = view_insert_axis(bounds, 1, 1);
    return lower_vector(lower, ORUN_FLOAT32, VECTOR_SUBTRACT, &positions, &column, 0, 0);
}

/* At least 1 for the keys that count and at most 0 for the others, as [batch, 1, queries or 1, keys]. */
static struct view lower_presence(struct lowering *lower, const struct view *padding, int64_t batch,
                                  int64_t keys) {
    struct view presence = *padding;
    if (padding->shape.rank == 1) {
        struct view ends = view_slice(padding, 0, 0, batch, 1);
        presence = lower_distances(lower, &ends, keys);
        presence = lower_vector(lower, ORUN_FLOAT32, VECTOR_NEGATE, &presence, NULL, 0, 0);
    }
    if (padding->shape.rank == 1 && padding->shape.dims[0] > batch) {
        struct view starts = view_slice(padding, 0, batch, batch, 1),
                    begun = lower_distances(lower, &starts, keys);
        begun = lower_vector(lower, ORUN_FLOAT32, VECTOR_AFFINE, &begun, NULL, 1, 1);
        presence = lower_vector(lower, ORUN_FLOAT32, VECTOR_MIN, &presence, &begun, 0, 0);
    }
    while (presence.shape.rank < 4)
        presence = view_insert_axis(&presence, 1, 1);
    return presence;
}

void lower_multi_head_output(struct lowering *lower, const struct view *heads, int64_t past_length,
                             const struct view *padding, const struct view *bias) {
    const struct node *node = lower->node;
    const int64_t *q = heads[Q].shape.dims, keys = heads[K].shape.dims[2];
    if (!shape_count(lower_shape(lower, Y)))
        return;
    struct attention attention = {&heads[Q],
                                  &heads[K],
                                  &heads[V],
                                  bias,
                                  .scoring = read_scoring(node, q[3]),
                                  .sight = sight_of_all(keys)};
    if (attribute_int(node, "unidirectional", 0) && q[2] > 1) {
        attention.sight.offset = past_length;
        attention.sight.after = 0;
    }
    struct view mask;
    if (padding) {
        float filter = attribute_float(node, "mask_filter_value", -10000);
        mask = lower_presence(lower, padding, q[0], keys);
        mask = lower_vector(lower, ORUN_FLOAT32, VECTOR_CLAMP, &mask, NULL, 0, 1);
        mask = lower_vector(lower, ORUN_FLOAT32, VECTOR_AFFINE, &mask, NULL, -1, 1);
        mask = lower_vector(lower, ORUN_FLOAT32, VECTOR_AFFINE, &mask, NULL, fmaxf(filter, -FLT_MAX), 0);
        mask = bias ? lower_vector(lower, ORUN_FLOAT32, VECTOR_ADD, &mask, bias, 0, 0) : mask;
        attention.mask = &mask;
    }
    struct view y = lower_attention(lower, &attention);
    y = lower_merge_heads(lower, &y, lower_shape(lower, Y));
    lower_output(lower, Y, &y);
}

/* K or V as [batch, heads, length, size]. It is that already, or [batch, length, heads * size]. */
static orun_status rule_given_heads(struct rule *rule, struct fact *x, int64_t heads, orun_shape *shape) {
    TRY(rule_ranks(rule, rule->inputs[K], rule->inputs[V], 0));
    TRY(rule_same_dim(rule, x, 0, rule->inputs[Q], 0));
    *shape = (orun_shape){4, {fact_dim(rule->inputs[Q], 0), heads, fact_dim(x, -2), DIM_DYN}};
    if (x->shape.rank == 4) {
        shape->dims[3] = fact_dim(x, 3);
        return rule_dim(rule, x, 1, heads);
    }
    if (!fact_has_rank(x))
        return ORUN_OK;
    TRY(rule_rank(rule, x, 3));
    return rule_head_size(rule, x, heads, &shape->dims[3]);
}

static orun_status infer_multi_head(struct rule *rule) {
    struct fact **inputs = rule->inputs, *y = rule->outputs[Y], *bias = rule_input(rule, BIAS);
    if (!rule_input(rule, K) || !rule_input(rule, V))
        return RULE_UNSUPPORTED(rule, "packed keys and values are not supported");
    int64_t heads;
    orun_shape shapes[V + 1];
    TRY(rule_head_count(rule, "num_heads", &heads));
    TRY(rule_rank(rule, inputs[Q], 3));
    TRY(rule_rank(rule, y, 3));
    TRY(rule_same_dims(rule, inputs[Q], 0, y, 0, 2));
    for (int i = Q; i <= V; i++)
        TRY(rule_given_heads(rule, inputs[i], heads, &shapes[i]));
    TRY(rule_same_dim(rule, inputs[K], -2, inputs[V], -2));
    if (fact_has_rank(inputs[K]))
        TRY(rule_dim(rule, inputs[K], -1,
                     inputs[K]->shape.rank == 4 ? shapes[Q].dims[3] : fact_dim(inputs[Q], 2)));
    TRY(rule_dim(rule, y, 2, dim_multiply(rule->symbols, heads, shapes[V].dims[3])));
    int64_t biases =
        dim_add(rule->symbols, dim_multiply(rule->symbols, 2, fact_dim(inputs[Q], 2)), fact_dim(y, 2));
    TRY(rule_shape(rule, bias, &(orun_shape){1, {biases}}));
    TRY(rule_caches(rule, PAST_KEY, &shapes[K]));
    shapes[Q].dims[3] = shapes[K].dims[2];
    return rule_padding(rule, rule_input(rule, PADDING), rule_input(rule, SCORE_BIAS), shapes[Q]);
}

static orun_status lower_multi_head(struct lowering *lower) {
    const struct view *bias = lower_input(lower, BIAS), *past = lower_input(lower, PAST_KEY);
    struct view heads[V + 1];
    for (int i = Q; i <= V; i++) {
        heads[i] = *lower->inputs[i];
        if (bias && heads[i].shape.rank == 3) { /* what comes in heads has had its bias */
            struct view own =
                view_slice(bias, 0, i * lower->inputs[Q]->shape.dims[2], heads[i].shape.dims[2], 1);
            heads[i] = lower_vector(lower, ORUN_FLOAT32, VECTOR_ADD, &heads[i], &own, 0, 0);
        }
        heads[i] = view_heads(&heads[i], attribute_int(lower->node, "num_heads", 0));
    }
    heads[K] = lower_present(lower, past, &heads[K], PRESENT_KEY);
    heads[V] = lower_present(lower, lower_input(lower, PAST_VALUE), &heads[V], PRESENT_VALUE);
    lower_multi_head_output(lower, heads, past ? past->shape.dims[2] : 0, lower_input(lower, PADDING),
                            lower_input(lower, SCORE_BIAS));
    return ORUN_OK;
}

static int extended_by_multi_head(const struct node *node, int output, int *axis) {
    (void)node;
    return extended_cache(PAST_KEY, output, axis);
}

static double multi_head_flops(const struct rule *rule) {
    return attention_flops(rule, PAST_KEY);
}

const struct op op_multi_head_attention = {
    .domain = "com.microsoft",
    .name = "MultiHeadAttention",
    .since = 1,
    .inputs = "TT?T?T?i?T?T?T?",
    .outputs = "TT?T?",
    .types = TYPES({'T', FLOATS & ~TYPE(FLOAT64), 1}),
    .attributes = SCORE_ATTRIBUTES,
    .infer = infer_multi_head,
    .lower = lower_multi_head,
    .flops = multi_head_flops,
    .extended_input = extended_by_multi_head,
};
