/* The operators of com.microsoft that normalize a sum over its last axis: the Skip forms, and
 * EmbedLayerNormalization with its quantized form. */
#include "lower/reduce.h"
#include "ops/elementwise/elementwise.h"
#include "ops/index/selection.h"
#include "ops/normalize/normalize.h"
#include "ops/quantize/quantize.h"

/* Adds a term, unless that is NULL. */
static void add_term(struct lowering *lower, struct view *sum, const struct view *term) {
    if (term)
        *sum = lower_loops(lower, &add_loops, type_for_compute(sum->type), sum, term);
}

static struct normalize_request over_last_axis(const struct node *node, enum normalization kind,
                                               const struct view *sum) {
    return (struct normalize_request){kind, sum, 1U << (sum->shape.rank - 1),
                                      .epsilon = attribute_float(node, "epsilon", 1e-12F)};
}

/* The inputs in [first, end) each have a number for each position on the last axis of the first output. */
static orun_status rule_vectors(struct rule *rule, int first, int end) {
    for (int i = first; i < end; i++) {
        TRY(rule_rank(rule, rule_input(rule, i), 1));
        TRY(rule_same_dim(rule, rule_input(rule, i), 0, rule->outputs[0], -1));
    }
    return ORUN_OK;
}

enum { X, SKIP, SKIP_GAMMA, SKIP_BETA, SKIP_BIAS };
enum { Y, MEAN, INVERSE, SKIP_SUM };

static orun_status infer_skip(struct rule *rule) {
    struct fact *x = rule->inputs[X];
    TRY(infer_same_shape(rule));
    TRY(rule_min_rank(rule, x, 1));
    TRY(rule_same_shape(rule, x, rule_output(rule, SKIP_SUM)));
    TRY(rule_broadcasts_to(rule, rule->inputs[SKIP], x));
    TRY(rule_vectors(rule, SKIP_GAMMA, SKIP_BIAS + 1));
    if (!fact_has_rank(x))
        return ORUN_OK;
    orun_shape statistics = x->shape;
    statistics.dims[statistics.rank - 1] = 1;
    TRY(rule_shape(rule, rule_output(rule, MEAN), &statistics));
    return rule_shape(rule, rule_output(rule, INVERSE), &statistics);
}

static orun_status lower_skip(struct lowering *lower) {
    const enum normalization *kind = lower->node->op->data;
    bool centred = *kind == NORMALIZE_STANDARD; /* the other form has no beta */
    struct view results[SKIP_SUM + 1] = {[SKIP_SUM] = *lower->inputs[X]};
    add_term(lower, &results[SKIP_SUM], lower->inputs[SKIP]);
    add_term(lower, &results[SKIP_SUM], lower_input(lower, centred ? SKIP_BIAS : SKIP_BETA));
    struct normalize_request request = over_last_axis(lower->node, *kind, &results[SKIP_SUM]);
    request.scale = lower->inputs[SKIP_GAMMA];
    request.bias = centred ? lower_input(lower, SKIP_BETA) : NULL;
    request.mean = centred && lower_wants(lower, MEAN) ? &results[MEAN] : NULL;
    request.inverse = lower_wants(lower, INVERSE) ? &results[INVERSE] : NULL;
    results[Y] = lower_normalize(lower, &request);
    if (!centred && lower_wants(lower, MEAN)) {
        results[MEAN] = lower_new(lower, ORUN_FLOAT32, lower_shape(lower, MEAN));
        lower_zero(lower, &results[MEAN]);
    }
    for (int i = Y; i <= SKIP_SUM; i++)
        lower_output(lower, i, &results[i]);
    return ORUN_OK;
}

#define SKIP_FORM(kind)                                                                                    \
    .domain = "com.microsoft", .since = 1, .outputs = "Tf?f?T?", .types = TYPES({'T', FLOATS, 1}),         \
    .attributes = "epsilon:float", .infer = infer_skip, .lower = lower_skip, .flops = normalization_flops, \
    .data = &(const enum normalization) {                                                                  \
        kind                                                                                               \
    }

const struct op op_skip_layer_normalization = {
    .name = "SkipLayerNormalization", .inputs = "TTTT?T?", SKIP_FORM(NORMALIZE_STANDARD)};

const struct op op_skip_simplified_layer_normalization = {
    .name = "SkipSimplifiedLayerNormalization", .inputs = "TTTT?", SKIP_FORM(NORMALIZE_RMS)};

enum { IDS, SEGMENT_IDS, WORDS, POSITIONS, SEGMENTS, GAMMA, BETA, MASK, POSITION_IDS };
enum { MASK_INDEX = 1, EMBEDDING_SUM };

/* The quantized form has no position ids, but a scale and a zero point for each input from WORDS to BETA. */
enum { TO_SCALE = POSITION_IDS - WORDS, TO_ZERO = TO_SCALE + MASK - WORDS };

static bool is_quantized(const struct node *node) {
    return node->input_count > POSITION_IDS + 1;
}

static orun_status infer_embed(struct rule *rule) {
    struct fact *ids = rule->inputs[IDS], *y = rule->outputs[Y],
                *position_ids = is_quantized(rule->node) ? NULL : rule_input(rule, POSITION_IDS);
    if (!rule_input(rule, SEGMENT_IDS) != !rule_input(rule, SEGMENTS))
        return RULE_FAIL(rule, "segment_ids and segment_embedding must be given together");
    TRY(rule_rank(rule, ids, 2));
    TRY(rule_rank(rule, y, 3));
    TRY(rule_same_dims(rule, ids, 0, y, 0, 2));
    TRY(rule_same_shape(rule, ids, rule_input(rule, SEGMENT_IDS)));
    TRY(rule_same_shape(rule, ids, rule_input(rule, MASK)));
    TRY(rule_rank(rule, position_ids, 2));
    TRY(rule_same_dim(rule, position_ids, 1, ids, 1));
    TRY(rule_broadcasts_to(rule, position_ids, ids));
    for (int table = WORDS; table <= SEGMENTS; table++) {
        TRY(rule_rank(rule, rule_input(rule, table), 2));
        TRY(rule_same_dim(rule, rule_input(rule, table), 1, y, 2));
    }
    TRY(rule_vectors(rule, GAMMA, BETA + 1));
    int64_t tokens = fact_dim(ids, 1), positions = fact_dim(rule->inputs[POSITIONS], 0);
    if (!position_ids && dim_known(tokens) && dim_known(positions) && tokens > positions)
        return RULE_FAIL(rule, "there are %" PRId64 " tokens, but only %" PRId64 " positions", tokens,
                         positions);
    TRY(rule_shape(rule, rule_output(rule, MASK_INDEX), &(orun_shape){1, {fact_dim(ids, 0)}}));
    return rule_same_shape(rule, y, rule_output(rule, EMBEDDING_SUM));
}

static orun_status infer_quantized_embed(struct rule *rule) {
    for (int input = WORDS; input <= BETA; input++) {
        if (rule_input(rule, input) && !rule_input(rule, input + TO_SCALE))
            return RULE_FAIL(rule, "segment_embedding needs a scale");
        TRY(rule_single(rule, rule_input(rule, input + TO_SCALE)));
        TRY(rule_single(rule, rule_input(rule, input + TO_ZERO)));
    }
    return infer_embed(rule);
}

/* A part of an input, as real numbers. */
static struct view as_real(struct lowering *lower, int input, const struct view *part) {
    struct view scale, zero;
    if (!is_quantized(lower->node))
        return *part;
    return lower_dequantize(lower, ORUN_FLOAT32, part,
                            (struct quantization){lower_axis_parameter(lower, input + TO_SCALE, 0, &scale),
                                                  lower_axis_parameter(lower, input + TO_ZERO, 0, &zero)});
}

static orun_status look_up(struct lowering *lower, int table, int ids, struct view *rows) {
    orun_shape shape = *lower_shape(lower, Y);
    shape.dims[0] = lower->inputs[ids]->shape.dims[0];
    struct selection selection;
    TRY(select_along(lower, lower->inputs[table], lower->inputs[ids], 0, &shape, &selection));
    *rows = gather_selection(lower, &selection, layout_row_major());
    *rows = as_real(lower, table, rows);
    return ORUN_OK;
}

/* The number of tokens that are not padding, or 0 with no mask. */
static struct view lower_mask_index(struct lowering *lower) {
    const struct view *mask = lower_input(lower, MASK);
    struct view counts =
        mask ? lower_reduce(lower, REDUCE_SUM, mask, 1U << 1) : lower_scalar(lower, ORUN_INT32, 0);
    return mask ? view_select(&counts, 1, 0) : view_broadcast(&counts, lower_shape(lower, MASK_INDEX));
}

static orun_status lower_embed(struct lowering *lower) {
    if (lower_wants(lower, MASK_INDEX)) {
        struct view counts = lower_mask_index(lower);
        lower_output(lower, MASK_INDEX, &counts);
    }
    if (!shape_count(lower_shape(lower, Y)))
        return ORUN_OK;
    struct view sum, segments;
    struct view positions = view_slice(lower->inputs[POSITIONS], 0, 0, lower_shape(lower, Y)->dims[1], 1);
    TRY(look_up(lower, WORDS, IDS, &sum));
    if (is_quantized(lower->node))
        positions = as_real(lower, POSITIONS, &positions);
    else if (lower_input(lower, POSITION_IDS))
        TRY(look_up(lower, POSITIONS, POSITION_IDS, &positions));
    if (lower_input(lower, SEGMENTS))
        TRY(look_up(lower, SEGMENTS, SEGMENT_IDS, &segments));
    add_term(lower, &sum, &positions);
    add_term(lower, &sum, lower_input(lower, SEGMENTS) ? &segments : NULL);
    struct normalize_request request = over_last_axis(lower->node, NORMALIZE_STANDARD, &sum);
    struct view gamma = as_real(lower, GAMMA, lower->inputs[GAMMA]),
                beta = as_real(lower, BETA, lower->inputs[BETA]);
    request.scale = &gamma;
    request.bias = &beta;
    struct view y = lower_normalize(lower, &request);
    lower_output(lower, Y, &y);
    lower_output(lower, EMBEDDING_SUM, &sum);
    return ORUN_OK;
}

/* `mask_index_type` only records what the node was fused from. */
const struct op op_embed_layer_normalization = {
    .domain = "com.microsoft",
    .name = "EmbedLayerNormalization",
    .since = 1,
    .inputs = "ii?TTT?TTi?i?",
    .outputs = "Ti?T?",
    .types = TYPES({'T', FLOATS, 1}),
    .attributes = "epsilon:float mask_index_type:int",
    .infer = infer_embed,
    .lower = lower_embed,
};

const struct op op_qembed_layer_normalization = {
    .domain = "com.microsoft",
    .name = "QEmbedLayerNormalization",
    .since = 1,
    .inputs = "ii?QQQ?QQi?fff?ffQQQ?QQ",
    .outputs = "fi?",
    .types = TYPES({'Q', BYTE_INTEGERS, 1}),
    .attributes = "epsilon:float mask_index_type:int",
    .infer = infer_quantized_embed,
    .lower = lower_embed,
};
