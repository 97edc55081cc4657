/* RotaryEmbedding, of the standard and of com.microsoft. */
#include "ops/attention/attend.h"
#include "ops/attention/rotary_kernel.h"
#include "ops/elementwise/elementwise.h"
#include "ops/index/selection.h"
#include "ops/shape/range.h"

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

orun_status lower_angles(struct lowering *lower, int cosines, const struct view *positions,
                         struct angles *angles) {
    struct view *results[] = {&angles->cosines, &angles->sines};
    for (int i = 0; i < 2; i++) {
        struct view rows = *lower->inputs[cosines + i];
        if (positions) {
            orun_shape shape = {3, {positions->shape.dims[0], positions->shape.dims[1], rows.shape.dims[1]}};
            struct selection selection;
            TRY(select_along(lower, &rows, positions, 0, &shape, &selection));
            rows = gather_selection(lower, &selection, layout_row_major());
        }
        if (rows.type != ORUN_FLOAT32 || rows.strides[2] != 1)
            rows = lower_dense(lower, &rows, ORUN_FLOAT32);
        *results[i] = view_insert_axis(&rows, 1, 1);
    }
    return ORUN_OK;
}

struct view lower_rotation(struct lowering *lower, const struct view *heads, const struct angles *angles,
                           bool interleaved, orun_type wanted) {
    int64_t pairs = angles->cosines.shape.dims[3];
    bool halves = wanted == ORUN_FLOAT16 && heads->type == wanted && pairs % lower->isa->lanes == 0;
    orun_type type = halves ? ORUN_FLOAT16 : ORUN_FLOAT32;
    struct view x = heads->strides[3] == 1 ? lower_as_type(lower, heads, type) : *heads;
    x = x.strides[3] == 1 ? x : lower_dense(lower, &x, type);
    struct view y = lower_new_in(lower, type, &x.shape, layout_by_rows(&x)), firsts[4];
    struct rotary_parameters parameters = {
        x.shape.dims[3], pairs, interleaved, (int32_t)orun_type_size(type), {0}};
    struct step_request step = {&rotate_pairs, PARAMETERS(parameters),
                                .buffers = {&y, &x, &angles->cosines, &angles->sines},
                                .flops = 8 * (double)view_count(&y)};
    for (size_t i = 0; i < COUNT_OF(firsts); i++) {
        firsts[i] = view_broadcast(step.buffers[i], &x.shape);
        firsts[i].shape.rank = 3;
        if (y.strides[1] < y.strides[2]) /* to walk in the order of memory */
            firsts[i] = view_swap_axes(&firsts[i], 1, 2);
    }
    loop_over(&parameters.loop, (const struct view *[]){&firsts[0], &firsts[1], &firsts[2], &firsts[3]}, 4);
    loop_pad(&parameters.loop, 1);
    parameters.loop.axes[parameters.loop.rank - 1].step = divide_up(MAP_TILE, max_i64(parameters.size, 1));
    step.units = loop_turns(&parameters.loop);
    lower_step(lower, &step);
    return y;
}

static orun_status rotate_input(struct lowering *lower, int64_t heads, int cosines,
                                const struct view *positions) {
    struct view x = view_heads(lower->inputs[X], heads);
    struct angles angles;
    TRY(lower_angles(lower, cosines, positions, &angles));
    struct view y = lower_rotation(lower, &x, &angles, attribute_int(lower->node, "interleaved", 0),
                                   lower_type(lower, 0));
    y = lower_merge_heads(lower, &y, lower_shape(lower, 0));
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status lower(struct lowering *lower) {
    return rotate_input(lower, attribute_int(lower->node, "num_heads", 0), COSINES,
                        lower_input(lower, POSITIONS));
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

/* The older form has its positions first. A lone one is that of the first token. */
enum { OLD_POSITIONS = 1, OLD_COSINES, OLD_SINES };

/* Unless only a part of each head is rotated, the angles say how large a head is. */
static orun_status read_old_heads(struct rule *rule, int64_t *heads) {
    struct fact *x = rule->inputs[X], *cosines = rule->inputs[OLD_COSINES];
    int64_t rotated = attribute_int(rule->node, "rotary_embedding_dim", 0), size = fact_dim(x, -1);
    int64_t covered = dim_multiply(rule->symbols, 2, fact_dim(cosines, 1));
    *heads = fact_dim(x, 1);
    if (x->shape.rank != 3) {
        TRY(rule_rank(rule, x, 4));
    } else if (rotated) {
        TRY(rule_head_count(rule, "num_heads", heads));
        TRY(rule_head_size(rule, x, *heads, &size));
    } else {
        *heads = dim_divide(rule->symbols, size, covered);
        size = dim_known(size) && dim_known(*heads) && size % covered ? size : covered;
    }
    if (dim_known(covered) && dim_known(size) &&
        (!covered || covered > size || covered != (rotated ? rotated : size)))
        return RULE_FAIL(rule, "cos_cache must have a column for each pair that is rotated in a head");
    return ORUN_OK;
}

static orun_status infer_old(struct rule *rule) {
    struct fact *x = rule->inputs[X], *positions = rule->inputs[OLD_POSITIONS];
    TRY(rule_features_off(rule, (const char *[]){"is_packed_batching", NULL}));
    if (attribute_float(rule->node, "scale", 1) != 1)
        return RULE_UNSUPPORTED(rule, "attribute 'scale' is only supported as 1");
    TRY(infer_same_shape(rule));
    TRY(rule_rank(rule, rule->inputs[OLD_COSINES], 2));
    TRY(rule_same_shape(rule, rule->inputs[OLD_COSINES], rule->inputs[OLD_SINES]));
    if (!fact_has_rank(x) || !fact_has_rank(positions))
        return ORUN_OK;
    int64_t heads;
    TRY(read_old_heads(rule, &heads));
    return positions->shape.rank < 2
               ? rule_single(rule, positions)
               : rule_shape(rule, positions, &(orun_shape){2, {fact_dim(x, 0), fact_dim(x, -2)}});
}

static orun_status lower_old(struct lowering *lower) {
    struct view positions = *lower->inputs[OLD_POSITIONS];
    if (positions.shape.rank < 2) {
        struct view counted = lower_counting(lower, 0, fact_dim(lower->rule->inputs[X], -2));
        positions = lower_loops(lower, &add_loops, ORUN_INT64, &counted, &positions);
        positions = view_insert_axis(&positions, 0, 1);
    }
    int64_t heads;
    TRY(read_old_heads(lower->rule, &heads));
    return rotate_input(lower, heads, OLD_COSINES, &positions);
}

const struct op op_microsoft_rotary_embedding = {
    .domain = "com.microsoft",
    .name = "RotaryEmbedding",
    .since = 1,
    .inputs = "TlTT",
    .outputs = "T",
    .types = TYPES({'T', FLOATS & ~TYPE(FLOAT64), 1}),
    .attributes = "interleaved:int num_heads:int rotary_embedding_dim:int scale:float is_packed_batching:int",
    .infer = infer_old,
    .lower = lower_old,
};
