/* An AveragePool of dequantized bytes is a depthwise integer layer, whose weights are all 1. */
#include "optimize/quantized.h"

#include <string.h>

/* Whether every window has the same divisor. */
static bool divides_evenly(const struct node *pool) {
    const struct attribute *pads = attribute_find(pool, "pads");
    bool padded = strncmp(attribute_string(pool, "auto_pad", ""), "SAME", strlen("SAME")) == 0;
    for (size_t i = 0; pads && i < pads->count; i++)
        padded |= pads->ints[i] != 0;
    return !attribute_int(pool, "ceil_mode", 0) && (!padded || attribute_int(pool, "count_include_pad", 0));
}

/* Returns false if the shape of the weights is not known, or is too large. */
static bool shape_weights(const struct node *pool, orun_shape *shape) {
    enum { MOST_AXES = 5, MOST_WEIGHTS = 1 << 20 };
    const struct attribute *kernel = attribute_find(pool, "kernel_shape");
    *shape = pool->inputs[0]->fact.shape;
    if (shape->rank < 3 || shape->rank > MOST_AXES || (int)kernel->count != shape->rank - 2)
        return false;
    shape->dims[0] = shape->dims[1];
    shape->dims[1] = 1;
    for (int64_t axis = 0, count = 1; axis < shape->rank; count *= shape->dims[axis++]) {
        if (axis >= 2)
            shape->dims[axis] = kernel->ints[axis - 2];
        if (!dim_known(shape->dims[axis]) || shape->dims[axis] < 1 ||
            shape->dims[axis] > MOST_WEIGHTS / count)
            return false;
    }
    return true;
}

void rewrite_average_bytes(struct rewriter *rewriter, struct node *root) {
    static const char *const geometry[] = {"auto_pad", "dilations", "pads", "strides"};
    struct byte_code x;
    orun_shape shape;
    if (!node_is(root, "AveragePool") || !dequantizes_bytes(root->inputs[0]->producer, &x) ||
        !divides_evenly(root) || !shape_weights(root, &shape))
        return;
    struct value *ones = rewrite_constant(rewriter, ORUN_INT8, &shape, NULL);
    if (!ones)
        return;
    memset((void *)ones->fact.data, 1, (size_t)shape_count(&shape));
    float share = 1 / (float)shape_product(&shape, 2, shape.rank);
    struct new_node layer = {
        "QuantizedConv",
        {x.bytes, x.scale, x.zero, ones, rewrite_constant(rewriter, ORUN_FLOAT32, &(orun_shape){0}, &share)},
        INTERNAL_DOMAIN,
        .attributes = {int_attribute(rewriter, "group", shape.dims[0])}};
    for (size_t i = 0, count = 1; i < COUNT_OF(geometry); i++)
        if (attribute_find(root, geometry[i]))
            layer.attributes[count++] = *attribute_find(root, geometry[i]);
    rewrite_replace(rewriter, rewrite_add(rewriter, &layer));
}
