/* Finds Softmax and LogSoftmax where they are written out. */
#include "optimize/pattern.h"
#include "optimize/rewrite.h"

void rewrite_recognize_softmax(struct rewriter *rewriter, struct node *root) {
    struct match match;
    bool plain = pattern_match(root, "Div(e=Exp(Sub(x,m=ReduceMax(x))),s=ReduceSum(e))", &match);
    if (!plain && !pattern_match(root, "Sub(d=Sub(x,m=ReduceMax(x)),Log(s=ReduceSum(Exp(d))))", &match))
        return;
    unsigned axes = kept_axes(MATCHED(match, 'm')->producer);
    if (__builtin_popcount(axes) == 1 && axes == kept_axes(MATCHED(match, 's')->producer))
        rewrite_replace(rewriter,
                        ADD_NODE(rewriter, plain ? "Softmax" : "LogSoftmax", {MATCHED(match, 'x')},
                                 .attributes = {int_attribute(rewriter, "axis", __builtin_ctz(axes))}));
}
