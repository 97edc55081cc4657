/* Bytes that are read by position, from a file or from memory. A file is never mapped, so one that shrinks
 * while it is read gives an error, and not a signal. */
#ifndef FORMAT_SOURCE_H
#define FORMAT_SOURCE_H

#include "base/error.h"
#include "base/memory.h"

/* Enough for few system calls among nodes, and little waste where most of a file is skipped. */
enum { SOURCE_WINDOW = 16 << 10 };

struct source {
    uint64_t size;
    int file;              /* -1 if the window holds everything */
    bool lent;             /* the bytes are the caller's, and outlive what is loaded from them */
    const uint8_t *window; /* the bytes in [window_start, window_end) */
    uint64_t window_start, window_end;
    uint8_t *buffer; /* the window's memory, unless that is the caller's */
    const orun_allocator *allocator;
};

struct source source_from_memory(const void *bytes, size_t size, bool lent);

void source_close(struct source *source);

/* In the rest, the range must lie within the source. */
orun_status source_read(struct source *source, uint64_t offset, size_t size, void *to, orun_error *error);

orun_status source_move_window(struct source *source, uint64_t offset, orun_error *error);

/* Points at up to SOURCE_WINDOW bytes, until the source is next used. */
static inline orun_status source_view(struct source *source, uint64_t offset, size_t size,
                                      const uint8_t **bytes, orun_error *error) {
    if (offset < source->window_start || offset + size > source->window_end)
        TRY(source_move_window(source, offset, error));
    *bytes = source->window + (offset - source->window_start);
    return ORUN_OK;
}

#endif
