/* A radix sort. */
#include "ops/search/sort_kernel.h"

static void sort_by_byte(struct keyed *to, const struct keyed *from, int64_t count, int shift) {
    int64_t starts[UINT8_MAX + 1] = {0};
    for (int64_t i = 0; i < count; i++)
        starts[(uint8_t)(from[i].key >> shift)]++;
    for (int64_t byte = UINT8_MAX, end = count; byte >= 0; byte--)
        starts[byte] = end -= starts[byte];
    for (int64_t i = 0; i < count; i++)
        to[starts[(uint8_t)(from[i].key >> shift)]++] = from[i];
}

enum { SHORT_LIST = 48 /* up to which inserting is faster */ };

void sort_keyed(struct keyed *items, struct keyed *spare, int64_t count) {
    if (count <= SHORT_LIST) {
        for (int64_t i = 1; i < count; i++)
            insert_keyed(items, i, items[i]);
        return;
    }
    uint64_t varying = 0;
    for (int64_t i = 1; i < count; i++)
        varying |= items[i].key ^ items[0].key;
    struct keyed *sorted = items;
    for (int shift = 0; shift < 64; shift += 8) {
        if (!(uint8_t)(varying >> shift))
            continue;
        struct keyed *other = sorted == items ? spare : items;
        sort_by_byte(other, sorted, count, shift);
        sorted = other;
    }
    if (sorted != items)
        memcpy(items, sorted, (size_t)count * sizeof *items);
}
