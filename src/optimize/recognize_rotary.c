/* Finds RotaryEmbedding where it is written out as x * cosines + rotate_half(x) * sines. */
#include "optimize/pattern.h"
#include "optimize/rewrite.h"

enum { BATCH, HEADS, TOKENS, SIZE, RANK };

/* Whether a Slice of x gives the half of each head that begins at `start`. */
static bool is_half(const struct value *slice, const struct value *x, int64_t start) {
    enum { STARTS = 1, STEPS = 4 };
    const struct value *steps = node_input(slice->producer, STEPS);
    orun_shape shape = x->fact.shape;
    shape.dims[SIZE] /= 2;
    double first, step = 1;
    return has_shape(slice, shape) && is_scalar(node_input(slice->producer, STARTS), &first) &&
           (first < 0 ? first + (double)x->fact.shape.dims[SIZE] : first) == (double)start &&
           (!steps || is_scalar(steps, &step)) && step == 1;
}

/* The operand of a node that maps each row by one function of an element; else NULL. */
static const struct value *mapped_rows(const struct node *node) {
    double factor;
    if (node_among(node, (const char *[]){"Cos", "Sin", "Cast", "Unsqueeze", NULL}))
        return node->inputs[0];
    for (int i = 0; node_is(node, "Mul") && i < 2; i++)
        if (is_scalar(node->inputs[i], &factor))
            return node->inputs[1 - i];
    return NULL;
}

/* The operator turns both elements of a pair by one angle, so each row must be the same half twice. */
static bool repeats_its_half(const struct value *value, int64_t size) {
    enum { MOST_MAPS = 8 };
    for (int i = 0; i < MOST_MAPS && value && value->producer && fact_dim(&value->fact, -1) == size; i++) {
        const struct node *node = value->producer;
        if (node_is(node, "Concat"))
            return node->input_count == 2 && node->inputs[0] == node->inputs[1] &&
                   fact_dim(&node->inputs[0]->fact, -1) == size / 2;
        value = mapped_rows(node);
    }
    return false;
}

static bool suits(const struct value *table, int64_t size) {
    return table->fact.shape.rank == RANK && fact_dim(&table->fact, HEADS) == 1 &&
           repeats_its_half(table, size);
}

/* The operator broadcasts its tables to x, but not x to them. Their lengths often come from different inputs.
 */
static struct value *broadcast_to(struct rewriter *rewriter, struct value *x, struct value *table) {
    if (has_shape(rewriter->root->outputs[0], x->fact.shape))
        return x;
    struct value *shape = ADD_NODE(rewriter, "Shape", {table});
    return ADD_NODE(rewriter, "Expand", {x, shape});
}

/* From [batch, 1, tokens, size] to [batch, tokens, size / 2]. */
static struct value *first_half(struct rewriter *rewriter, struct value *table) {
    struct value *half = ADD_NODE(rewriter, "Slice",
                                  {table, rewrite_ints(rewriter, &(int64_t){0}, 1),
                                   rewrite_ints(rewriter, &(int64_t){fact_dim(&table->fact, SIZE) / 2}, 1),
                                   rewrite_ints(rewriter, &(int64_t){SIZE}, 1)});
    return ADD_NODE(rewriter, "Squeeze", {half, rewrite_ints(rewriter, &(int64_t){HEADS}, 1)});
}

void rewrite_recognize_rotary(struct rewriter *rewriter, struct node *root) {
    struct match match;
    if (!pattern_match(root, "Add(Mul(r=Concat(Neg(b=Slice(x)),a=Slice(x)),s),Mul(x,c))", &match))
        return;
    struct value *x = MATCHED(match, 'x'), *cosines = MATCHED(match, 'c'), *sines = MATCHED(match, 's');
    const int64_t *dims = x->fact.shape.dims;
    if (x->fact.type != ORUN_FLOAT32 || x->fact.shape.rank != RANK || dims[SIZE] <= 0 || dims[SIZE] % 2 ||
        MATCHED(match, 'r')->producer->input_count != 2 || !has_shape(MATCHED(match, 'r'), x->fact.shape) ||
        !is_half(MATCHED(match, 'a'), x, 0) || !is_half(MATCHED(match, 'b'), x, dims[SIZE] / 2) ||
        !suits(cosines, dims[SIZE]) || !suits(sines, dims[SIZE]) || !has_shape(sines, cosines->fact.shape))
        return;
    x = broadcast_to(rewriter, x, cosines);
    cosines = first_half(rewriter, cosines);
    sines = first_half(rewriter, sines);
    struct value *rotated = ADD_NODE(rewriter, "RotaryEmbedding", {x, cosines, sines});
    if (rotated)
        rotated->fact = root->outputs[0]->fact; /* with the symbols by which attention is recognized */
    rewrite_replace(rewriter, rotated);
}
