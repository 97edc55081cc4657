/* Reads tensors, sequences, maps and optionals from their messages. */
#include "format/values.h"

#include "format/foreign.h"
#include "format/tensor.h"

#include <string.h>

#define DECODE_FAIL(reader, ...) FAIL((reader)->error, ORUN_ERROR_FORMAT, __VA_ARGS__)

static orun_status allocate_list(struct tensor_reader *reader, orun_type type, size_t count, orun_value *list,
                                 char **elements) {
    *elements = pool_allocate(reader->pool, count, orun_type_size(type));
    *list = (orun_value){.type = type, .shape = {1, {(int64_t)count}}, .data = *elements};
    return *elements ? ORUN_OK : FAIL_MEMORY(reader->error);
}

static orun_status decode_keys(struct tensor_reader *reader, const Onnx__MapProto *proto, orun_value *keys) {
    if (!type_valid(proto->key_type) || !type_in(proto->key_type, INTEGERS | TYPE(STRING)))
        return DECODE_FAIL(reader, "a map's keys must be integers or strings");
    orun_type type = (orun_type)proto->key_type;
    size_t count = type == ORUN_STRING ? proto->n_string_keys : proto->n_keys, size = orun_type_size(type);
    char *elements;
    TRY(allocate_list(reader, type, count, keys, &elements));
    if (type == ORUN_STRING)
        return copy_strings(reader->pool, proto->string_keys, count, (orun_string *)elements)
                   ? ORUN_OK
                   : FAIL_MEMORY(reader->error);
    for (size_t i = 0; i < count; i++) {
        memcpy(elements + i * size, &proto->keys[i], size);
        if (size < sizeof *proto->keys && tensor_int(keys, (int64_t)i) != proto->keys[i])
            return DECODE_FAIL(reader, "key %zu of a map does not fit %s", i, orun_type_name(type));
    }
    return ORUN_OK;
}

static orun_status decode_sequence(struct tensor_reader *reader, const Onnx__SequenceProto *proto,
                                   orun_type like, orun_value *sequence);

/* An empty container does not say what it would hold, and takes the type `like`. */
static orun_status decode_map(struct tensor_reader *reader, const Onnx__MapProto *proto, orun_type like,
                              orun_value *map) {
    orun_value *items = POOL_NEW(reader->pool, orun_value, 2);
    if (!items)
        return FAIL_MEMORY(reader->error);
    TRY(decode_keys(reader, proto, &items[0]));
    orun_value members = {.type = like};
    if (proto->values)
        TRY(decode_sequence(reader, proto->values, like, &members));
    if ((int64_t)members.count != items[0].shape.dims[0])
        return DECODE_FAIL(reader, "a map has %zu keys, but %zu values", (size_t)items[0].shape.dims[0],
                           members.count);
    size_t size = orun_type_size(members.type);
    char *elements;
    TRY(allocate_list(reader, members.type, members.count, &items[1], &elements));
    for (size_t i = 0; i < members.count; i++) {
        if (members.items[i].kind != ORUN_TENSOR || shape_count(&members.items[i].shape) != 1)
            return FAIL(reader->error, ORUN_ERROR_UNSUPPORTED, "each value of a map must be one element");
        memcpy(elements + i * size, members.items[i].data, size);
    }
    *map = (orun_value){.kind = ORUN_MAP, .type = members.type, .count = 2, .items = items};
    return ORUN_OK;
}

/* Of a sequence or an optional: whether it holds only what proto/onnx.proto has a field for. */
static orun_status check_member_kind(struct tensor_reader *reader, int32_t kind, bool may_be_sequence) {
    if (kind == ONNX__SEQUENCE_PROTO__DATA_TYPE__UNDEFINED ||
        kind == ONNX__SEQUENCE_PROTO__DATA_TYPE__TENSOR || kind == ONNX__SEQUENCE_PROTO__DATA_TYPE__MAP ||
        (kind == ONNX__SEQUENCE_PROTO__DATA_TYPE__SEQUENCE && may_be_sequence))
        return ORUN_OK;
    return FAIL(reader->error, ORUN_ERROR_UNSUPPORTED,
                "the data is another message than expected, or holds sparse tensors or nested containers");
}

static orun_status decode_sequence(struct tensor_reader *reader, const Onnx__SequenceProto *proto,
                                   orun_type like, orun_value *sequence) {
    TRY(check_member_kind(reader, proto->elem_type, false));
    if (proto->n_tensor_values && proto->n_map_values)
        return DECODE_FAIL(reader, "a sequence holds both tensors and maps");
    size_t count = proto->n_tensor_values + proto->n_map_values;
    orun_value *items = POOL_NEW(reader->pool, orun_value, count);
    if (!items)
        return FAIL_MEMORY(reader->error);
    orun_type type = like;
    for (size_t i = 0; i < count; i++) {
        if (proto->n_map_values)
            TRY(decode_map(reader, proto->map_values[i], type, &items[i]));
        else
            TRY(read_tensor(reader, proto->tensor_values[i], NULL, &items[i]));
        if (i > 0 && type != ORUN_DYN_TYPE && items[i].type != type)
            return DECODE_FAIL(reader, "a sequence holds both %s and %s", orun_type_name(type),
                               orun_type_name(items[i].type));
        type = items[i].type;
    }
    *sequence = (orun_value){.kind = ORUN_SEQUENCE, .type = type, .count = count, .items = items};
    return ORUN_OK;
}

static orun_status decode_optional(struct tensor_reader *reader, const Onnx__OptionalProto *proto,
                                   orun_type like, orun_value *value) {
    TRY(check_member_kind(reader, proto->elem_type, true));
    if (proto->tensor_value)
        return read_tensor(reader, proto->tensor_value, NULL, value);
    if (proto->sequence_value)
        return decode_sequence(reader, proto->sequence_value, like, value);
    if (proto->map_value)
        return decode_map(reader, proto->map_value, like, value);
    *value = (orun_value){.kind = ORUN_NONE, .type = like};
    return ORUN_OK;
}

/* The name that it gives is in the scratch pool. */
static orun_status decode(struct tensor_reader *reader, const struct fact *like, orun_stored_value *stored) {
    const ProtobufCMessageDescriptor *type = like->optional                ? &onnx__optional_proto__descriptor
                                             : like->kind == ORUN_SEQUENCE ? &onnx__sequence_proto__descriptor
                                             : like->kind == ORUN_MAP      ? &onnx__map_proto__descriptor
                                                                           : &onnx__tensor_proto__descriptor;
    ProtobufCMessage *message;
    orun_status status =
        wire_parse(reader->source, type, reader->limits, reader->scratch, &message, reader->error);
    if (status != ORUN_OK) {
        error_prepend(reader->error, "reading a %s: ", type->short_name);
        return status;
    }
    if (like->optional) {
        const Onnx__OptionalProto *optional = (const Onnx__OptionalProto *)message;
        stored->name = optional->name;
        return decode_optional(reader, optional, like->type, &stored->value);
    }
    if (like->kind == ORUN_SEQUENCE) {
        const Onnx__SequenceProto *sequence = (const Onnx__SequenceProto *)message;
        stored->name = sequence->name;
        return decode_sequence(reader, sequence, like->type, &stored->value);
    }
    if (like->kind == ORUN_MAP) {
        const Onnx__MapProto *map = (const Onnx__MapProto *)message;
        stored->name = map->name;
        return decode_map(reader, map, like->type, &stored->value);
    }
    const Onnx__TensorProto *tensor = (const Onnx__TensorProto *)message;
    stored->name = tensor->name;
    return read_tensor(reader, tensor, NULL, &stored->value);
}

orun_status format_decode_value(const void *bytes, size_t size, const struct fact *like, struct pool *pool,
                                orun_stored_value *stored, orun_error *error) {
    struct source source = source_from_memory(bytes, size, false);
    struct pool scratch = {.allocator = pool->allocator};
    struct tensor_reader reader = {
        .source = &source, .limits = &default_limits, .pool = pool, .scratch = &scratch, .error = error};
    struct fact anything = fact_dyn();
    orun_status status = decode(&reader, like ? like : &anything, stored);
    if (status == ORUN_OK) {
        stored->name = pool_string(pool, stored->name, strlen(stored->name));
        status = stored->name ? ORUN_OK : FAIL_MEMORY(error);
    }
    pool_release(&scratch);
    if (status != ORUN_ERROR_FORMAT && status != ORUN_ERROR_MODEL)
        return status;
    const char *kind = foreign_kind(&source);
    if (kind)
        return FAIL(error, ORUN_ERROR_FORMAT, "this is not an ONNX value, but %s", kind);
    if (error)
        error->status = ORUN_ERROR_FORMAT; /* there is no model to blame */
    return ORUN_ERROR_FORMAT;
}
