/* Counts are 64 bits wide everywhere, and size_t is not. */
#ifndef KERNELS_CLAMP_SIZE_H
#define KERNELS_CLAMP_SIZE_H

#include <stddef.h>
#include <stdint.h>

/* For a size that no tensor bounds. Where a cast would wrap, this gives a size that no allocation accepts. */
static inline size_t clamp_size(uint64_t bytes) {
    return bytes > PTRDIFF_MAX ? (size_t)PTRDIFF_MAX + 1 : (size_t)bytes;
}

#endif
