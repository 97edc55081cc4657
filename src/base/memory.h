/* Memory with an owner: single blocks, shared blobs, and pools that free everything at once. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <onnxrun/core.h>

#include <stdatomic.h>

/* Of every block and blob: a cache line, which is also the widest vector. */
enum { MEMORY_ALIGNMENT = 64 };

#define COUNT_OF(array) (sizeof(array) / sizeof(array)[0])

static inline size_t align_up(size_t size, size_t alignment) {
    return (size + alignment - 1) / alignment * alignment;
}

/* The caller's allocator, or the C library's for NULL. */
orun_allocator allocator_or_default(const orun_allocator *allocator);

/* Not zeroed. NULL on failure, and never for a size of 0. */
void *memory_allocate(const orun_allocator *allocator, size_t size);
void memory_release(const orun_allocator *allocator, void *block);

/* A block that is kept between uses and only ever grows. Start it zeroed. */
struct block {
    void *data;
    size_t size;
};

/* Makes room for `size` bytes. The contents are lost if it has to grow. */
bool block_reserve(struct block *block, const orun_allocator *allocator, size_t size);

/* The same, but the first `kept` bytes stay. */
bool block_extend(struct block *block, const orun_allocator *allocator, size_t size, size_t kept);
void block_release(struct block *block, const orun_allocator *allocator);

/* Bytes with several owners: a weight, which graphs share and the last one frees. */
struct blob {
    atomic_size_t owners;
    orun_allocator allocator;
    void *data;
    size_t size;
};

/* Not zeroed. NULL on failure. The other two accept NULL. */
struct blob *blob_create(const orun_allocator *allocator, size_t size);
struct blob *blob_retain(struct blob *blob);
void blob_release(struct blob *blob);

/* Many small objects with one lifetime. Start it as {.allocator = ...}. */
struct pool {
    orun_allocator allocator;
    struct pool_chunk *chunks;
    char *next, *end;
    size_t capacity; /* of all chunks */
};

/* Zeroed, and aligned for any C type. NULL on failure or overflow, and never for a count of 0. */
void *pool_allocate(struct pool *pool, size_t count, size_t size);
#define POOL_NEW(pool, type, count) ((type *)pool_allocate(pool, count, sizeof(type)))

/* The same, but not zeroed. */
void *pool_take(struct pool *pool, size_t size);

void *pool_copy(struct pool *pool, const void *bytes, size_t size);

/* A terminated copy of `size` bytes. */
char *pool_string(struct pool *pool, const char *bytes, size_t size);

/* The addresses from `start` up to `end`. */
struct gap {
    uintptr_t start, end;
};

/* Whether an address lies in the pool's memory. If not, this narrows a gap around it until none of that does.
 */
bool pool_holds(const struct pool *pool, const void *address, struct gap *gap);

/* Forgets the objects but keeps the memory, so that the same use again soon allocates nothing. */
void pool_reset(struct pool *pool);
void pool_release(struct pool *pool);

/* A growing array in a pool. Start it zeroed. Its items move when it grows. */
#define LIST(type)                                            \
    struct {                                                  \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count, capacity;                               \
    }

/* Appends an item, and yields whether there was memory for it. */
#define LIST_PUSH(pool, list, ...)                                                                \
    (list_make_room(pool, &(list).items, (list).count, &(list).capacity, sizeof *(list).items) && \
     ((list).items[(list).count] = (__VA_ARGS__), ++(list).count))

bool list_make_room(struct pool *pool, void *items_address, size_t count, size_t *capacity, size_t item_size);

#endif
