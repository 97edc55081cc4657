/* Changes the tensors of a model, and keeps their data and declarations in step with their shapes. */
#include "mutation.h"

#include <stdio.h>
#include <string.h>

/* Of a tensor that the model itself holds. */
enum { MOST_BYTES = 2048 };

/* Of the input that a tensor is the default for, or NULL. */
static Onnx__ValueInfoProto **input_of(struct mutation *m, const Onnx__TensorProto *tensor) {
    Onnx__GraphProto *graph = m->model->graph;
    for (size_t i = 0; i < graph->n_input; i++)
        if (strcmp(graph->input[i]->name, tensor->name) == 0)
            return &graph->input[i];
    return NULL;
}

static Onnx__ValueInfoProto *add_input(struct mutation *m, const Onnx__TensorProto *tensor) {
    Onnx__ValueInfoProto *input = new_message(m, &onnx__value_info_proto__descriptor);
    input->name = tensor->name;
    return GROW(m->model->graph, input) = input;
}

/* By `vagueness`, from 0 to 3: exactly, with some or all axes symbolic or open, or with no shape. */
static void declare(struct mutation *m, Onnx__ValueInfoProto *input, const Onnx__TensorProto *tensor,
                    size_t vagueness) {
    static char *const symbols[] = {"A", "B", "C", "D", "E", "F", "G"};
    Onnx__TypeProto__Tensor *type = new_message(m, &onnx__type_proto__tensor__descriptor);
    input->type = new_message(m, &onnx__type_proto__descriptor);
    input->type->value_case = ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    input->type->tensor_type = type;
    type->has_elem_type = true;
    type->elem_type = tensor->data_type;
    if (vagueness == 3)
        return;
    type->shape = new_message(m, &onnx__tensor_shape_proto__descriptor);
    for (size_t axis = 0; axis < tensor->n_dims; axis++) {
        Onnx__TensorShapeProto__Dimension *dim =
            new_message(m, &onnx__tensor_shape_proto__dimension__descriptor);
        GROW(type->shape, dim) = dim;
        if (BELOW(2) >= vagueness) {
            dim->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
            dim->dim_value = tensor->dims[axis];
        } else if ((uint64_t)tensor->dims[axis] < COUNT_OF(symbols)) {
            dim->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
            dim->dim_param = symbols[tensor->dims[axis]];
        }
    }
}

static size_t element_bits(int32_t type) {
    if (type <= 0 || type >= ORUN_TYPE_COUNT)
        return 0;
    if (type >= ORUN_UINT4 && type != ORUN_FLOAT8E8M0)
        return type <= ORUN_FLOAT4E2M1 ? 4 : type <= ORUN_INT2 ? 2 : 6;
    return 8 * orun_type_size(type);
}

/* Leaves only a declaration of an initializer. */
static void make_input(struct mutation *m, const Onnx__TensorProto *tensor) {
    Onnx__GraphProto *graph = m->model->graph;
    for (size_t i = 0; i < graph->n_initializer; i++) {
        if (graph->initializer[i] != tensor)
            continue;
        graph->initializer[i] = graph->initializer[--graph->n_initializer];
        Onnx__ValueInfoProto **input = input_of(m, tensor);
        declare(m, input ? *input : add_input(m, tensor), tensor, 0);
    }
}

static void add_entry(struct mutation *m, Onnx__TensorProto *tensor, char *key, char *value) {
    Onnx__StringStringEntryProto *entry = new_message(m, &onnx__string_string_entry_proto__descriptor);
    entry->key = key;
    entry->value = value;
    GROW(tensor, external_data) = entry;
}

static char *as_text(struct mutation *m, size_t number) {
    char text[24];
    return pool_string(&m->pool, text, (size_t)snprintf(text, sizeof text, "%zu", number));
}

static void take_from_stock(struct mutation *m, Onnx__TensorProto *tensor, size_t bytes) {
    tensor->has_raw_data = false;
    tensor->raw_data.len = 0;
    tensor->has_data_location = true;
    tensor->data_location = ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL;
    add_entry(m, tensor, "location", "stock");
    add_entry(m, tensor, "offset", as_text(m, tensor->data_type == ORUN_FLOAT32 ? 0 : STOCK_BYTES));
    add_entry(m, tensor, "length", as_text(m, bytes));
}

static void repeat_strings(struct mutation *m, Onnx__TensorProto *tensor, size_t count) {
    ProtobufCBinaryData *strings = POOL_NEW(&m->pool, ProtobufCBinaryData, count);
    for (size_t i = 0; tensor->n_string_data && i < count; i++)
        strings[i] = tensor->string_data[i % tensor->n_string_data];
    tensor->string_data = strings;
    tensor->n_string_data = count;
    tensor->has_raw_data = false;
}

static void repeat_bytes(struct mutation *m, Onnx__TensorProto *tensor, size_t bytes) {
    ProtobufCBinaryData old = tensor->raw_data;
    tensor->raw_data = (ProtobufCBinaryData){bytes, POOL_NEW(&m->pool, uint8_t, bytes)};
    for (size_t i = 0; old.len && i < bytes; i++)
        tensor->raw_data.data[i] = old.data[i % old.len];
    tensor->has_raw_data = true;
}

/* Gives a tensor data to suit its shape. One that is too large even for the stock becomes an input. */
static void refill(struct mutation *m, Onnx__TensorProto *tensor) {
    Onnx__ValueInfoProto **input = input_of(m, tensor);
    if (input)
        declare(m, *input, tensor, BELOW(4));
    double count = 1;
    for (size_t axis = 0; axis < tensor->n_dims; axis++)
        count *= (double)tensor->dims[axis];
    double bytes = (count * (double)element_bits(tensor->data_type) + 7) / 8;
    if (!(count >= 0))
        return;
    if (bytes > (tensor->data_type == ORUN_STRING ? MOST_BYTES : STOCK_BYTES)) {
        make_input(m, tensor);
        return;
    }
    tensor->has_data_location = false;
    tensor->n_external_data = 0;
    if (tensor->data_type == ORUN_STRING) {
        repeat_strings(m, tensor, (size_t)count);
        return;
    }
    tensor->n_float_data = tensor->n_int32_data = tensor->n_int64_data = tensor->n_double_data =
        tensor->n_uint64_data = tensor->n_string_data = 0;
    (bytes > MOST_BYTES ? take_from_stock : repeat_bytes)(m, tensor, (size_t)bytes);
}

static int64_t odd_size(struct mutation *m) {
    static const int64_t sizes[] = {0, 0, 0, 1, 1, 1, 2, 2, 3, 4, 5, 7, 8, 15, 16, 17, 32, 33, 64, 65, 130};
    return BELOW(4) ? ANY_OF(sizes) : (INT64_C(1) << (8 + BELOW(25))) - (int64_t)BELOW(2);
}

static void replace_size(struct mutation *m, int64_t old, int64_t size) {
    for (size_t i = 0; i < m->tensors.count; i++) {
        Onnx__TensorProto *tensor = m->tensors.items[i];
        bool changed = false;
        for (size_t axis = 0; axis < tensor->n_dims; axis++)
            if (tensor->dims[axis] == old) {
                tensor->dims[axis] = size;
                changed = true;
            }
        if (changed)
            refill(m, tensor);
    }
}

/* Axes of one size are likely to be those that must agree. */
void resize_everywhere(struct mutation *m) {
    const Onnx__TensorProto *tensor = ANY_IN(m->tensors);
    if (!tensor || !tensor->n_dims)
        return;
    int64_t old = tensor->dims[BELOW(tensor->n_dims)];
    replace_size(m, old, odd_size(m));
}

void resize_axis(struct mutation *m) {
    Onnx__TensorProto *tensor = ANY_IN(m->tensors);
    if (!tensor || !tensor->n_dims)
        return;
    int64_t *size = &tensor->dims[BELOW(tensor->n_dims)];
    *size = BELOW(2) ? odd_size(m) : odd_integer(m, *size);
    refill(m, tensor);
}

/* An empty tensor takes no memory, so no limit bounds its other axes. */
void make_empty_and_vast(struct mutation *m) {
    const Onnx__TensorProto *tensor = ANY_IN(m->tensors);
    if (!tensor || tensor->n_dims < 2)
        return;
    int64_t emptied = tensor->dims[BELOW(tensor->n_dims)];
    int64_t widened = tensor->dims[BELOW(tensor->n_dims)];
    replace_size(m, emptied, 0);
    if (widened)
        replace_size(m, widened, INT64_C(1) << (20 + BELOW(43)));
}

void change_rank(struct mutation *m) {
    Onnx__TensorProto *tensor = ANY_IN(m->tensors);
    if (!tensor)
        return;
    if (tensor->n_dims && BELOW(2)) {
        tensor->dims += BELOW(2);
        tensor->n_dims--;
    } else {
        for (size_t added = BELOW(4) ? 1 : BELOW(ORUN_MAX_RANK); added; added--)
            GROW(tensor, dims) = 1;
    }
    refill(m, tensor);
}

/* Of one tensor, or of all that have its type. */
void change_type(struct mutation *m) {
    const Onnx__TensorProto *chosen = ANY_IN(m->tensors);
    if (!chosen)
        return;
    int32_t old = chosen->data_type,
            type = 1 + (int32_t)BELOW(BELOW(2) ? ORUN_BFLOAT16 : ORUN_TYPE_COUNT - 1);
    bool all = BELOW(4);
    for (size_t i = 0; i < m->tensors.count; i++) {
        Onnx__TensorProto *tensor = m->tensors.items[i];
        if (tensor->data_type != old || (!all && tensor != chosen))
            continue;
        size_t count = element_bits(old) >= 8 ? tensor->raw_data.len / orun_type_size(old) : 0;
        uint8_t *converted = pool_allocate(&m->pool, count, orun_type_size(type));
        if (count && orun_convert(type, converted, old, tensor->raw_data.data, count, NULL) == ORUN_OK)
            tensor->raw_data = (ProtobufCBinaryData){count * orun_type_size(type), converted};
        tensor->data_type = type;
        refill(m, tensor);
    }
}

static void change_element(struct mutation *m, orun_type type, void *element) {
    int64_t integer = 0;
    double real = odd_real(m);
    if (orun_convert(ORUN_INT64, &integer, type, element, 1, NULL) != ORUN_OK)
        return;
    integer = odd_integer(m, integer);
    if ((type >= ORUN_UINT8 && type <= ORUN_INT64) || !BELOW(3))
        orun_convert(type, element, ORUN_INT64, &integer, 1, NULL);
    else
        orun_convert(type, element, ORUN_FLOAT64, &real, 1, NULL);
}

/* Small tensors most of all, since they hold the sizes, axes and indices. */
void change_elements(struct mutation *m) {
    Onnx__TensorProto *tensor = ANY_IN(m->tensors), *other = ANY_IN(m->tensors);
    if (!tensor || !other)
        return;
    tensor = other->raw_data.len < tensor->raw_data.len ? other : tensor;
    if (tensor->n_string_data) {
        change_text(m, &tensor->string_data[BELOW(tensor->n_string_data)]);
        return;
    }
    size_t size = (element_bits(tensor->data_type) + 7) / 8, count = size ? tensor->raw_data.len / size : 0;
    if (!count)
        return;
    uint8_t *element = tensor->raw_data.data + BELOW(count) * size;
    change_element(m, tensor->data_type, element);
    for (size_t i = BELOW(4) ? count : 0; i < count; i++)
        memmove(tensor->raw_data.data + i * size, element, size);
}

/* Turns a constant into a default, or a default into a constant. */
void change_feeding(struct mutation *m) {
    Onnx__GraphProto *graph = m->model->graph;
    if (!graph->n_initializer)
        return;
    const Onnx__TensorProto *tensor = graph->initializer[BELOW(graph->n_initializer)];
    Onnx__ValueInfoProto **old = input_of(m, tensor);
    if (old)
        *old = graph->input[--graph->n_input];
    else
        declare(m, add_input(m, tensor), tensor, BELOW(4));
}

static Onnx__TensorProto *add_initializer(struct mutation *m, int32_t type) {
    Onnx__TensorProto *tensor = new_message(m, &onnx__tensor_proto__descriptor);
    tensor->name = new_name(m);
    tensor->has_data_type = true;
    tensor->data_type = type;
    return GROW(m->model->graph, initializer) = tensor;
}

static void add_operand(struct mutation *m, Onnx__NodeProto *node, const int64_t *integers, size_t count) {
    Onnx__TensorProto *tensor = add_initializer(m, ORUN_INT64);
    size_t bytes = count * sizeof *integers;
    GROW(tensor, dims) = (int64_t)count;
    tensor->has_raw_data = true;
    tensor->raw_data = (ProtobufCBinaryData){bytes, pool_copy(&m->pool, integers, bytes)};
    GROW(node, input) = tensor->name;
}

static void store_repeated(struct mutation *m, Onnx__NodeProto *node, Onnx__TensorProto *tensor,
                           size_t axis) {
    node->op_type = "Expand";
    add_operand(m, node, tensor->dims, tensor->n_dims);
    tensor->dims[axis] = 1;
}

/* Forwards, backwards, or with gaps. */
static void store_sliced(struct mutation *m, Onnx__NodeProto *node, Onnx__TensorProto *tensor, size_t axis) {
    static const int64_t steps[] = {-2, -1, 1, 2};
    int64_t step = ANY_OF(steps), reach = tensor->dims[axis] * (step < 0 ? -step : step);
    const int64_t operands[] = {step < 0 ? reach : 1, step < 0 ? 0 : reach + 1, (int64_t)axis, step};
    node->op_type = "Slice";
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        add_operand(m, node, &operands[i], 1);
    tensor->dims[axis] = reach + 1;
}

/* With the axis last. */
static void store_transposed(struct mutation *m, Onnx__NodeProto *node, Onnx__TensorProto *tensor,
                             size_t axis) {
    Onnx__AttributeProto *order = GROW(node, attribute) = new_message(m, &onnx__attribute_proto__descriptor);
    size_t last = tensor->n_dims - 1;
    int64_t size = tensor->dims[axis];
    node->op_type = "Transpose";
    order->name = "perm";
    order->has_type = true;
    order->type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INTS;
    for (size_t i = 0; i <= last; i++)
        GROW(order, ints) = (int64_t)(i < axis ? i : i == axis ? last : i - 1);
    memmove(tensor->dims + axis, tensor->dims + axis + 1, (last - axis) * sizeof size);
    tensor->dims[last] = size;
}

/* Has an initializer reach its readers as a view of a default: in the same shape, with other strides. */
void change_strides(struct mutation *m) {
    static void (*const ways[])(struct mutation *, Onnx__NodeProto *, Onnx__TensorProto *,
                                size_t) = {store_repeated, store_sliced, store_transposed};
    Onnx__GraphProto *graph = m->model->graph;
    Onnx__TensorProto *tensor = graph->n_initializer ? graph->initializer[BELOW(graph->n_initializer)] : NULL;
    size_t axis = tensor ? BELOW(tensor->n_dims) : 0;
    if (!tensor || !tensor->n_dims || (uint64_t)tensor->dims[axis] > INT32_MAX)
        return;
    Onnx__ValueInfoProto **old = input_of(m, tensor), *input = old ? *old : add_input(m, tensor);
    Onnx__NodeProto *node = GROW(graph, node) = new_message(m, &onnx__node_proto__descriptor);
    GROW(node, output) = tensor->name;
    GROW(node, input) = input->name = tensor->name = new_name(m);
    ANY_OF(ways)(m, node, tensor, axis);
    refill(m, tensor);
}

char *add_tensor(struct mutation *m) {
    const Onnx__TensorProto *like = ANY_IN(m->tensors);
    Onnx__TensorProto *tensor = add_initializer(m, like && BELOW(2) ? like->data_type : ORUN_INT64);
    if (BELOW(3))
        GROW(tensor, dims) = 1 + (int64_t)BELOW(3);
    refill(m, tensor);
    for (size_t at = 0; at < tensor->raw_data.len; at += orun_type_size(tensor->data_type))
        change_element(m, tensor->data_type, tensor->raw_data.data + at);
    return tensor->name;
}
