/* Values as ONNX stores them in `.pb` files: TensorProto, SequenceProto, MapProto and OptionalProto. */
#ifndef ONNXRUN_VALUES_H
#define ONNXRUN_VALUES_H

#include <onnxrun/facts.h>

/* A value that owns its data. */
typedef struct orun_stored_value {
    const char *name; /* "" if it has none */
    orun_value value;
} orun_stored_value;

/* The bytes do not say which message they are, so `like` does: pass the fact of the input or output that the
 * value is for, or NULL for a tensor. `allocator` may be NULL. */
ORUN_API orun_status orun_value_decode(const void *bytes, size_t size, const orun_fact *like,
                                       const orun_allocator *allocator, orun_stored_value **stored,
                                       orun_error *error);
ORUN_API void orun_stored_value_free(orun_stored_value *stored);

/* Receives the next piece of output, and returns whether it could take it. */
typedef bool orun_writer(void *context, const void *bytes, size_t size);

/* Writes the message for a value: an OptionalProto if `like`, which may be NULL, is optional. `allocator` may
 * be NULL. */
ORUN_API orun_status orun_value_encode(const orun_value *value, const char *name, const orun_fact *like,
                                       const orun_allocator *allocator, orun_writer *write, void *context,
                                       orun_error *error);

#endif
