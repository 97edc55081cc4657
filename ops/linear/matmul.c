/* MatMul, and its fused forms. */
#include "ops/linear/matmul.h"

#include "ops/linear/fused.h"

enum { A, B, BIAS, RESIDUAL };

/* With one operand's rank and the result's, the other's follows unless broadcasting could hide it. */
static orun_status infer_rank_backwards(struct rule *rule, const struct fact *known, struct fact *other,
                                        const struct fact *y) {
    if (!fact_has_rank(known) || !fact_has_rank(y) || fact_has_rank(other))
        return ORUN_OK;
    if (known->shape.rank == 1)
        return rule_rank(rule, other, y->shape.rank + 1);
    if (y->shape.rank < known->shape.rank)
        return rule_rank(rule, other, 1);
    return y->shape.rank > known->shape.rank || y->shape.rank == 2 ? rule_rank(rule, other, y->shape.rank)
                                                                   : ORUN_OK;
}

orun_status infer_matmul(struct rule *rule, struct fact *a, struct fact *b, struct fact *y) {
    TRY(infer_rank_backwards(rule, a, b, y));
    TRY(infer_rank_backwards(rule, b, a, y));
    TRY(rule_min_rank(rule, a, 1));
    TRY(rule_min_rank(rule, b, 1));
    if (!fact_has_rank(a) || !fact_has_rank(b))
        return ORUN_OK;
    int a_rank = a->shape.rank, b_rank = b->shape.rank;
    TRY(rule_same_dim(rule, a, -1, b, b_rank == 1 ? -1 : -2));
    if (b_rank == 1) {
        TRY(rule_rank(rule, y, a_rank - 1));
        return rule_same_dims(rule, a, 0, y, 0, a_rank - 1);
    }
    if (a_rank == 1) {
        TRY(rule_rank(rule, y, b_rank - 1));
        TRY(rule_same_dims(rule, b, 0, y, 0, b_rank - 2));
    } else {
        TRY(rule_rank(rule, y, max_i64(a_rank, b_rank)));
        TRY(rule_broadcast(rule, (struct fact *[]){a, b}, 2, y, 2));
        TRY(rule_same_dim(rule, a, -2, y, -2));
    }
    return rule_same_dim(rule, b, -1, y, -1);
}

static orun_status infer(struct rule *rule) {
    struct fact spare, *product = fused_product(rule, RESIDUAL, &spare);
    TRY(infer_matmul(rule, rule->inputs[A], rule->inputs[B], product));
    return infer_fused(rule, RESIDUAL, product);
}

double matmul_flops(const struct rule *rule) {
    return 2 * (double)fact_count(rule->outputs[0]) * (double)fact_dim(rule->inputs[A], -1);
}

struct view as_matrix(const struct view *operand, bool left) {
    return operand->shape.rank == 1 ? view_insert_axis(operand, left ? 0 : 1, 1) : *operand;
}

static struct view pack(struct lowering *lower, const struct view *weight) {
    struct view b = as_matrix(weight, false);
    return lower_panels(lower, &b, b.shape.rank - 2);
}

orun_status prepare_matmul(struct preparation *preparation, weight_packer *packer) {
    const struct fact *b = &preparation->node->inputs[B]->fact;
    if (!prepare_can_pack(preparation, B) || type_for_compute(b->type) != ORUN_FLOAT32 || b->shape.rank < 1 ||
        b->shape.rank == MAX_RANK)
        return ORUN_OK;
    return prepare_pack(preparation, B, packer);
}

static orun_status prepare(struct preparation *preparation) {
    const struct fact *b = &preparation->node->inputs[B]->fact;
    if (prepare_can_pack(preparation, B) && type_for_compute(b->type) == ORUN_FLOAT32 && b->shape.rank == 2)
        return prepare_pack_matrix(preparation, pack, b->shape.dims[0], b->shape.dims[1]);
    return prepare_matmul(preparation, pack);
}

static orun_status lower(struct lowering *lower) {
    struct view a = as_matrix(lower_input(lower, A), true), b = as_matrix(lower_input(lower, B), false);
    struct epilogue epilogue = {lower_input(lower, BIAS), lower_input(lower, RESIDUAL), {0}};
    TRY(read_activation(lower->rule, &epilogue.activation));
    struct view y = lower->node->inputs[B]->packed ? lower_matmul_packed(lower, &a, &b, &b.shape, &epilogue)
                                                   : lower_matmul(lower, &a, &b, &epilogue);
    y = lower_reshape(lower, &y, lower_shape(lower, 0));
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

#define MATMUL \
    .since = 1, .outputs = "T", .infer = infer, .prepare = prepare, .lower = lower, .flops = matmul_flops

const struct op op_matmul = {
    .name = "MatMul",
    MATMUL,
    .inputs = "TT",
    .types = TYPES(FLOAT_RULES('T', 13), {'T', WIDE_INTEGERS, 9}),
};

/* activation(A B + bias + residual), where B is a matrix and the bias has one number for each column. */
const struct op op_linear = {
    .domain = INTERNAL_DOMAIN,
    .name = "Linear",
    MATMUL,
    .inputs = "TTT?T?",
    .types = TYPES({'T', FLOATS, 1}),
    .attributes = "activation:string activation_params:floats",
};
