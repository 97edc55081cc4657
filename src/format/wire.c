/* Skims the wire format, and has protobuf-c parse what remains.
 *
 * protobuf-c copies every `bytes` field, recurses without limit, and does not say what is wrong with a
 * message. So one pass, led by the generated descriptors, first copies a message to a skeleton that is safe
 * and cheap to parse. It bounds the depth, drops the fields that proto/onnx.proto does not list, packs runs
 * of numbers, joins a message that comes in pieces, and puts a `struct span` in place of a large payload. A
 * span is the skeleton's only unknown field. */
#include "format/wire.h"

#include "base/tensor.h"
#include "format/limits.h"

#include <inttypes.h>
#include <string.h>

enum {
    VARINT = PROTOBUF_C_WIRE_TYPE_VARINT,
    FIXED32 = PROTOBUF_C_WIRE_TYPE_32BIT,
    FIXED64 = PROTOBUF_C_WIRE_TYPE_64BIT,
    DELIMITED = PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED,
    LONGEST_VARINT = 10,
    LENGTH_BYTES = 5,      /* a length is padded to this, so that it can be filled in afterwards */
    MANY_FIELDS = 1 << 16, /* of a graph that may well be past a limit */
    SPAN_FIELD = 1000,     /* any number that TensorProto does not use */
    SMALLEST_SPAN = 1024,  /* bytes; a smaller payload is cheaper to copy than to fetch again */
};

struct skim {
    struct source *source;
    struct pool *pool;
    struct block skeleton;
    size_t used; /* of the skeleton */
    const orun_limits *limits;
    uint64_t nodes, parts; /* so far */
    orun_error *error;
};

struct field {
    uint32_t number, wire_type;
    uint64_t start;      /* of its tag */
    uint64_t value, end; /* a delimited value starts after its length */
};

static orun_status fail_at(const struct skim *skim, uint64_t offset, const char *fault) {
    return FAIL(skim->error, ORUN_ERROR_FORMAT, "the data is damaged or is not ONNX: %s at byte %" PRIu64,
                fault, offset);
}

/* Returns the varint's length, or 0 if it does not end. */
static size_t read_varint(const uint8_t *bytes, size_t size, uint64_t *number) {
    *number = 0;
    for (size_t i = 0; i < size && i < LONGEST_VARINT; i++) {
        *number |= (uint64_t)(bytes[i] & 0x7f) << 7 * i;
        if (bytes[i] < 0x80)
            return i + 1;
    }
    return 0;
}

/* The field's end is not checked. It is past `end` if even its header does not fit. */
static orun_status read_field(struct skim *skim, uint64_t start, uint64_t end, struct field *field) {
    size_t size = min_i64(end - start, 2 * LONGEST_VARINT);
    const uint8_t *bytes;
    TRY(source_view(skim->source, start, size, &bytes, skim->error));
    uint64_t tag, number;
    size_t tag_size = read_varint(bytes, size, &tag);
    if (!tag_size || tag < 8 || tag > UINT32_MAX)
        return fail_at(skim, start, "a field has no valid number");
    *field = (struct field){tag >> 3, tag & 7, start, start + tag_size, end + 1};
    if (field->wire_type == FIXED32 || field->wire_type == FIXED64) {
        field->end = field->value + (field->wire_type == FIXED32 ? 4 : 8);
        return ORUN_OK;
    }
    if (field->wire_type != VARINT && field->wire_type != DELIMITED)
        return fail_at(skim, start, "a field has no valid type");
    size_t number_size = read_varint(bytes + tag_size, size - tag_size, &number);
    if (number_size && field->wire_type == VARINT) {
        field->end = field->value + number_size;
    } else if (number_size && number <= INT64_MAX) {
        field->value += number_size;
        field->end = field->value + number;
    }
    return ORUN_OK;
}

orun_status wire_take_span(struct source *source, struct span *rest, struct span *span, orun_error *error) {
    struct skim skim = {.source = source, .error = error};
    uint64_t end = rest->offset + rest->size;
    *span = (struct span){0};
    for (struct field field; rest->size && !span->field;
         *rest = (struct span){field.end, end - field.end, 0}) {
        TRY(read_field(&skim, rest->offset, end, &field));
        if (field.end > end)
            return fail_at(&skim, field.start, "a field is longer than what holds it");
        if (field.wire_type == DELIMITED)
            *span = (struct span){field.value, field.end - field.value, field.number};
    }
    return ORUN_OK;
}

static uint8_t *skeleton_at(const struct skim *skim, size_t position) {
    return (uint8_t *)skim->skeleton.data + position;
}

/* Makes the skeleton longer by `size` bytes, which the caller fills in. */
static inline orun_status extend(struct skim *skim, uint64_t size, uint8_t **bytes) {
    if (size > MIB(MAX_STRUCTURE_MIB) - skim->used)
        return FAIL(skim->error, ORUN_ERROR_LIMIT,
                    "without its weights, the model is larger than the limit of %d MiB", MAX_STRUCTURE_MIB);
    size_t end = skim->used + size;
    if (end >= skim->skeleton.size &&
        !block_extend(&skim->skeleton, &skim->pool->allocator, end + SOURCE_WINDOW, skim->used))
        return FAIL_MEMORY(skim->error);
    *bytes = skeleton_at(skim, skim->used);
    skim->used = end;
    return ORUN_OK;
}

static orun_status copy_range(struct skim *skim, uint64_t start, uint64_t end) {
    uint8_t *bytes;
    TRY(extend(skim, end - start, &bytes));
    return source_read(skim->source, start, end - start, bytes, skim->error);
}

static void write_padded(uint8_t *bytes, size_t size, uint64_t number) {
    for (size_t i = 0; i < size; i++, number >>= 7)
        bytes[i] = (number & 0x7f) | (i + 1 < size ? 0x80 : 0);
}

/* Starts a delimited field in the skeleton, and gives the position of its value. */
static orun_status open_field(struct skim *skim, uint32_t number, size_t *value) {
    enum { TAG_BYTES = 2 };
    uint8_t *bytes;
    TRY(extend(skim, TAG_BYTES + LENGTH_BYTES, &bytes));
    write_padded(bytes, TAG_BYTES, number << 3 | DELIMITED);
    *value = skim->used;
    return ORUN_OK;
}

static void close_field(struct skim *skim, size_t value) {
    write_padded(skeleton_at(skim, value - LENGTH_BYTES), LENGTH_BYTES, skim->used - value);
}

static orun_status write_span(struct skim *skim, const struct field *field) {
    struct span span = {field->value, field->end - field->value, field->number};
    size_t value;
    uint8_t *bytes;
    TRY(open_field(skim, SPAN_FIELD, &value));
    TRY(extend(skim, sizeof span, &bytes));
    memcpy(bytes, &span, sizeof span);
    close_field(skim, value);
    return ORUN_OK;
}

bool wire_span(const Onnx__TensorProto *tensor, struct span *span) {
    if (!tensor->base.n_unknown_fields)
        return false;
    memcpy(span, tensor->base.unknown_fields->data + LENGTH_BYTES, sizeof *span);
    return true;
}

/* Joins `field` and the like ones that follow it, and leaves it at the last of them. protobuf-c would keep a
 * record for each, which in a forest of trees is several times the size of the numbers. */
static orun_status pack_numbers(struct skim *skim, struct field *field, uint64_t end) {
    size_t value;
    TRY(open_field(skim, field->number, &value));
    struct field next = *field;
    while (next.number == field->number && next.wire_type == field->wire_type && next.end <= end) {
        *field = next;
        TRY(copy_range(skim, field->value, field->end));
        if (field->end == end)
            break;
        TRY(read_field(skim, field->end, end, &next));
    }
    close_field(skim, value);
    return ORUN_OK;
}

static uint32_t wire_type_of(const ProtobufCFieldDescriptor *known) {
    switch (known->type) {
    case PROTOBUF_C_TYPE_FLOAT:
        return FIXED32;
    case PROTOBUF_C_TYPE_DOUBLE:
        return FIXED64;
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_BYTES:
    case PROTOBUF_C_TYPE_MESSAGE:
        return DELIMITED;
    default:
        return VARINT;
    }
}

static orun_status check_field(const struct skim *skim, const ProtobufCFieldDescriptor *known,
                               const struct field *field, uint64_t end, int depth) {
    bool packed = known && known->label == PROTOBUF_C_LABEL_REPEATED && field->wire_type == DELIMITED;
    if (known && !packed && field->wire_type != wire_type_of(known))
        return fail_at(skim, field->start, "a field has the wrong type");
    if (field->end <= end)
        return ORUN_OK;
    if (depth > 0 || !known)
        return fail_at(skim, field->start, "a field is longer than what holds it");
    return FAIL(skim->error, ORUN_ERROR_FORMAT,
                "the data is cut short: it has %" PRIu64 " bytes, but needs at least %" PRIu64, end,
                field->end);
}

/* A message of two bytes takes a hundred times that once it is parsed, so they are counted first. */
static orun_status count_part(struct skim *skim, const ProtobufCMessageDescriptor *type) {
    enum { PARTS_PER_NODE = 4, SPARE_PARTS = 1 << 16 };
    uint64_t most = skim->limits->nodes;
    skim->nodes += type == &onnx__node_proto__descriptor;
    if (skim->nodes <= most && ++skim->parts <= PARTS_PER_NODE * most + SPARE_PARTS)
        return ORUN_OK;
    return FAIL(skim->error, ORUN_ERROR_LIMIT,
                "the file has more %s than the limit `nodes`, %" PRIu64 ", allows",
                skim->nodes > most ? "nodes" : "parts", most);
}

/* A field that holds one message may occur several times. Together they mean what their bytes mean in a row.
 */
struct piece {
    uint64_t start, end;
    struct piece *next;
};

/* A message, while its fields are skimmed. */
struct message {
    const ProtobufCMessageDescriptor *type;
    const struct piece *piece; /* that is being read */
    int depth;
    uint64_t seen; /* a bit for each field number; the schema's are all below 64 */
    bool is_metadata, copy_payloads;
};

static const uint64_t payload_fields = 1 << FIELD_FLOAT_DATA | 1 << FIELD_RAW_DATA | 1 << FIELD_DOUBLE_DATA;

/* Appends the later occurrences of a field to `last`. A field that is bad is refused when its turn comes. */
static orun_status find_pieces(struct skim *skim, const struct piece *within, uint32_t number,
                               struct piece *last) {
    for (uint64_t at = last->end; within; within = within->next, at = within ? within->start : 0) {
        for (struct field field; at < within->end; at = field.end) {
            TRY(read_field(skim, at, within->end, &field));
            if (field.number != number || field.wire_type != DELIMITED || field.end > within->end)
                continue;
            TRY(count_part(skim, NULL));
            last = last->next =
                pool_copy(skim->pool, &(struct piece){.start = field.value, .end = field.end}, sizeof *last);
            if (!last)
                return FAIL_MEMORY(skim->error);
        }
    }
    return ORUN_OK;
}

/* Counts, on a copy of the skim, the rest of a long message's members from their outsides, which is many
 * times quicker than skimming them. */
static orun_status count_ahead(struct skim skim, const struct message *message, uint64_t at) {
    for (struct field field; at < message->piece->end; at = field.end) {
        TRY(read_field(&skim, at, message->piece->end, &field));
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(message->type, field.number);
        if (known && known->type == PROTOBUF_C_TYPE_MESSAGE)
            TRY(count_part(&skim, known->descriptor));
    }
    return ORUN_OK;
}

static orun_status skim_message(struct skim *skim, struct message message);

/* protobuf-c would join pieces in quadratic time, and lose their spans. */
static orun_status skim_member(struct skim *skim, const struct message *message,
                               const ProtobufCFieldDescriptor *known, const struct field *field) {
    struct piece first = {.start = field->value, .end = field->end};
    if (known->label != PROTOBUF_C_LABEL_REPEATED) {
        uint64_t bit = (uint64_t)1 << field->number;
        if (known->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && message->seen & ~bit)
            return fail_at(skim, field->start, "a type is of two kinds");
        if (message->seen & bit)
            return ORUN_OK;
        TRY(find_pieces(skim, message->piece, field->number, &first));
    }
    size_t value;
    TRY(open_field(skim, field->number, &value));
    TRY(skim_message(skim, (struct message){.type = known->descriptor,
                                            .piece = &first,
                                            .depth = message->depth + 1,
                                            .is_metadata = message->depth == 0 &&
                                                           strcmp(known->name, "metadata_props") == 0}));
    close_field(skim, value);
    return ORUN_OK;
}

/* A name or a path is a C string from here on, so a zero byte would make it a different one. */
static orun_status check_text(struct skim *skim, const struct message *message,
                              const ProtobufCFieldDescriptor *known, const struct field *field) {
    for (uint64_t at = field->value; at < field->end; at += SOURCE_WINDOW) {
        size_t size = min_i64(field->end - at, SOURCE_WINDOW);
        const uint8_t *bytes;
        TRY(source_view(skim->source, at, size, &bytes, skim->error));
        if (memchr(bytes, 0, size) && !message->is_metadata && strcmp(known->name, "doc_string") != 0)
            return fail_at(skim, field->start, "a name holds a zero byte");
    }
    return ORUN_OK;
}

static bool is_payload(const struct message *message, const struct field *field) {
    return message->type == &onnx__tensor_proto__descriptor && payload_fields >> field->number & 1;
}

static orun_status skim_field(struct skim *skim, const struct message *message,
                              const ProtobufCFieldDescriptor *known, struct field *field) {
    if (known->type == PROTOBUF_C_TYPE_MESSAGE)
        return skim_member(skim, message, known, field);
    if (known->label == PROTOBUF_C_LABEL_REPEATED && field->wire_type != DELIMITED)
        return pack_numbers(skim, field, message->piece->end);
    if (is_payload(message, field) && !message->copy_payloads && field->end - field->value >= SMALLEST_SPAN)
        return write_span(skim, field);
    TRY(copy_range(skim, field->start, field->end));
    return known->type == PROTOBUF_C_TYPE_STRING ? check_text(skim, message, known, field) : ORUN_OK;
}

/* A subgraph is three messages deep: a node, its attribute and the graph. */
static orun_status count_message(struct skim *skim, const struct message *message) {
    enum { SPARE_DEPTH = 16 };
    uint64_t nesting = skim->limits->nesting;
    if ((uint64_t)message->depth > 3 * nesting + SPARE_DEPTH)
        return FAIL(skim->error, ORUN_ERROR_LIMIT,
                    "graphs or types are nested deeper than the limit `nesting`, %" PRIu64, nesting);
    return count_part(skim, message->type);
}

static orun_status skim_message(struct skim *skim, struct message message) {
    TRY(count_message(skim, &message));
    const struct piece *first = message.piece;
    size_t skeleton_start = skim->used, field_count = 0;
    for (; message.piece; message.piece = message.piece->next) {
        struct field field;
        for (uint64_t at = message.piece->start, end = message.piece->end; at < end; at = field.end) {
            TRY(read_field(skim, at, end, &field));
            const ProtobufCFieldDescriptor *known =
                protobuf_c_message_descriptor_get_field(message.type, field.number);
            TRY(check_field(skim, known, &field, end, message.depth));
            if (++field_count == MANY_FIELDS && message.type == &onnx__graph_proto__descriptor)
                TRY(count_ahead(*skim, &message, at));
            if (!known)
                continue;
            if (is_payload(&message, &field) && message.seen & payload_fields && !message.copy_payloads) {
                /* No one span describes elements that are in several fields. Start again, and copy them. */
                skim->used = skeleton_start;
                return skim_message(
                    skim, (struct message){message.type, first, message.depth, .copy_payloads = true});
            }
            TRY(skim_field(skim, &message, known, &field));
            message.seen |= (uint64_t)1 << field.number;
        }
    }
    return ORUN_OK;
}

/* protobuf-c fails in one way, whether memory ran out or the data was bad. */
struct parse_memory {
    struct pool *pool;
    bool exhausted;
};

static void *parse_allocate(void *context, size_t size) {
    struct parse_memory *memory = context;
    void *block = pool_allocate(memory->pool, size, 1);
    memory->exhausted |= !block;
    return block;
}

static void parse_release(void *context, void *block) {
    (void)context, (void)block;
}

static orun_status unpack(const struct skim *skim, const ProtobufCMessageDescriptor *type,
                          ProtobufCMessage **message) {
    struct parse_memory memory = {.pool = skim->pool};
    ProtobufCAllocator allocator = {parse_allocate, parse_release, &memory};
    *message = protobuf_c_message_unpack(type, &allocator, skim->used, skim->skeleton.data);
    if (memory.exhausted)
        return FAIL_MEMORY(skim->error);
    if (!*message)
        return FAIL(skim->error, ORUN_ERROR_FORMAT,
                    "the data is damaged or is not ONNX: a number is malformed");
    return ORUN_OK;
}

orun_status wire_parse(struct source *source, const ProtobufCMessageDescriptor *type,
                       const orun_limits *limits, struct pool *pool, ProtobufCMessage **message,
                       orun_error *error) {
    struct skim skim = {.source = source, .pool = pool, .limits = limits, .error = error};
    orun_status status =
        skim_message(&skim, (struct message){.type = type, .piece = &(struct piece){.end = source->size}});
    if (status == ORUN_OK)
        status = unpack(&skim, type, message);
    block_release(&skim.skeleton, &pool->allocator);
    return status;
}
