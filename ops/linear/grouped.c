/* GroupedMatMul. */
#include "kernels/clamp_size.h"
#include "ops/linear/grouped_kernel.h"
#include "ops/linear/matmul.h"

enum { X, WEIGHTS, INDICES, BIAS };

static bool transposed(const struct node *node) {
    return attribute_int(node, "transB", 0) != 0;
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[X], *w = rule->inputs[WEIGHTS], *y = rule->outputs[0];
    TRY(rule_rank(rule, x, 2));
    TRY(rule_rank(rule, w, 3));
    TRY(rule_rank(rule, rule->inputs[INDICES], 2));
    TRY(rule_rank(rule, y, 3));
    TRY(rule_same_dims(rule, rule->inputs[INDICES], 0, y, 0, 2));
    TRY(rule_same_dim(rule, x, 0, y, 0));
    TRY(rule_same_dim(rule, x, 1, w, 1 + transposed(rule->node)));
    TRY(rule_same_dim(rule, w, 2 - transposed(rule->node), y, 2));
    return rule_shape(rule, rule_input(rule, BIAS), &(orun_shape){2, {fact_dim(w, 0), fact_dim(y, 2)}});
}

static struct view matrices(const struct node *node, const struct view *weights) {
    return transposed(node) ? view_swap_axes(weights, 1, 2) : *weights;
}

static struct view pack(struct lowering *lower, const struct view *weights) {
    struct view b = matrices(lower->node, weights);
    return lower_panels(lower, &b, 1);
}

static orun_status prepare(struct preparation *preparation) {
    return preparation->node->inputs[WEIGHTS]->fact.shape.rank == 3 ? prepare_matmul(preparation, pack)
                                                                    : ORUN_OK;
}

static orun_status lower(struct lowering *lower) {
    const orun_shape *shape = lower_shape(lower, 0);
    struct view w = matrices(lower->node, lower->inputs[WEIGHTS]), bias;
    struct grouped_parameters p = {shape->dims[0],
                                   shape->dims[1],
                                   w.shape.dims[0],
                                   w.shape.dims[1],
                                   shape->dims[2],
                                   divide_up(shape->dims[2], lower->isa->gemm->panel),
                                   panels_size(lower->isa, w.shape.dims[1], shape->dims[2])};
    bool packed = type_for_compute(w.type) == ORUN_FLOAT32 && view_count(&w);
    orun_type type = packed ? ORUN_FLOAT32 : ORUN_FLOAT64;
    w = packed ? lower_packed(lower, WEIGHTS, pack) : lower_dense(lower, &w, type);
    struct view x = lower_dense(lower, lower->inputs[X], type), y = lower_new(lower, type, shape);
    struct view indices = lower_dense(lower, lower->inputs[INDICES], ORUN_INT64);
    if (lower_input(lower, BIAS))
        bias = lower_dense(lower, lower->inputs[BIAS], type);
    lower_step(lower, &(struct step_request){
                          packed ? &grouped_matmul : &grouped_matmul_float64, PARAMETERS(p),
                          .buffers = {&y, &x, &w, &indices, lower_input(lower, BIAS) ? &bias : NULL},
                          .units = packed ? p.groups * p.panels : p.rows * p.choices,
                          .scratch_bytes =
                              packed ? clamp_size(GROUPED_ROWS * (p.depth + p.columns) * sizeof(float)) : 0,
                          .flops = matmul_flops(lower->rule)});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_grouped_matmul = {
    .name = "GroupedMatMul",
    .since = 29,
    .inputs = "TTIT?",
    .outputs = "T",
    .types = TYPES({'T', FLOATS, 29}, {'I', INDEX_TYPES, 29}),
    .attributes = "transB:int",
    .infer = infer,
    .prepare = prepare,
    .lower = lower,
    .flops = matmul_flops,
};
