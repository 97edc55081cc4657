/* The QLinear operators of com.microsoft that are a standard operator between dequantizing and quantizing. */
#include "lower/draft.h"
#include "ops/quantize/quantize.h"

enum { MOST_OPERANDS = 64, INNER_OPSET = 21, FLATTENING_OPSET = 12 };

/* Each quantized operand is three inputs: its bytes, its scale and its zero point. */
struct wrapping {
    const char *name; /* of the standard operator */
    int first;        /* the input that the first of them starts at */
    int result;       /* the input that is the scale of the result, before its zero point */
    bool condition;   /* whether input 0 is an operand as it is */
};

/* The standard operator, on float32. */
struct inner {
    struct node node;
    struct rule rule;
    struct value *values[MOST_OPERANDS];
    struct fact facts[MOST_OPERANDS + 1], *places[MOST_OPERANDS + 1]; /* the inputs, then the output */
    int sources[MOST_OPERANDS];
};

static orun_status rule_code(struct rule *rule, int scale) {
    TRY(rule_type(rule, rule->inputs[scale], ORUN_FLOAT32));
    TRY(rule_type(rule, rule_input(rule, scale + 1), rule->outputs[0]->type));
    TRY(rule_single(rule, rule->inputs[scale]));
    return rule_single(rule, rule_input(rule, scale + 1));
}

/* Moves the channels from the last axis or back there, if the node has them there. */
static struct view move_channels(const struct node *node, struct view image, bool back) {
    int last = attribute_int(node, "channels_last", 0) ? image.shape.rank - 1 : 0;
    for (int i = 1; i < last; i++)
        image = back ? view_swap_axes(&image, i, i + 1) : view_swap_axes(&image, last - i, last - i + 1);
    return image;
}

static orun_shape moved_shape(const struct node *node, const struct fact *fact, bool back) {
    return move_channels(node, (struct view){.shape = fact->shape}, back).shape;
}

static orun_status unwrap(struct rule *rule, struct inner *inner) {
    const struct node *node = rule->node;
    const struct wrapping *wrapping = node->op->data;
    int end = wrapping->result ? wrapping->result : node->input_count, count = wrapping->condition;
    if (end - wrapping->first > 3 * (MOST_OPERANDS - 1))
        return RULE_UNSUPPORTED(rule, "it may have fewer than %d operands only", MOST_OPERANDS);
    inner->sources[0] = 0;
    for (int input = wrapping->first; input < end; input += 3) {
        if (!node_input(node, input) || !node_input(node, input + 1))
            return RULE_FAIL(rule, "each operand needs its bytes, a scale and a zero point");
        TRY(rule_type(rule, rule->inputs[input], rule->outputs[0]->type));
        TRY(rule_code(rule, input + 1));
        inner->sources[count++] = input;
    }
    for (int i = 0; i <= count; i++) {
        const struct fact *outer = i < count ? rule->inputs[inner->sources[i]] : rule->outputs[0];
        inner->facts[i] = (struct fact){.type = i < wrapping->condition ? ORUN_BOOL : ORUN_FLOAT32,
                                        .shape = moved_shape(node, outer, false)};
        inner->places[i] = &inner->facts[i];
        if (i < count)
            inner->values[i] = node->inputs[inner->sources[i]];
    }
    inner->node = *node;
    /* QLinearSoftmax says which Softmax it means, but its default axis is the last in both. */
    bool flattens =
        attribute_find(node, "axis") && attribute_int(node, "opset", INNER_OPSET) <= FLATTENING_OPSET;
    inner->node.opset = flattens ? FLATTENING_OPSET : INNER_OPSET;
    inner->node.op = node->graph->module->find_op("", wrapping->name, inner->node.opset);
    inner->node.inputs = inner->values;
    inner->node.input_count = count;
    inner->rule = (struct rule){&inner->node,   inner->places,      inner->places + count, rule->symbols,
                                rule->may_bind, .pool = rule->pool, .error = rule->error};
    if (!inner->node.op || !count)
        return RULE_UNSUPPORTED(rule, "it needs an operand, and the operator %s", wrapping->name);
    return rule_code(rule, wrapping->result);
}

static orun_status infer(struct rule *rule) {
    struct inner inner;
    TRY(unwrap(rule, &inner));
    TRY(inner.node.op->infer(&inner.rule));
    for (int i = 0, count = inner.node.input_count; i <= count; i++) {
        orun_shape shape = moved_shape(rule->node, &inner.facts[i], true);
        TRY(rule_shape(rule, i < count ? rule->inputs[inner.sources[i]] : rule->outputs[0], &shape));
    }
    return ORUN_OK;
}

static struct quantization read_code(const struct lowering *lower, int input, struct view *scale,
                                     struct view *zero) {
    return (struct quantization){lower_axis_parameter(lower, input, 0, scale),
                                 lower_axis_parameter(lower, input + 1, 0, zero)};
}

/* The steps are then put down to the real node, which outlives them. */
static orun_status lower_inner(struct lowering *lower, struct inner *inner, const struct view *const *inputs,
                               struct view *y) {
    struct lowering standard = *lower;
    standard.node = &inner->node;
    standard.rule = &inner->rule;
    standard.inputs = inputs;
    standard.outputs = y;
    standard.homes = NULL;
    size_t first = lower->draft->steps.count;
    orun_status status = inner->node.op->lower(&standard);
    for (size_t i = first; i < lower->draft->steps.count; i++)
        lower->draft->steps.items[i].node = lower->node;
    return status;
}

static orun_status lower(struct lowering *lower) {
    const struct wrapping *wrapping = lower->node->op->data;
    struct inner inner;
    TRY(unwrap(lower->rule, &inner));
    struct view operands[MOST_OPERANDS], y, scale, zero;
    const struct view *inputs[MOST_OPERANDS];
    for (int i = 0; i < inner.node.input_count; i++) {
        const struct view *given = lower->inputs[inner.sources[i]];
        operands[i] = i < wrapping->condition
                          ? *given
                          : lower_dequantize(lower, ORUN_FLOAT32, given,
                                             read_code(lower, inner.sources[i] + 1, &scale, &zero));
        operands[i] = move_channels(lower->node, operands[i], false);
        inputs[i] = &operands[i];
    }
    TRY(lower_inner(lower, &inner, inputs, &y));
    y = move_channels(lower->node, y, true);
    y = lower_quantize(lower, lower_type(lower, 0), &y, read_code(lower, wrapping->result, &scale, &zero),
                       ORUN_FLOAT32, 0);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

#define WRAPPER(standard, ...)                                                         \
    .domain = "com.microsoft", .name = "QLinear" standard, .since = 1, .outputs = "T", \
    .types = TYPES({'T', BYTE_INTEGERS, 1}), .infer = infer, .lower = lower,           \
    .data = &(const struct wrapping) {                                                 \
        standard, __VA_ARGS__                                                          \
    }
#define UNARY(standard) WRAPPER(standard, .result = 3), .inputs = "TfT?fT?"

const struct op op_qlinear_sigmoid = {UNARY("Sigmoid")};
const struct op op_qlinear_leaky_relu = {UNARY("LeakyRelu"), .attributes = "alpha:float"};
const struct op op_qlinear_softmax = {UNARY("Softmax"), .attributes = "axis:int opset:int!"};
const struct op op_qlinear_global_average_pool = {UNARY("GlobalAveragePool"),
                                                  .attributes = "channels_last:int"};
const struct op op_qlinear_average_pool = {
    UNARY("AveragePool"), .attributes =
                              "auto_pad:string ceil_mode:int channels_last:int count_include_pad:int "
                              "kernel_shape:ints! pads:ints strides:ints"};
const struct op op_qlinear_concat = {WRAPPER("Concat", .first = 2), .inputs = "fT_*",
                                     .attributes = "axis:int!"};
const struct op op_qlinear_where = {WRAPPER("Where", 1, 7, true), .inputs = "bTfTTfTfT"};
