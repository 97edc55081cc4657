/* Open addressing with linear probing, at most half full. */
#include "base/table.h"

#include "kernels/hash.h"

struct table_entry {
    const void *key; /* NULL while the entry is free */
    size_t size;
    uint64_t hash;
    void *item;
};

static struct table_entry *probe(const struct table *table, const void *key, size_t size, uint64_t hash) {
    for (size_t at = (size_t)hash;; at++) {
        struct table_entry *entry = &table->entries[at & (table->capacity - 1)];
        if (!entry->key || (entry->hash == hash && entry->size == size && memcmp(entry->key, key, size) == 0))
            return entry;
    }
}

void *table_get(const struct table *table, const void *key, size_t size) {
    key = size ? key : "";
    return table->count ? probe(table, key, size, hash_bytes(key, size))->item : NULL;
}

static bool grow(struct table *table, struct pool *pool) {
    struct table grown = {.count = table->count, .capacity = table->capacity ? 2 * table->capacity : 16};
    grown.entries = POOL_NEW(pool, struct table_entry, grown.capacity);
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < table->capacity; i++) {
        const struct table_entry *entry = &table->entries[i];
        if (entry->key)
            *probe(&grown, entry->key, entry->size, entry->hash) = *entry;
    }
    *table = grown;
    return true;
}

bool table_put(struct table *table, struct pool *pool, const void *key, size_t size, void *item) {
    if (2 * table->count >= table->capacity && !grow(table, pool))
        return false;
    key = size ? key : "";
    uint64_t hash = hash_bytes(key, size);
    struct table_entry *entry = probe(table, key, size, hash);
    table->count += !entry->key;
    *entry = (struct table_entry){key, size, hash, item};
    return true;
}
