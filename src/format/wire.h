/* From protobuf's wire format to the generated structures, leaving large tensors where they are. */
#ifndef FORMAT_WIRE_H
#define FORMAT_WIRE_H

#include "format/source.h"

#include "onnx.pb-c.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "elements are used as a file stores them");

/* Parses a whole source as one message, into the pool. A message that is damaged gives ORUN_ERROR_FORMAT. */
orun_status wire_parse(struct source *source, const ProtobufCMessageDescriptor *type,
                       const orun_limits *limits, struct pool *pool, ProtobufCMessage **message,
                       orun_error *error);

/* The fields of a TensorProto that hold elements just as memory does. */
enum payload_field { FIELD_FLOAT_DATA = 4, FIELD_RAW_DATA = 9, FIELD_DOUBLE_DATA = 10 };

/* Where such a field lies in the source. */
struct span {
    uint64_t offset, size;
    uint64_t field;
};

/* Takes the next field that has a length off the front of `rest`. Its number is 0 if there is none. */
orun_status wire_take_span(struct source *source, struct span *rest, struct span *span, orun_error *error);

/* Whether the tensor's elements were left in the source. The field itself is then empty. */
bool wire_span(const Onnx__TensorProto *tensor, struct span *span);

#endif
