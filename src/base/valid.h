/* Checks on what a caller describes. */
#ifndef BASE_VALID_H
#define BASE_VALID_H

#include "base/tensor.h"

/* Whether it is a tensor with a type, a shape that can be addressed, and the data that this needs. */
static inline bool tensor_valid(const orun_value *tensor) {
    size_t bytes;
    return tensor->kind == ORUN_TENSOR && type_valid(tensor->type) &&
           tensor_checked_bytes(tensor->type, &tensor->shape, &bytes) && (tensor->data || !bytes);
}

#endif
