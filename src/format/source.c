/* Reads files through a small window, and large ranges straight to where they are wanted. */
#include "format/source.h"

#include "base/os.h"
#include "base/tensor.h"
#include "format/file.h"

#include <string.h>

struct source source_from_memory(const void *bytes, size_t size, bool lent) {
    return (struct source){
        .size = size, .file = -1, .lent = lent, .window = size ? bytes : "", .window_end = size};
}

void source_close(struct source *source) {
    if (source->file >= 0)
        file_close(source->file);
    memory_release(source->allocator, source->buffer);
    *source = source_from_memory(NULL, 0, false);
}

orun_status source_move_window(struct source *source, uint64_t offset, orun_error *error) {
    size_t size = min_i64(source->size - offset, SOURCE_WINDOW);
    source->window_start = source->window_end = offset;
    TRY(file_read(source->file, offset, size, source->buffer, error));
    source->window_end += size;
    return ORUN_OK;
}

orun_status source_read(struct source *source, uint64_t offset, size_t size, void *to, orun_error *error) {
    os_map_ahead(to, size);
    if (source->file >= 0 && size > SOURCE_WINDOW / 4)
        return file_read(source->file, offset, size, to, error);
    const uint8_t *bytes;
    TRY(source_view(source, offset, size, &bytes, error));
    memcpy(to, bytes, size);
    return ORUN_OK;
}
