/* The default allocator, and the blocks, blobs and pools that are built on any allocator. */
#include "base/memory.h"

#include "base/os.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#ifdef OBJECTS_APART
#include <sanitizer/asan_interface.h>
#endif

static void *default_allocate(void *context, size_t size, size_t alignment) {
    (void)context;
    return os_allocate(size, alignment);
}

static void default_release(void *context, void *block) {
    (void)context;
    free(block);
}

orun_allocator allocator_or_default(const orun_allocator *allocator) {
    return allocator ? *allocator : (orun_allocator){default_allocate, default_release, NULL};
}

void *memory_allocate(const orun_allocator *allocator, size_t size) {
    if (size > PTRDIFF_MAX)
        return NULL;
    return allocator->allocate(allocator->context, size ? size : 1, MEMORY_ALIGNMENT);
}

void memory_release(const orun_allocator *allocator, void *block) {
    if (block)
        allocator->release(allocator->context, block);
}

bool block_reserve(struct block *block, const orun_allocator *allocator, size_t size) {
    if (block->data && size <= block->size)
        return true;
    /* Growing by a quarter at least keeps a size that creeps up from allocating every time. */
    size_t grown = block->size + block->size / 4;
    size = size > grown ? size : grown;
    block_release(block, allocator);
    block->data = memory_allocate(allocator, size);
    block->size = block->data ? size : 0;
    return block->data != NULL;
}

bool block_extend(struct block *block, const orun_allocator *allocator, size_t size, size_t kept) {
    if (block->data && size <= block->size)
        return true;
    struct block grown = {0};
    if (!block_reserve(&grown, allocator, size > 2 * block->size ? size : 2 * block->size))
        return false;
    if (block->data)
        memcpy(grown.data, block->data, kept);
    block_release(block, allocator);
    *block = grown;
    return true;
}

void block_release(struct block *block, const orun_allocator *allocator) {
    memory_release(allocator, block->data);
    *block = (struct block){0};
}

struct blob *blob_create(const orun_allocator *allocator, size_t size) {
    _Static_assert(sizeof(struct blob) <= MEMORY_ALIGNMENT, "the header fits before the aligned data");
    struct blob *blob = size <= PTRDIFF_MAX ? memory_allocate(allocator, MEMORY_ALIGNMENT + size) : NULL;
    if (!blob)
        return NULL;
    atomic_init(&blob->owners, 1);
    blob->allocator = *allocator;
    blob->size = size;
    blob->data = (char *)blob + MEMORY_ALIGNMENT;
    return blob;
}

struct blob *blob_retain(struct blob *blob) {
    if (blob)
        atomic_fetch_add(&blob->owners, 1);
    return blob;
}

void blob_release(struct blob *blob) {
    if (blob && atomic_fetch_sub(&blob->owners, 1) == 1)
        memory_release(&blob->allocator, blob);
}

struct pool_chunk {
    struct pool_chunk *next;
    size_t size;
#ifdef OBJECTS_APART
    char red_zone[48];
#endif
    alignas(max_align_t) char bytes[];
};

static bool pool_add_chunk(struct pool *pool, size_t size) {
    struct pool_chunk *chunk = memory_allocate(&pool->allocator, sizeof *chunk + size);
    if (!chunk)
        return false;
    chunk->next = pool->chunks;
    chunk->size = size;
    pool->chunks = chunk;
    pool->next = chunk->bytes;
    pool->end = chunk->bytes + size;
    pool->capacity += size;
    return true;
}

static bool pool_grow(struct pool *pool, size_t size) {
    enum { SMALLEST = 4096, LARGEST = 64 << 10 };
    size_t usual = pool->capacity < SMALLEST ? SMALLEST : pool->capacity > LARGEST ? LARGEST : pool->capacity;
    return pool_add_chunk(pool, size > usual ? size : usual);
}

void *pool_take(struct pool *pool, size_t size) {
    if (size > PTRDIFF_MAX)
        return NULL;
#ifdef OBJECTS_APART /* for fuzzing: AddressSanitizer sees only the ends of chunks */
    if (!pool_add_chunk(pool, size))
        return NULL;
    ASAN_POISON_MEMORY_REGION(pool->chunks->red_zone, sizeof pool->chunks->red_zone);
    return pool->next;
#endif
    size = align_up(size, alignof(max_align_t));
    if ((!pool->next || size > (size_t)(pool->end - pool->next)) && !pool_grow(pool, size))
        return NULL;
    pool->next += size;
    return pool->next - size;
}

void *pool_allocate(struct pool *pool, size_t count, size_t size) {
    size_t bytes;
    void *object = __builtin_mul_overflow(count, size, &bytes) ? NULL : pool_take(pool, bytes);
    return object ? memset(object, 0, bytes) : NULL;
}

void *pool_copy(struct pool *pool, const void *bytes, size_t size) {
    void *copy = pool_take(pool, size);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *pool_string(struct pool *pool, const char *bytes, size_t size) {
    char *copy = pool_allocate(pool, size + 1, 1);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

bool pool_holds(const struct pool *pool, const void *address, struct gap *gap) {
    for (const struct pool_chunk *chunk = pool->chunks; chunk; chunk = chunk->next) {
        uintptr_t at = (uintptr_t)address, start = (uintptr_t)chunk->bytes, end = start + chunk->size;
        if (at < start)
            gap->end = start < gap->end ? start : gap->end;
        else if (at >= end)
            gap->start = end > gap->start ? end : gap->start;
        else
            return true;
    }
    return false;
}

void pool_reset(struct pool *pool) {
    if (!pool->chunks)
        return;
    if (!pool->chunks->next) {
        pool->next = pool->chunks->bytes;
        return;
    }
    size_t capacity = pool->capacity;
    pool_release(pool);
    pool_grow(pool, capacity); /* if this fails, the next allocation tries again */
}

void pool_release(struct pool *pool) {
    /* The pool may live in one of its own chunks. */
    struct pool old = *pool;
    *pool = (struct pool){.allocator = old.allocator};
    while (old.chunks) {
        struct pool_chunk *chunk = old.chunks;
        old.chunks = chunk->next;
        memory_release(&old.allocator, chunk);
    }
}

bool list_make_room(struct pool *pool, void *items_address, size_t count, size_t *capacity,
                    size_t item_size) {
    if (count < *capacity)
        return true;
    size_t grown = count ? 2 * count : 4, bytes;
    void *old, *items = __builtin_mul_overflow(grown, item_size, &bytes) ? NULL : pool_take(pool, bytes);
    if (!items)
        return false;
    memcpy(&old, items_address, sizeof old);
    if (count)
        memcpy(items, old, count * item_size);
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return true;
}
