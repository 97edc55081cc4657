/* The hash of every table, which kernels look things up in too. */
#ifndef KERNELS_HASH_H
#define KERNELS_HASH_H

#include <stdint.h>
#include <string.h>

#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15) /* 2^64 over the golden ratio */

/* From 1 to 8 bytes as a word, by loads of fixed sizes that may overlap. */
static inline uint64_t load_few_bytes(const uint8_t *bytes, size_t size) {
    uint32_t first, last;
    if (size < sizeof first)
        return (uint64_t)(bytes[0] | bytes[size / 2] << 8 | bytes[size - 1] << 16);
    memcpy(&first, bytes, sizeof first);
    memcpy(&last, bytes + size - sizeof last, sizeof last);
    return (uint64_t)last << 32 | first;
}

static inline uint64_t hash_bytes(const void *bytes, size_t size) {
    uint64_t hash = size * HASH_FACTOR;
    for (size_t at = 0; at < size; at += sizeof hash) {
        hash ^=
            load_few_bytes((const uint8_t *)bytes + at, size - at < sizeof hash ? size - at : sizeof hash);
        hash *= HASH_FACTOR;
        hash ^= hash >> 32;
    }
    return (hash * HASH_FACTOR) >> 24;
}

#endif
