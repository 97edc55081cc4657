/* Values in `.pb` files. include/onnxrun/values.h says how `like` chooses the message; it may be NULL. */
#ifndef FORMAT_VALUES_H
#define FORMAT_VALUES_H

#include "graph/fact.h"

#include <onnxrun/values.h>

/* The name and all of the value go into the pool. */
orun_status format_decode_value(const void *bytes, size_t size, const struct fact *like, struct pool *pool,
                                orun_stored_value *stored, orun_error *error);

orun_status format_encode_value(const orun_value *value, const char *name, const struct fact *like,
                                const orun_allocator *allocator, orun_writer *write, void *context,
                                orun_error *error);

#endif
