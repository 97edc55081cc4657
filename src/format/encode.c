/* Writes tensors, sequences, maps and optionals as their messages. A message points at a tensor's own
 * elements wherever it can, so they reach the writer without a copy. */
#include "format/values.h"

#include "format/encoder.h"
#include "format/limits.h"

void *encoder_message(struct encoder *encoder, const ProtobufCMessageDescriptor *type) {
    void *message = pool_allocate(&encoder->pool, 1, type->sizeof_message);
    if (message)
        protobuf_c_message_init(type, message);
    return message;
}

ProtobufCBinaryData *encoder_strings(struct encoder *encoder, const orun_string *strings, size_t count) {
    ProtobufCBinaryData *wrapped = POOL_NEW(&encoder->pool, ProtobufCBinaryData, count);
    for (size_t i = 0; wrapped && i < count; i++)
        wrapped[i] = (ProtobufCBinaryData){strings[i].size, (uint8_t *)strings[i].data};
    return wrapped;
}

static ProtobufCBinaryData pack_elements(struct encoder *encoder, const orun_value *tensor) {
    const uint8_t *elements = tensor->data;
    unsigned bits = type_bits(tensor->type);
    size_t size = tensor_packed_bytes(tensor), count = shape_count(&tensor->shape);
    uint8_t *bytes = POOL_NEW(&encoder->pool, uint8_t, size);
    for (uint64_t i = 0; bytes && i < count; i++) {
        unsigned pair = (elements[i] & ((1U << bits) - 1)) << i * bits % 8;
        bytes[i * bits / 8] |= pair;
        bytes[((i + 1) * bits - 1) / 8] |= pair >> 8;
    }
    return (ProtobufCBinaryData){size, bytes};
}

static orun_status check_tensor(const orun_value *tensor, orun_error *error) {
    const char *flaw = tensor_flaw(tensor);
    return flaw ? FAIL(error, ORUN_ERROR_ARGUMENT, "a tensor to encode is not valid: %s", flaw) : ORUN_OK;
}

orun_status encoder_tensor(struct encoder *encoder, const orun_value *tensor, Onnx__TensorProto **built) {
    TRY(check_tensor(tensor, encoder->error));
    Onnx__TensorProto *proto = *built = encoder_message(encoder, &onnx__tensor_proto__descriptor);
    int64_t *dims = pool_copy(&encoder->pool, tensor->shape.dims, tensor->shape.rank * sizeof *dims);
    if (!proto || !dims)
        return FAIL_MEMORY(encoder->error);
    size_t count = shape_count(&tensor->shape);
    proto->has_data_type = true;
    proto->data_type = tensor->type;
    proto->n_dims = tensor->shape.rank;
    proto->dims = dims;
    if (tensor->type == ORUN_STRING) {
        proto->n_string_data = count;
        proto->string_data = encoder_strings(encoder, tensor->data, count);
        return proto->string_data ? ORUN_OK : FAIL_MEMORY(encoder->error);
    }
    proto->has_raw_data = true;
    proto->raw_data = type_bits(tensor->type) < 8
                          ? pack_elements(encoder, tensor)
                          : (ProtobufCBinaryData){tensor_bytes(tensor), (uint8_t *)tensor->data};
    return proto->raw_data.data || !count ? ORUN_OK : FAIL_MEMORY(encoder->error);
}

static orun_status build_keys(struct encoder *encoder, const orun_value *keys, Onnx__MapProto *proto) {
    size_t count = keys->shape.dims[0];
    proto->has_key_type = true;
    proto->key_type = keys->type;
    if (keys->type == ORUN_STRING) {
        proto->n_string_keys = count;
        proto->string_keys = encoder_strings(encoder, keys->data, count);
        return proto->string_keys ? ORUN_OK : FAIL_MEMORY(encoder->error);
    }
    proto->n_keys = count;
    proto->keys = POOL_NEW(&encoder->pool, int64_t, count);
    for (size_t i = 0; proto->keys && i < count; i++)
        proto->keys[i] = tensor_int(keys, (int64_t)i);
    return proto->keys ? ORUN_OK : FAIL_MEMORY(encoder->error);
}

static orun_status check_map(const orun_value *map, orun_error *error) {
    if (map->kind == ORUN_MAP && map->count == 2) {
        const orun_value *keys = &map->items[0], *values = &map->items[1];
        TRY(check_tensor(keys, error));
        TRY(check_tensor(values, error));
        if (type_in(keys->type, INTEGERS | TYPE(STRING)) && keys->shape.rank == 1 &&
            shape_equal(&keys->shape, &values->shape))
            return ORUN_OK;
    }
    return FAIL(error, ORUN_ERROR_ARGUMENT,
                "a map to encode must have two lists of one length: integers or strings, and their values");
}

static orun_status build_sequence(struct encoder *encoder, const orun_value *sequence, bool of_maps,
                                  Onnx__SequenceProto **built);

static orun_status build_map(struct encoder *encoder, const orun_value *map, Onnx__MapProto **built) {
    TRY(check_map(map, encoder->error));
    const orun_value *values = &map->items[1];
    size_t count = values->shape.dims[0];
    *built = encoder_message(encoder, &onnx__map_proto__descriptor);
    orun_value *scalars = POOL_NEW(&encoder->pool, orun_value, count);
    if (!*built || !scalars)
        return FAIL_MEMORY(encoder->error);
    for (size_t i = 0; i < count; i++)
        scalars[i] = (orun_value){.type = values->type,
                                  .data = (const char *)values->data + i * orun_type_size(values->type)};
    TRY(build_keys(encoder, &map->items[0], *built));
    return build_sequence(encoder, &(orun_value){.count = count, .items = scalars}, false, &(*built)->values);
}

/* `of_maps` matters only if it is empty. */
static orun_status build_sequence(struct encoder *encoder, const orun_value *sequence, bool of_maps,
                                  Onnx__SequenceProto **built) {
    size_t count = sequence->count;
    of_maps = count ? sequence->items[0].kind == ORUN_MAP : of_maps;
    Onnx__SequenceProto *proto = *built = encoder_message(encoder, &onnx__sequence_proto__descriptor);
    void *members = POOL_NEW(&encoder->pool, ProtobufCMessage *, count);
    if (!proto || !members)
        return FAIL_MEMORY(encoder->error);
    proto->has_elem_type = true;
    if (of_maps) {
        proto->elem_type = ONNX__SEQUENCE_PROTO__DATA_TYPE__MAP;
        proto->n_map_values = count;
        proto->map_values = members;
    } else {
        proto->elem_type = ONNX__SEQUENCE_PROTO__DATA_TYPE__TENSOR;
        proto->n_tensor_values = count;
        proto->tensor_values = members;
    }
    for (size_t i = 0; i < count; i++)
        TRY(of_maps ? build_map(encoder, &sequence->items[i], &proto->map_values[i])
                    : encoder_tensor(encoder, &sequence->items[i], &proto->tensor_values[i]));
    return ORUN_OK;
}

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes) {
    struct encoder *encoder = (struct encoder *)buffer;
    if (size && !encoder->refused)
        encoder->refused = !encoder->write(encoder->context, bytes, size);
}

orun_status encoder_write(struct encoder *encoder, const ProtobufCMessage *message, const char *what) {
    if (protobuf_c_message_get_packed_size(message) > MIB(MAX_STREAM_MIB))
        return FAIL(encoder->error, ORUN_ERROR_LIMIT, "the %s is larger than protobuf's limit of %d MiB",
                    what, MAX_STREAM_MIB);
    encoder->buffer.append = append;
    protobuf_c_message_pack_to_buffer(message, &encoder->buffer);
    return encoder->refused ? FAIL(encoder->error, ORUN_ERROR_FILE, "the %s could not be written", what)
                            : ORUN_OK;
}

/* Names a message, by way of the field that each of the four has, and writes it. */
static orun_status write_message(struct encoder *encoder, ProtobufCMessage *message, char **name_field,
                                 const char *name) {
    if (name && name[0])
        *name_field = (char *)name;
    return encoder_write(encoder, message, "value");
}

/* Builds every value within an optional, and then writes either that or its content. */
static orun_status encode(struct encoder *encoder, const orun_value *value, const char *name,
                          const struct fact *like) {
    Onnx__OptionalProto optional = ONNX__OPTIONAL_PROTO__INIT;
    orun_kind kind = value->kind;
    /* The onnx package tells an empty optional by UNDEFINED. */
    optional.has_elem_type = true;
    optional.elem_type = kind == ORUN_TENSOR     ? ONNX__SEQUENCE_PROTO__DATA_TYPE__TENSOR
                         : kind == ORUN_SEQUENCE ? ONNX__SEQUENCE_PROTO__DATA_TYPE__SEQUENCE
                         : kind == ORUN_MAP      ? ONNX__SEQUENCE_PROTO__DATA_TYPE__MAP
                                                 : ONNX__SEQUENCE_PROTO__DATA_TYPE__UNDEFINED;
    if (value->kind == ORUN_SEQUENCE)
        TRY(build_sequence(encoder, value, like->key_type != ORUN_DYN_TYPE, &optional.sequence_value));
    else if (value->kind == ORUN_MAP)
        TRY(build_map(encoder, value, &optional.map_value));
    else if (value->kind != ORUN_NONE)
        TRY(encoder_tensor(encoder, value, &optional.tensor_value));

    if (like->optional || value->kind == ORUN_NONE)
        return write_message(encoder, &optional.base, &optional.name, name);
    if (value->kind == ORUN_SEQUENCE)
        return write_message(encoder, &optional.sequence_value->base, &optional.sequence_value->name, name);
    if (value->kind == ORUN_MAP)
        return write_message(encoder, &optional.map_value->base, &optional.map_value->name, name);
    return write_message(encoder, &optional.tensor_value->base, &optional.tensor_value->name, name);
}

orun_status format_encode_value(const orun_value *value, const char *name, const struct fact *like,
                                const orun_allocator *allocator, orun_writer *write, void *context,
                                orun_error *error) {
    struct encoder encoder = {.write = write,
                              .context = context,
                              .pool.allocator = allocator_or_default(allocator),
                              .error = error};
    struct fact anything = fact_dyn();
    orun_status status = encode(&encoder, value, name, like ? like : &anything);
    pool_release(&encoder.pool);
    return status;
}
