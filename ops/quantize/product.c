/* The operators that multiply quantized tensors: MatMulInteger, QLinearMatMul, ConvInteger and QLinearConv;
 * QGemm, MatMulIntegerToFloat and DynamicQuantizeMatMul of com.microsoft; and QuantizedMatMul and
 * QuantizedConv, which rewrites make. */
#include "ops/quantize/product.h"

#include "lower/elementwise.h"
#include "ops/linear/fused.h"
#include "ops/linear/matmul.h"
#include "ops/quantize/quantize.h"
#include "ops/window/conv.h"

/* Where an operator has its inputs, with ABSENT for those that it has not. */
enum { LEFT, RIGHT, RESULT, ABSENT = 15 };

struct places {
    int tensors[2], zeros[3], scales[3], sum_bias, bias, residual;
};

static const struct places integer_places = {{0, 1}, {2, 3, ABSENT}, {ABSENT, ABSENT, ABSENT},
                                             ABSENT, ABSENT,         ABSENT};
static const struct places scaled_places = {{0, 3}, {2, 5, 7}, {1, 4, 6}, 8, 9, 10};
static const struct places gemm_places = {{0, 3}, {2, 5, 8}, {1, 4, 7}, 6, ABSENT, ABSENT};
static const struct places to_float_places = {{0, 1}, {4, 5, ABSENT}, {2, 3, ABSENT}, ABSENT, 6, ABSENT};
static const struct places dynamic_places = {{0, 1}, {ABSENT, 3, ABSENT}, {ABSENT, 2, ABSENT}, ABSENT, 4,
                                             ABSENT};

static orun_status rule_single_parameters(struct rule *rule, int side) {
    const struct places *places = rule->node->op->data;
    TRY(rule_single(rule, rule_input(rule, places->scales[side])));
    return rule_single(rule, rule_input(rule, places->zeros[side]));
}

/* There may be one for each row of the left factor, or for each column of the right, in each matrix. */
static orun_status rule_matrix_parameter(struct rule *rule, struct fact *parameter, struct fact *factor,
                                         int side) {
    if (!surely_not_single(parameter) || !fact_has_rank(factor))
        return ORUN_OK;
    TRY(rule_min_rank(rule, factor, 2));
    if (parameter->shape.rank == 1)
        return rule_axis_parameter(rule, parameter, factor, side == LEFT ? -2 : -1);
    TRY(rule_dim(rule, parameter, side == LEFT ? -1 : -2, 1));
    return rule_broadcasts_to(rule, parameter, factor);
}

/* For an operator that gives bytes if it has their scale and zero point, and else float32. */
static orun_status rule_result_type(struct rule *rule) {
    const struct places *places = rule->node->op->data;
    const struct fact *zero = rule_input(rule, places->zeros[RESULT]);
    if (!zero != !rule_input(rule, places->scales[RESULT]))
        return RULE_FAIL(rule, "the result has a scale or a zero point, but not both");
    return rule_type(rule, rule->outputs[0], zero ? zero->type : ORUN_FLOAT32);
}

static orun_status rule_matrix_parameters(struct rule *rule, struct fact *const *factors,
                                          struct fact *product) {
    const struct places *places = rule->node->op->data;
    for (int side = LEFT; side <= RIGHT; side++) {
        TRY(rule_matrix_parameter(rule, rule_input(rule, places->scales[side]), factors[side], side));
        TRY(rule_matrix_parameter(rule, rule_input(rule, places->zeros[side]), factors[side], side));
    }
    TRY(rule_broadcasts_to(rule, rule_input(rule, places->sum_bias), product));
    TRY(rule_broadcasts_to(rule, rule_input(rule, places->bias), product));
    return rule_single_parameters(rule, RESULT);
}

static orun_status infer_quantized_matmul(struct rule *rule) {
    const struct places *places = rule->node->op->data;
    struct fact *factors[] = {rule->inputs[places->tensors[LEFT]], rule->inputs[places->tensors[RIGHT]]};
    TRY(infer_matmul(rule, factors[LEFT], factors[RIGHT], rule->outputs[0]));
    return rule_matrix_parameters(rule, factors, rule->outputs[0]);
}

static bool is_transposed(const struct node *node, int side) {
    return attribute_int(node, side == LEFT ? "transA" : "transB", 0);
}

/* A copy of what is known of a factor, as it is multiplied. */
static struct fact factor_fact(const struct rule *rule, int side) {
    const struct places *places = rule->node->op->data;
    const struct fact *given = rule->inputs[places->tensors[side]];
    if (!is_transposed(rule->node, side))
        return *given;
    return (struct fact){.type = given->type, .shape = {2, {fact_dim(given, 1), fact_dim(given, 0)}}};
}

static orun_status infer_gemm(struct rule *rule) {
    TRY(rule_result_type(rule));
    TRY(rule_single_parameters(rule, LEFT));
    for (int side = LEFT; side <= RIGHT; side++)
        TRY(rule_rank(rule, rule->inputs[gemm_places.tensors[side]], 2));
    struct fact a = factor_fact(rule, LEFT), b = factor_fact(rule, RIGHT);
    TRY(infer_matmul(rule, &a, &b, rule->outputs[0]));
    return rule_matrix_parameters(rule, (struct fact *[]){&a, &b}, rule->outputs[0]);
}

/* The rewrite has checked the parameters, which may have any rank. */
static orun_status infer_fused_matmul(struct rule *rule) {
    TRY(rule_result_type(rule));
    struct fact spare, *product = fused_product(rule, scaled_places.residual, &spare),
                       b = factor_fact(rule, RIGHT);
    TRY(infer_matmul(rule, rule->inputs[0], &b, product));
    return infer_fused(rule, scaled_places.residual, product);
}

static double product_flops(const struct rule *rule) {
    return 2 * (double)fact_count(rule->outputs[0]) *
           (double)fact_dim(rule->inputs[0], is_transposed(rule->node, LEFT) ? 0 : -1);
}

static orun_status read_conv(struct rule *rule, struct window *window) {
    const struct places *places = rule->node->op->data;
    struct fact *x = rule->inputs[places->tensors[LEFT]], *w = rule->inputs[places->tensors[RIGHT]];
    if (rule->node->op->domain) {
        TRY(rule_result_type(rule));
        struct fact spare, *product = fused_product(rule, places->residual, &spare);
        TRY(infer_conv(rule, x, w, NULL, product, window));
        return infer_fused(rule, places->residual, product);
    }
    TRY(infer_conv(rule, x, w, rule_input(rule, places->sum_bias), rule->outputs[0], window));
    TRY(rule_axis_parameter(rule, rule_input(rule, places->scales[RIGHT]), w, 0));
    TRY(rule_axis_parameter(rule, rule_input(rule, places->zeros[RIGHT]), w, 0));
    TRY(rule_single_parameters(rule, LEFT));
    return rule_single_parameters(rule, RESULT);
}

static orun_status infer_quantized_conv(struct rule *rule) {
    struct window window;
    return read_conv(rule, &window);
}

static double conv_flops(const struct rule *rule) {
    const struct places *places = rule->node->op->data;
    return filter_flops(rule->outputs[0], rule->inputs[places->tensors[RIGHT]]);
}

/* The fact of an input: in a plan, or with a NULL rule as it holds for every run. NULL if it is left out. */
static const struct fact *input_fact(const struct node *node, const struct rule *rule, int input) {
    return !node_input(node, input) ? NULL : rule ? rule->inputs[input] : &node->inputs[input]->fact;
}

static bool is_single(const struct fact *fact) {
    return !fact || fact_count(fact) == 1;
}

static bool is_convolution(const struct node *node) {
    return node->op->flops == conv_flops;
}

static bool suits_kernels(const struct node *node, const struct rule *rule) {
    const struct places *places = node->op->data;
    const struct fact *x = input_fact(node, rule, places->tensors[LEFT]),
                      *w = input_fact(node, rule, places->tensors[RIGHT]);
    const struct fact *y = rule ? rule->outputs[0] : &node->outputs[0]->fact;
    if (!x->type || !y->type || type_in(x->type, FLOAT8S) || type_in(y->type, FLOAT8S) ||
        !type_in(w->type, BYTE_INTEGERS) || fact_count(w) <= 0)
        return false;
    if (is_convolution(node))
        return conv_can_pack(ORUN_FLOAT32, &w->shape, attribute_int(node, "group", 1));
    for (int i = 0; i < 2; i++) {
        const struct fact *bias = input_fact(node, rule, i ? places->bias : places->sum_bias);
        if (!is_single(bias) && (fact_count(bias) < 0 || fact_count(bias) != fact_dim(bias, -1)))
            return false;
    }
    return w->shape.rank == 2 && is_single(input_fact(node, rule, places->zeros[LEFT])) &&
           is_single(input_fact(node, rule, places->scales[LEFT]));
}

/* As the kernels have them, with the columns first. */
static struct view columns_first(const struct node *node, const struct view *w) {
    return is_convolution(node) || is_transposed(node, RIGHT) ? *w : view_swap_axes(w, 0, 1);
}

static struct view pack(struct lowering *lower, const struct view *weight) {
    struct view w = columns_first(lower->node, weight);
    return pack_byte_weights(lower, &w);
}

static orun_status prepare(struct preparation *preparation) {
    const struct places *places = preparation->node->op->data;
    return prepare_can_pack(preparation, places->tensors[RIGHT]) && suits_kernels(preparation->node, NULL)
               ? prepare_pack(preparation, places->tensors[RIGHT], pack)
               : ORUN_OK;
}

static struct byte_operand read_operand(const struct lowering *lower, int side) {
    const struct places *places = lower->node->op->data;
    return (struct byte_operand){side == RESULT ? NULL : lower->inputs[places->tensors[side]],
                                 lower_input(lower, places->scales[side]),
                                 lower_input(lower, places->zeros[side])};
}

static orun_status read_layer(const struct lowering *lower, struct byte_layer *layer) {
    const struct places *places = lower->node->op->data;
    *layer = (struct byte_layer){read_operand(lower, LEFT),
                                 read_operand(lower, RIGHT),
                                 read_operand(lower, RESULT),
                                 lower->node->inputs[places->tensors[RIGHT]]->packed,
                                 lower_input(lower, places->sum_bias),
                                 lower_input(lower, places->bias),
                                 lower_input(lower, places->residual),
                                 .type = type_in(lower_type(lower, 0), FLOATS) ? ORUN_FLOAT32
                                                                               : lower_type(lower, 0)};
    return read_activation(lower->rule, &layer->activation);
}

static bool suits_batch(const struct byte_layer *layer) {
    const struct view *x = layer->x.bytes, *w = layer->w.bytes;
    const struct view *parameters[] = {layer->x.scale, layer->x.zero, layer->w.scale, layer->w.zero};
    bool suits = w->shape.rank > 2 && x->shape.rank == w->shape.rank && view_count(w) &&
                 type_in(x->type, BYTE_INTEGERS) && type_in(w->type, BYTE_INTEGERS) &&
                 !type_in(layer->type, FLOAT8S) && !layer->bias && !layer->sum_bias;
    for (int axis = 0; suits && axis < w->shape.rank - 2; axis++)
        suits = x->shape.dims[axis] == w->shape.dims[axis];
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        suits &= !parameters[i] || view_count(parameters[i]) == 1;
    return suits;
}

static orun_status lower_matmul_of(struct lowering *lower, struct byte_layer layer) {
    const struct node *node = lower->node;
    struct view x = is_transposed(node, LEFT) ? view_swap_axes(layer.x.bytes, 0, 1) : *layer.x.bytes, w, y;
    layer.x.bytes = &x;
    if (suits_kernels(node, lower->rule)) {
        w = columns_first(node, layer.w.bytes);
        layer.w.bytes = &w;
        TRY(lower_byte_matmul(lower, layer, &y));
    } else if (suits_batch(&layer)) {
        TRY(lower_byte_batch(lower, layer, &y));
    } else {
        x = as_matrix(&x, true);
        w = is_transposed(node, RIGHT) ? view_swap_axes(layer.w.bytes, 0, 1)
                                       : as_matrix(layer.w.bytes, false);
        layer.w.bytes = &w;
        y = lower_from_sums(lower, lower_any_matmul_sums(lower, layer.x, layer.w), &layer, 0);
    }
    y = lower_reshape(lower, &y, lower_shape(lower, 0));
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status lower_quantized_matmul(struct lowering *lower) {
    struct byte_layer layer;
    struct view bytes, scale, zero;
    TRY(read_layer(lower, &layer));
    if (layer.x.bytes->type == ORUN_FLOAT32) {
        bytes = lower_dynamic_quantize(lower, layer.x.bytes, &scale, &zero);
        layer.x = (struct byte_operand){&bytes, &scale, &zero};
    } else if (attribute_find(lower->node, "alpha")) {
        scale = lower_vector(lower, ORUN_FLOAT32, VECTOR_AFFINE, layer.x.scale, NULL,
                             attribute_float(lower->node, "alpha", 1), 0);
        layer.x.scale = &scale;
    }
    return lower_matmul_of(lower, layer);
}

static orun_status lower_quantized_conv(struct lowering *lower) {
    struct byte_layer layer;
    struct window window;
    struct view x, y;
    TRY(read_layer(lower, &layer));
    TRY(read_conv(lower->rule, &window));
    if (suits_kernels(lower->node, lower->rule)) {
        if (window_is_sparse(&window)) {
            x = gather_windows(lower, *layer.x.bytes, &window, layer.x.zero);
            layer.x.bytes = &x;
        }
        TRY(lower_byte_conv(lower, layer, &window, &y));
    } else {
        TRY(lower_any_conv_sums(lower, layer.x, layer.w, &window, &y));
        y = lower_from_sums(lower, y, &layer, window.rank);
    }
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

#define BYTE_RULES                                        \
    {'A', BYTE_INTEGERS, 10}, {'B', BYTE_INTEGERS, 10}, { \
        'Y', BYTE_INTEGERS, 10                            \
    }
#define INTEGER_SIGNATURE \
    .since = 10, .inputs = "ABA?B?", .outputs = "i", .types = TYPES(BYTE_RULES), .data = &integer_places
#define PRODUCT .prepare = prepare, .lower = lower_quantized_matmul, .flops = product_flops
#define MATMUL .infer = infer_quantized_matmul, PRODUCT
#define CONV \
    .prepare = prepare, .infer = infer_quantized_conv, .lower = lower_quantized_conv, .flops = conv_flops

const struct op op_matmul_integer = {.name = "MatMulInteger", INTEGER_SIGNATURE, MATMUL};
const struct op op_conv_integer = {
    .name = "ConvInteger", INTEGER_SIGNATURE, .attributes = CONV_ATTRIBUTES, CONV};

const struct op op_qlinear_matmul = {
    .name = "QLinearMatMul",
    .since = 10,
    .inputs = "ASABSBSY",
    .outputs = "Y",
    .types = TYPES(BYTE_RULES, {'S', TYPE(FLOAT32), 10}, {'S', TYPE(FLOAT16) | TYPE(BFLOAT16), 21},
                   {'A', FLOAT8S, 21}, {'B', FLOAT8S, 21}, {'Y', FLOAT8S, 21}),
    MATMUL,
    .data = &scaled_places,
};

const struct op op_qlinear_conv = {
    .name = "QLinearConv",
    .since = 10,
    .inputs = "AfABfBfYi?",
    .outputs = "Y",
    .types = TYPES(BYTE_RULES),
    .attributes = CONV_ATTRIBUTES,
    CONV,
    .data = &scaled_places,
};

#define ANY_BYTES              \
    {'A', BYTE_INTEGERS, 1}, { \
        'B', BYTE_INTEGERS, 1  \
    }
#define BYTES_OR_FLOATS TYPES(ANY_BYTES, {'Y', BYTE_INTEGERS, 1}, {'R', BYTE_INTEGERS | TYPE(FLOAT32), 1})

const struct op op_qgemm = {
    .domain = "com.microsoft",
    .name = "QGemm",
    .since = 1,
    .inputs = "AfABfBi?f?Y?",
    .outputs = "R",
    .types = BYTES_OR_FLOATS,
    .attributes = "alpha:float transA:int transB:int",
    .infer = infer_gemm,
    PRODUCT,
    .data = &gemm_places,
};

const struct op op_matmul_integer_to_float = {
    .domain = "com.microsoft",
    .name = "MatMulIntegerToFloat",
    .since = 1,
    .inputs = "ABTTA?B?T?",
    .outputs = "T",
    .types = TYPES(ANY_BYTES, {'T', TYPE(FLOAT32) | TYPE(FLOAT16), 1}),
    MATMUL,
    .data = &to_float_places,
};

const struct op op_dynamic_quantize_matmul = {
    .domain = "com.microsoft",
    .name = "DynamicQuantizeMatMul",
    .since = 1,
    .inputs = "fBfB?f?",
    .outputs = "f",
    .types = TYPES({'B', BYTE_INTEGERS, 1}),
    MATMUL,
    .data = &dynamic_places,
};

#define FUSED                                                                               \
    .domain = INTERNAL_DOMAIN, .since = 1, .inputs = "Af?A?BfB?f?Y?i?f?f?", .outputs = "R", \
    .types = BYTES_OR_FLOATS, .data = &scaled_places
#define ACTIVATION "activation:string activation_params:floats"

const struct op op_quantized_matmul = {.name = "QuantizedMatMul",
                                       FUSED,
                                       .attributes = "transB:int " ACTIVATION,
                                       .infer = infer_fused_matmul,
                                       PRODUCT};
const struct op op_quantized_conv = {
    .name = "QuantizedConv", FUSED, .attributes = CONV_ATTRIBUTES ACTIVATION, CONV};
