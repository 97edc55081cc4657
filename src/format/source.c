/* Reads files through a small window, and large ranges straight to where they are wanted. */
#include "format/source.h"

#include "base/tensor.h"
#include "format/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FAIL_SYSTEM(error) FAIL(error, ORUN_ERROR_FILE, "%s", strerror(errno))

bool buffer_reserve(struct buffer *buffer, size_t size) {
    if (size <= buffer->capacity - buffer->size)
        return true;
    size_t capacity;
    if (__builtin_add_overflow(2 * buffer->size + SOURCE_WINDOW, size, &capacity))
        return false;
    uint8_t *data = memory_allocate(buffer->allocator, capacity);
    if (!data)
        return false;
    if (buffer->size)
        memcpy(data, buffer->data, buffer->size);
    memory_release(buffer->allocator, buffer->data);
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

struct source source_from_memory(const void *bytes, size_t size, bool lent) {
    return (struct source){
        .size = size, .file = -1, .lent = lent, .window = size ? bytes : "", .window_end = size};
}

static orun_status read_to_end(int file, struct buffer *buffer, orun_error *error) {
    while (buffer->size <= MIB(MAX_STREAM_MIB)) {
        if (!buffer_reserve(buffer, 1))
            return FAIL_MEMORY(error);
        size_t room = min_i64(buffer->capacity, MIB(MAX_STREAM_MIB) + 1) - buffer->size;
        ssize_t count = read(file, buffer->data + buffer->size, room);
        if (count == 0)
            return ORUN_OK;
        if (count > 0)
            buffer->size += count;
        else if (errno != EINTR)
            return FAIL_SYSTEM(error);
    }
    return FAIL(error, ORUN_ERROR_LIMIT, "the stream is longer than the limit of %d MiB", MAX_STREAM_MIB);
}

static orun_status hold_whole(struct source *source, orun_error *error) {
    struct buffer buffer = {.allocator = source->allocator};
    orun_status status = read_to_end(source->file, &buffer, error);
    close(source->file);
    *source = source_from_memory(buffer.data, buffer.size, false);
    source->buffer = buffer.data;
    source->allocator = buffer.allocator;
    return status;
}

orun_status source_open(struct source *source, const char *path, const orun_allocator *allocator,
                        orun_error *error) {
    *source = (struct source){.file = open(path, O_RDONLY | O_CLOEXEC), .allocator = allocator};
    struct stat about;
    if (source->file < 0 || fstat(source->file, &about) != 0)
        return FAIL_SYSTEM(error);
    if (S_ISDIR(about.st_mode))
        return FAIL(error, ORUN_ERROR_FILE, "this is a folder; name the .onnx file in it");
    if (!S_ISREG(about.st_mode))
        return hold_whole(source, error);
    source->size = about.st_size;
    source->window = source->buffer = memory_allocate(allocator, SOURCE_WINDOW);
    return source->buffer ? ORUN_OK : FAIL_MEMORY(error);
}

void source_close(struct source *source) {
    if (source->file >= 0)
        close(source->file);
    memory_release(source->allocator, source->buffer);
    *source = source_from_memory(NULL, 0, false);
}

static orun_status read_range(int file, uint64_t offset, size_t size, uint8_t *to, orun_error *error) {
    enum { LARGEST_READ = 1 << 30 }; /* some systems refuse 2 GiB at once */
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(file, to + done, min_i64(size - done, LARGEST_READ), (off_t)(offset + done));
        if (count == 0)
            return FAIL(error, ORUN_ERROR_FILE, "the file became shorter while it was being read");
        if (count > 0)
            done += count;
        else if (errno != EINTR)
            return FAIL_SYSTEM(error);
    }
    return ORUN_OK;
}

orun_status source_move_window(struct source *source, uint64_t offset, orun_error *error) {
    size_t size = min_i64(source->size - offset, SOURCE_WINDOW);
    source->window_start = source->window_end = offset;
    TRY(read_range(source->file, offset, size, source->buffer, error));
    source->window_end += size;
    return ORUN_OK;
}

/* Fresh memory that is about to be filled costs less to map in one call than by a fault for each page. */
static void map_ahead(void *block, size_t size) {
#ifdef MADV_POPULATE_WRITE
    enum { PAGE = 4096, SMALLEST = 16 * PAGE };
    size_t skipped = -(uintptr_t)block % PAGE;
    if (size >= SMALLEST)
        madvise((char *)block + skipped, (size - skipped) / PAGE * PAGE, MADV_POPULATE_WRITE);
#else
    (void)block, (void)size;
#endif
}

orun_status source_read(struct source *source, uint64_t offset, size_t size, void *to, orun_error *error) {
    map_ahead(to, size);
    if (source->file >= 0 && size > SOURCE_WINDOW / 4)
        return read_range(source->file, offset, size, to, error);
    const uint8_t *bytes;
    TRY(source_view(source, offset, size, &bytes, error));
    memcpy(to, bytes, size);
    return ORUN_OK;
}
