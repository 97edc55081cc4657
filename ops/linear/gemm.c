/* Gemm, and com.microsoft.FusedGemm. */
#include "lower/elementwise.h"
#include "ops/linear/fused.h"

enum { A, B, C };

extern const struct kernel gemm_scale_float64;

static bool transposed(const struct node *node, int input) {
    return attribute_int(node, input == A ? "transA" : "transB", 0) != 0;
}

static orun_status infer(struct rule *rule) {
    struct fact *a = rule->inputs[A], *b = rule->inputs[B], *y = rule->outputs[0];
    struct activation activation;
    TRY(read_activation(rule, &activation));
    TRY(rule->node->opset < 29 ? rule_rank(rule, a, 2) : rule_min_rank(rule, a, 1));
    TRY(rule_rank(rule, b, 2));
    TRY(rule_ranks(rule, a, y, 0));
    int rank = a->shape.rank, b_depth = transposed(rule->node, B);
    bool swapped = transposed(rule->node, A) && rank > 1;
    TRY(rule_same_dim(rule, a, swapped ? -2 : -1, b, b_depth));
    TRY(rule_same_dim(rule, b, !b_depth, y, -1));
    if (rank > 1) {
        TRY(rule_same_dims(rule, a, 0, y, 0, rank - 2));
        TRY(rule_same_dim(rule, a, swapped ? -1 : -2, y, -2));
    }
    /* Old exporters leave out `broadcast` and rely on it all the same, so C may always broadcast. */
    return rule_broadcasts_to(rule, rule_input(rule, C), y);
}

static double flops(const struct rule *rule) {
    return 2 * (double)fact_count(rule->inputs[A]) * (double)fact_dim(rule->outputs[0], -1);
}

/* A matrix, or a batch of them. */
static struct view operand(const struct node *node, int input, const struct view *view) {
    int rank = view->shape.rank;
    if (rank == 1)
        return view_insert_axis(view, 0, 1);
    return transposed(node, input) ? view_swap_axes(view, rank - 2, rank - 1) : *view;
}

static struct view pack(struct lowering *lower, const struct view *weight) {
    struct view b = operand(lower->node, B, weight);
    return lower_panels(lower, &b, 0);
}

static orun_status prepare(struct preparation *preparation) {
    const struct fact *b = &preparation->node->inputs[B]->fact;
    if (!prepare_can_pack(preparation, B) || type_for_compute(b->type) != ORUN_FLOAT32 || b->shape.rank != 2)
        return ORUN_OK;
    return prepare_pack(preparation, B, pack);
}

/* Integers that are scaled go through float64, and are truncated once, at the end. */
static struct view scale(struct lowering *lower, const struct view *x, float factor) {
    if (type_for_compute(x->type) == ORUN_FLOAT32) {
        struct view scalar = lower_scalar(lower, ORUN_FLOAT32, factor);
        return factor == 1 ? *x : lower_vector(lower, ORUN_FLOAT32, VECTOR_MULTIPLY, x, &scalar, 0, 0);
    }
    struct view y = lower_new(lower, ORUN_FLOAT64, &x->shape);
    lower_map(lower, &(struct map_request){&gemm_scale_float64, .operands = {{.view = &y}, {x, ORUN_FLOAT64}},
                                           .constants = {factor}});
    return y;
}

static orun_status lower(struct lowering *lower) {
    const struct node *node = lower->node;
    struct view a = operand(node, A, lower_input(lower, A)), b = operand(node, B, lower_input(lower, B)), c;
    float alpha = attribute_float(node, "alpha", 1), beta = attribute_float(node, "beta", 1);
    struct epilogue epilogue = {0}, none = {0};
    TRY(read_activation(lower->rule, &epilogue.activation));
    if (lower_input(lower, C) && beta != 0) {
        c = beta == 1 ? *lower_input(lower, C) : scale(lower, lower_input(lower, C), beta);
        *(shape_product(&c.shape, 0, c.shape.rank - 1) > 1 ? &epilogue.residual : &epilogue.bias) = &c;
    }
    bool scaled = alpha != 1 || (beta != 1 && type_in(a.type, INTEGERS));
    const struct epilogue *fused = scaled ? &none : &epilogue;
    struct view y = node->inputs[B]->packed ? lower_matmul_packed(lower, &a, &b, &b.shape, fused)
                                            : lower_matmul(lower, &a, &b, fused);
    if (scaled) {
        y = scale(lower, &y, alpha);
        y = lower_epilogue(lower, &y, &epilogue);
    }
    y = lower_reshape(lower, &y, lower_shape(lower, 0));
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

#define GEMM                                                                                          \
    .since = 1, .inputs = "TTT?", .outputs = "T", .infer = infer, .prepare = prepare, .lower = lower, \
    .flops = flops
#define GEMM_ATTRIBUTES "alpha:float beta:float transA:int transB:int "

const struct op op_gemm = {
    .name = "Gemm",
    GEMM,
    .types = TYPES(FLOAT_RULES('T', 13), {'T', WIDE_INTEGERS, 9}),
    .attributes = GEMM_ATTRIBUTES "broadcast:int",
};

const struct op op_fused_gemm = {
    .domain = "com.microsoft",
    .name = "FusedGemm",
    GEMM,
    .types = TYPES({'T', TYPE(FLOAT16) | TYPE(FLOAT32), 1}),
    .attributes = GEMM_ATTRIBUTES "activation:string activation_alpha:float activation_beta:float",
};
