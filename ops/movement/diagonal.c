/* EyeLike and Trilu. Diagonal k begins at column k, or if k is negative, at row -k. */
#include "lower/lower.h"
#include "ops/movement/diagonal_kernel.h"

static orun_status infer_eye_like(struct rule *rule) {
    TRY(rule_rank(rule, rule->inputs[0], 2));
    TRY(rule_dtype(rule, rule->outputs[0], "dtype", rule->inputs[0]->type));
    return infer_same_shape(rule);
}

static orun_status lower_eye_like(struct lowering *lower) {
    struct view y = lower_new(lower, lower_type(lower, 0), lower_shape(lower, 0));
    int64_t rows = y.shape.dims[0], columns = y.shape.dims[1], k = attribute_int(lower->node, "k", 0);
    lower_zero(lower, &y);
    if (k > -rows && k < columns) {
        int64_t row = max_i64(-k, 0), column = max_i64(k, 0), count = min_i64(rows - row, columns - column);
        struct view diagonal = {
            y.type, y.buffer, y.offset + row * columns + column, {1, {count}}, {columns + 1}};
        struct view one = lower_scalar(lower, y.type, 1);
        lower_copy(lower, &diagonal, &one);
    }
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status infer_trilu(struct rule *rule) {
    TRY(rule_min_rank(rule, rule->inputs[0], 2));
    TRY(rule_single(rule, rule_input(rule, 1)));
    return infer_same_shape(rule);
}

static orun_status lower_trilu(struct lowering *lower) {
    struct view x = lower_dense(lower, lower_input(lower, 0), lower_type(lower, 0));
    struct view k = lower_input(lower, 1) ? *lower_input(lower, 1) : lower_scalar(lower, ORUN_INT64, 0);
    struct view y = lower_new(lower, x.type, &x.shape);
    int last = x.shape.rank - 1;
    struct triangle_parameters parameters = {x.shape.dims[last - 1], x.shape.dims[last],
                                             (int32_t)orun_type_size(x.type),
                                             attribute_int(lower->node, "upper", 1) != 0};
    lower_step(lower, &(struct step_request){&keep_triangle,
                                             PARAMETERS(parameters),
                                             {&y, &x, &k},
                                             .units = shape_product(&x.shape, 0, last)});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

#define EYE_RULES(letter)                \
    FLOAT_RULES(letter, 22), {           \
        letter, INTEGERS | TYPE(BOOL), 9 \
    }

const struct op op_eye_like = {
    .name = "EyeLike",
    .since = 9,
    .inputs = "T",
    .outputs = "U",
    .types = TYPES(EYE_RULES('T'), EYE_RULES('U')),
    .attributes = "dtype:int k:int",
    .infer = infer_eye_like,
    .lower = lower_eye_like,
};

const struct op op_trilu = {
    .name = "Trilu",
    .since = 14,
    .inputs = "Tl?",
    .outputs = "T",
    .types = TYPES(CLASSIC_RULES('T')),
    .attributes = "upper:int",
    .infer = infer_trilu,
    .lower = lower_trilu,
};
