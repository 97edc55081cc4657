/* A hash table from byte strings to pointers, kept in a pool. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/memory.h"

/* Start it zeroed. Keys are not copied, and must outlive it. */
struct table {
    struct table_slot *slots;
    struct table_entry *entries;
    size_t count, capacity;
};

/* NULL if the key is absent. */
void *table_get(const struct table *table, const void *key, size_t size);

/* Makes room for more keys in one step. Returns whether there was memory for it. */
bool table_reserve(struct table *table, struct pool *pool, size_t more);

/* Adds or replaces. Returns whether there was memory for it. */
bool table_put(struct table *table, struct pool *pool, const void *key, size_t size, void *item);

/* Says that a name will soon be looked up or put, so that a large table need not wait for memory then. */
void table_expect(const struct table *table, const char *name);

#endif
