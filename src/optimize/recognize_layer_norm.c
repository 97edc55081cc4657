/* Finds LayerNormalization where it is written out, and gives one with no scale or bias those that follow. */
#include "optimize/pattern.h"
#include "optimize/rewrite.h"

/* The first of the axes that a ReduceMean keeps as 1, if they are the last ones; else -1. */
static int first_axis(const struct node *mean) {
    unsigned axes = kept_axes(mean);
    return axes && axes + (axes & -axes) == 1U << mean->inputs[0]->fact.shape.rank ? __builtin_ctz(axes) : -1;
}

static void replace_normalization(struct rewriter *rewriter, const struct match *match) {
    struct value *x = MATCHED(*match, 'x');
    int axis = first_axis(MATCHED(*match, 'm')->producer);
    double epsilon, power = 2;
    if (axis < 0 || axis != first_axis(MATCHED(*match, 'v')->producer) || x->fact.type != ORUN_FLOAT32 ||
        !is_scalar(MATCHED(*match, 'E'), &epsilon) ||
        MATCHED(*match, 'E')->fact.shape.rank > x->fact.shape.rank ||
        (MATCHED(*match, 'P') &&
         (!is_scalar(MATCHED(*match, 'P'), &power) || MATCHED(*match, 'P')->fact.shape.rank > 1)) ||
        power != 2)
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
    rewrite_replace(rewriter, ADD_NODE(rewriter, "LayerNormalization", {x, ones},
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

void rewrite_recognize_layer_norm(struct rewriter *rewriter, struct node *root) {
    struct match match;
    if (pattern_match(root, "Div(d=Sub(x,m=ReduceMean(x)),Sqrt(Add(v=ReduceMean(Pow(d,P)),E)))", &match) ||
        pattern_match(root, "Div(d=Sub(x,m=ReduceMean(x)),Sqrt(Add(v=ReduceMean(Mul(d,d)),E)))", &match) ||
        pattern_match(root, "Div(Sub(x,m=ReduceMean(x)),Sqrt(Add(v=ReduceMean(Pow(Sub(x,m),P)),E)))",
                      &match)) {
        replace_normalization(rewriter, &match);
    } else if (absorbs(root, "Mul(n=LayerNormalization(x,S),W)", &match)) {
        struct value *scale = ADD_NODE(rewriter, "Mul", {MATCHED(match, 'S'), MATCHED(match, 'W')});
        rewrite_replace(rewriter, ADD_NODE(rewriter, "LayerNormalization", {MATCHED(match, 'x'), scale},
                                           .like = MATCHED(match, 'n')->producer));
    } else if (absorbs(root, "Add(n=LayerNormalization(x,S),W)", &match)) {
        rewrite_replace(rewriter, ADD_NODE(rewriter, "LayerNormalization",
                                           {MATCHED(match, 'x'), MATCHED(match, 'S'), MATCHED(match, 'W')},
                                           .like = MATCHED(match, 'n')->producer));
    }
}
