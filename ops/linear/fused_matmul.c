/* com.microsoft.FusedMatMul: alpha A B, with each factor perhaps transposed. */
#include "ops/elementwise/elementwise.h"
#include "ops/linear/matmul.h"

#include <math.h>

enum { A, B };

/* Axis i of the factor is axis order[i] of the input. With `transBatch`, the input's first axis is its rows.
 */
static void read_order(const struct node *node, int input, int rank, int *order) {
    bool rows_first = attribute_int(node, input == A ? "transBatchA" : "transBatchB", 0);
    for (int axis = 0; axis < rank; axis++)
        order[axis] = !rows_first || axis == rank - 1 ? axis : (axis + 1) % (rank - 1);
    if (rank >= 2 && attribute_int(node, input == A ? "transA" : "transB", 0)) {
        order[rank - 1] = order[rank - 2];
        order[rank - 2] = rank - 1;
    }
}

static orun_status infer(struct rule *rule) {
    if (!fact_has_rank(rule->inputs[A]) || !fact_has_rank(rule->inputs[B]))
        return ORUN_OK;
    struct fact factors[2];
    int orders[2][MAX_RANK];
    for (int input = A; input <= B; input++) {
        factors[input] = *rule->inputs[input];
        read_order(rule->node, input, factors[input].shape.rank, orders[input]);
        for (int axis = 0; axis < factors[input].shape.rank; axis++)
            factors[input].shape.dims[axis] = fact_dim(rule->inputs[input], orders[input][axis]);
    }
    TRY(rule_min_rank(rule, rule->inputs[A], 1));
    TRY(rule_min_rank(rule, rule->inputs[B], 1));
    TRY(rule_same_dim(rule, rule->inputs[A], orders[A][factors[A].shape.rank - 1], rule->inputs[B],
                      orders[B][max_i64(factors[B].shape.rank - 2, 0)]));
    return infer_matmul(rule, &factors[A], &factors[B], rule->outputs[0]);
}

static struct view factor(const struct node *node, int input, const struct view *view) {
    int order[MAX_RANK];
    read_order(node, input, view->shape.rank, order);
    struct view transposed = view_transpose(view, order);
    return as_matrix(&transposed, input == A);
}

static struct view pack(struct lowering *lower, const struct view *weight) {
    struct view b = factor(lower->node, B, weight);
    return lower_panels(lower, &b, b.shape.rank - 2);
}

static orun_status prepare(struct preparation *preparation) {
    return prepare_matmul(preparation, pack);
}

static orun_status lower(struct lowering *lower) {
    const struct node *node = lower->node;
    struct view a = factor(node, A, lower->inputs[A]), b = factor(node, B, lower->inputs[B]);
    float alpha = attribute_float(node, "alpha", 1);
    struct epilogue epilogue = {0};
    if (fabsf(alpha) < 1 && a.type != ORUN_FLOAT64 &&
        2 * view_count(&a) <= shape_count(lower_shape(lower, 0)))
        a = lower_vector(lower, ORUN_FLOAT32, VECTOR_AFFINE, &a, NULL, alpha,
                         -0.0F); /* which cannot overflow */
    else if (alpha != 1 && a.type != ORUN_FLOAT64)
        epilogue.activation = (struct activation){VECTOR_AFFINE, alpha, -0.0F};
    struct view y = node->inputs[B]->packed ? lower_matmul_packed(lower, &a, &b, &b.shape, &epilogue)
                                            : lower_matmul(lower, &a, &b, &epilogue);
    if (alpha != 1 && a.type == ORUN_FLOAT64) {
        struct view scale = lower_scalar(lower, y.type, alpha);
        y = lower_loops(lower, &multiply_loops, y.type, &y, &scale);
    }
    y = lower_reshape(lower, &y, lower_shape(lower, 0));
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_fused_matmul = {
    .domain = "com.microsoft",
    .name = "FusedMatMul",
    .since = 1,
    .inputs = "TT",
    .outputs = "T",
    .types = TYPES({'T', FLOATS, 1}),
    .attributes = "alpha:float transA:int transB:int transBatchA:int transBatchB:int",
    .infer = infer,
    .prepare = prepare,
    .lower = lower,
};
