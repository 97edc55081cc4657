/* Checked sizes, element access and deep copies. */
#include "base/tensor.h"

#include "kernels/convert.h"

#include <string.h>

/* The product with zeros left out, or -1. */
static int64_t checked_span(const orun_shape *shape, bool *empty) {
    int64_t product = 1;
    *empty = false;
    if (shape->rank < 0 || shape->rank > MAX_RANK)
        return -1;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t dim = shape->dims[axis];
        if (dim < 0 || __builtin_mul_overflow(product, max_i64(dim, 1), &product))
            return -1;
        *empty |= dim == 0;
    }
    return product;
}

int64_t orun_shape_count(const orun_shape *shape) {
    bool empty;
    int64_t span = checked_span(shape, &empty);
    return span > 0 && empty ? 0 : span;
}

bool tensor_checked_bytes(orun_type type, const orun_shape *shape, size_t *bytes) {
    /* The margin lets strides be added up, and elements be widened, without further checks. */
    const int64_t largest = min_i64(PTRDIFF_MAX, INT64_MAX >> 12);
    bool empty;
    int64_t span = checked_span(shape, &empty), total;
    if (span < 0 || __builtin_mul_overflow(span, (int64_t)orun_type_size(type), &total) || total > largest)
        return false;
    *bytes = empty ? 0 : (size_t)total;
    return true;
}

const char *tensor_flaw(const orun_value *tensor) {
    size_t bytes;
    if (tensor->kind != ORUN_TENSOR)
        return "it is not a tensor";
    if (!type_valid(tensor->type))
        return "its element type is not set";
    if (!tensor_checked_bytes(tensor->type, &tensor->shape, &bytes))
        return "its rank or a dimension is negative or too large";
    if (bytes && !tensor->data)
        return "its data is NULL";
    const orun_string *strings = tensor->data;
    for (size_t i = 0; tensor->type == ORUN_STRING && i < bytes / sizeof *strings; i++)
        if (strings[i].size && !strings[i].data)
            return "the data of one of its strings is NULL";
    return NULL;
}

bool shape_equal(const orun_shape *a, const orun_shape *b) {
    if (a->rank != b->rank)
        return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->dims[axis] != b->dims[axis])
            return false;
    return true;
}

static const void *element_at(const orun_value *tensor, int64_t index) {
    return (const char *)tensor->data + (size_t)index * orun_type_size(tensor->type);
}

int64_t tensor_int(const orun_value *tensor, int64_t index) {
    if (tensor->type == ORUN_INT64)
        return ((const int64_t *)tensor->data)[index];
    int64_t element;
    convert(ORUN_INT64, &element, tensor->type, element_at(tensor, index), 1);
    return element;
}

double tensor_real(const orun_value *tensor, int64_t index) {
    double element;
    convert(ORUN_FLOAT64, &element, tensor->type, element_at(tensor, index), 1);
    return element;
}

static bool copy_elements(struct pool *pool, orun_value *tensor) {
    void *data = pool_copy(pool, tensor->data, tensor_bytes(tensor));
    tensor->data = data;
    if (!data || tensor->type != ORUN_STRING)
        return data != NULL;
    orun_string *strings = data;
    for (int64_t i = 0, count = shape_count(&tensor->shape); i < count; i++) {
        strings[i].data = pool_copy(pool, strings[i].data, strings[i].size);
        if (!strings[i].data)
            return false;
    }
    return true;
}

bool value_deep_copy(struct pool *pool, const orun_value *value, orun_value *copy) {
    *copy = *value;
    if (copy->kind == ORUN_TENSOR)
        return copy_elements(pool, copy);
    copy->data = NULL; /* the sequence operators give it a meaning */
    if (copy->kind == ORUN_NONE)
        return true;
    orun_value *items = POOL_NEW(pool, orun_value, copy->count);
    for (size_t i = 0; items && i < copy->count; i++)
        if (!value_deep_copy(pool, &copy->items[i], &items[i]))
            return false;
    copy->items = items;
    return items != NULL;
}
