/* Attention. A key that is masked by -infinity counts for nothing, even if its score is NaN. */
#include "ops/attention/attend.h"

enum { Q, K, V, MASK, PAST_KEY, PAST_VALUE, LENGTHS };
enum { Y, PRESENT_KEY, PRESENT_VALUE, SCORES };

static orun_status check_attributes(struct rule *rule) {
    static const char *const windows[] = {"left_window_size", "right_window_size"};
    for (size_t i = 0; i < COUNT_OF(windows); i++)
        if (attribute_int(rule->node, windows[i], -1) < -1)
            return RULE_FAIL(rule, "attribute '%s' must be at least -1", windows[i]);
    int64_t stage = attribute_int(rule->node, "qk_matmul_output_mode", 0);
    if (stage < SCORES_PLAIN || stage > SCORES_NORMALIZED)
        return RULE_FAIL(rule, "attribute 'qk_matmul_output_mode' is %" PRId64 ", but must be from 0 to 3",
                         stage);
    if (rule_input(rule, PAST_KEY) && rule_input(rule, LENGTHS))
        return RULE_FAIL(rule, "nonpad_kv_seqlen cannot be given with past_key");
    orun_type precision;
    return rule_softmax_precision(rule, ORUN_FLOAT32, &precision);
}

/* Sets the shapes of Q, K, V and Y as [batch, heads, length, size]. */
static orun_status rule_heads(struct rule *rule, orun_shape *shapes) {
    struct fact **inputs = rule->inputs, *y = rule->outputs[Y];
    if (y->shape.rank != 3) {
        TRY(rule_attention(rule, inputs[Q], inputs[K], inputs[V], y));
        for (int i = Q; i <= V; i++) {
            const char *attribute = i == Q ? "q_num_heads" : "kv_num_heads";
            if (attribute_int(rule->node, attribute, 0))
                TRY(rule_dim(rule, inputs[i], 1, dim_from(attribute_int(rule->node, attribute, 0))));
            shapes[i] = inputs[i]->shape;
        }
        return ORUN_OK;
    }
    TRY(rule_same_dims(rule, inputs[K], 0, inputs[V], 0, 2));
    TRY(rule_same_dim(rule, inputs[Q], 0, inputs[K], 0));
    TRY(rule_same_dims(rule, inputs[Q], 0, y, 0, 2));
    for (int i = Q; i <= V; i++) {
        shapes[i] = (orun_shape){4, {fact_dim(inputs[i], 0), 0, fact_dim(inputs[i], 1)}};
        TRY(rule_head_count(rule, i == Q ? "q_num_heads" : "kv_num_heads", &shapes[i].dims[1]));
        TRY(rule_head_size(rule, inputs[i], shapes[i].dims[1], &shapes[i].dims[3]));
    }
    TRY(rule_groups(rule, shapes[Q].dims[1], shapes[K].dims[1]));
    if (dim_known(shapes[Q].dims[3]))
        TRY(rule_dim(rule, inputs[K], 2, dim_multiply(rule->symbols, shapes[K].dims[1], shapes[Q].dims[3])));
    return rule_dim(rule, y, 2, dim_multiply(rule->symbols, shapes[Q].dims[1], shapes[V].dims[3]));
}

/* It may cover only the first keys. */
static orun_status rule_mask(struct rule *rule, struct fact *mask, orun_shape scores) {
    int64_t keys = scores.dims[3];
    if (!mask || !fact_has_rank(mask))
        return ORUN_OK;
    if (mask->shape.rank > 4 || (dim_known(keys) && fact_dim(mask, -1) > max_i64(keys, 1)))
        return RULE_FAIL(rule, "the mask does not fit scores of shape %s",
                         shape_text(rule->symbols, &scores).chars);
    for (int axis = -2; axis >= -mask->shape.rank; axis--)
        if (dim_known(fact_dim(mask, axis)) && fact_dim(mask, axis) != 1)
            TRY(rule_dim(rule, mask, axis, scores.dims[4 + axis]));
    return ORUN_OK;
}

static orun_status infer(struct rule *rule) {
    TRY(check_attributes(rule));
    struct fact *y = rule->outputs[Y];
    for (int i = 0; i < 2 * (V + 1); i++) /* twice, so that any one rank settles the others */
        TRY(rule_ranks(rule, rule->inputs[i % (V + 1)], y, 0));
    if (!fact_has_rank(y))
        return ORUN_OK;
    orun_shape shapes[V + 1];
    TRY(rule_heads(rule, shapes));
    TRY(rule_caches(rule, PAST_KEY, &shapes[K]));
    orun_shape scores = shapes[Q];
    scores.dims[3] = shapes[K].dims[2];
    TRY(rule_shape(rule, rule_input(rule, LENGTHS), &(orun_shape){1, {scores.dims[0]}}));
    TRY(rule_mask(rule, rule_input(rule, MASK), scores));
    return rule_shape(rule, rule_output(rule, SCORES), &scores);
}

static double flops(const struct rule *rule) {
    return attention_flops(rule, PAST_KEY);
}

static int64_t window_size(const struct node *node, const char *attribute) {
    int64_t size = attribute_int(node, attribute, -1);
    return size < 0 ? SIGHT_UNBOUNDED : min_i64(size, SIGHT_UNBOUNDED);
}

static struct sight read_sight(const struct lowering *lower, int64_t keys) {
    const struct node *node = lower->node;
    const struct view *past = lower_input(lower, PAST_KEY), *mask = lower_input(lower, MASK);
    int64_t covered = mask && mask->shape.rank ? mask->shape.dims[mask->shape.rank - 1] : keys;
    return (struct sight){past ? past->shape.dims[2] : 0, window_size(node, "left_window_size"),
                          attribute_int(node, "is_causal", 0) ? 0 : window_size(node, "right_window_size"),
                          /* In the first version, a mask of one column is broadcast and not padded. */
                          covered == 1 && node->opset < 24 ? keys : min_i64(covered, keys)};
}

static orun_status lower(struct lowering *lower) {
    const struct node *node = lower->node;
    struct view q = view_heads(lower->inputs[Q], attribute_int(node, "q_num_heads", 0));
    struct view k = view_heads(lower->inputs[K], attribute_int(node, "kv_num_heads", 0));
    struct view v = view_heads(lower->inputs[V], k.shape.dims[1]), mask, lengths, scores;
    k = lower_present(lower, lower_input(lower, PAST_KEY), &k, PRESENT_KEY);
    v = lower_present(lower, lower_input(lower, PAST_VALUE), &v, PRESENT_VALUE);
    int64_t groups = k.shape.dims[1];
    struct attention attention = {&q,
                                  &k,
                                  &v,
                                  .scoring = read_scoring(node, q.shape.dims[3]),
                                  .sight = read_sight(lower, k.shape.dims[2]),
                                  .wide = q.type == ORUN_FLOAT64 ||
                                          attribute_int(node, "softmax_precision", 0) == ORUN_FLOAT64,
                                  .scores = lower_wants(lower, SCORES) ? &scores : NULL,
                                  .stage = (enum score_stage)attribute_int(node, "qk_matmul_output_mode", 0)};
    q = view_groups(&q, groups);
    k = view_groups(&k, groups);
    v = view_groups(&v, groups);
    if (lower_input(lower, MASK)) {
        mask = view_groups(lower->inputs[MASK], groups);
        if (mask.type == ORUN_BOOL) {
            mask = lower_marks(lower, &mask, false);
            attention.scoring.marker = 1;
        }
        attention.mask = &mask;
    }
    if (lower_input(lower, LENGTHS)) {
        lengths =
            lower_reshape(lower, lower->inputs[LENGTHS], &(orun_shape){5, {q.shape.dims[0], 1, 1, 1, 1}});
        attention.lengths = &lengths;
    }
    struct view y = lower_attention(lower, &attention);
    y = lower_merge_heads(lower, &y, lower_shape(lower, Y));
    lower_output(lower, Y, &y);
    if (attention.scores) {
        scores = lower_reshape(lower, &scores, lower_shape(lower, SCORES));
        lower_output(lower, SCORES, &scores);
    }
    return ORUN_OK;
}

static int extended_input(const struct node *node, int output, int *axis) {
    (void)node;
    return output == SCORES ? -1 : extended_cache(PAST_KEY, output, axis);
}

const struct op op_attention = {
    .name = "Attention",
    .since = 23,
    .inputs = "TTVM?T?V?l?",
    .outputs = "TT?V?T?",
    .types = TYPES({'T', FLOATS, 23}, {'V', FLOATS, 23}, {'M', FLOATS | INTEGERS | TYPE(BOOL), 23}),
    .attributes = "is_causal:int q_num_heads:int kv_num_heads:int qk_matmul_output_mode:int scale:float "
                  "softcap:float softmax_precision:int left_window_size:int right_window_size:int",
    .infer = infer,
    .lower = lower,
    .extended_input = extended_input,
    .flops = flops,
};
