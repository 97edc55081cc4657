/* Memory that grows at its end. */
#ifndef BUFFER_H
#define BUFFER_H

#include "task.h"

/* Setting `size` to 0 empties it. `data` is never NULL. */
struct buffer {
    char *data;
    size_t size, capacity;
};

struct buffer *new_buffer(struct task *task) __attribute__((returns_nonnull));

/* Makes room for `size` more bytes, which may move the data. */
void buffer_reserve(struct buffer *buffer, size_t size);

/* Adds `size` bytes, and returns them to be filled in. */
static inline void *buffer_extend(struct buffer *buffer, size_t size) {
    if (size > buffer->capacity - buffer->size)
        buffer_reserve(buffer, size);
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

#endif
