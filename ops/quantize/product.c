/* MatMulInteger, QLinearMatMul, ConvInteger and QLinearConv.
 *
 * A product of two centered bytes is at most 255^2, so float32 holds a sum of EXACT_TERMS of them exactly, in
 * any order. Each product is cut along its depth into such parts, which the float32 kernels compute, and the
 * parts are added up in int32. */
#include "ops/elementwise/elementwise.h"
#include "ops/linear/matmul.h"
#include "ops/quantize/quantize.h"
#include "ops/window/conv.h"

enum {
    EXACT_TERMS = 256,
    MOST_PARTS = 256 /* to keep a plan small; a deeper product is one part, in integers */
};

/* Where an operator has its inputs, with ABSENT for those that it has not. */
enum { LEFT, RIGHT, RESULT, ABSENT = 15 };

struct places {
    int tensors[2], zeros[3], scales[3], bias;
};

static const struct places integer_places = {{0, 1}, {2, 3, ABSENT}, {ABSENT, ABSENT, ABSENT}, ABSENT};
static const struct places scaled_places = {{0, 3}, {2, 5, 7}, {1, 4, 6}, 8};

static orun_status rule_single_parameters(struct rule *rule, int side) {
    const struct places *places = rule->node->op->data;
    TRY(rule_single(rule, rule_input(rule, places->scales[side])));
    return rule_single(rule, rule_input(rule, places->zeros[side]));
}

/* How a depth of `count` items is cut, if each has `terms` terms. */
struct parts {
    int64_t items;
    orun_type type; /* to compute in */
};

static struct parts cut_depth(int64_t count, int64_t terms) {
    int64_t most = EXACT_TERMS / terms;
    if (!most || divide_up(count, most) > MOST_PARTS)
        return (struct parts){count, ORUN_INT32};
    return (struct parts){count ? divide_up(count, divide_up(count, most)) : 1, ORUN_FLOAT32};
}

/* A part of the right factor. */
struct cut {
    int64_t axis, first, count;
    int64_t trailing; /* the axes after the one that its zero point lies along */
    int64_t groups;   /* of a convolution, or 0 for a matrix product */
};

static struct view center_cut(struct lowering *lower, const struct view *w, const struct view *zero,
                              const struct cut *cut) {
    struct view part = view_slice(w, (int)cut->axis, cut->first, cut->count, 1);
    if (!zero)
        return part;
    struct view placed = along_axis(*zero, (int)cut->trailing);
    return lower_center(lower, &part, &placed);
}

/* A weight_deriver. */
static struct view pack_cut(struct lowering *lower, const struct view *w, const void *recipe) {
    const struct places *places = lower->node->op->data;
    const struct value *given = node_input(lower->node, places->zeros[RIGHT]);
    const struct cut *cut = recipe;
    struct view zero;
    if (given) {
        orun_value tensor = fact_tensor(&given->fact);
        zero = lower_held(lower, &tensor);
    }
    struct view part = center_cut(lower, w, given ? &zero : NULL, cut);
    return cut->groups ? conv_pack(lower, &part, cut->groups)
                       : lower_panels(lower, &part, part.shape.rank - 2);
}

/* Whether the right factor can be centered and packed once, for all runs. */
static bool is_fixed(const struct lowering *lower, const struct view *w, struct parts parts) {
    const struct places *places = lower->node->op->data;
    const struct value *zero = node_input(lower->node, places->zeros[RIGHT]);
    return value_is_weight(lower->node->inputs[places->tensors[RIGHT]]) && (!zero || value_is_weight(zero)) &&
           parts.type == ORUN_FLOAT32 && view_count(w) && w->shape.rank < MAX_RANK;
}

/* The centered part, in the type to compute in; or if it is fixed, its shape and the address of its packed
 * form.
 */
static struct view right_part(struct lowering *lower, const struct view *w, const struct cut *cut,
                              orun_type type, bool fixed) {
    const struct places *places = lower->node->op->data;
    if (!fixed) {
        struct view part = center_cut(lower, w, lower_input(lower, places->zeros[RIGHT]), cut);
        return lower_as_type(lower, &part, type);
    }
    struct view packed = lower_derived(lower, w, pack_cut, cut, sizeof *cut);
    packed.shape = w->shape;
    packed.shape.dims[cut->axis] = cut->count;
    view_lay_out(&packed, layout_row_major());
    return packed;
}

/* `sum` is NULL for the first part, which stays in the type that it was computed in. */
static struct view add_part(struct lowering *lower, const struct view *sum, const struct view *part) {
    if (!sum)
        return *part;
    struct view total = lower_new_in(lower, ORUN_INT32, &sum->shape, layout_of(sum));
    lower_map(lower,
              &(struct map_request){&map_add_int32,
                                    .operands = {{.view = &total}, {sum, ORUN_INT32}, {part, ORUN_INT32}}});
    return total;
}

/* Makes the output of a sum. `left_scale` is NULL if the operator gives the sum itself. */
static void finish(struct lowering *lower, struct view sum, const struct view *left_scale,
                   const struct view *right_scale) {
    const struct places *places = lower->node->op->data;
    struct view scale, zero;
    if (sum.type != ORUN_FLOAT32)
        sum = lower_as_type(lower, &sum, ORUN_INT32);
    if (left_scale)
        sum = lower_requantize(
            lower, &sum, left_scale, right_scale,
            (struct quantization){lower_axis_parameter(lower, places->scales[RESULT], 0, &scale),
                                  lower_axis_parameter(lower, places->zeros[RESULT], 0, &zero)});
    sum = lower_reshape(lower, &sum, lower_shape(lower, 0));
    lower_output(lower, 0, &sum);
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

static orun_status infer_quantized_matmul(struct rule *rule) {
    const struct places *places = rule->node->op->data;
    struct fact *factors[] = {rule->inputs[places->tensors[LEFT]], rule->inputs[places->tensors[RIGHT]]};
    TRY(infer_matmul(rule, factors[LEFT], factors[RIGHT], rule->outputs[0]));
    for (int side = LEFT; side <= RIGHT; side++) {
        TRY(rule_matrix_parameter(rule, rule_input(rule, places->scales[side]), factors[side], side));
        TRY(rule_matrix_parameter(rule, rule_input(rule, places->zeros[side]), factors[side], side));
    }
    return rule_single_parameters(rule, RESULT);
}

static orun_status lower_quantized_matmul(struct lowering *lower) {
    const struct places *places = lower->node->op->data;
    struct view a = as_matrix(lower->inputs[places->tensors[LEFT]], true), a_zero, a_scale;
    struct view b = as_matrix(lower->inputs[places->tensors[RIGHT]], false), b_scale, sum;
    int64_t depth = a.shape.dims[a.shape.rank - 1];
    bool integers = type_in(a.type, BYTE_INTEGERS) && type_in(b.type, BYTE_INTEGERS);
    struct parts parts = integers ? cut_depth(depth, 1) : (struct parts){max_i64(depth, 1), ORUN_FLOAT32};
    bool fixed = is_fixed(lower, &b, parts);
    a = lower_center(lower, &a, lower_axis_parameter(lower, places->zeros[LEFT], 1, &a_zero));
    a = lower_as_type(lower, &a, parts.type);
    for (int64_t first = 0; !first || first < depth; first += parts.items) {
        struct cut cut = {b.shape.rank - 2, first, .count = min_i64(parts.items, depth - first)};
        struct view left = view_slice(&a, a.shape.rank - 1, first, cut.count, 1);
        struct view right = right_part(lower, &b, &cut, parts.type, fixed);
        struct view part =
            fixed ? lower_matmul_packed(lower, &left, &right, &right.shape, &(struct epilogue){0})
                  : lower_matmul(lower, &left, &right, NULL);
        sum = add_part(lower, first ? &sum : NULL, &part);
    }
    finish(lower, sum, lower_axis_parameter(lower, places->scales[LEFT], 1, &a_scale),
           lower_axis_parameter(lower, places->scales[RIGHT], 0, &b_scale));
    return ORUN_OK;
}

static orun_status read_conv(struct rule *rule, struct window *window) {
    const struct places *places = rule->node->op->data;
    struct fact *w = rule->inputs[places->tensors[RIGHT]];
    TRY(infer_conv(rule, rule->inputs[places->tensors[LEFT]], w, rule_input(rule, places->bias),
                   rule->outputs[0], window));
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
    const orun_shape *w = &rule->inputs[places->tensors[RIGHT]]->shape;
    return 2 * (double)fact_count(rule->outputs[0]) * (double)shape_product(w, 1, w->rank);
}

/* The channels [first, first + count) of each group. */
static struct view channels_of_groups(struct lowering *lower, const struct view *x, int64_t groups,
                                      int64_t first, int64_t count) {
    if (count * groups == x->shape.dims[1])
        return *x;
    struct view grouped = view_split_axis(x, 1, groups);
    grouped = view_slice(&grouped, 2, first, count, 1);
    orun_shape shape = x->shape;
    shape.dims[1] = groups * count;
    return lower_reshape(lower, &grouped, &shape);
}

static orun_status sum_convolution(struct lowering *lower, struct view x, struct view w, struct view *sum) {
    struct view x_part, w_part, part;
    struct conv conv = {.groups = attribute_int(lower->node, "group", 1), .x = &x_part, .w = &w_part};
    TRY(read_conv(lower->rule, &conv.window));
    int64_t channels = w.shape.dims[1];
    struct parts parts = cut_depth(channels, shape_product(&w.shape, 2, w.shape.rank));
    if (!channels || x.shape.rank == MAX_RANK)
        parts = (struct parts){max_i64(channels, 1), ORUN_INT32};
    x = lower_as_type(lower, &x, parts.type);
    conv.packed = is_fixed(lower, &w, parts) && conv_can_pack(parts.type, &w.shape, conv.groups);
    for (int64_t first = 0; !first || first < channels; first += parts.items) {
        struct cut cut = {1, first, min_i64(parts.items, channels - first), w.shape.rank - 1, conv.groups};
        x_part = channels_of_groups(lower, &x, conv.groups, first, cut.count);
        w_part = right_part(lower, &w, &cut, parts.type, conv.packed);
        TRY(lower_conv(lower, &conv, &part));
        *sum = add_part(lower, first ? sum : NULL, &part);
    }
    return ORUN_OK;
}

/* The input is centered before it is padded, so the padding stands for its zero point. */
static orun_status lower_quantized_conv(struct lowering *lower) {
    const struct places *places = lower->node->op->data;
    const struct view *x = lower->inputs[places->tensors[LEFT]], *w = lower->inputs[places->tensors[RIGHT]];
    int spatial = x->shape.rank - 2;
    struct view x_zero, x_scale, w_scale, bias, sum;
    struct view image = lower_center(lower, x, lower_axis_parameter(lower, places->zeros[LEFT], 0, &x_zero));
    TRY(sum_convolution(lower, image, *w, &sum));
    if (lower_axis_parameter(lower, places->bias, spatial, &bias))
        sum = add_part(lower, &sum, &bias);
    finish(lower, sum, lower_axis_parameter(lower, places->scales[LEFT], 0, &x_scale),
           lower_axis_parameter(lower, places->scales[RIGHT], spatial, &w_scale));
    return ORUN_OK;
}

#define BYTE_RULES                                        \
    {'A', BYTE_INTEGERS, 10}, {'B', BYTE_INTEGERS, 10}, { \
        'Y', BYTE_INTEGERS, 10                            \
    }
#define INTEGER_SIGNATURE \
    .since = 10, .inputs = "ABA?B?", .outputs = "i", .types = TYPES(BYTE_RULES), .data = &integer_places
#define MATMUL .infer = infer_quantized_matmul, .lower = lower_quantized_matmul, .flops = matmul_flops
#define CONV                                                                                     \
    .attributes = CONV_ATTRIBUTES, .infer = infer_quantized_conv, .lower = lower_quantized_conv, \
    .flops = conv_flops

const struct op op_matmul_integer = {.name = "MatMulInteger", INTEGER_SIGNATURE, MATMUL};
const struct op op_conv_integer = {.name = "ConvInteger", INTEGER_SIGNATURE, CONV};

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
    CONV,
    .data = &scaled_places,
};
