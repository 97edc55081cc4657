/* com.microsoft.GroupQueryAttention: causal attention over a cache in which each sequence has its own length.
 *
 * If the new tokens are all that there are, they are a prompt, which may be padded on the right. Otherwise
 * they end at the position that `seqlens_k` gives. */
#include "ops/attention/attend.h"
#include "ops/attention/group_query_kernel.h"
#include "ops/index/scatter_kernel.h"
#include "ops/index/selection.h"
#include "ops/shape/range.h"

enum { Q, K, V, PAST_KEY, PAST_VALUE, LASTS, TOTAL, COSINES, SINES, POSITIONS, SCORE_BIAS, SINKS };
enum { Y, PRESENT_KEY, PRESENT_VALUE };

static orun_status check_options(struct rule *rule) {
    const struct node *node = rule->node;
    TRY(rule_features_off(rule, (const char *[]){"smooth_softmax", "qk_output", NULL}));
    if (rule_input(rule, SINKS))
        return RULE_UNSUPPORTED(rule, "head_sink is not supported");
    int64_t window = attribute_int(node, "local_window_size", -1);
    if (window != -1 && window < 1)
        return RULE_FAIL(rule, "attribute 'local_window_size' must be -1 or positive");
    if (!rule_input(rule, K) != !rule_input(rule, V))
        return RULE_FAIL(rule, "key and value must be given together");
    if (!rule_input(rule, PAST_KEY) != !rule_input(rule, PAST_VALUE))
        return RULE_FAIL(rule, "past_key and past_value must be given together");
    if (attribute_int(node, "do_rotary", 0) && !(rule_input(rule, COSINES) && rule_input(rule, SINES)))
        return RULE_FAIL(rule, "'do_rotary' needs cos_cache and sin_cache");
    return ORUN_OK;
}

/* Gives the shape of the new keys, as [batch, heads, tokens, size]. Without K and V, Q holds all three. */
static orun_status rule_new_tokens(struct rule *rule, orun_shape *keys) {
    struct fact *q = rule->inputs[Q], *y = rule->outputs[Y];
    int64_t heads, key_heads, size;
    TRY(rule_head_count(rule, "num_heads", &heads));
    TRY(rule_head_count(rule, "kv_num_heads", &key_heads));
    TRY(rule_groups(rule, heads, key_heads));
    if (heads > INT32_MAX)
        return RULE_FAIL(rule, "attribute 'num_heads' is too large");
    TRY(rule_rank(rule, q, 3));
    TRY(rule_rank(rule, y, 3));
    TRY(rule_same_dims(rule, q, 0, y, 0, 2));
    TRY(rule_head_size(rule, q, rule_input(rule, K) ? heads : heads + 2 * key_heads, &size));
    TRY(rule_dim(rule, y, 2, dim_multiply(rule->symbols, heads, size)));
    orun_shape flat = {3, {fact_dim(q, 0), fact_dim(q, 1), dim_multiply(rule->symbols, key_heads, size)}};
    TRY(rule_shape(rule, rule_input(rule, K), &flat));
    *keys = (orun_shape){4, {flat.dims[0], key_heads, flat.dims[1], size}};
    return rule_shape(rule, rule_input(rule, V), &flat);
}

static orun_status rule_rotation(struct rule *rule, const orun_shape *keys) {
    TRY(rule_rank(rule, rule->inputs[COSINES], 2));
    TRY(rule_same_shape(rule, rule->inputs[COSINES], rule->inputs[SINES]));
    int64_t pairs = fact_dim(rule->inputs[COSINES], 1);
    if (dim_known(pairs) && dim_known(keys->dims[3]) && (!pairs || pairs > keys->dims[3] / 2))
        return RULE_FAIL(rule, "cos_cache must have from 1 to %" PRId64 " columns", keys->dims[3] / 2);
    return rule_shape(rule, rule_input(rule, POSITIONS), &(orun_shape){2, {keys->dims[0], keys->dims[2]}});
}

static orun_status infer(struct rule *rule) {
    orun_shape cache = {0};
    TRY(check_options(rule));
    TRY(rule_new_tokens(rule, &cache));
    if (attribute_int(rule->node, "do_rotary", 0))
        TRY(rule_rotation(rule, &cache));
    TRY(rule_single(rule, rule->inputs[TOTAL]));
    struct fact *past = rule_input(rule, PAST_KEY), *bias = rule_input(rule, SCORE_BIAS);
    int64_t batch = cache.dims[0], tokens = cache.dims[2], total = fact_element(rule->inputs[TOTAL], 0);
    int64_t lasts = fact_count(rule->inputs[LASTS]);
    if (lasts >= 0 && dim_known(batch) && lasts != batch)
        return RULE_FAIL(rule, "seqlens_k must have one number for each sequence");
    if (dim_known(total) && dim_known(tokens) && total < tokens)
        return RULE_FAIL(rule, "total_sequence_length is %" PRId64 ", but there are %" PRId64 " new tokens",
                         total, tokens);
    orun_shape scores = {4, {batch, attribute_int(rule->node, "num_heads", 0), tokens, total}};
    TRY(rule_rank(rule, bias, 4));
    TRY(rule_broadcasts_to(rule, bias, &(struct fact){.kind = ORUN_TENSOR, .shape = scores}));
    cache.dims[2] = DIM_DYN;
    TRY(rule_shape(rule, past, &cache));
    TRY(rule_same_shape(rule, past, rule_input(rule, PAST_VALUE)));
    cache.dims[2] = past ? dim_max(rule->symbols, fact_dim(past, 2), total) : total;
    TRY(rule_shape(rule, rule_output(rule, PRESENT_KEY), &cache));
    return rule_shape(rule, rule_output(rule, PRESENT_VALUE), &cache);
}

struct tokens {
    int64_t count, total;
    struct view positions; /* [batch or 1, count] */
    struct view lengths;   /* [batch], unless they are a prompt */
};

static bool is_prompt(const struct tokens *tokens) {
    return tokens->count == tokens->total;
}

static struct tokens lower_tokens(struct lowering *lower) {
    const int64_t *q = lower->inputs[Q]->shape.dims;
    struct tokens tokens = {.count = q[1], .total = fact_element(lower->rule->inputs[TOTAL], 0)};
    if (is_prompt(&tokens)) {
        struct view counted = lower_counting(lower, 0, tokens.count);
        tokens.positions = view_insert_axis(&counted, 0, 1);
        return tokens;
    }
    struct view lasts = lower_dense(lower, lower->inputs[LASTS], ORUN_INT32);
    struct placing_parameters parameters = {tokens.count, tokens.total};
    tokens.positions = lower_new(lower, ORUN_INT64, &(orun_shape){2, {q[0], q[1]}});
    tokens.lengths = lower_new(lower, ORUN_INT64, &(orun_shape){5, {q[0], 1, 1, 1, 1}});
    lower_step(lower, &(struct step_request){&place_tokens, PARAMETERS(parameters), .units = q[0],
                                             .buffers = {&tokens.positions, &tokens.lengths, &lasts}});
    return tokens;
}

/* Q, K and V of the new tokens, as [batch, heads, tokens, size]. */
static orun_status lower_heads(struct lowering *lower, const struct tokens *tokens, struct view *heads) {
    const struct node *node = lower->node;
    int64_t query_heads = attribute_int(node, "num_heads", 0),
            key_heads = attribute_int(node, "kv_num_heads", 0);
    for (int i = Q; i <= V; i++) {
        int64_t count = i == Q ? query_heads : key_heads;
        if (lower_input(lower, K)) {
            heads[i] = view_heads(lower->inputs[i], count);
        } else {
            struct view all = view_heads(lower->inputs[Q], query_heads + 2 * key_heads);
            heads[i] = view_slice(&all, 1, i == Q ? 0 : query_heads + (i - K) * key_heads, count, 1);
        }
    }
    if (!attribute_int(node, "do_rotary", 0) || !tokens->count)
        return ORUN_OK;
    const struct view *given = lower_input(lower, POSITIONS);
    struct angles angles;
    TRY(lower_angles(lower, COSINES, given ? given : &tokens->positions, &angles));
    for (int i = Q; i <= K; i++)
        heads[i] = lower_rotation(lower, &heads[i], &angles, attribute_int(node, "rotary_interleaved", 0),
                                  ORUN_FLOAT32);
    return ORUN_OK;
}

/* Replaces the new keys or values with the cache that has them in their places. */
static orun_status lower_cache(struct lowering *lower, const struct tokens *tokens, int input,
                               struct view *heads) {
    const struct view *given = lower_input(lower, PAST_KEY + input - K);
    struct view latest = lower_as_type(lower, heads, lower_type(lower, Y));
    struct view past = given ? *given : view_slice(&latest, 2, 0, 0, 1);
    int64_t old = past.shape.dims[2], length = max_i64(old, tokens->total);
    *heads = lower_longer_cache(lower, &past, length, PRESENT_KEY + input - K);
    if (is_prompt(tokens)) {
        struct view front = view_slice(heads, 2, 0, tokens->count, 1);
        lower_copy(lower, &front, &latest);
        return ORUN_OK;
    }
    struct view added =
        view_slice(heads, 2, old, length - old, 1); /* a shorter sequence leaves it unwritten */
    lower_zero(lower, &added);
    if (!tokens->count)
        return ORUN_OK;
    struct view positions = view_insert_axis(&tokens->positions, 1, 1);
    positions = view_insert_axis(&positions, 3, 1);
    struct selection selection;
    TRY(select_each(lower, heads, &positions, 2, &latest.shape, &selection));
    scatter_selection(lower, &scatter_replace, &selection, &latest, NULL);
    return ORUN_OK;
}

static orun_status lower(struct lowering *lower) {
    const struct node *node = lower->node;
    struct tokens tokens = lower_tokens(lower);
    struct view heads[V + 1], bias;
    TRY(lower_heads(lower, &tokens, heads));
    TRY(lower_cache(lower, &tokens, K, &heads[K]));
    TRY(lower_cache(lower, &tokens, V, &heads[V]));
    int64_t groups = heads[K].shape.dims[1], window = attribute_int(node, "local_window_size", -1);
    struct attention attention = {
        &heads[Q],
        &heads[K],
        &heads[V],
        .lengths = is_prompt(&tokens) ? NULL : &tokens.lengths,
        .scoring = read_scoring(node, heads[Q].shape.dims[3]),
        .sight = {0, window < 0 ? SIGHT_UNBOUNDED : min_i64(window - 1, SIGHT_UNBOUNDED), 0, tokens.total}};
    for (int i = Q; i <= V; i++)
        heads[i] = view_groups(&heads[i], groups);
    if (lower_input(lower, SCORE_BIAS)) {
        bias = view_groups(lower->inputs[SCORE_BIAS], groups);
        attention.mask = &bias;
    }
    struct view y = lower_attention(lower, &attention);
    y = lower_merge_heads(lower, &y, lower_shape(lower, Y));
    lower_output(lower, Y, &y);
    return ORUN_OK;
}

static int extended_input(const struct node *node, int output, int *axis) {
    (void)node;
    return extended_cache(PAST_KEY, output, axis);
}

static double flops(const struct rule *rule) {
    return attention_flops(rule, PAST_KEY);
}

const struct op op_group_query_attention = {
    .domain = "com.microsoft",
    .name = "GroupQueryAttention",
    .since = 1,
    .inputs = "TT?T?T?T?iiT?T?l?T?T?",
    .outputs = "TT?T?",
    .types = TYPES({'T', FLOATS & ~TYPE(FLOAT64), 1}),
    .attributes = "num_heads:int! kv_num_heads:int! scale:float softcap:float local_window_size:int "
                  "do_rotary:int rotary_interleaved:int smooth_softmax:int qk_output:int",
    .deciding_inputs = INPUT(TOTAL),
    .infer = infer,
    .lower = lower,
    .flops = flops,
    .extended_input = extended_input,
};
