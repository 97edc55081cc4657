/* Elementwise operators from bytes to bytes: com.microsoft's QLinearAdd and QLinearMul, and two that rewrites
 * make: LookUpBytes for any function of one byte, and SignBytes, which takes 128 away. */
#include "kernels/integer.h"
#include "lower/elementwise.h"
#include "ops/quantize/bytes_kernel.h"
#include "ops/quantize/layer.h"

static orun_status lower_look_up(struct lowering *lower) {
    struct layout layout = layout_of(lower->inputs[0]);
    struct view x = lower_in_layout(lower, lower->inputs[0], lower->inputs[0]->type, layout);
    struct view table = lower_dense(lower, lower->inputs[1], lower->inputs[1]->type);
    struct view y = lower_new_in(lower, table.type, &x.shape, layout);
    int64_t count = view_count(&x);
    lower_step(lower,
               &(struct step_request){&look_up_bytes, PARAMETERS(count), .buffers = {&y, &x, &table},
                                      .units = divide_up(count, LOOK_UP_UNIT), .flops = 4 * (double)count});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

/* The table has an entry for each pattern of bits. */
const struct op op_look_up_bytes = {
    .domain = INTERNAL_DOMAIN,
    .name = "LookUpBytes",
    .since = 1,
    .inputs = "XY",
    .outputs = "Y",
    .types = TYPES({'X', BYTE_INTEGERS, 1}, {'Y', BYTE_INTEGERS, 1}),
    .infer = infer_same_shape,
    .lower = lower_look_up,
};

static orun_status lower_sign(struct lowering *lower) {
    struct view y = lower_change_sign(lower, lower->inputs[0]);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_sign_bytes = {
    .domain = INTERNAL_DOMAIN,
    .name = "SignBytes",
    .since = 1,
    .inputs = "X",
    .outputs = "Y",
    .types = TYPES({'X', TYPE(UINT8), 1}, {'Y', TYPE(INT8), 1}),
    .infer = infer_same_shape,
    .lower = lower_sign,
};

/* A scale is followed by its zero point. */
enum { A, A_SCALE, B = 3, B_SCALE, Y_SCALE = 6, INPUTS = 8 };

static orun_status infer_arithmetic(struct rule *rule) {
    for (int input = A_SCALE; input < INPUTS; input++)
        TRY(rule_single(rule, input == B ? NULL : rule_input(rule, input)));
    return rule_broadcast(rule, (struct fact *[]){rule->inputs[A], rule->inputs[B]}, 2, rule->outputs[0], 0);
}

static float scale_of(const struct lowering *lower, int scale) {
    return (float)fact_real(lower->rule->inputs[scale], 0);
}

/* As it is for unsigned bytes. */
static float zero_of(const struct lowering *lower, int scale) {
    const struct fact *zero = rule_input(lower->rule, scale + 1);
    return (zero ? (float)fact_real(zero, 0) : 0) - (lower_type(lower, 0) == ORUN_INT8 ? INT8_MIN : 0);
}

static orun_status lower_arithmetic(struct lowering *lower, struct map_request map) {
    const struct view *const operands[] = {lower->inputs[A], lower->inputs[B]};
    struct view y = lower_new_like(lower, lower_type(lower, 0), lower_shape(lower, 0), operands, 2);
    map.operands[0].view = &y;
    map.operands[1].view = operands[0];
    map.operands[2].view = operands[1];
    lower_map(lower, &map);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status lower_add(struct lowering *lower) {
    float a = scale_of(lower, A_SCALE) / scale_of(lower, Y_SCALE),
          b = scale_of(lower, B_SCALE) / scale_of(lower, Y_SCALE);
    float offset = -(a * zero_of(lower, A_SCALE) + b * zero_of(lower, B_SCALE));
    return lower_arithmetic(
        lower, (struct map_request){&map_add_bytes, .constants = {a, b, offset, zero_of(lower, Y_SCALE)}});
}

static orun_status lower_multiply(struct lowering *lower) {
    float scale = scale_of(lower, A_SCALE) * scale_of(lower, B_SCALE) / scale_of(lower, Y_SCALE);
    return lower_arithmetic(
        lower, (struct map_request){&map_multiply_bytes,
                                    .constants = {zero_of(lower, A_SCALE), zero_of(lower, B_SCALE), scale,
                                                  zero_of(lower, Y_SCALE)}});
}

#define ARITHMETIC                                                                  \
    .domain = "com.microsoft", .since = 1, .inputs = "TfT?TfT?fT?", .outputs = "T", \
    .types = TYPES({'T', BYTE_INTEGERS, 1}),                                        \
    .deciding_inputs = (INPUT(INPUTS) - 1) & ~(INPUT(A) | INPUT(B)), .infer = infer_arithmetic

const struct op op_qlinear_add = {.name = "QLinearAdd", ARITHMETIC, .lower = lower_add};
const struct op op_qlinear_mul = {.name = "QLinearMul", ARITHMETIC, .lower = lower_multiply};
