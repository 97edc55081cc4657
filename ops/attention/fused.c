/* What recognize_attention makes: Softmax(mask(A B)) V, with the broadcasting of MatMul, Add and Where. */
#include "ops/attention/attend.h"
#include "ops/linear/matmul.h"

#include <math.h>

enum { A, B, V, MASK, CONDITION };

/* The attribute `numbers`. */
enum { QUERY_SCALE, SCALE, FILL };

/* B or V as the product sees it. That is `spare` if its heads are repeated. */
static struct fact *repeated(struct rule *rule, int input, struct fact *spare) {
    int64_t repeats = attribute_int(rule->node, "repeats", 1);
    if (repeats == 1)
        return rule->inputs[input];
    *spare = *rule->inputs[input];
    spare->shape.dims[1] = dim_multiply(rule->symbols, fact_dim(spare, 1), repeats);
    return spare;
}

static orun_status infer(struct rule *rule) {
    struct fact product = {.kind = ORUN_TENSOR, .type = ORUN_FLOAT32, .shape.rank = RANK_DYN};
    struct fact scores = product, spare;
    TRY(infer_matmul(rule, rule->inputs[A], repeated(rule, B, &spare), &product));
    struct fact *terms[] = {&product, rule_input(rule, MASK), rule_input(rule, CONDITION)};
    TRY(rule_broadcast(rule, terms, COUNT_OF(terms), &scores, 0));
    return infer_matmul(rule, &scores, repeated(rule, V, &spare), rule->outputs[0]);
}

static double flops(const struct rule *rule) {
    const orun_shape *y = &rule->outputs[0]->shape;
    return 2 * (double)shape_product(y, 0, y->rank - 1) * (double)fact_dim(rule->inputs[V], -2) *
           (double)(fact_dim(rule->inputs[A], -1) + y->dims[y->rank - 1]);
}

static struct view in_groups(const struct lowering *lower, const struct view *view) {
    bool grouped = attribute_int(lower->node, "repeats", 1) > 1;
    return grouped ? view_groups(view, lower->inputs[V]->shape.dims[1]) : *view;
}

static orun_status lower(struct lowering *lower) {
    const struct node *node = lower->node;
    const float *numbers = attribute_find(node, "numbers")->floats;
    const struct view *b = lower->inputs[B];
    struct view q = *lower->inputs[A], k = view_swap_axes(b, b->shape.rank - 2, b->shape.rank - 1);
    orun_shape queries = q.shape; /* of which a mask may make many out of one */
    queries.dims[queries.rank - 2] = fact_dim(lower->rule->outputs[0], -2);
    q = view_broadcast(&q, &queries);
    q = in_groups(lower, &q);
    k = in_groups(lower, &k);
    struct view v = in_groups(lower, lower->inputs[V]), mask, marks;
    struct attention attention = {
        &q, &k, &v,
        .scoring = {numbers[QUERY_SCALE], numbers[SCALE], NAN, numbers[FILL],
                    .rescue = attribute_int(node, "zero_nan", 0) ? RESCUE_ALL : RESCUE_NONE},
        .sight = sight_of_all(v.shape.dims[v.shape.rank - 2])};
    if (lower_input(lower, MASK)) {
        mask = in_groups(lower, lower->inputs[MASK]);
        attention.mask = &mask;
    }
    if (lower_input(lower, CONDITION)) {
        marks = in_groups(lower, lower->inputs[CONDITION]);
        marks = lower_marks(lower, &marks, attribute_int(node, "hides", 0));
        attention.scoring.marker = attention.mask ? NAN : 1;
        *(attention.mask ? &attention.blanks : &attention.mask) = &marks;
    }
    struct view y = lower_attention(lower, &attention);
    y = lower_reshape(lower, &y, lower_shape(lower, 0));
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

/* A, B and V have at least two axes. The mask is added. Where the condition has the value `hides`, the
 * product gives way: to 0 if there is a mask, and else to the fill. With `zero_nan`, probabilities that are
 * NaN become 0. With `repeats`, B, V and the result have four axes, and each head of B and V stands for that
 * many. */
const struct op op_fused_attention = {
    .domain = INTERNAL_DOMAIN,
    .name = "FusedAttention",
    .since = 1,
    .inputs = "ffff?b?",
    .outputs = "f",
    .attributes = "numbers:floats! hides:int zero_nan:int repeats:int",
    .infer = infer,
    .lower = lower,
    .flops = flops,
};
