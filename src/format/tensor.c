/* Finds a tensor's elements, checks their number against its shape, and only then allocates and fills it. */
#include "format/tensor.h"

#include <inttypes.h>
#include <string.h>

/* Stored elements. A unit is one entry of a typed list; raw bytes have units of one byte. */
struct payload {
    const char *field;
    uint64_t count;     /* of units */
    size_t stored_size; /* of a unit as it is parsed... */
    size_t unit_size;   /* ...and as the tensor holds it, which is its low bytes */
    const void *units;  /* NULL if they are in `source` */
    struct source *source;
    uint64_t offset;
    bool unpacked; /* int32_data gives each 6-bit element an entry, though it packs the narrower ones */
};

orun_status read_element_type(int32_t number, orun_type *type, orun_error *error) {
    if (number == ORUN_DYN_TYPE)
        return FAIL(error, ORUN_ERROR_MODEL, "it has no element type");
    if (!type_valid(number))
        return FAIL(error, ORUN_ERROR_UNSUPPORTED,
                    "element type %" PRId32 " is not one that this build knows", number);
    *type = (orun_type)number;
    return ORUN_OK;
}

orun_status read_rank(size_t rank, orun_shape *shape, orun_error *error) {
    if (rank > MAX_RANK)
        return FAIL(error, ORUN_ERROR_LIMIT, "its rank is %zu, but the limit is %d", rank, MAX_RANK);
    shape->rank = (int)rank;
    return ORUN_OK;
}

static orun_status read_shape(const int64_t *dims, size_t rank, orun_value *tensor, orun_error *error) {
    TRY(read_rank(rank, &tensor->shape, error));
    for (size_t axis = 0; axis < rank; axis++) {
        if (dims[axis] < 0)
            return FAIL(error, ORUN_ERROR_MODEL, "dimension %zu is negative: %" PRId64, axis, dims[axis]);
        tensor->shape.dims[axis] = dims[axis];
    }
    size_t bytes;
    if (!tensor_checked_bytes(tensor->type, &tensor->shape, &bytes))
        return FAIL(error, ORUN_ERROR_LIMIT, "its shape %s is too large to address",
                    shape_text(NULL, &tensor->shape).chars);
    return ORUN_OK;
}

#define LIST_PAYLOAD(proto, list, size)                                                   \
    (struct payload) {                                                                    \
        .field = #list, .count = (proto)->n_##list, .stored_size = sizeof *(proto)->list, \
        .unit_size = (size), .units = (proto)->list                                       \
    }

static struct payload typed_payload(const Onnx__TensorProto *proto, orun_type type) {
    switch (type) {
    case ORUN_FLOAT32:
    case ORUN_COMPLEX64:
        return LIST_PAYLOAD(proto, float_data, sizeof(float));
    case ORUN_FLOAT64:
    case ORUN_COMPLEX128:
        return LIST_PAYLOAD(proto, double_data, sizeof(double));
    case ORUN_INT64:
        return LIST_PAYLOAD(proto, int64_data, sizeof(int64_t));
    case ORUN_UINT32:
    case ORUN_UINT64:
        return LIST_PAYLOAD(proto, uint64_data, orun_type_size(type));
    case ORUN_STRING:
        return LIST_PAYLOAD(proto, string_data, sizeof(orun_string));
    default:
        return LIST_PAYLOAD(proto, int32_data, orun_type_size(type));
    }
}

static struct payload raw_payload(uint64_t size, const void *bytes) {
    return (struct payload){
        .field = "raw_data", .count = size, .stored_size = 1, .unit_size = 1, .units = bytes};
}

static orun_status find_external(struct tensor_reader *reader, const Onnx__TensorProto *proto,
                                 const orun_value *tensor, struct payload *payload) {
    if (!reader->external)
        return FAIL(reader->error, ORUN_ERROR_UNSUPPORTED, "only a model may have external data");
    *payload = raw_payload(tensor_packed_bytes(tensor), NULL);
    payload->source = &reader->external->source;
    return external_find(reader->external, proto, payload->count, &payload->offset, reader->error);
}

static orun_status find_payload(struct tensor_reader *reader, const Onnx__TensorProto *proto,
                                const orun_value *tensor, struct payload *payload) {
    struct span span = {0};
    bool left_in_source = wire_span(proto, &span);
    bool raw = proto->raw_data.len || span.field == FIELD_RAW_DATA;
    bool external = proto->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL;
    if (tensor->type == ORUN_STRING && (raw || external))
        return FAIL(reader->error, ORUN_ERROR_MODEL, "its strings must be in string_data");
    if (external)
        return find_external(reader, proto, tensor, payload);

    *payload =
        raw ? raw_payload(proto->raw_data.len, proto->raw_data.data) : typed_payload(proto, tensor->type);
    type_set span_types = span.field == FIELD_FLOAT_DATA    ? TYPE(FLOAT32) | TYPE(COMPLEX64)
                          : span.field == FIELD_DOUBLE_DATA ? TYPE(FLOAT64) | TYPE(COMPLEX128)
                                                            : ALL_TYPES;
    if (left_in_source && type_in(tensor->type, span_types)) {
        if (span.size % payload->unit_size)
            return FAIL(reader->error, ORUN_ERROR_FORMAT, "its %s ends within a number", payload->field);
        payload->count = span.size / payload->unit_size;
        payload->source = reader->source;
        payload->offset = span.offset;
    }
    payload->unpacked = !raw && type_in(tensor->type, FLOAT6S);
    size_t needed =
        (payload->unpacked ? tensor_bytes(tensor) : tensor_packed_bytes(tensor)) / payload->unit_size;
    if (payload->count == needed)
        return ORUN_OK;
    return FAIL(reader->error, ORUN_ERROR_MODEL, "%s%s needs %zu %s in %s, but has %" PRIu64,
                orun_type_name(tensor->type), shape_text(NULL, &tensor->shape).chars, needed,
                raw ? "bytes" : "entries", payload->field, payload->count);
}

/* The elements in the caller's own bytes, if they can be used as they are; else NULL. */
static const void *borrowed_elements(const struct payload *payload, orun_type type) {
    if (!payload->source || !payload->source->lent || type_bits(type) < 8 || type == ORUN_BOOL)
        return NULL;
    const uint8_t *elements = payload->source->window + payload->offset;
    size_t alignment = orun_type_size(type) / (type_in(type, COMPLEXES) ? 2 : 1);
    return (uintptr_t)elements % alignment == 0 ? elements : NULL;
}

static orun_status count_bytes(struct tensor_reader *reader, const orun_value *tensor) {
    TRY(CHECK_BYTES(reader->limits, tensor_bytes, "it", tensor_bytes(tensor), reader->error));
    reader->total += tensor_bytes(tensor);
    return CHECK_BYTES(reader->limits, total_bytes, "with it, the weights", reader->total, reader->error);
}

static orun_status allocate_elements(struct tensor_reader *reader, struct value *holder, orun_value *tensor,
                                     void **elements) {
    *elements = holder ? value_make_constant(holder, tensor->type, &tensor->shape)
                       : pool_allocate(reader->pool, tensor_bytes(tensor), 1);
    tensor->data = *elements;
    return *elements ? ORUN_OK : FAIL_MEMORY(reader->error);
}

bool copy_strings(struct pool *pool, const ProtobufCBinaryData *from, size_t count, orun_string *to) {
    for (size_t i = 0; i < count; i++) {
        to[i] = (orun_string){pool_string(pool, (const char *)from[i].data, from[i].len), from[i].len};
        if (!to[i].data)
            return false;
    }
    return true;
}

static void copy_units(const struct payload *payload, orun_type type, uint8_t *to) {
    const uint8_t *from = payload->units;
    if (type == ORUN_BOOL && payload->stored_size == sizeof(int32_t))
        for (size_t i = 0; i < payload->count; i++)
            to[i] = ((const int32_t *)payload->units)[i] != 0;
    else if (payload->stored_size != payload->unit_size)
        for (size_t i = 0; i < payload->count; i++)
            memcpy(to + i * payload->unit_size, from + i * payload->stored_size, payload->unit_size);
    else if (payload->count)
        memcpy(to, from, payload->count * payload->unit_size);
}

/* Gives each element a byte of its own, in place, and so from the last to the first. */
static void unpack_elements(orun_type type, uint8_t *bytes, size_t count) {
    unsigned bits = type_bits(type), mask = (1U << bits) - 1;
    unsigned sign = type == ORUN_INT4 || type == ORUN_INT2 ? 1U << (bits - 1) : 0;
    for (size_t i = count; i-- > 0;) {
        uint64_t position = (uint64_t)i * bits;
        unsigned pair = bytes[position / 8] | bytes[(position + bits - 1) / 8] << 8;
        unsigned element = pair >> position % 8 & mask;
        bytes[i] = (element ^ sign) - sign;
    }
}

static orun_status read_stored(struct tensor_reader *reader, const struct payload *payload,
                               const orun_value *tensor, uint8_t *bytes) {
    if (payload->source)
        return source_read(payload->source, payload->offset, tensor_packed_bytes(tensor), bytes,
                           reader->error);
    copy_units(payload, tensor->type, bytes);
    return ORUN_OK;
}

static orun_status keep_packed(struct tensor_reader *reader, const struct payload *payload,
                               struct value *holder, const orun_value *tensor) {
    uint8_t *bytes =
        value_make_constant(holder, ORUN_UINT8, &(orun_shape){1, {(int64_t)tensor_packed_bytes(tensor)}});
    if (!bytes)
        return FAIL_MEMORY(reader->error);
    holder->fact = (struct fact){.type = tensor->type, .shape = tensor->shape, .data = bytes};
    holder->packed = true;
    return read_stored(reader, payload, tensor, bytes);
}

static orun_status fill_elements(struct tensor_reader *reader, const struct payload *payload,
                                 const orun_value *tensor, void *elements) {
    size_t count = shape_count(&tensor->shape);
    uint8_t *bytes = elements;
    if (tensor->type == ORUN_STRING)
        return copy_strings(reader->pool, payload->units, count, elements) ? ORUN_OK
                                                                           : FAIL_MEMORY(reader->error);
    TRY(read_stored(reader, payload, tensor, bytes));
    if (payload->unpacked)
        for (size_t i = 0; i < count; i++)
            bytes[i] &= 0x3f;
    else if (type_bits(tensor->type) < 8)
        unpack_elements(tensor->type, bytes, count);
    if (tensor->type == ORUN_BOOL)
        for (size_t i = 0; i < count; i++)
            bytes[i] = bytes[i] != 0;
    return ORUN_OK;
}

size_t tensor_claimed_bytes(int32_t type, const int64_t *dims, size_t rank) {
    orun_value tensor = {.kind = ORUN_TENSOR};
    bool valid = read_element_type(type, &tensor.type, NULL) == ORUN_OK &&
                 read_shape(dims, rank, &tensor, NULL) == ORUN_OK;
    return valid ? tensor_bytes(&tensor) : 0;
}

orun_status read_tensor(struct tensor_reader *reader, const Onnx__TensorProto *proto, struct value *holder,
                        orun_value *tensor) {
    *tensor = (orun_value){.kind = ORUN_TENSOR};
    TRY(read_element_type(proto->data_type, &tensor->type, reader->error));
    TRY(read_shape(proto->dims, proto->n_dims, tensor, reader->error));
    struct payload payload;
    TRY(find_payload(reader, proto, tensor, &payload));
    TRY(count_bytes(reader, tensor));
    enum { SMALLEST_PACKED = 4096 }; /* inference reads the elements of small constants */
    if (holder && reader->may_stay_packed && type_in(tensor->type, INT4S) &&
        tensor_bytes(tensor) >= SMALLEST_PACKED)
        return keep_packed(reader, &payload, holder, tensor);
    tensor->data = borrowed_elements(&payload, tensor->type);
    if (tensor->data) {
        if (holder)
            holder->fact = (struct fact){.type = tensor->type, .shape = tensor->shape, .data = tensor->data};
        return ORUN_OK;
    }
    void *elements;
    TRY(allocate_elements(reader, holder, tensor, &elements));
    return fill_elements(reader, &payload, tensor, elements);
}

static orun_status check_sparse_parts(const orun_value *values, const orun_value *indices, int rank,
                                      orun_error *error) {
    const orun_shape *shape = &indices->shape;
    bool listed = values->shape.rank == 1 && type_in(indices->type, SIGNED_INTEGERS) &&
                  (shape->rank == 1 || (shape->rank == 2 && shape->dims[1] == rank)) &&
                  shape->dims[0] == values->shape.dims[0];
    if (listed || (shape_count(&values->shape) == 0 && shape_count(shape) == 0))
        return ORUN_OK;
    return FAIL(
        error, ORUN_ERROR_MODEL,
        "its sparse values are %s and their indices %s%s, but must be [n] and int64[n] or int64[n,%d]",
        shape_text(NULL, &values->shape).chars, orun_type_name(indices->type), shape_text(NULL, shape).chars,
        rank);
}

/* Where an entry goes in the dense tensor, or -1 if that is outside it. */
static int64_t dense_position(const orun_value *indices, int64_t entry, const orun_shape *dense) {
    orun_shape flat = {1, {shape_count(dense)}};
    const orun_shape *shape = indices->shape.rank == 1 ? &flat : dense;
    int64_t position = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t index = tensor_int(indices, entry * shape->rank + axis);
        if (index < 0 || index >= shape->dims[axis])
            return -1;
        position = position * shape->dims[axis] + index;
    }
    return position;
}

static orun_status scatter(const orun_value *values, const orun_value *indices, const orun_value *dense,
                           void *elements, orun_error *error) {
    size_t size = orun_type_size(dense->type);
    memset(elements, 0, tensor_bytes(dense));
    if (dense->type == ORUN_STRING)
        for (int64_t i = 0, count = shape_count(&dense->shape); i < count; i++)
            ((orun_string *)elements)[i].data = "";
    for (int64_t entry = 0, count = shape_count(&values->shape); entry < count; entry++) {
        int64_t position = dense_position(indices, entry, &dense->shape);
        if (position < 0)
            return FAIL(error, ORUN_ERROR_MODEL,
                        "the index of sparse value %" PRId64 " is outside the shape %s", entry,
                        shape_text(NULL, &dense->shape).chars);
        memcpy((char *)elements + position * size, (const char *)values->data + entry * size, size);
    }
    return ORUN_OK;
}

orun_status check_densified(const struct tensor_reader *reader, uint64_t bytes) {
    return CHECK_BYTES(reader->limits, expanded_bytes, "made dense, the sparse tensors", bytes,
                       reader->error);
}

orun_status read_sparse_tensor(struct tensor_reader *reader, const Onnx__SparseTensorProto *proto,
                               struct value *holder, orun_value *tensor) {
    if (!proto->values)
        return FAIL(reader->error, ORUN_ERROR_MODEL, "it is sparse, but has no values");
    /* The parts are needed only until they are scattered, but the bytes of strings stay. */
    struct tensor_reader parts = *reader;
    parts.pool = reader->scratch;
    parts.total = 0;
    orun_value values, indices = {.type = ORUN_INT64, .shape = {1, {0}}};
    TRY(read_tensor(proto->values->data_type == ORUN_STRING ? reader : &parts, proto->values, NULL, &values));
    if (proto->indices)
        TRY(read_tensor(&parts, proto->indices, NULL, &indices));
    reader->total += parts.total;

    *tensor = (orun_value){.type = values.type};
    TRY(read_shape(proto->dims, proto->n_dims, tensor, reader->error));
    TRY(check_sparse_parts(&values, &indices, tensor->shape.rank, reader->error));
    reader->densified += tensor_bytes(tensor);
    TRY(check_densified(reader, reader->densified));
    TRY(count_bytes(reader, tensor));
    void *elements;
    TRY(allocate_elements(reader, holder, tensor, &elements));
    return scatter(&values, &indices, tensor, elements, reader->error);
}
