/* What rewrites ask about nodes and values. */
#include "optimize/rewrite.h"

#include <math.h>
#include <string.h>

struct node *sole_producer(const struct rewriter *rewriter, const struct value *value) {
    return value && value->use_count == 1 && value->graph == rewriter->root->graph ? value->producer : NULL;
}

bool is_scalar(const struct value *value, double *number) {
    if (!value || !value_is_weight(value) || fact_count(&value->fact) != 1 ||
        !type_in(value->fact.type, FLOATS | INTEGERS))
        return false;
    *number = fact_real(&value->fact, 0);
    return true;
}

bool is_finite_weight(const struct value *value) {
    if (!value || !value_is_weight(value) || value->fact.type != ORUN_FLOAT32)
        return false;
    const float *elements = value->fact.data;
    bool finite = true;
    for (int64_t i = 0, count = fact_count(&value->fact); i < count; i++)
        finite &= isfinite(elements[i]) != 0;
    return finite;
}

bool node_named(const struct node *node, const char *name) {
    return node && node->op->lower && strcmp(node->op->name, name) == 0;
}

bool node_among(const struct node *node, const char *const *names) {
    while (*names && !node_is(node, *names))
        names++;
    return *names != NULL;
}

unsigned kept_axes(const struct node *reduction) {
    const struct attribute *attribute = attribute_find(reduction, "axes");
    const struct value *input = node_input(reduction, 1);
    int rank = reduction->inputs[0]->fact.shape.rank;
    int64_t count = attribute                         ? (int64_t)attribute->count
                    : input && value_is_weight(input) ? fact_count(&input->fact)
                                                      : 0;
    if (count > rank || !attribute_int(reduction, "keepdims", 1))
        return 0;
    unsigned axes = 0;
    for (int i = 0; i < count; i++) {
        int64_t axis = attribute ? attribute->ints[i] : fact_element(&input->fact, i);
        if (axis < -rank || axis >= rank)
            return 0;
        axes |= 1U << (axis < 0 ? axis + rank : axis);
    }
    return axes;
}

bool has_shape(const struct value *value, orun_shape shape) {
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] == DIM_DYN)
            return false;
    return shape.rank >= 0 && shape_equal(&value->fact.shape, &shape);
}
