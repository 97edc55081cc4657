/* com.microsoft.GatherBlockQuantized: a Gather that dequantizes only what it picks. */
#include "lower/lower.h"
#include "ops/narrow/gather_kernel.h"

enum { DATA, INDICES, SCALES, ZEROS };

struct blocking {
    int gather_axis, quantize_axis;
    int bits, in_element; /* uint8 holds several codes, along the last axis */
    int64_t block;
    orun_shape shape; /* of the codes */
};

static orun_status read_blocking(struct rule *rule, struct blocking *blocking) {
    const struct node *node = rule->node;
    const struct fact *data = rule->inputs[DATA];
    int64_t bits = attribute_int(node, "bits", 4), block = attribute_int(node, "block_size", 128);
    if (bits != 4 && (data->type != ORUN_UINT8 || (bits != 2 && bits != 8)))
        return RULE_FAIL(rule, "attribute 'bits' is %" PRId64 ", but must be 4, or for uint8 2, 4 or 8",
                         bits);
    if (block < 1)
        return RULE_FAIL(rule, "attribute 'block_size' is %" PRId64 ", but must be positive", block);
    *blocking =
        (struct blocking){0, 0, (int)bits, data->type == ORUN_UINT8 ? 8 / (int)bits : 1, block, data->shape};
    int rank = data->shape.rank;
    TRY(rule_axis(rule, attribute_int(node, "gather_axis", 0), rank, &blocking->gather_axis));
    TRY(rule_axis(rule, attribute_int(node, "quantize_axis", 1), rank, &blocking->quantize_axis));
    blocking->shape.dims[rank - 1] = dim_multiply(rule->symbols, fact_dim(data, -1), blocking->in_element);
    return ORUN_OK;
}

static orun_status infer(struct rule *rule) {
    struct fact *data = rule->inputs[DATA], *indices = rule->inputs[INDICES], *y = rule->outputs[0];
    TRY(rule_min_rank(rule, data, 1));
    if (!fact_has_rank(data) || !data->type)
        return ORUN_OK;
    struct blocking blocking;
    TRY(read_blocking(rule, &blocking));
    orun_shape shape = blocking.shape;
    int64_t *blocks = &shape.dims[blocking.quantize_axis], *last = &shape.dims[shape.rank - 1];
    *blocks = dim_divide_up(rule->symbols, *blocks, blocking.block);
    TRY(rule_shape(rule, rule->inputs[SCALES], &shape));
    *last = dim_divide_up(rule->symbols, *last, blocking.in_element);
    TRY(rule_shape(rule, rule_input(rule, ZEROS), &shape));
    TRY(rule_ranks(rule, indices, y, shape.rank - 1));
    if (!fact_has_rank(y))
        return ORUN_OK;
    int gathered = blocking.gather_axis, added = indices->shape.rank - 1;
    for (int axis = 0; axis < shape.rank; axis++)
        if (axis != gathered)
            TRY(rule_dim(rule, y, axis < gathered ? axis : axis + added, blocking.shape.dims[axis]));
    return rule_same_dims(rule, indices, 0, y, gathered, indices->shape.rank);
}

/* Elsewhere, an element of 4 bits takes a byte. */
static struct view pack(struct lowering *lower, const struct view *weight) {
    int64_t count = view_count(weight);
    struct view bytes = lower_new(lower, ORUN_UINT8, &(orun_shape){1, {divide_up(count, 2)}});
    lower_step(lower, &(struct step_request){&pack_nibbles, PARAMETERS(count), .buffers = {&bytes, weight},
                                             .units = view_count(&bytes)});
    return bytes;
}

static orun_status prepare(struct preparation *preparation) {
    const struct value *data = preparation->node->inputs[DATA];
    if (data->packed || !prepare_can_pack(preparation, DATA) || !type_in(data->fact.type, INT4S))
        return ORUN_OK;
    return prepare_pack(preparation, DATA, pack);
}

static orun_status lower(struct lowering *lower) {
    struct blocking b;
    TRY(read_blocking(lower->rule, &b));
    struct view inputs[ZEROS + 1], y = lower_new(lower, ORUN_FLOAT32, lower_shape(lower, 0));
    struct step_request step = {&gather_blocks, .buffers = {&y}, .flops = 48 * (double)view_count(&y),
                                .bytes = 5 * (double)view_count(&y)};
    for (int i = 0; i <= (lower_input(lower, ZEROS) ? ZEROS : SCALES); i++) {
        inputs[i] = lower_dense(lower, lower->inputs[i], i == INDICES ? ORUN_INT64 : lower->inputs[i]->type);
        step.buffers[i + 1] = &inputs[i];
    }
    const struct view *scales = lower->inputs[SCALES];
    orun_type type = lower->inputs[DATA]->type;
    int rank = b.shape.rank, element_bits = 8 / b.in_element;
    int64_t scale_row = scales->shape.dims[rank - 1];
    struct block_gather_parameters parameters = {view_count(lower->inputs[INDICES]),
                                                 b.shape.dims[b.gather_axis],
                                                 shape_product(&b.shape, b.gather_axis + 1, rank),
                                                 b.shape.dims[b.quantize_axis],
                                                 shape_product(&b.shape, b.quantize_axis + 1, rank),
                                                 b.block,
                                                 scale_row,
                                                 divide_up(scale_row, b.in_element) * b.in_element,
                                                 lower->node->inputs[DATA]->packed ? 4 : element_bits,
                                                 element_bits,
                                                 scales->type,
                                                 .mask = (1U << b.bits) - 1,
                                                 .flip = type == ORUN_INT4 ? 8 : 0,
                                                 .uniform_zero = type == ORUN_UINT4 ? 0 : 1U << (b.bits - 1)};
    step.parameters = &parameters;
    step.parameter_bytes = sizeof parameters;
    step.units = view_count(&y) / parameters.slice;
    lower_step(lower, &step);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_gather_block_quantized = {
    .domain = "com.microsoft",
    .name = "GatherBlockQuantized",
    .since = 1,
    .inputs = "QITQ?",
    .outputs = "T",
    .types = TYPES({'Q', INT4S | TYPE(UINT8), 1}, {'I', INDEX_TYPES, 1}, {'T', FLOATS & ~TYPE(FLOAT64), 1}),
    .attributes = "gather_axis:int quantize_axis:int block_size:int bits:int",
    .flags = OP_NIBBLE_TABLE,
    .infer = infer,
    .prepare = prepare,
    .lower = lower,
};
