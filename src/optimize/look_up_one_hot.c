/* A product of one-hot rows and a matrix only picks rows of the matrix, so it becomes a Gather. */
#include "optimize/pattern.h"
#include "optimize/rewrite.h"

#include <string.h>

/* Whether a weight is 0, 1, 2... along its last axis, and has no other extent. */
static bool counts_up(const struct fact *classes, int64_t count) {
    if (fact_count(classes) != count || fact_dim(classes, -1) != count)
        return false;
    for (int64_t i = 0; i < count; i++)
        if (fact_element(classes, i) != i)
            return false;
    return true;
}

/* The matrix and then a row of zeros, for indices outside the classes. Gather finds it at -1 too. */
static struct value *append_zeros(struct rewriter *rewriter, const struct fact *matrix) {
    int64_t rows = matrix->shape.dims[0], columns = matrix->shape.dims[1];
    struct value *table =
        rewrite_constant(rewriter, ORUN_FLOAT32, &(orun_shape){2, {rows + 1, columns}}, NULL);
    if (table) {
        float *data =
            memcpy((float *)table->fact.data, matrix->data, (size_t)(rows * columns) * sizeof *data);
        memset(data + rows * columns, 0, (size_t)columns * sizeof *data);
    }
    return table;
}

void rewrite_look_up_one_hot(struct rewriter *rewriter, struct node *root) {
    struct match match;
    if (!pattern_match(root, "MatMul(Cast(Equal(x,C)),W)", &match) &&
        !pattern_match(root, "MatMul(Cast(Equal(C,x)),W)", &match))
        return;
    struct value *x = MATCHED(match, 'x'), *matrix = MATCHED(match, 'W');
    const struct fact *classes = &MATCHED(match, 'C')->fact;
    /* Zero times an infinity would be NaN. */
    if (matrix->fact.shape.rank != 2 || fact_count(&matrix->fact) < 1 || !is_finite_weight(matrix) ||
        !type_in(x->fact.type, INDEX_TYPES) || fact_dim(&x->fact, -1) != 1 ||
        x->fact.shape.rank < classes->shape.rank || !counts_up(classes, matrix->fact.shape.dims[0]))
        return;
    const int64_t last_axis = -1, low = -1, high = matrix->fact.shape.dims[0];
    const orun_shape scalar = {0};
    struct value *index = ADD_NODE(rewriter, "Squeeze", {x, rewrite_ints(rewriter, &last_axis, 1)});
    index = ADD_NODE(rewriter, "Cast", {index}, .attributes = {int_attribute(rewriter, "to", ORUN_INT64)});
    index = ADD_NODE(rewriter, "Clip",
                     {index, rewrite_constant(rewriter, ORUN_INT64, &scalar, &low),
                      rewrite_constant(rewriter, ORUN_INT64, &scalar, &high)});
    rewrite_replace(rewriter, ADD_NODE(rewriter, "Gather", {append_zeros(rewriter, &matrix->fact), index}));
}
