/* Shapes and values that exist, as opposed to facts about them. */
#ifndef BASE_TENSOR_H
#define BASE_TENSOR_H

#include "base/memory.h"
#include "base/types.h"
#include "kernels/kernel.h"

enum { MAX_RANK = ORUN_MAX_RANK };

/* The bytes that a tensor takes. False if a dimension is negative, or if its other dimensions would be too
 * large to address were the zeros left out. So no product of a checked shape's dimensions overflows. */
bool tensor_checked_bytes(orun_type type, const orun_shape *shape, size_t *bytes);

/* What keeps a caller's value from being a tensor that can be read, or NULL. */
const char *tensor_flaw(const orun_value *tensor);

/* The rest take checked shapes. The product of the dimensions in [first, end): */
static inline int64_t shape_product(const orun_shape *shape, int first, int end) {
    int64_t product = 1;
    for (int axis = first; axis < end; axis++)
        product *= shape->dims[axis];
    return product;
}

static inline int64_t shape_count(const orun_shape *shape) {
    return shape_product(shape, 0, shape->rank);
}

static inline size_t tensor_bytes(const orun_value *tensor) {
    return (size_t)shape_count(&tensor->shape) * orun_type_size(tensor->type);
}

/* The bytes that it takes in an ONNX file, where elements narrower than a byte are packed. */
static inline size_t tensor_packed_bytes(const orun_value *tensor) {
    size_t bytes = tensor_bytes(tensor), bits = (size_t)type_bits(tensor->type);
    return bits < 8 ? bytes / 8 * bits + (bytes % 8 * bits + 7) / 8 : bytes;
}

static inline void shape_remove_axis(orun_shape *shape, int axis) {
    for (shape->rank--; axis < shape->rank; axis++)
        shape->dims[axis] = shape->dims[axis + 1];
}

bool shape_equal(const orun_shape *a, const orun_shape *b);

/* One element of a real-valued tensor, converted as Cast would. */
int64_t tensor_int(const orun_value *tensor, int64_t index);
double tensor_real(const orun_value *tensor, int64_t index);

/* Copies a value with all that it points to. Returns whether there was memory for it. */
bool value_deep_copy(struct pool *pool, const orun_value *value, orun_value *copy);

#endif
