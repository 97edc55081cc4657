/* RotaryEmbedding. */
#include "ops/attention/attend.h"
#include "ops/attention/rotary_kernel.h"
#include "ops/index/selection.h"

enum { X, COSINES, SINES, POSITIONS };

/* Its first two axes broadcast to the batch and the sequence. */
static orun_status rule_tokens(struct rule *rule, struct fact *tokens) {
    const int64_t wanted[] = {fact_dim(rule->inputs[X], 0), fact_dim(rule->inputs[X], -2)};
    for (int axis = 0; axis < 2; axis++)
        if (dim_known(fact_dim(tokens, axis)) && fact_dim(tokens, axis) != 1)
            TRY(rule_dim(rule, tokens, axis, wanted[axis]));
    return ORUN_OK;
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[X], *cosines = rule->inputs[COSINES],
                *positions = rule_input(rule, POSITIONS);
    TRY(infer_same_shape(rule));
    TRY(rule_rank(rule, positions, 2));
    TRY(rule_rank(rule, cosines, positions ? 2 : 3));
    TRY(rule_same_shape(rule, cosines, rule->inputs[SINES]));
    if (!fact_has_rank(x))
        return ORUN_OK;
    int64_t heads, size = fact_dim(x, -1), rotated = attribute_int(rule->node, "rotary_embedding_dim", 0);
    if (x->shape.rank == 3) {
        TRY(rule_head_count(rule, "num_heads", &heads));
        TRY(rule_head_size(rule, x, heads, &size));
    } else {
        TRY(rule_rank(rule, x, 4));
    }
    if (rotated < 0 || (dim_known(size) && rotated > size))
        return RULE_FAIL(rule, "attribute 'rotary_embedding_dim' must be from 0 to the size of a head");
    rotated = rotated ? rotated : size;
    if (dim_known(rotated) && rotated % 2)
        return RULE_FAIL(rule, "it cannot rotate %" PRId64 " elements of a head in pairs", rotated);
    TRY(rule_dim(rule, cosines, -1, dim_divide(rule->symbols, rotated, 2)));
    return rule_tokens(rule, positions ? positions : cosines);
}

/* The cosines or sines as [batch or 1, 1, length or 1, pairs]. */
static orun_status lower_angles(struct lowering *lower, int input, struct view *angles) {
    const struct view *positions = lower_input(lower, POSITIONS);
    *angles = *lower->inputs[input];
    if (positions) {
        orun_shape shape = {3, {positions->shape.dims[0], positions->shape.dims[1], angles->shape.dims[1]}};
        struct selection selection;
        TRY(select_along(lower, angles, positions, 0, &shape, &selection));
        *angles = gather_selection(lower, &selection, layout_row_major());
    }
    *angles = lower_dense(lower, angles, ORUN_FLOAT32);
    *angles = view_insert_axis(angles, 1, 1);
    return ORUN_OK;
}

static orun_status lower(struct lowering *lower) {
    struct view x = view_heads(lower->inputs[X], attribute_int(lower->node, "num_heads", 0)), cosines, sines;
    x = x.strides[3] == 1 ? lower_as_type(lower, &x, ORUN_FLOAT32) : x;
    x = x.strides[3] == 1 ? x : lower_dense(lower, &x, ORUN_FLOAT32);
    TRY(lower_angles(lower, COSINES, &cosines));
    TRY(lower_angles(lower, SINES, &sines));
    struct view y = lower_new_in(lower, ORUN_FLOAT32, &x.shape, layout_by_rows(&x)), firsts[4];
    struct rotary_parameters parameters = {
        x.shape.dims[3], cosines.shape.dims[3], attribute_int(lower->node, "interleaved", 0) != 0, {0}};
    struct step_request step = {&rotate_pairs, PARAMETERS(parameters), .buffers = {&y, &x, &cosines, &sines},
                                .flops = 8 * (double)view_count(&y)};
    for (size_t i = 0; i < COUNT_OF(firsts); i++) {
        firsts[i] = view_broadcast(step.buffers[i], &x.shape);
        firsts[i].shape.rank = 3;
        if (y.strides[1] < y.strides[2]) /* to walk in the order of memory */
            firsts[i] = view_swap_axes(&firsts[i], 1, 2);
    }
    loop_over(&parameters.loop, (const struct view *[]){&firsts[0], &firsts[1], &firsts[2], &firsts[3]}, 4);
    step.units = loop_turns(&parameters.loop);
    lower_step(lower, &step);
    y = lower_merge_heads(lower, &y, lower_shape(lower, 0));
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_rotary_embedding = {
    .name = "RotaryEmbedding",
    .since = 23,
    .inputs = "TTTl?",
    .outputs = "T",
    .types = TYPES({'T', FLOATS & ~TYPE(FLOAT64), 23}),
    .attributes = "interleaved:int num_heads:int rotary_embedding_dim:int",
    .infer = infer,
    .lower = lower,
};
