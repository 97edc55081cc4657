/* The memory planner. It goes through the steps in order and puts each new buffer in the lowest gap that
 * holds it, so that memory which was just used, and is still in cache, is used again. */
#include "lower/draft.h"

#include <limits.h>
#include <string.h>

/* The buffers that are in use, in the order of their offsets. */
struct live {
    struct buffer **buffers;
    size_t count;
    size_t resume;        /* where the search for a gap starts */
    uint64_t added_bytes; /* since the dead were last taken out */
};

static size_t end_of(const struct buffer *buffer) {
    return buffer->offset + align_up(buffer->bytes, MEMORY_ALIGNMENT);
}

static void admit(struct live *live, struct buffer *buffer) {
    size_t at = live->resume;
    buffer->offset = at ? end_of(live->buffers[at - 1]) : 0;
    for (; at < live->count && live->buffers[at]->offset < end_of(buffer); at++)
        buffer->offset = end_of(live->buffers[at]);
    memmove(live->buffers + at + 1, live->buffers + at, (live->count++ - at) * sizeof *live->buffers);
    live->buffers[live->resume = at] = buffer;
}

/* Among a crowd, this and a search from the bottom wait until enough bytes were added to pay for them.
 * Planning would otherwise take quadratic time. */
static void retire(struct live *live, int step) {
    enum { CROWD = 128, BYTES_PER_LOOK = 8 };
    if (live->count >= CROWD && live->added_bytes < BYTES_PER_LOOK * live->count)
        return;
    live->resume = live->added_bytes = 0;
    size_t kept = 0;
    for (size_t i = 0; i < live->count; i++)
        if (live->buffers[i]->last_step > step)
            live->buffers[kept++] = live->buffers[i];
    live->count = kept;
}

#ifdef OBJECTS_APART
/* For fuzzing: AddressSanitizer cannot see into an arena, but each table is an allocation of its own. They
 * start with the byte that it fills new memory with. */
static void turn_into_tables(struct draft *draft) {
    size_t room = 4 << 20;
    for (size_t i = 0; i < draft->buffers.count; i++) {
        struct buffer *buffer = &draft->buffers.items[i];
        bool wanted = buffer->storage == STORAGE_ARENA && buffer->first_step >= 0 && buffer->bytes <= room;
        void *data = wanted ? pool_allocate(draft->pool, buffer->bytes, 1) : NULL;
        if (data) {
            buffer->storage = STORAGE_TABLE;
            buffer->data = memset(data, 0xbe, buffer->bytes);
            room -= buffer->bytes;
        }
    }
}
#endif

orun_status draft_place(struct draft *draft, size_t *arena_bytes, orun_error *error) {
    struct live live = {.buffers = POOL_NEW(draft->pool, struct buffer *, draft->buffers.count)};
    bool *placed = POOL_NEW(draft->pool, bool, draft->buffers.count);
    if (!live.buffers || !placed)
        return FAIL_MEMORY(error);
    *arena_bytes = 0;
    for (int at = 0; at < (int)draft->steps.count; at++) {
        const struct step *step = &draft->steps.items[at];
        for (int i = 0; i < step->buffer_count; i++) {
            int index = step->places[i].buffer;
            if (index < 0 || placed[index] || draft->buffers.items[index].storage != STORAGE_ARENA)
                continue;
            struct buffer *buffer = &draft->buffers.items[index];
            placed[index] = true;
            live.added_bytes += buffer->bytes;
            retire(&live, at - 1);
            admit(&live, buffer);
            if (end_of(buffer) > PTRDIFF_MAX / 2)
                return FAIL(error, ORUN_ERROR_LIMIT,
                            "these shapes need an arena of %zu bytes or more, which is too large for a "
                            "%zu-bit address space",
                            end_of(buffer), CHAR_BIT * sizeof(void *));
            if (end_of(buffer) > *arena_bytes)
                *arena_bytes = end_of(buffer);
        }
    }
#ifdef OBJECTS_APART
    turn_into_tables(draft);
#endif
    return ORUN_OK;
}
