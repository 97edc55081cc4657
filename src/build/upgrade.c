/* How the standard's operators have changed from opset to opset, and how a node keeps its meaning through
 * each change. A version that is not listed only accepts more than the one before it. */
#include "build/restate.h"

#include <float.h>
#include <string.h>

struct change;
typedef orun_status change_function(const struct restating *restating, const struct change *change);

enum occasion {
    IF_OLDER,  /* the node is of an opset before the change */
    IF_GIVEN,  /* the node has the attribute, which the engine may accept in any opset */
    EVEN_LATER /* the engine accepts the old form in any opset */
};

struct change {
    const char *op; /* a `*` at its end matches any rest */
    uint8_t opset;
    uint8_t occasion;
    uint8_t input;
    change_function *apply; /* NULL if the node needs nothing */
    const char *attribute;
};

static orun_status refuse(const struct restating *restating, const struct change *change) {
    const struct node *node = restating->node;
    return FAIL(
        restating->error, ORUN_ERROR_UNSUPPORTED,
        "%s is of opset %d, and cannot keep its meaning in opset %d, which other nodes need: %s changed "
        "in opset %d",
        node_text(node).chars, node->opset, restating->opset, node->op->name, change->opset);
}

static orun_status drop(const struct restating *restating, const struct change *change) {
    struct node *node = restating->node;
    const struct attribute *found = attribute_find(node, change->attribute);
    if (found) /* a clone has its own array */
        node->attributes[found - node->attributes] = node->attributes[--node->attribute_count];
    return ORUN_OK;
}

static orun_status set_input(const struct restating *restating, int index, orun_value tensor,
                             orun_type type) {
    struct node *node = restating->node;
    struct value *constant;
    TRY(restate_constant(restating, tensor, type, &constant));
    if (index >= node->input_count && !node_resize_inputs(node, index + 1))
        return FAIL_MEMORY(restating->error);
    node_set_input(node, index, constant);
    return ORUN_OK;
}

static orun_status set_text(const struct restating *restating, const char *name, const char *text) {
    struct node *node = restating->node;
    orun_string *kept =
        pool_copy(&node->graph->module->pool, &(orun_string){text, strlen(text)}, sizeof *kept);
    return kept && attribute_set(node, (struct attribute){name, ATTRIBUTE_STRING, 1, .strings = kept})
               ? ORUN_OK
               : FAIL_MEMORY(restating->error);
}

static const struct fact *input_fact(const struct restating *restating, int index) {
    return known_fact(restating, restating->node->inputs[index]);
}

static orun_status move_list(const struct restating *restating, const struct change *change) {
    orun_value list = attribute_list(restating->node, change->attribute);
    TRY(set_input(restating, change->input, list, list.type));
    return drop(restating, change);
}

/* Readers differ on an empty input, and agree on one that is left out. */
static orun_status move_unless_empty(const struct restating *restating, const struct change *change) {
    return (attribute_find(restating->node, change->attribute)->count ? move_list : drop)(restating, change);
}

/* A scalar of the data's type. */
static orun_status set_number(const struct restating *restating, const struct change *change,
                              float fallback) {
    float number = attribute_float(restating->node, change->attribute, fallback);
    if (!input_fact(restating, 0)->type)
        return refuse(restating, change);
    TRY(set_input(restating, change->input, (orun_value){ORUN_FLOAT32, .data = &number},
                  input_fact(restating, 0)->type));
    return drop(restating, change);
}

static orun_status move_number(const struct restating *restating, const struct change *change) {
    return set_number(restating, change, 0);
}

/* From opset 6 to 10, the default bounds are those of float32 for every type. */
static orun_status move_bound(const struct restating *restating, const struct change *change) {
    bool same_default = restating->node->opset < 6 || input_fact(restating, 0)->type == ORUN_FLOAT32;
    if (same_default && !attribute_find(restating->node, change->attribute))
        return ORUN_OK;
    return set_number(restating, change, change->input == 1 ? -FLT_MAX : FLT_MAX);
}

static orun_status move_dft_axis(const struct restating *restating, const struct change *change) {
    int64_t axis = attribute_int(restating->node, change->attribute, 1);
    TRY(set_input(restating, change->input, (orun_value){ORUN_INT64, .data = &axis}, ORUN_INT64));
    return drop(restating, change);
}

static orun_status state_concat_axis(const struct restating *restating, const struct change *change) {
    (void)change;
    return restate_int(restating, restating->node, "axis", attribute_int(restating->node, "axis", 1));
}

/* Without an axis, the old broadcasting is a special case of the new. */
static orun_status drop_broadcast(const struct restating *restating, const struct change *change) {
    return (attribute_find(restating->node, "axis") ? refuse : drop)(restating, change);
}

static orun_status check_slope(const struct restating *restating, const struct change *change) {
    return fact_count(input_fact(restating, 1)) == 1 ? ORUN_OK : refuse(restating, change);
}

static orun_status drop_spatial(const struct restating *restating, const struct change *change) {
    return (attribute_int(restating->node, "spatial", 1) ? drop : refuse)(restating, change);
}

static orun_status check_not_training(const struct restating *restating, const struct change *change) {
    return restating->node->output_count > 1 ? refuse(restating, change) : ORUN_OK;
}

/* The mask became bool. */
static orun_status drop_mask(const struct restating *restating, const struct change *change) {
    struct node *node = restating->node;
    if (node_output(node, 1) && node->outputs[1]->use_count)
        return refuse(restating, change);
    node->output_count = 1;
    return ORUN_OK;
}

/* Negative indices came to count from the end. */
static orun_status check_unsigned(const struct restating *restating, const struct change *change) {
    return type_in(input_fact(restating, 0)->type, UNSIGNED_INTEGERS) ? ORUN_OK : refuse(restating, change);
}

/* An infinity came to saturate in these types too. */
static orun_status check_not_fnuz(const struct restating *restating, const struct change *change) {
    const struct node *node = restating->node;
    bool fnuz =
        type_in(known_fact(restating, node->outputs[0])->type, TYPE(FLOAT8E4M3FNUZ) | TYPE(FLOAT8E5M2FNUZ));
    return fnuz && attribute_int(node, "saturate", 1) ? refuse(restating, change) : ORUN_OK;
}

/* A mask of one column came to be padded, where it had been broadcast. */
static orun_status check_mask(const struct restating *restating, const struct change *change) {
    return !node_input(restating->node, 3) || fact_dim(input_fact(restating, 3), -1) > 1
               ? ORUN_OK
               : refuse(restating, change);
}

static orun_status become(const struct restating *restating, const char *op, int opset) {
    restating->node->op = restating->original->find_op("", op, opset);
    return ORUN_OK;
}

static orun_status retire_scatter(const struct restating *restating, const struct change *change) {
    return become(restating, "ScatterElements", change->opset);
}

/* The nearest element was the one below where an axis grows, and the one above where it shrinks. */
static orun_status spell_out_resize(const struct restating *restating, const struct change *change) {
    struct node *node = restating->node;
    const struct fact *scales = input_fact(restating, 1);
    bool unknown = !scales->data && node_is(node, "Resize"), grows = unknown, shrinks = unknown;
    for (int64_t i = 0; scales->data && i < fact_count(scales); i++) {
        grows |= fact_real(scales, i) > 1;
        shrinks |= fact_real(scales, i) < 1;
    }
    if (strcmp(attribute_string(node, "mode", "nearest"), "nearest") == 0)
        TRY(grows && shrinks ? refuse(restating, change)
                             : set_text(restating, "nearest_mode", shrinks ? "ceil" : "floor"));
    TRY(set_text(restating, "coordinate_transformation_mode", "asymmetric"));
    if (!node_resize_inputs(node, 3))
        return FAIL_MEMORY(restating->error);
    node_set_input(node, 2, node->inputs[1]);
    return set_input(restating, 1, (orun_value){ORUN_FLOAT32, .shape = {1, {0}}}, ORUN_FLOAT32);
}

static orun_status retire_upsample(const struct restating *restating, const struct change *change) {
    if (restating->opset > change->opset)
        TRY(spell_out_resize(restating, change));
    return become(restating, "Resize", restating->opset);
}

static orun_status check_transformation(const struct restating *restating, const struct change *change) {
    const char *mode = attribute_string(restating->node, "coordinate_transformation_mode", "");
    return strcmp(mode, "tf_half_pixel_for_nn") == 0 ? refuse(restating, change) : ORUN_OK;
}

/* Before opset 13, these worked on all the axes from `axis` as if they were one. */
static bool must_flatten(const struct node *node, const struct fact *input) {
    int64_t axis = attribute_int(node, "axis", 1);
    return node->opset < 13 &&
           (node_is(node, "Softmax") || node_is(node, "LogSoftmax") || node_is(node, "Hardmax")) &&
           axis != -1 && (axis < 0 || axis != input->shape.rank - 1);
}

static orun_status flatten_around(const struct restating *restating, const struct change *change) {
    (void)change;
    struct node *node = restating->node, *restoring;
    int64_t axis = attribute_int(node, "axis", 1);
    bool flattens = must_flatten(node, input_fact(restating, 0));
    TRY(restate_int(restating, node, "axis", -1));
    if (!flattens)
        return ORUN_OK;
    struct value *shape, *flat;
    TRY(restate_before(restating, "Shape", node->inputs[0], NULL, &shape));
    TRY(restate_before(restating, "Flatten", node->inputs[0], NULL, &flat));
    TRY(restate_int(restating, flat->producer, "axis", axis));
    node_set_input(node, 0, flat);
    TRY(restate_after(restating, "Reshape", shape, &restoring));
    return restate_int(restating, restoring, "allowzero", 1);
}

static orun_status state_old_alignment(const struct restating *restating, const struct change *change) {
    return set_text(restating, change->attribute, "output_half_pixel");
}

static orun_status count_parts(const struct restating *restating, const struct change *change) {
    struct node *node = restating->node;
    return node_input(node, 1) ? ORUN_OK
                               : restate_int(restating, node, change->attribute, node->output_count);
}

/* From opset 18, the standard's own checker cannot expand it without its axes. */
static orun_status state_axes(const struct restating *restating, const struct change *change) {
    static const int64_t axes[] = {0, 2, 3};
    struct attribute attribute = {change->attribute, ATTRIBUTE_INTS, COUNT_OF(axes), .ints = axes};
    return attribute_find(restating->node, attribute.name) || attribute_set(restating->node, attribute)
               ? ORUN_OK
               : FAIL_MEMORY(restating->error);
}

/* "bilinear" and "bicubic" lost their prefix. */
static orun_status rename_mode(const struct restating *restating, const struct change *change) {
    const char *mode = attribute_string(restating->node, change->attribute, "");
    return strncmp(mode, "bi", 2) == 0 ? set_text(restating, change->attribute, mode + 2) : ORUN_OK;
}

/* In the order of their opsets. */
static const struct change changes[] = {
    {"Pad", 2, IF_OLDER, 0, refuse, NULL},
    {"Concat", 4, IF_OLDER, 0, state_concat_axis, NULL},
    {"Reshape", 5, IF_GIVEN, 1, move_list, "shape"},
    {"*", 6, IF_GIVEN, 0, drop, "consumed_inputs"},
    {"*", 7, IF_GIVEN, 0, drop_broadcast, "broadcast"},
    {"*", 7, IF_GIVEN, 0, drop, "is_test"},
    {"*", 7, IF_GIVEN, 0, drop, "output_sequence"},
    {"PRelu", 7, IF_OLDER, 0, check_slope, NULL},
    {"BatchNormalization", 9, IF_GIVEN, 0, drop_spatial, "spatial"},
    {"Upsample", 9, IF_GIVEN, 1, move_list, "scales"},
    {"Dropout", 10, IF_OLDER, 0, drop_mask, NULL},
    {"Slice", 10, IF_GIVEN, 1, move_list, "starts"},
    {"Slice", 10, IF_GIVEN, 2, move_list, "ends"},
    {"Slice", 10, IF_GIVEN, 3, move_list, "axes"},
    {"TopK", 10, IF_GIVEN, 1, move_list, "k"},
    {"Resize", 11, IF_OLDER, 0, spell_out_resize, NULL},
    {"Upsample", 10, EVEN_LATER, 0, retire_upsample, NULL}, /* after Resize's, which it would repeat */
    {"Clip", 11, IF_OLDER, 1, move_bound, "min"},
    {"Clip", 11, IF_OLDER, 2, move_bound, "max"},
    {"OneHot", 11, IF_OLDER, 0, check_unsigned, NULL},
    {"Pad", 11, IF_GIVEN, 1, move_list, "pads"},
    {"Pad", 11, IF_GIVEN, 2, move_number, "value"},
    {"Scatter", 11, EVEN_LATER, 0, retire_scatter, NULL},
    {"Dropout", 12, IF_GIVEN, 0, drop, "ratio"},
    {"Erf", 13, IF_OLDER, 0, NULL, NULL},
    {"Hardmax", 13, IF_OLDER, 0, flatten_around, NULL},
    {"LogSoftmax", 13, IF_OLDER, 0, flatten_around, NULL},
    {"ReduceSum", 13, IF_GIVEN, 1, move_unless_empty, "axes"},
    {"Resize", 13, IF_OLDER, 0, check_transformation, NULL},
    {"Softmax", 13, IF_OLDER, 0, flatten_around, NULL},
    {"Split", 13, IF_GIVEN, 1, move_unless_empty, "split"},
    {"Squeeze", 13, IF_GIVEN, 1, move_unless_empty, "axes"},
    {"Unsqueeze", 13, IF_GIVEN, 1, move_list, "axes"},
    {"BatchNormalization", 14, IF_OLDER, 0, check_not_training, NULL},
    {"BatchNormalization", 15, IF_OLDER, 0, NULL, NULL},
    {"RoiAlign", 16, IF_OLDER, 0, state_old_alignment, "coordinate_transformation_mode"},
    {"MeanVarianceNormalization", 18, EVEN_LATER, 0, state_axes, "axes"},
    {"Reduce*", 18, IF_GIVEN, 1, move_unless_empty, "axes"},
    {"Split", 18, EVEN_LATER, 0, count_parts, "num_outputs"},
    {"QuantizeLinear", 19, IF_OLDER, 0, NULL, NULL},
    {"DFT", 20, IF_OLDER, 2, move_dft_axis, "axis"},
    {"GridSample", 20, IF_OLDER, 0, rename_mode, "mode"},
    {"GroupNormalization", 21, IF_OLDER, 0, refuse, NULL},
    {"DequantizeLinear", 23, IF_OLDER, 0, NULL, NULL},
    {"QuantizeLinear", 23, IF_OLDER, 0, NULL, NULL},
    {"Attention", 24, IF_OLDER, 0, check_mask, NULL},
    {"Cast*", 24, IF_OLDER, 0, check_not_fnuz, NULL},
    {"ReduceLogSum", 28, IF_OLDER, 0, NULL, NULL},
    {"ReduceLogSumExp", 28, IF_OLDER, 0, NULL, NULL},
};

/* Those of ai.onnx.ml. */
static const struct change ml_changes[] = {{"TreeEnsemble*", 5, IF_OLDER, 0, refuse, NULL}};

/* What came after opset 13, where builders start, but the engine accepts before: an attribute, or a value of
 * one. */
static const struct addition {
    const char *op;
    int opset;
    const char *attribute, *value;
} additions[] = {
    {"*", 14, "allowzero", NULL},
    {"*", 14, "layout", NULL},
    {"Shape", 15, "start", NULL},
    {"Shape", 15, "end", NULL},
    {"RoiAlign", 16, "coordinate_transformation_mode", NULL},
    {"Scatter*", 16, "reduction", NULL},
    {"Scatter*", 18, "reduction", "max"},
    {"Scatter*", 18, "reduction", "min"},
    {"LpPool", 18, "ceil_mode", NULL},
    {"LpPool", 18, "dilations", NULL},
    {"ReduceL*", 18, "noop_with_empty_axes", NULL},
    {"ReduceM*", 18, "noop_with_empty_axes", NULL},
    {"ReduceProd", 18, "noop_with_empty_axes", NULL},
    {"ReduceSumSquare", 18, "noop_with_empty_axes", NULL},
    {"Resize", 18, "antialias", NULL},
    {"Resize", 18, "axes", NULL},
    {"Resize", 18, "keep_aspect_ratio_policy", NULL},
    {"Split", 18, "num_outputs", NULL},
    {"AveragePool", 19, "dilations", NULL},
    {"*", 19, "saturate", NULL},
    {"Pad", 19, "mode", "wrap"},
    {"Resize", 19, "coordinate_transformation_mode", "half_pixel_symmetric"},
    {"*", 21, "block_size", NULL},
    {"QuantizeLinear", 21, "output_dtype", NULL},
    {"DequantizeLinear", 23, "output_dtype", NULL},
    {"QuantizeLinear", 23, "precision", NULL},
    {"Cast*", 24, "round_mode", NULL},
    {"Attention", 25, "left_window_size", NULL},
    {"Attention", 25, "right_window_size", NULL},
    {"Range", 27, "stash_type", NULL},
};

static bool matches(const char *pattern, const struct op *op) {
    size_t length = strcspn(pattern, "*");
    return strncmp(pattern, op->name, length) == 0 && (pattern[length] || !op->name[length]);
}

int opset_needed(const struct restating *restating) {
    enum { KEY_LENGTHS = 6, KEY_LENGTHS_SINCE = 24 };
    const struct node *node = restating->node;
    int opset = node->opset;
    /* Only from opset 14 can Reshape restore the shape of an empty tensor. */
    if (restating->opset == 13 && node_input(node, 0) && must_flatten(node, input_fact(restating, 0)))
        opset = 14;
    if (node_is(node, "Attention") && node_input(node, KEY_LENGTHS))
        opset = (int)max_i64(opset, KEY_LENGTHS_SINCE);
    for (const struct addition *added = additions; added < additions + COUNT_OF(additions); added++)
        if (!node->op->domain && added->opset > opset && attribute_find(node, added->attribute) &&
            matches(added->op, node->op) &&
            (!added->value || strcmp(attribute_string(node, added->attribute, ""), added->value) == 0))
            opset = added->opset;
    return opset;
}

static bool applies(const struct restating *restating, const struct change *change) {
    const struct node *node = restating->node;
    if (!change->apply || change->opset > restating->opset || !matches(change->op, node->op))
        return false;
    return change->occasion == IF_GIVEN ? attribute_find(node, change->attribute) != NULL
                                        : change->occasion == EVEN_LATER || node->opset < change->opset;
}

/* Where the engine has a new descriptor, something has changed; so that change must be a listed one. */
static orun_status check_listed(const struct restating *restating) {
    const struct op *op = restating->node->op;
    while (op->until && op->until <= restating->opset) {
        bool listed = false;
        for (size_t i = 0; i < COUNT_OF(changes); i++)
            listed |= changes[i].opset == op->until && strcmp(changes[i].op, op->name) == 0;
        if (!listed)
            return refuse(restating, &(struct change){.opset = op->until});
        op = restating->original->find_op("", op->name, op->until);
    }
    return ORUN_OK;
}

/* A few operators have lost types. */
static orun_status check_type(const struct restating *restating) {
    const struct node *node = restating->node;
    const struct op *op = restating->original->find_op("", node->op->name, restating->opset);
    orun_type type = node_input(node, 0) ? input_fact(restating, 0)->type : ORUN_DYN_TYPE;
    if (!type || type_in(type, op_types(op, signature_letter(op->inputs, 0), restating->opset)))
        return ORUN_OK;
    return refuse(restating, &(struct change){.opset = op->since});
}

orun_status upgrade_node(const struct restating *restating) {
    const struct node *node = restating->node;
    TRY(check_listed(restating));
    if (node->op->domain) {
        /* Nothing is known of how other domains change. */
        bool ml = strcmp(node->op->domain, "ai.onnx.ml") == 0;
        if (ml ? applies(restating, ml_changes) : node->opset != restating->opset)
            return refuse(restating, ml ? ml_changes : &(struct change){.opset = restating->opset});
        return ORUN_OK;
    }
    TRY(check_type(restating));
    for (const struct change *change = changes; change < changes + COUNT_OF(changes); change++)
        if (applies(restating, change))
            TRY(change->apply(restating, change));
    return ORUN_OK;
}
