/* Pack and Unpack. `bits` is short for a radix that is a power of two, with groups of one. */
#include "lower/lower.h"
#include "ops/movement/bits_kernel.h"

/* All but the sizes of a row. */
static orun_status read_coding(struct rule *rule, orun_type word_type, struct bits_parameters *coding) {
    const struct node *node = rule->node;
    bool plain = attribute_find(node, "bits");
    if (plain != !attribute_find(node, "radix") || plain != !attribute_find(node, "group_size"))
        return RULE_FAIL(rule, "it takes either 'bits', or both 'radix' and 'group_size'");
    int64_t bits = attribute_int(node, "bits", 1), group_size = attribute_int(node, "group_size", 1);
    if (bits < 1 || bits > 8)
        return RULE_FAIL(rule, "'bits' is %" PRId64 ", but must be from 1 to 8", bits);
    int64_t radix = attribute_int(node, "radix", 1 << bits), limit = 1;
    if (radix < 2 || radix > 256)
        return RULE_FAIL(rule, "'radix' is %" PRId64 ", but must be from 2 to 256", radix);
    int digits = 0;
    for (; digits < group_size && limit <= INT64_MAX / radix; digits++)
        limit *= radix;
    if (!digits || digits < group_size)
        return RULE_FAIL(rule, "'group_size' is %" PRId64 ", but a group must take from 1 to 63 bits",
                         group_size);
    *coding = (struct bits_parameters){(int32_t)radix, digits, 64 - __builtin_clzll((uint64_t)limit - 1),
                                       word_type == ORUN_UINT8 ? 8 : 32, .limit = (uint64_t)limit};
    return ORUN_OK;
}

static orun_status read_axis(struct rule *rule, int *axis) {
    return rule_axis(rule, attribute_int(rule->node, "axis", -1), rule->inputs[0]->shape.rank, axis);
}

/* `count` is the number of codes in a row, if something other than their shape says so. */
static orun_status relate(struct rule *rule, struct fact *codes, struct fact *words, int64_t count) {
    struct symbols *symbols = rule->symbols;
    struct bits_parameters coding;
    TRY(read_coding(rule, words->type, &coding));
    TRY(rule_ranks(rule, codes, words, 0));
    if (!fact_has_rank(codes))
        return ORUN_OK;
    int axis;
    TRY(read_axis(rule, &axis));
    TRY(rule_same_dims(rule, codes, 0, words, 0, axis));
    TRY(rule_same_dims(rule, codes, axis + 1, words, axis + 1, codes->shape.rank - axis - 1));
    TRY(rule_dim(rule, codes, axis, count));
    int64_t groups = dim_divide_up(symbols, codes->shape.dims[axis], coding.group_size);
    int64_t bits = dim_multiply(symbols, groups, coding.width);
    if (dim_known(groups) && !dim_known(bits))
        return RULE_FAIL(rule, "a row has too many bits");
    return words->type ? rule_dim(rule, words, axis, dim_divide_up(symbols, bits, coding.word_bits))
                       : ORUN_OK;
}

static orun_status infer_pack(struct rule *rule) {
    TRY(rule_dtype(rule, rule->outputs[0], "output_type", ORUN_UINT8));
    return relate(rule, rule->inputs[0], rule->outputs[0], DIM_DYN);
}

static orun_status infer_unpack(struct rule *rule) {
    TRY(rule_type(rule, rule->outputs[0], ORUN_UINT8));
    TRY(rule_single(rule, rule->inputs[1]));
    return relate(rule, rule->outputs[0], rule->inputs[0], fact_element(rule->inputs[1], 0));
}

static orun_status lower(struct lowering *lower) {
    const struct kernel *kernel = lower->node->op->data;
    int axis;
    TRY(read_axis(lower->rule, &axis));
    struct layout layout = layout_with_innermost(lower_shape(lower, 0)->rank, axis);
    struct view x = lower_in_layout(lower, lower_input(lower, 0), lower_input(lower, 0)->type, layout);
    struct view y = lower_new_in(lower, lower_type(lower, 0), lower_shape(lower, 0), layout);
    const struct view *codes = kernel == &bits_pack ? &x : &y, *words = kernel == &bits_pack ? &y : &x;
    struct bits_parameters parameters;
    TRY(read_coding(lower->rule, words->type, &parameters));
    parameters.codes = codes->shape.dims[axis];
    parameters.words = words->shape.dims[axis];
    lower_step(lower, &(struct step_request){kernel,
                                             PARAMETERS(parameters),
                                             {&y, &x},
                                             .units = view_count(codes) / parameters.codes,
                                             .flops = 64.0 * (double)view_count(codes)});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

#define BIT_TYPES TYPES({'C', TYPE(UINT8), 29}, {'W', TYPE(UINT8) | TYPE(UINT32), 29})

const struct op op_pack = {
    .name = "Pack",
    .since = 29,
    .inputs = "C",
    .outputs = "W",
    .types = BIT_TYPES,
    .attributes = "axis:int bits:int group_size:int output_type:int radix:int",
    .infer = infer_pack,
    .lower = lower,
    .data = &bits_pack,
};

const struct op op_unpack = {
    .name = "Unpack",
    .since = 29,
    .inputs = "Wl",
    .outputs = "C",
    .types = BIT_TYPES,
    .attributes = "axis:int bits:int group_size:int radix:int",
    .deciding_inputs = INPUT(1),
    .infer = infer_unpack,
    .lower = lower,
    .data = &bits_unpack,
};
