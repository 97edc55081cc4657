/* Asks for a line of memory ahead of its use. Any address will do, as a pointer or as a number. */
#ifndef KERNELS_PREFETCH_H
#define KERNELS_PREFETCH_H

/* Without the assembly, GCC takes a function that only prefetches for one that does nothing, and drops it. */
#define PREFETCH(address, locality)                                                                       \
    do {                                                                                                  \
        __builtin_prefetch((const void *)(address), 0, locality); /* NOLINT(performance-no-int-to-ptr) */ \
        __asm__ volatile("");                                                                             \
    } while (0)

/* Into the first-level cache, and into the second. */
#define PREFETCH_NEAR(address) PREFETCH(address, 3)
#define PREFETCH_FAR(address) PREFETCH(address, 2)

#endif
