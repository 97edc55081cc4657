/* Reads declared types. A fact can say: [optional] [sequence of] [map to] tensor. */
#include "format/declaration.h"

#include "format/tensor.h"

#include <string.h>

/* Exporters also write "?", "-1" and "None" for a size that they do not know. Two of those need not be equal.
 */
static bool is_symbol(const char *name) {
    return name[strspn(name, "0123456789+-*?. ")] && strcmp(name, "None") != 0;
}

static int64_t read_dimension(const Onnx__TensorShapeProto__Dimension *proto, struct symbols *symbols) {
    if (proto->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE)
        return proto->dim_value < 0 ? DIM_DYN : proto->dim_value;
    if (proto->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM && symbols &&
        is_symbol(proto->dim_param))
        return dim_symbol(symbols, proto->dim_param);
    return DIM_DYN;
}

static orun_status read_tensor_type(int32_t type, const Onnx__TensorShapeProto *shape,
                                    struct symbols *symbols, struct fact *fact, orun_error *error) {
    if (fact->kind == ORUN_DYN_KIND)
        fact->kind = ORUN_TENSOR;
    if (type != ORUN_DYN_TYPE)
        TRY(read_element_type(type, &fact->type, error));
    if (!shape)
        return ORUN_OK;
    TRY(read_rank(shape->n_dim, &fact->shape, error));
    for (size_t axis = 0; axis < shape->n_dim; axis++)
        fact->shape.dims[axis] = read_dimension(shape->dim[axis], symbols);
    return ORUN_OK;
}

static Onnx__TypeProto__ValueCase form_of(const Onnx__TypeProto *proto) {
    return proto ? proto->value_case : ONNX__TYPE_PROTO__VALUE__NOT_SET;
}

orun_status read_declaration(const Onnx__TypeProto *proto, struct symbols *symbols, struct fact *fact,
                             orun_error *error) {
    *fact = fact_dyn();
    if (form_of(proto) == ONNX__TYPE_PROTO__VALUE_OPTIONAL_TYPE) {
        fact->optional = true;
        proto = proto->optional_type->elem_type;
    }
    if (form_of(proto) == ONNX__TYPE_PROTO__VALUE_SEQUENCE_TYPE) {
        fact->kind = ORUN_SEQUENCE;
        proto = proto->sequence_type->elem_type;
    }
    if (form_of(proto) == ONNX__TYPE_PROTO__VALUE_MAP_TYPE) {
        fact->kind = fact->kind == ORUN_SEQUENCE ? ORUN_SEQUENCE : ORUN_MAP;
        TRY(read_element_type(proto->map_type->key_type, &fact->key_type, error));
        proto = proto->map_type->value_type;
    }
    switch (form_of(proto)) {
    case ONNX__TYPE_PROTO__VALUE__NOT_SET:
        return ORUN_OK;
    case ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE:
        return read_tensor_type(proto->tensor_type->elem_type, proto->tensor_type->shape, symbols, fact,
                                error);
    case ONNX__TYPE_PROTO__VALUE_SPARSE_TENSOR_TYPE:
        return read_tensor_type(proto->sparse_tensor_type->elem_type, proto->sparse_tensor_type->shape,
                                symbols, fact, error);
    case ONNX__TYPE_PROTO__VALUE_OPAQUE_TYPE:
        return FAIL(error, ORUN_ERROR_UNSUPPORTED, "its type is opaque");
    default:
        return FAIL(error, ORUN_ERROR_UNSUPPORTED,
                    "its type nests containers, but a sequence may hold only tensors or maps, and a map only "
                    "tensors");
    }
}
