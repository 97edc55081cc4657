/* QuantizeLinear and DequantizeLinear, with a scale for the tensor, along an axis, or for each block. */
#include "kernels/convert.h"
#include "ops/quantize/quantize.h"

enum { X, SCALE, ZERO };

static int64_t block_size(const struct node *node) {
    return attribute_int(node, "block_size", 0);
}

static orun_status rule_blocks(struct rule *rule, struct fact *parameter) {
    struct fact *x = rule->inputs[X];
    if (!surely_not_single(parameter))
        return ORUN_OK;
    TRY(rule_ranks(rule, x, parameter, 0));
    int axis, rank = x->shape.rank;
    TRY(rule_axis(rule, attribute_int(rule->node, "axis", 1), rank, &axis));
    TRY(rule_same_dims(rule, x, 0, parameter, 0, axis));
    TRY(rule_same_dims(rule, x, axis + 1, parameter, axis + 1, rank - axis - 1));
    return rule_dim(rule, parameter, axis,
                    dim_divide_up(rule->symbols, x->shape.dims[axis], block_size(rule->node)));
}

/* Exporters write a single scale or zero point with any rank, and the two need not agree in that. */
static orun_status rule_granularity(struct rule *rule) {
    const struct node *node = rule->node;
    if (block_size(node) < 0)
        return RULE_FAIL(rule, "attribute 'block_size' is %" PRId64 ", which is negative", block_size(node));
    TRY(infer_same_shape(rule));
    for (int input = SCALE; input <= ZERO; input++)
        TRY(block_size(node) ? rule_blocks(rule, rule_input(rule, input))
                             : rule_axis_parameter(rule, rule_input(rule, input), rule->inputs[X],
                                                   attribute_int(node, "axis", 1)));
    return ORUN_OK;
}

/* An attribute that names a type, or with 0 leaves the choice to `fallback`. */
static orun_status rule_output_type(struct rule *rule, orun_type fallback) {
    return attribute_int(rule->node, "output_dtype", 0)
               ? rule_dtype(rule, rule->outputs[0], "output_dtype", fallback)
               : rule_type(rule, rule->outputs[0], fallback);
}

static orun_status infer_quantize(struct rule *rule) {
    int64_t precision = attribute_int(rule->node, "precision", 0);
    if (precision && !(type_valid(precision) && type_in((orun_type)precision, FLOATS)))
        return RULE_FAIL(rule, "attribute 'precision' is %" PRId64 ", but must stand for %s", precision,
                         type_set_text(FLOATS).chars);
    TRY(rule_output_type(rule, rule_input(rule, ZERO) ? ORUN_DYN_TYPE : ORUN_UINT8));
    return rule_granularity(rule);
}

static orun_status infer_dequantize(struct rule *rule) {
    TRY(rule_output_type(rule, rule->inputs[SCALE]->type));
    return rule_granularity(rule);
}

/* The input, and parameters that broadcast to it. Whole blocks are an axis of their own. */
struct operands {
    struct view x, scale, zero;
    struct quantization quantization;
};

/* Where the last block is short, a parameter is repeated in memory. */
static struct view spread_over_blocks(struct lowering *lower, const struct view *parameter, int axis,
                                      int64_t block) {
    int64_t size = lower->inputs[X]->shape.dims[axis];
    struct view spread = view_insert_axis(parameter, axis + 1, block);
    if (size % block == 0)
        return spread;
    orun_shape shape = parameter->shape;
    shape.dims[axis] *= block;
    spread = lower_reshape(lower, &spread, &shape);
    return view_slice(&spread, axis, 0, size, 1);
}

static orun_status read_operands(struct lowering *lower, struct operands *operands) {
    const struct view *x = lower->inputs[X];
    int rank = x->shape.rank;
    int64_t written = attribute_int(lower->node, "axis", 1);
    bool single = view_count(lower->inputs[SCALE]) == 1 &&
                  (!lower_input(lower, ZERO) || view_count(lower->inputs[ZERO]) == 1);
    int axis = single ? 0 : (int)(written < 0 ? written + rank : written);
    int64_t block = single ? 0 : min_i64(block_size(lower->node), x->shape.dims[axis]);
    int trailing = block ? 0 : rank - 1 - axis;
    operands->x = *x;
    operands->quantization =
        (struct quantization){lower_axis_parameter(lower, SCALE, trailing, &operands->scale),
                              lower_axis_parameter(lower, ZERO, trailing, &operands->zero)};
    if (!block)
        return ORUN_OK;
    if (rank == MAX_RANK)
        return LOWER_UNSUPPORTED(lower, "a tensor in blocks may have at most %d axes", MAX_RANK - 1);
    if (operands->scale.shape.rank)
        operands->scale = spread_over_blocks(lower, &operands->scale, axis, block);
    if (operands->quantization.zero && operands->zero.shape.rank)
        operands->zero = spread_over_blocks(lower, &operands->zero, axis, block);
    if (x->shape.dims[axis] % block == 0)
        operands->x = view_split_axis(x, axis, x->shape.dims[axis] / block);
    return ORUN_OK;
}

/* By default it is the scale's type. An integer scale does not make for integer division. */
static orun_type division_type(const struct node *node, orun_type scale) {
    orun_type written = (orun_type)attribute_int(node, "precision", 0);
    return written                    ? written
           : scale == ORUN_INT32      ? ORUN_FLOAT64
           : scale == ORUN_FLOAT8E8M0 ? ORUN_FLOAT32
                                      : scale;
}

static orun_status lower_quantize_linear(struct lowering *lower) {
    struct operands operands;
    TRY(read_operands(lower, &operands));
    struct view y = lower_quantize(lower, lower_type(lower, 0), &operands.x, operands.quantization,
                                   division_type(lower->node, operands.scale.type),
                                   attribute_int(lower->node, "saturate", 1) ? 0 : CONVERT_OVERFLOW);
    y = lower_reshape(lower, &y, lower_shape(lower, 0));
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status lower_dequantize_linear(struct lowering *lower) {
    struct operands operands;
    TRY(read_operands(lower, &operands));
    struct view y = lower_new_in(lower, lower_type(lower, 0), &operands.x.shape, layout_of(&operands.x));
    if (!lower_runs(lower, &y, &operands.x, operands.quantization))
        y = lower_dequantize(lower, y.type, &operands.x, operands.quantization);
    y = lower_reshape(lower, &y, lower_shape(lower, 0));
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

#define REAL_RULES(letter)                         \
    {letter, TYPE(FLOAT32), 10}, {                 \
        letter, TYPE(FLOAT16) | TYPE(BFLOAT16), 19 \
    }
#define SCALE_RULES               \
    REAL_RULES('S'), {            \
        'S', TYPE(FLOAT8E8M0), 24 \
    }
#define QUANTIZED_RULES                                                              \
    {'Q', BYTE_INTEGERS, 10}, {'Q', FLOAT8S, 19}, {'Q', SMALL_INTEGERS | INT4S, 21}, \
        {'Q', TYPE(FLOAT4E2M1), 23}, {'Q', INT2S, 25}, {                             \
        'Q', FLOAT6S, 28                                                             \
    }

#define QUANTIZE                                                                                 \
    .name = "QuantizeLinear", .outputs = "Q",                                                    \
    .types = TYPES(REAL_RULES('T'), {'T', TYPE(INT32), 10}, SCALE_RULES, {'S', TYPE(INT32), 23}, \
                   QUANTIZED_RULES),                                                             \
    .attributes = "axis:int saturate:int block_size:int output_dtype:int precision:int",         \
    .infer = infer_quantize, .lower = lower_quantize_linear

const struct op op_quantize_linear = {QUANTIZE, .since = 10, .until = 19, .inputs = "TfQ?"};
const struct op op_quantize_linear_19 = {QUANTIZE, .since = 19, .until = 23, .inputs = "TTQ?"};
const struct op op_quantize_linear_23 = {QUANTIZE, .since = 23, .inputs = "TSQ?"};

#define DEQUANTIZE                                                                         \
    .name = "DequantizeLinear", .inputs = "QSQ?",                                          \
    .types = TYPES(QUANTIZED_RULES, {'Q', TYPE(INT32), 10}, SCALE_RULES, REAL_RULES('T')), \
    .attributes = "axis:int block_size:int output_dtype:int", .infer = infer_dequantize,   \
    .lower = lower_dequantize_linear

const struct op op_dequantize_linear = {DEQUANTIZE, .since = 10, .until = 23, .outputs = "S"};
const struct op op_dequantize_linear_23 = {DEQUANTIZE, .since = 23, .outputs = "T"};
