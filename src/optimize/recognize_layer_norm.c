/* Finds LayerNormalization and RMSNormalization where they are written out, and gives one with no scale or
 * bias those that follow. */
#include "optimize/pattern.h"
#include "optimize/rewrite.h"

/* The first of the axes that a ReduceMean keeps as 1, if they are the last ones; else -1. */
static int first_axis(const struct node *mean) {
    unsigned axes = kept_axes(mean);
    return axes && axes + (axes & -axes) == 1U << mean->inputs[0]->fact.shape.rank ? __builtin_ctz(axes) : -1;
}

/* Whether a weight that the pattern may have is this number, and broadcasts nothing. */
static bool is_absent_or(const struct value *weight, double wanted) {
    double number;
    return !weight || (is_scalar(weight, &number) && number == wanted && weight->fact.shape.rank <= 1);
}

/* The pattern binds x, the mean v of the squares, and epsilon E; perhaps also the mean m, the power P and the
 * numerator O of a reciprocal. */
static void replace_normalization(struct rewriter *rewriter, const struct match *match) {
    struct value *x = MATCHED(*match, 'x'), *mean = MATCHED(*match, 'm');
    int axis = first_axis(MATCHED(*match, 'v')->producer);
    double epsilon;
    if (axis < 0 || (mean && axis != first_axis(mean->producer)) || x->fact.type != ORUN_FLOAT32 ||
        !is_scalar(MATCHED(*match, 'E'), &epsilon) ||
        MATCHED(*match, 'E')->fact.shape.rank > x->fact.shape.rank ||
        !is_absent_or(MATCHED(*match, 'P'), 2) || !is_absent_or(MATCHED(*match, 'O'), 1))
        return;
    orun_shape shape = {x->fact.shape.rank - axis, {0}};
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = x->fact.shape.dims[axis + i];
    enum { LONGEST_ROW = 1 << 20 };
    int64_t count = orun_shape_count(&shape);
    struct value *ones =
        count > 0 && count <= LONGEST_ROW ? rewrite_constant(rewriter, ORUN_FLOAT32, &shape, NULL) : NULL;
    for (int64_t i = 0; ones && i < count; i++)
        ((float *)ones->fact.data)[i] = 1;
    rewrite_replace(rewriter, ADD_NODE(rewriter, mean ? "LayerNormalization" : "RMSNormalization", {x, ones},
                                       .attributes = {int_attribute(rewriter, "axis", axis),
                                                      float_attribute(rewriter, "epsilon", (float)epsilon)}));
}

/* The pattern binds x, its scale S, and the weight W that the root applies. */
static bool absorbs(struct node *root, const char *pattern, struct match *match) {
    if (!pattern_match(root, pattern, match) || root->attribute_count)
        return false;
    const struct value *normal = MATCHED(*match, 'n');
    return normal->use_count == 1 && normal == normal->producer->outputs[0] &&
           normal->producer->output_count == 1 && !node_input(normal->producer, 2) &&
           fact_equal(&MATCHED(*match, 'W')->fact, &MATCHED(*match, 'S')->fact);
}

/* LayerNormalization comes first, because it is RMSNormalization of a difference. */
static const char *const written_out[] = {
    "Div(d=Sub(x,m=ReduceMean(x)),Sqrt(Add(v=ReduceMean(Pow(d,P)),E)))",
    "Div(d=Sub(x,m=ReduceMean(x)),Sqrt(Add(v=ReduceMean(Mul(d,d)),E)))",
    "Div(Sub(x,m=ReduceMean(x)),Sqrt(Add(v=ReduceMean(Pow(Sub(x,m),P)),E)))",
    "Div(x,Sqrt(Add(v=ReduceMean(Pow(x,P)),E)))",
    "Mul(x,Div(O,Sqrt(Add(v=ReduceMean(Pow(x,P)),E))))",
    "Mul(x,Reciprocal(Sqrt(Add(v=ReduceMean(Pow(x,P)),E))))",
};

void rewrite_recognize_layer_norm(struct rewriter *rewriter, struct node *root) {
    struct match match;
    for (size_t i = 0; i < COUNT_OF(written_out); i++) {
        if (pattern_match(root, written_out[i], &match)) {
            replace_normalization(rewriter, &match);
            return;
        }
    }
    if (absorbs(root, "Mul(n=LayerNormalization(x,S),W)", &match) ||
        absorbs(root, "Mul(n=RMSNormalization(x,S),W)", &match)) {
        const struct node *normal = MATCHED(match, 'n')->producer;
        struct value *scale = ADD_NODE(rewriter, "Mul", {MATCHED(match, 'S'), MATCHED(match, 'W')});
        rewrite_replace(rewriter,
                        ADD_NODE(rewriter, normal->op->name, {MATCHED(match, 'x'), scale}, .like = normal));
    } else if (absorbs(root, "Add(n=LayerNormalization(x,S),W)", &match)) {
        rewrite_replace(rewriter, ADD_NODE(rewriter, "LayerNormalization",
                                           {MATCHED(match, 'x'), MATCHED(match, 'S'), MATCHED(match, 'W')},
                                           .like = MATCHED(match, 'n')->producer));
    }
}
