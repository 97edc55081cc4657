/* Describes narrow weights to the kernels, and packs them into strips. */
#include "ops/narrow/weights.h"

#define SIGNED_CODES (TYPE(INT8) | TYPE(INT4) | TYPE(INT2))

static int input_of(const struct node *node, enum narrow_part part) {
    return ((const struct narrow_inputs *)node->op->data)->parts[part];
}

int64_t narrow_depth(const struct node *node) {
    const struct fact *codes = &node->inputs[input_of(node, PART_CODES)]->fact;
    return attribute_int(node, "K", fact_dim(codes, (int)attribute_int(node, "transB", 0)));
}

static int64_t block_count(const struct node *node) {
    return divide_up(narrow_depth(node), attribute_int(node, "block_size", narrow_depth(node)));
}

/* Codes of 2 bits take 4. */
static int stored_bits(const struct node *node, orun_type type) {
    return (int)max_i64(4,
                        has_packed_codes(node) && type == ORUN_UINT8 ? packed_bits(node) : type_bits(type));
}

/* The type that a part is packed in. Kernels take float32 and, for scales, float16. */
static orun_type stored_type(enum narrow_part part, orun_type type) {
    bool stays =
        part == PART_CODES || !type_in(type, FLOATS) || (part == PART_SCALES && type == ORUN_FLOAT16);
    return stays ? type : ORUN_FLOAT32;
}

static struct strip_parameters describe(const struct node *node, enum narrow_part part, orun_type type) {
    int64_t columns = attribute_int(node, "N", 0), blocks = block_count(node);
    int64_t depth = part == PART_CODES ? narrow_depth(node) : blocks;
    int bits = stored_bits(node, type), group = type == ORUN_FLOAT16 ? 1 : 32 / bits;
    int64_t padded = part == PART_CODES ? divide_up(depth, NARROW_STEP) * NARROW_STEP : depth;
    struct strip_parameters strips = {columns,
                                      depth,
                                      divide_up(padded, group),
                                      0,
                                      depth,
                                      1,
                                      8 * (int32_t)orun_type_size(type),
                                      bits,
                                      group,
                                      type_in(type, SIGNED_CODES) ? 1U << (bits - 1) : 0};
    if (has_packed_codes(node) && type == ORUN_UINT8) {
        int64_t in_byte = 8 / packed_bits(node);
        strips.source_bits = (int32_t)packed_bits(node);
        strips.column_stride = part == PART_CODES ? blocks * attribute_int(node, "block_size", 0)
                                                  : divide_up(blocks, in_byte) * in_byte;
    } else if (!has_packed_codes(node) && !attribute_int(node, "transB", 0)) {
        strips.column_stride = 1;
        strips.depth_stride = columns;
    }
    return strips;
}

static orun_status check_attributes(const struct node *node, orun_error *error) {
    static const char *const sizes[] = {"K", "N", "block_size"};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        int64_t size = attribute_int(node, sizes[i], 0);
        if (size < 1 || size > 1 << 30)
            return FAIL(error, ORUN_ERROR_MODEL, "attribute '%s' is %" PRId64 ", but must be from 1 to 2^30",
                        sizes[i], size);
    }
    int64_t bits = packed_bits(node), block = attribute_int(node, "block_size", 0);
    if (block % NARROW_BLOCK_MULTIPLE)
        return FAIL(error, ORUN_ERROR_MODEL, "attribute 'block_size' is %" PRId64 ", not a multiple of %d",
                    block, NARROW_BLOCK_MULTIPLE);
    if (bits != 2 && bits != 4 && bits != 8)
        return FAIL(error, ORUN_ERROR_UNSUPPORTED, "attribute 'bits' is %" PRId64 ", but must be 2, 4 or 8",
                    bits);
    if (attribute_int(node, "weight_prepacked", 0))
        return FAIL(error, ORUN_ERROR_UNSUPPORTED, "attribute 'weight_prepacked' names the layout of a GPU");
    return ORUN_OK;
}

/* Exporters differ in the rank that they give each part, so only its size counts. */
orun_status check_narrow_part(const struct node *node, enum narrow_part part, const struct fact *fact,
                              orun_error *error) {
    static const char *const names[] = {"B", "scales", "zero_points"};
    if (!has_packed_codes(node))
        return ORUN_OK;
    TRY(check_attributes(node, error));
    if (!fact || !type_in(fact->type, TYPE(UINT8) | FLOATS) || fact_count(fact) < 0)
        return ORUN_OK;
    struct strip_parameters strips = describe(node, part, fact->type);
    int64_t count = strips.columns * strips.column_stride / max_i64(1, 8 / strips.source_bits);
    if (fact_count(fact) != count)
        return FAIL(error, ORUN_ERROR_MODEL,
                    "'%s' has %" PRId64 " elements, but 'K', 'N', 'bits' and 'block_size' call for %" PRId64,
                    names[part], fact_count(fact), count);
    return ORUN_OK;
}

static int64_t strip_width(const struct isa *isa) {
    return (int64_t)STRIP_VECTORS * isa->lanes;
}

static int64_t strip_bytes(const struct isa *isa, const struct strip_parameters *strips) {
    return strips->lines * strip_width(isa) * strips->group * strips->bits / 8;
}

static struct view pack(struct lowering *lower, enum narrow_part part, const struct view *weight) {
    struct view source = lower_dense(lower, weight, stored_type(part, weight->type));
    struct strip_parameters parameters = describe(lower->node, part, source.type);
    parameters.width = strip_width(lower->isa);
    int64_t count = divide_up(parameters.columns, parameters.width);
    orun_shape shape = {2, {count, strip_bytes(lower->isa, &parameters) / (int64_t)sizeof(uint32_t)}};
    struct view strips = lower_new(lower, ORUN_UINT32, &shape);
    lower_step(lower, &(struct step_request){&pack_strips, PARAMETERS(parameters),
                                             .buffers = {&strips, &source}, .units = count});
    return strips;
}

static struct view pack_codes(struct lowering *lower, const struct view *weight) {
    return pack(lower, PART_CODES, weight);
}

static struct view pack_scales(struct lowering *lower, const struct view *weight) {
    return pack(lower, PART_SCALES, weight);
}

static struct view pack_zeros(struct lowering *lower, const struct view *weight) {
    return pack(lower, PART_ZEROS, weight);
}

static weight_packer *const packers[] = {pack_codes, pack_scales, pack_zeros};

orun_status prepare_narrow_weights(struct preparation *preparation) {
    const struct node *node = preparation->node;
    type_set types = has_packed_codes(node) ? TYPE(UINT8) | (FLOATS & ~TYPE(FLOAT64)) : ALL_TYPES;
    for (int part = 0; part < PART_COUNT; part++) {
        int input = input_of(node, part);
        /* A faulty node gets this far in a branch, where it is an error only if it is reached. */
        if (prepare_can_pack(preparation, input) && type_in(node->inputs[input]->fact.type, types) &&
            check_narrow_part(node, part, &node->inputs[input]->fact, NULL) == ORUN_OK)
            TRY(prepare_pack(preparation, input, packers[part]));
    }
    return ORUN_OK;
}

struct narrow_format lower_narrow_weights(struct lowering *lower, struct view strips[PART_COUNT]) {
    const struct node *node = lower->node;
    orun_type types[PART_COUNT] = {ORUN_DYN_TYPE};
    int64_t bytes[PART_COUNT] = {0}, depth = narrow_depth(node);
    for (int part = 0; part < PART_COUNT; part++) {
        const struct view *input = lower_input(lower, input_of(node, part));
        if (!input)
            continue;
        types[part] = stored_type(part, input->type);
        struct strip_parameters described = describe(node, part, types[part]);
        bytes[part] = strip_bytes(lower->isa, &described);
        strips[part] = lower_packed(lower, input_of(node, part), packers[part]);
    }
    orun_type codes = types[PART_CODES], zeros = types[PART_ZEROS];
    int bits = stored_bits(node, codes);
    int middle = has_packed_codes(node)         ? 1 << (packed_bits(node) - 1)
                 : type_in(codes, SIGNED_CODES) ? 1 << (bits - 1)
                                                : 0;
    return (struct narrow_format){depth,
                                  attribute_int(node, "N", 0),
                                  attribute_int(node, "block_size", depth),
                                  block_count(node),
                                  bytes[PART_CODES],
                                  bytes[PART_SCALES],
                                  bytes[PART_ZEROS],
                                  .coding = codes == ORUN_FLOAT16    ? NARROW_FLOAT16
                                            : codes == ORUN_BFLOAT16 ? NARROW_BFLOAT16
                                            : bits == 8              ? NARROW_BYTES
                                                                     : NARROW_NIBBLES,
                                  .zeros = !zeros                  ? ZEROS_UNIFORM
                                           : zeros == ORUN_FLOAT32 ? ZEROS_FLOATS
                                                                   : ZEROS_CODES,
                                  .half_scales = types[PART_SCALES] == ORUN_FLOAT16,
                                  .uniform_zero = (float)middle};
}
