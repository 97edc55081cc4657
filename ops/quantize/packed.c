/* DequantizePacked. */
#include "lower/lower.h"
#include "ops/quantize/packed_kernel.h"

static orun_status read_format(const struct rule *rule, struct packed_parameters *format) {
#define ENTRY(name, elements, bytes) {PACKED_##name, elements, bytes},
#define NAME(name, elements, bytes) " gguf:" #name
    static const struct packed_parameters formats[] = {PACKED_FORMATS(ENTRY)};
    static const char names[] = PACKED_FORMATS(NAME);
    int choice;
    TRY(attribute_choice(rule->node, "format", names + 1, &choice, rule->error));
    *format = formats[choice];
    return ORUN_OK;
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    struct packed_parameters format;
    struct ints shape;
    TRY(read_format(rule, &format));
    TRY(rule_dtype(rule, y, "output_dtype", ORUN_FLOAT32));
    TRY(rule_ints(rule, "shape", -1, &shape));
    if (!shape.known || !shape.count || shape.at[shape.count - 1] % format.elements)
        return RULE_FAIL(rule, "attribute 'shape' must end in a multiple of %d, the elements in a block",
                         (int)format.elements);
    TRY(rule_rank(rule, y, shape.count));
    for (int axis = 0; axis < shape.count; axis++)
        TRY(rule_dim(rule, y, axis, shape.at[axis]));
    int64_t blocks =
        dim_divide(rule->symbols, dim_product(rule->symbols, &y->shape, 0, shape.count), format.elements);
    TRY(rule_rank(rule, x, 1));
    return rule_dim(rule, x, 0, dim_multiply(rule->symbols, blocks, format.bytes));
}

static orun_status lower(struct lowering *lower) {
    struct packed_parameters format;
    TRY(read_format(lower->rule, &format));
    struct view x = lower_dense(lower, lower->inputs[0], ORUN_UINT8);
    struct view y = lower_new(lower, ORUN_FLOAT32, lower_shape(lower, 0));
    lower_step(lower, &(struct step_request){&dequantize_packed, PARAMETERS(format), .buffers = {&y, &x},
                                             .units = view_count(&x) / format.bytes,
                                             .flops = 32 * (double)view_count(&y)});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_dequantize_packed = {
    .name = "DequantizePacked",
    .since = 29,
    .inputs = "Q",
    .outputs = "T",
    .types = TYPES({'Q', TYPE(UINT8), 29}, {'T', FLOATS, 29}),
    .attributes = "format:string! shape:ints! output_dtype:int",
    .infer = infer,
    .lower = lower,
};
