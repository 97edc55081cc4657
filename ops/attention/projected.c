/* Attention and QAttention of com.microsoft, which project their input to Q, K and V. */
#include "ops/attention/multi_head.h"
#include "ops/linear/matmul.h"
#include "ops/quantize/layer.h"
#include "ops/quantize/quantize.h"

/* Their caches hold the keys and then the values, as [2, batch, heads, length, size]. */
enum { X, WEIGHTS, PROJECTION_BIAS };
enum {
    X_SCALE = PROJECTION_BIAS + 1,
    WEIGHT_SCALE,
    X_ZERO = 6,
    WEIGHT_ZERO,
    ABSENT = 15
}; /* of QAttention */
enum { PRESENT = 1 };

/* The other inputs of an operator that projects. This is its `data`. */
struct places {
    int mask, past, score_bias;
};

static const struct places *places_of(const struct node *node) {
    return node->op->data;
}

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
    struct fact *past = rule_input(rule, places_of(rule->node)->past), *present = rule_output(rule, PRESENT);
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
    return rule_padding(rule, rule_input(rule, places_of(rule->node)->mask),
                        rule_input(rule, places_of(rule->node)->score_bias),
                        (orun_shape){4, {batch, heads, queries, cache.dims[3]}});
}

static struct view pack(struct lowering *lower, const struct view *weights) {
    return lower_panels(lower, weights, 0);
}

static orun_status prepare_projected(struct preparation *preparation) {
    return prepare_matmul(preparation, pack);
}

static orun_status infer_quantized(struct rule *rule) {
    TRY(infer_projected(rule));
    if (fact_count(rule->inputs[WEIGHTS]) == 0)
        return RULE_UNSUPPORTED(rule, "its weights are empty");
    TRY(rule_single(rule, rule->inputs[X_SCALE]));
    TRY(rule_single(rule, rule_input(rule, X_ZERO)));
    TRY(rule_axis_parameter(rule, rule->inputs[WEIGHT_SCALE], rule->inputs[WEIGHTS], 1));
    return rule_axis_parameter(rule, rule_input(rule, WEIGHT_ZERO), rule->inputs[WEIGHTS], 1);
}

static struct view pack_bytes_by_columns(struct lowering *lower, const struct view *weights) {
    struct view columns = view_swap_axes(weights, 0, 1);
    return pack_byte_weights(lower, &columns);
}

static orun_status prepare_quantized(struct preparation *preparation) {
    const struct fact *weights = &preparation->node->inputs[WEIGHTS]->fact;
    return prepare_can_pack(preparation, WEIGHTS) && weights->shape.rank == 2 &&
                   type_in(weights->type, BYTE_INTEGERS)
               ? prepare_pack(preparation, WEIGHTS, pack_bytes_by_columns)
               : ORUN_OK;
}

static orun_status project(struct lowering *lower, struct view *projected) {
    const struct view *x = lower->inputs[X], *weights = lower->inputs[WEIGHTS];
    struct epilogue epilogue = {.bias = lower_input(lower, PROJECTION_BIAS)};
    bool packed = lower->node->inputs[WEIGHTS]->packed;
    if (!x->shape.dims[1]) { /* only the cache is not empty */
        *projected =
            lower_new(lower, ORUN_FLOAT32, &(orun_shape){3, {x->shape.dims[0], 0, weights->shape.dims[1]}});
    } else if (type_in(x->type, BYTE_INTEGERS)) {
        struct view columns = view_swap_axes(weights, 0, 1);
        struct byte_layer layer = {{x, lower->inputs[X_SCALE], lower_input(lower, X_ZERO)},
                                   {&columns, lower->inputs[WEIGHT_SCALE], lower_input(lower, WEIGHT_ZERO)},
                                   .packed = packed,
                                   .bias = epilogue.bias,
                                   .type = ORUN_FLOAT32};
        return lower_byte_matmul(lower, layer, projected);
    } else {
        *projected = packed ? lower_matmul_packed(lower, x, weights, &weights->shape, &epilogue)
                            : lower_matmul(lower, x, weights, &epilogue);
    }
    return ORUN_OK;
}

static orun_status lower_projected(struct lowering *lower) {
    const struct view *past = lower_input(lower, places_of(lower->node)->past);
    int64_t count = attribute_int(lower->node, "num_heads", 0), widths[V + 1] = {0};
    TRY(read_widths(lower->rule, count, widths));
    struct view heads[V + 1], projected;
    TRY(project(lower, &projected));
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
    lower_multi_head_output(lower, heads, past ? past->shape.dims[3] : 0,
                            lower_input(lower, places_of(lower->node)->mask),
                            lower_input(lower, places_of(lower->node)->score_bias));
    return ORUN_OK;
}

static int extended_by_projected(const struct node *node, int output, int *axis) {
    return extended_cache(places_of(node)->past, output, axis);
}

static double projected_flops(const struct rule *rule) {
    const struct fact *x = rule->inputs[X], *past = rule_input(rule, places_of(rule->node)->past);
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
    .data = &(const struct places){3, 4, 5},
};

const struct op op_qattention = {
    .domain = "com.microsoft",
    .name = "QAttention",
    .since = 1,
    .inputs = "ABTTTi?A?B?T?",
    .outputs = "TT?",
    .types = TYPES({'A', BYTE_INTEGERS, 1}, {'B', BYTE_INTEGERS, 1}, {'T', TYPE(FLOAT32) | TYPE(FLOAT16), 1}),
    .attributes = SCORE_ATTRIBUTES " do_rotary:int past_present_share_buffer:int",
    .infer = infer_quantized,
    .prepare = prepare_quantized,
    .lower = lower_projected,
    .flops = projected_flops,
    .extended_input = extended_by_projected,
    .data = &(const struct places){5, 8, ABSENT},
};
