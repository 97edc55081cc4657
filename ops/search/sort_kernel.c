/* A radix sort, and the loop of TopK. */
#include "ops/search/sort_kernel.h"

#include <math.h>
#include <string.h>

#define SIGN ((uint64_t)1 << 63)

/* From the bits of a float, aligned to the left. Bits that are 0 in every float stay 0. */
static inline uint64_t real_key(uint64_t bits) {
    return bits & SIGN ? 0 - bits : bits | SIGN;
}

ALWAYS_INLINE uint64_t key_of(orun_type type, const void *numbers, int64_t index) {
    if (type == ORUN_FLOAT32) {
        union {
            float real;
            uint32_t bits;
        } x = {((const float *)numbers)[index]};
        return isnan(x.real) ? (uint64_t)UINT32_MAX << 32 : real_key((uint64_t)x.bits << 32);
    }
    uint64_t bits;
    memcpy(&bits, (const uint64_t *)numbers + index, sizeof bits);
    if (type == ORUN_FLOAT64)
        return isnan(((const double *)numbers)[index]) ? UINT64_MAX : real_key(bits);
    return type == ORUN_INT64 ? bits ^ SIGN : bits;
}

uint64_t sort_key(orun_type type, const void *numbers, int64_t index) {
    return key_of(type, numbers, index);
}

/* Into `count` sorted items, after those with the same key. */
static inline void insert(struct keyed *items, int64_t count, struct keyed item) {
    for (; count && items[count - 1].key > item.key; count--)
        items[count] = items[count - 1];
    items[count] = item;
}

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
            insert(items, i, items[i]);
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

enum { BLOCK = 16 };

/* Whether no number of a block beats the bar. It has no branch, so that it becomes vector code. */
static inline bool block_loses(const float *block, float bar, float sign) {
    int losers = 0;
#pragma GCC unroll 1
    for (int i = 0; i < BLOCK; i++)
        losers += block[i] * sign <= bar * sign;
    return losers == BLOCK;
}

/* Leaves the best k of a row in order, at the front of `best`. The k-th best so far is the bar that others
 * must beat. In a long list those that do are collected, and sorted in only when the room is full. */
ALWAYS_INLINE void find_best(struct top_parameters p, const void *row, struct keyed *best, orun_type type) {
    uint64_t flip = p.largest ? UINT64_MAX : 0;
    int64_t count = 0, start = p.k > SHORT_LIST ? min_i64(p.room, p.length) : p.k;
    for (; count < start; count++)
        best[count] = (struct keyed){key_of(type, row, count) ^ flip, count};
    sort_keyed(best, best + p.room, count);
    count = p.k;
    for (int64_t first = start; first < p.length; first += BLOCK) {
        const float *floats = row;
        if (type == ORUN_FLOAT32 && first + BLOCK <= p.length &&
            block_loses(floats + first, floats[best[p.k - 1].position], p.largest ? 1 : -1))
            continue;
        for (int64_t at = first, end = min_i64(first + BLOCK, p.length); at < end; at++) {
            struct keyed item = {key_of(type, row, at) ^ flip, at};
            if (item.key >= best[p.k - 1].key)
                continue;
            if (p.k <= SHORT_LIST)
                insert(best, p.k - 1, item);
            else
                best[count++] = item;
            if (count == p.room) {
                sort_keyed(best, best + p.room, count);
                count = p.k;
            }
        }
    }
    if (count > p.k)
        sort_keyed(best, best + p.room, count);
}

ALWAYS_INLINE void select_rows(const struct task *task, struct top_parameters p, orun_type type,
                               int64_t size) {
    struct keyed *best = task->scratch;
    for (int64_t unit = task->begin; unit < task->end; unit++) {
        char *values = (char *)task->buffers[0] + unit * p.k * size;
        int64_t *indices = (int64_t *)task->buffers[1] + unit * p.k;
        const char *row = (const char *)task->buffers[2] + unit * p.length * size;
        find_best(p, row, best, type);
        for (int64_t i = 0; i < p.k; i++) {
            indices[i] = best[i].position;
            memcpy(values + i * size, row + best[i].position * size, (size_t)size);
        }
    }
}

KERNEL(select_top) {
    const struct top_parameters *p = task->parameters;
    if (p->type == ORUN_FLOAT32)
        select_rows(task, *p, ORUN_FLOAT32, sizeof(float));
    else
        select_rows(task, *p, (orun_type)p->type, sizeof(uint64_t));
    return FAULT_NONE;
}
