/* Conv, and com.microsoft.FusedConv, which adds a residual and an activation. */
#include "ops/window/conv.h"

#include "chosen.h"
#include "ops/linear/fused.h"

#include <math.h>
#include <string.h>

enum { X, W, BIAS, RESIDUAL };

orun_status read_groups(struct rule *rule, const char *attribute, int64_t *groups) {
    *groups = attribute_int(rule->node, attribute, 1);
    if (*groups < 1 || *groups > INT32_MAX)
        return RULE_FAIL(rule, "attribute '%s' is %" PRId64 ", which is not a number of groups", attribute,
                         *groups);
    return ORUN_OK;
}

orun_status rule_in_groups(struct rule *rule, int64_t channels, const char *side, int64_t groups) {
    if (dim_known(channels) && channels % groups)
        return RULE_FAIL(rule, "%" PRId64 " %s channels do not divide into %" PRId64 " groups", channels,
                         side, groups);
    return ORUN_OK;
}

orun_status infer_conv(struct rule *rule, struct fact *x, struct fact *w, struct fact *bias, struct fact *y,
                       struct window *window) {
    int64_t groups;
    TRY(read_groups(rule, "group", &groups));
    TRY(window_infer(rule, x, w, y, window));
    TRY(rule_rank(rule, bias, 1));
    TRY(rule_same_dim(rule, bias, 0, w, 0));
    TRY(rule_same_dim(rule, w, 0, y, 1));
    TRY(rule_in_groups(rule, fact_dim(w, 0), "output", groups));
    TRY(rule_dim(rule, x, 1, dim_multiply(rule->symbols, fact_dim(w, 1), groups)));
    return rule_dim(rule, w, 1,
                    fact_dim(w, 1) == DIM_DYN ? dim_divide(rule->symbols, fact_dim(x, 1), groups) : DIM_DYN);
}

/* All that a node's attributes and shapes say. */
struct layer {
    int64_t groups;
    bool finite; /* the weights are known to be, and may be depthwise */
    struct activation activation;
    struct window window; /* copies of a layer end with the axes that it uses */
};

static size_t window_bytes(const struct window *window) {
    return (size_t)((const char *)(window->axes + window->rank) - (const char *)window);
}

static struct layer *copy_layer(struct pool *into, const struct layer *layer) {
    return pool_copy(into, layer, offsetof(struct layer, window) + window_bytes(&layer->window));
}

static orun_status read_layer(struct rule *rule, struct layer *layer) {
    struct fact spare, *product = fused_product(rule, RESIDUAL, &spare);
    TRY(infer_conv(rule, rule->inputs[X], rule->inputs[W], rule_input(rule, BIAS), product, &layer->window));
    layer->groups = attribute_int(rule->node, "group", 1);
    TRY(read_activation(rule, &layer->activation));
    return infer_residual(rule, RESIDUAL, product);
}

/* What is left of read_layer where `prepare` has read the attributes and the weights. */
static orun_status fit_layer(struct rule *rule, struct layer *layer) {
    struct fact spare, *product = fused_product(rule, RESIDUAL, &spare), *x = rule->inputs[X];
    const orun_shape *w = &rule->inputs[W]->shape;
    TRY(rule_rank(rule, x, w->rank));
    TRY(rule_dim(rule, x, 1, w->dims[1] * layer->groups));
    TRY(rule_rank(rule, product, w->rank));
    TRY(rule_dim(rule, product, 1, w->dims[0]));
    TRY(window_slide(rule, x, product, &layer->window, false));
    return infer_residual(rule, RESIDUAL, product);
}

static orun_status infer(struct rule *rule) {
    const struct layer *prepared = rule->node->prepared;
    struct layer *layer = prepared ? copy_layer(rule->pool, prepared) : POOL_NEW(rule->pool, struct layer, 1);
    if (!layer)
        return FAIL_MEMORY(rule->error);
    rule->kept = layer;
    return prepared ? fit_layer(rule, layer) : read_layer(rule, layer);
}

double filter_flops(const struct fact *image, const struct fact *w) {
    return 2 * (double)fact_count(image) * (double)shape_product(&w->shape, 1, w->shape.rank);
}

double count_conv_flops(const struct rule *rule) {
    return filter_flops(rule->outputs[0], rule->inputs[W]);
}

static struct view pack(struct lowering *lower, const struct view *weight) {
    return conv_pack(lower, weight, attribute_int(lower->node, "group", 1));
}

orun_status prepare_conv_weights(struct preparation *preparation, weight_packer *packer) {
    const struct fact *w = &preparation->node->inputs[W]->fact;
    if (!prepare_can_pack(preparation, W) ||
        !conv_can_pack(w->type, &w->shape, attribute_int(preparation->node, "group", 1)))
        return ORUN_OK;
    return prepare_pack(preparation, W, packer);
}

static bool is_finite(const struct fact *weights) {
    const orun_value tensor = fact_tensor(weights);
    for (int64_t i = 0, count = fact_count(weights); i < count; i++)
        if (!isfinite(tensor.type == ORUN_FLOAT32 ? ((const float *)tensor.data)[i]
                                                  : tensor_real(&tensor, i)))
            return false;
    return true;
}

/* A layer that can never run is left as it is, for the plan that reaches it to say why. */
static orun_status prepare_layer(struct preparation *preparation) {
    struct node *node = preparation->node;
    const struct value *w = node->inputs[W], *bias = node_input(node, BIAS);
    if (!value_is_weight(w) || (bias && !value_is_weight(bias)))
        return ORUN_OK;
    struct fact x = fact_dyn(), weights = w->fact, biases = bias ? bias->fact : x, y = x;
    struct rule rule = {node, (struct fact *[]){&x, &weights, bias ? &biases : NULL, NULL},
                        (struct fact *[]){&y}, .symbols = node->graph->module->symbols};
    struct layer layer = {0};
    if (read_layer(&rule, &layer) != ORUN_OK || fact_dim(&x, 1) == DIM_DYN)
        return ORUN_OK;
    layer.finite = w->fact.shape.dims[1] == 1 && is_finite(&w->fact);
    node->prepared = copy_layer(preparation->pool, &layer);
    return node->prepared ? ORUN_OK : FAIL_MEMORY(preparation->error);
}

/* Whether the crossed product may suit. Winograd's tiles do better where the stride is 1, windows of few
 * channels are slow to gather, and a few pixels are not worth staging. */
static bool may_cross(const struct layer *layer, const struct fact *w, const struct fact *y) {
    enum { FEWEST_CHANNELS = 32, FEWEST_PIXELS = 6 };
    bool strided = false;
    int64_t pixels = 1;
    for (int i = 0; i < layer->window.rank; i++) {
        strided |= layer->window.axes[i].stride > 1;
        pixels = dim_known(fact_dim(y, 2 + i))
                     ? min_i64(pixels * min_i64(fact_dim(y, 2 + i), FEWEST_PIXELS), FEWEST_PIXELS)
                     : FEWEST_PIXELS;
    }
    return layer->groups == 1 && conv_can_pack(w->type, &w->shape, 1) && pixels == FEWEST_PIXELS &&
           (shape_product(&w->shape, 2, w->shape.rank) == 1 ||
            (strided && w->shape.dims[1] >= FEWEST_CHANNELS));
}

static orun_status prepare(struct preparation *preparation) {
    TRY(prepare_layer(preparation));
    const struct fact *w = &preparation->node->inputs[W]->fact;
    if (preparation->node->prepared &&
        may_cross(preparation->node->prepared, w, &preparation->node->outputs[0]->fact))
        return prepare_pack_matrix(preparation, pack, shape_product(&w->shape, 1, w->shape.rank),
                                   w->shape.dims[0]);
    return prepare_conv_weights(preparation, pack);
}

static orun_status lower(struct lowering *lower) {
    const struct layer *layer = lower->rule->kept;
    struct view y, into = lower_destination(lower, 0, layout_channels_last(lower_shape(lower, 0)->rank));
    struct conv conv = {
        .groups = layer->groups,
        .x = lower_input(lower, X),
        .w = lower_input(lower, W),
        .packed = lower->node->inputs[W]->packed,
        .epilogue = {lower_input(lower, BIAS), lower_input(lower, RESIDUAL), layer->activation},
        .into = &into,
        .unruly = !layer->finite,
        .planar = HAS_PLANES && ends_graph(lower->node),
        .approximate = lower->optimized && layer_may_approximate(lower->node)};
    memcpy(&conv.window, &layer->window, window_bytes(&layer->window));
    TRY(lower_conv(lower, &conv, &y));
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

#define CONV \
    .since = 1, .outputs = "T", .infer = infer, .prepare = prepare, .lower = lower, .flops = count_conv_flops

const struct op op_conv = {
    .name = "Conv",
    CONV,
    .inputs = "TTT?",
    .types = TYPES(FLOAT_RULES('T', 22)),
    .attributes = CONV_ATTRIBUTES,
};

const struct op op_fused_conv = {
    .domain = "com.microsoft",
    .name = "FusedConv",
    CONV,
    .inputs = "TTT?T?",
    .types = TYPES({'T', FLOATS & ~TYPE(FLOAT64), 1}),
    .attributes = CONV_ATTRIBUTES "activation:string activation_params:floats",
};
