/* Entries lie in the order that they came, which is also roughly the order in which a graph looks them up.
 * Only a small index is reached at random, by linear probing; it is at most half full. */
#include "base/table.h"

#include "kernels/hash.h"
#include "kernels/prefetch.h"

struct table_entry {
    const void *key;
    size_t size;
    void *item;
};

struct table_slot {
    uint32_t hash;
    uint32_t entry; /* counted from 1; 0 while the slot is free */
};

static struct table_slot *probe(const struct table *table, const void *key, size_t size, uint32_t hash) {
    for (size_t at = hash;; at++) {
        struct table_slot *slot = &table->slots[at & (table->capacity - 1)];
        if (!slot->entry)
            return slot;
        const struct table_entry *entry = &table->entries[slot->entry - 1];
        if (slot->hash == hash && entry->size == size && memcmp(entry->key, key, size) == 0)
            return slot;
    }
}

void *table_get(const struct table *table, const void *key, size_t size) {
    key = size ? key : "";
    uint32_t entry = table->count ? probe(table, key, size, (uint32_t)hash_bytes(key, size))->entry : 0;
    return entry ? table->entries[entry - 1].item : NULL;
}

void table_expect(const struct table *table, const char *name) {
    enum { SLOTS_IN_CACHE = 1 << 15 };
    if (table->capacity > SLOTS_IN_CACHE)
        PREFETCH_NEAR(&table->slots[hash_bytes(name, strlen(name)) & (table->capacity - 1)]);
}

bool table_reserve(struct table *table, struct pool *pool, size_t more) {
    enum { SMALLEST = 16 };
    if (more > UINT32_MAX / 8 - table->count)
        return false;
    if (2 * (table->count + more) <= table->capacity)
        return true;
    struct table grown = {.count = table->count, .capacity = SMALLEST};
    while (grown.capacity < 2 * (table->count + more))
        grown.capacity *= 2;
    grown.slots = POOL_NEW(pool, struct table_slot, grown.capacity);
    grown.entries = POOL_NEW(pool, struct table_entry, grown.capacity / 2);
    if (!grown.slots || !grown.entries)
        return false;
    for (size_t i = 0; i < table->count; i++)
        grown.entries[i] = table->entries[i];
    for (size_t i = 0; i < table->capacity; i++) {
        if (!table->slots[i].entry)
            continue;
        size_t at = table->slots[i].hash;
        while (grown.slots[at & (grown.capacity - 1)].entry)
            at++;
        grown.slots[at & (grown.capacity - 1)] = table->slots[i];
    }
    *table = grown;
    return true;
}

bool table_put(struct table *table, struct pool *pool, const void *key, size_t size, void *item) {
    if (!table_reserve(table, pool, 1))
        return false;
    key = size ? key : "";
    uint32_t hash = (uint32_t)hash_bytes(key, size);
    struct table_slot *slot = probe(table, key, size, hash);
    if (!slot->entry)
        *slot = (struct table_slot){hash, (uint32_t)++table->count};
    table->entries[slot->entry - 1] = (struct table_entry){key, size, item};
    return true;
}
