/* Memory between two pages that cannot be touched. Unlike AddressSanitizer, these also catch the masked loads
 * and stores of vector kernels, and in every build. */
#ifndef TESTS_FENCED_H
#define TESTS_FENCED_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { FENCED_AREAS = 6, FENCED_BYTES = 1 << 18 /* a multiple of any page size */ };

/* A buffer that lies against the fence after it, or else the one before. Each area holds one at a time. */
static inline void *fenced(int area, int64_t bytes, bool at_end) {
    static char *areas[FENCED_AREAS];
    if (!areas[area]) {
        char *pages = mmap(NULL, 3 * FENCED_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED || mprotect(pages + FENCED_BYTES, FENCED_BYTES, PROT_READ | PROT_WRITE) != 0)
            abort();
        areas[area] = pages + FENCED_BYTES;
    }
    if (bytes > FENCED_BYTES)
        abort();
    return areas[area] + (at_end ? FENCED_BYTES - bytes : 0);
}

#endif
