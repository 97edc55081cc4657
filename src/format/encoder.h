/* What the writers of values and of models share. */
#ifndef FORMAT_ENCODER_H
#define FORMAT_ENCODER_H

#include "base/tensor.h"

#include "onnx.pb-c.h"

#include <onnxrun/values.h>

struct encoder {
    ProtobufCBuffer buffer; /* first, since protobuf-c hands back its address */
    orun_writer *write;
    void *context;
    bool refused;
    struct pool pool;
    orun_error *error;
};

/* These two return NULL when memory runs out. A new message has its fields unset. */
void *encoder_message(struct encoder *encoder, const ProtobufCMessageDescriptor *type);
ProtobufCBinaryData *encoder_strings(struct encoder *encoder, const orun_string *strings, size_t count);

/* The message points at the tensor's own elements wherever it can. */
orun_status encoder_tensor(struct encoder *encoder, const orun_value *tensor, Onnx__TensorProto **built);

/* Writes a message, which errors call `what`. */
orun_status encoder_write(struct encoder *encoder, const ProtobufCMessage *message, const char *what);

#endif
