/* MultiHeadAttention and Attention of com.microsoft. The second projects its input to Q, K and V first. */
#include "lower/elementwise.h"
#include "ops/attention/attend.h"
#include "ops/linear/matmul.h"
#include "ops/shape/range.h"

#include <float.h>
#include <math.h>

enum { Q, K, V, BIAS, PADDING, SCORE_BIAS, PAST_KEY, PAST_VALUE };
enum { Y, PRESENT_KEY, PRESENT_VALUE };

/* The padding mask has a 0 for each key to hide, as [batch, keys] or [batch, queries, keys]. With one axis,
 * it has the end of the keys of each sequence, and then perhaps the start of each. */
static orun_status rule_masks(struct rule *rule, struct fact *padding, struct fact *bias, orun_shape scores) {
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

/* Writes Y, from Q, K and V as [batch, heads, length, size]. The masks may be NULL. */
static void attend(struct lowering *lower, const struct view *heads, int64_t past_length,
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
    return rule_masks(rule, rule_input(rule, PADDING), rule_input(rule, SCORE_BIAS), shapes[Q]);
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
    attend(lower, heads, past ? past->shape.dims[2] : 0, lower_input(lower, PADDING),
           lower_input(lower, SCORE_BIAS));
    return ORUN_OK;
}

#define SCORE_ATTRIBUTES "num_heads:int! scale:float unidirectional:int mask_filter_value:float"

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

/* Its caches hold the keys and then the values, as [2, batch, heads, length, size]. */
enum { X, WEIGHTS, PROJECTION_BIAS, MASK_INDEX, PAST };
enum { PRESENT = 1 };

/* The columns that the weights have for each of Q, K and V. */
static orun_status read_widths(struct rule *rule, int64_t heads, int64_t *widths) {
    const struct attribute *sizes = attribute_find(rule->node, "qkv_hidden_sizes");
    struct fact *weights = rule->inputs[WEIGHTS];
    if (sizes && (sizes->count != V + 1 || sizes->ints[Q] != sizes->ints[K]))
        return RULE_FAIL(rule, "attribute 'qkv_hidden_sizes' must have three sizes, the first two equal");
    int64_t sum = 0;
    for (int i = Q; i <= V; i++) {
        widths[i] = sizes ? dim_from(sizes->ints[i]) : dim_divide(rule->symbols, fact_dim(weights, 1), V + 1);
        if ((sizes || dim_known(widths[i])) && (widths[i] <= 0 || widths[i] % heads))
            return RULE_FAIL(rule, "the projections cannot be cut into %" PRId64 " heads", heads);
        sum = dim_add(rule->symbols, sum, widths[i]);
    }
    if (sizes && !dim_known(sum))
        return RULE_FAIL(rule, "attribute 'qkv_hidden_sizes' is too large");
    return dim_known(sum) ? rule_dim(rule, weights, 1, sum) : ORUN_OK;
}

static orun_status infer_projected(struct rule *rule) {
    struct fact *x = rule->inputs[X], *weights = rule->inputs[WEIGHTS], *y = rule->outputs[Y];
    struct fact *past = rule_input(rule, PAST), *present = rule_output(rule, PRESENT);
    int64_t heads, widths[V + 1] = {0};
    TRY(rule_features_off(rule, (const char *[]){"do_rotary", "past_present_share_buffer", NULL}));
    TRY(rule_head_count(rule, "num_heads", &heads));
    TRY(rule_rank(rule, x, 3));
    TRY(rule_rank(rule, y, 3));
    TRY(rule_rank(rule, weights, 2));
    TRY(rule_same_dim(rule, x, 2, weights, 0));
    TRY(read_widths(rule, heads, widths));
    TRY(rule_shape(rule, rule_input(rule, PROJECTION_BIAS), &(orun_shape){1, {fact_dim(weights, 1)}}));
    TRY(rule_same_dims(rule, x, 0, y, 0, 2));
    TRY(rule_dim(rule, y, 2, widths[V]));
    if ((past || present) && widths[K] != widths[V])
        return RULE_FAIL(rule, "a cache needs keys and values of one size");
    int64_t batch = fact_dim(x, 0), queries = fact_dim(x, 1);
    orun_shape cache = {5, {2, batch, heads, DIM_DYN, dim_divide(rule->symbols, widths[K], heads)}};
    TRY(rule_shape(rule, past, &cache));
    cache.dims[3] = dim_add(rule->symbols, past ? fact_dim(past, 3) : 0, queries);
    TRY(rule_shape(rule, present, &cache));
    return rule_masks(rule, rule_input(rule, MASK_INDEX), rule_input(rule, SCORE_BIAS),
                      (orun_shape){4, {batch, heads, queries, cache.dims[3]}});
}

static struct view pack(struct lowering *lower, const struct view *weights) {
    return lower_panels(lower, weights, 0);
}

static orun_status prepare_projected(struct preparation *preparation) {
    return prepare_matmul(preparation, pack);
}

static orun_status lower_projected(struct lowering *lower) {
    const struct view *x = lower->inputs[X], *weights = lower->inputs[WEIGHTS],
                      *past = lower_input(lower, PAST);
    int64_t count = attribute_int(lower->node, "num_heads", 0), widths[V + 1] = {0};
    TRY(read_widths(lower->rule, count, widths));
    struct epilogue epilogue = {.bias = lower_input(lower, PROJECTION_BIAS)};
    struct view heads[V + 1], projected;
    if (!x->shape.dims[1]) /* only the cache is not empty */
        projected =
            lower_new(lower, ORUN_FLOAT32, &(orun_shape){3, {x->shape.dims[0], 0, weights->shape.dims[1]}});
    else if (lower->node->inputs[WEIGHTS]->packed)
        projected = lower_matmul_packed(lower, x, weights, &weights->shape, &epilogue);
    else
        projected = lower_matmul(lower, x, weights, &epilogue);
    for (int i = Q; i <= V; i++) {
        heads[i] = view_slice(&projected, 2, i * widths[Q], widths[i], 1);
        heads[i] = view_heads(&heads[i], count);
    }
    if (past || lower_wants(lower, PRESENT)) {
        struct view both = view_insert_axis(&heads[K], 0, 2);
        both.strides[0] = heads[V].offset - heads[K].offset;
        both = lower_present(lower, past, &both, PRESENT);
        heads[K] = view_select(&both, 0, 0);
        heads[V] = view_select(&both, 0, 1);
    }
    attend(lower, heads, past ? past->shape.dims[3] : 0, lower_input(lower, MASK_INDEX),
           lower_input(lower, SCORE_BIAS));
    return ORUN_OK;
}

static int extended_by_projected(const struct node *node, int output, int *axis) {
    (void)node;
    return extended_cache(PAST, output, axis);
}

static double projected_flops(const struct rule *rule) {
    const struct fact *x = rule->inputs[X], *past = rule_input(rule, PAST);
    double keys = (double)fact_dim(x, 1) + (past ? (double)fact_dim(past, 3) : 0);
    return 2 * (double)fact_count(x) * (double)fact_dim(rule->inputs[WEIGHTS], 1) +
           4 * keys * (double)fact_count(rule->outputs[Y]);
}

const struct op op_projected_attention = {
    .domain = "com.microsoft",
    .name = "Attention",
    .since = 1,
    .inputs = "TTT?i?T?T?",
    .outputs = "TT?",
    .types = TYPES({'T', FLOATS & ~TYPE(FLOAT64), 1}),
    .attributes = SCORE_ATTRIBUTES " qkv_hidden_sizes:ints do_rotary:int rotary_embedding_dim:int "
                                   "past_present_share_buffer:int",
    .infer = infer_projected,
    .prepare = prepare_projected,
    .lower = lower_projected,
    .flops = projected_flops,
    .extended_input = extended_by_projected,
};
