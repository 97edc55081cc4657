/* What recognize_attention makes: Softmax(mask(A B)) V, with the broadcasting of MatMul, Add and Where. */
#include "ops/attention/attend.h"
#include "ops/linear/matmul.h"

#include <math.h>

enum { A, B, V, MASK };

/* The attribute `numbers`. */
enum { QUERY_SCALE, SCALE, FILL };

static orun_status rule_scores(struct rule *rule, struct fact *scores) {
    struct fact product = {.kind = ORUN_TENSOR, .type = ORUN_FLOAT32, .shape.rank = RANK_DYN};
    *scores = product;
    TRY(infer_matmul(rule, rule->inputs[A], rule->inputs[B], &product));
    return rule_broadcast(rule, (struct fact *[]){&product, rule_input(rule, MASK)}, 2, scores, 0);
}

static orun_status infer(struct rule *rule) {
    struct fact scores;
    TRY(rule_scores(rule, &scores));
    return infer_matmul(rule, &scores, rule->inputs[V], rule->outputs[0]);
}

static double flops(const struct rule *rule) {
    const orun_shape *y = &rule->outputs[0]->shape;
    return 2 * (double)shape_product(y, 0, y->rank - 1) * (double)fact_dim(rule->inputs[V], -2) *
           (double)(fact_dim(rule->inputs[A], -1) + y->dims[y->rank - 1]);
}

static orun_status lower(struct lowering *lower) {
    const struct node *node = lower->node;
    const float *numbers = attribute_find(node, "numbers")->floats;
    const struct view *b = lower->inputs[B], *v = lower->inputs[V];
    struct view q = *lower->inputs[A], k = view_swap_axes(b, b->shape.rank - 2, b->shape.rank - 1), marks;
    orun_shape queries = q.shape; /* of which a mask may make many out of one */
    queries.dims[queries.rank - 2] = fact_dim(lower->rule->outputs[0], -2);
    q = view_broadcast(&q, &queries);
    struct attention attention = {
        &q,
        &k,
        v,
        lower_input(lower, MASK),
        .scoring = {numbers[QUERY_SCALE], numbers[SCALE], NAN, numbers[FILL],
                    .rescue = attribute_int(node, "zero_nan", 0) ? RESCUE_ALL : RESCUE_NONE},
        .sight = sight_of_all(v->shape.dims[v->shape.rank - 2])};
    if (attention.mask && attention.mask->type == ORUN_BOOL) {
        marks = lower_marks(lower, attention.mask, attribute_int(node, "hides", 0));
        attention.mask = &marks;
        attention.scoring.marker = 1;
    }
    struct view y = lower_attention(lower, &attention);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

/* A, B and V have at least two axes. A mask of floats is added, and one of bools puts the fill where it has
 * the value `hides`. With `zero_nan`, probabilities that are NaN become 0. */
const struct op op_fused_attention = {
    .domain = INTERNAL_DOMAIN,
    .name = "FusedAttention",
    .since = 1,
    .inputs = "fffM?",
    .outputs = "f",
    .types = TYPES({'M', TYPE(FLOAT32) | TYPE(BOOL), 1}),
    .attributes = "numbers:floats! hides:int zero_nan:int",
    .infer = infer,
    .lower = lower,
    .flops = flops,
};
