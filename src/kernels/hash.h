/* The hash of every table, which kernels look things up in too. */
#ifndef KERNELS_HASH_H
#define KERNELS_HASH_H

#include <stdint.h>
#include <string.h>

static inline uint64_t hash_bytes(const void *bytes, size_t size) {
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < sizeof word ? size - at : sizeof word);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    return (hash * 0x9e3779b97f4a7c15U) >> 24;
}

#endif
