/* Buffers, which double as they fill. */
#include "buffer.h"

#include <stdlib.h>

static void release_buffer(void *buffer) {
    free(((struct buffer *)buffer)->data);
    free(buffer);
}

struct buffer *new_buffer(struct task *task) {
    struct buffer *buffer = own(task, calloc(1, sizeof *buffer), release_buffer);
    buffer_reserve(buffer, 64);
    return buffer;
}

void buffer_reserve(struct buffer *buffer, size_t size) {
    if (size <= buffer->capacity - buffer->size)
        return;
    if (size > SIZE_MAX / 2 - buffer->size)
        out_of_memory();
    buffer->capacity = size > buffer->size ? buffer->size + size : 2 * buffer->size;
    buffer->data = realloc(buffer->data, buffer->capacity);
    if (!buffer->data)
        out_of_memory();
}
