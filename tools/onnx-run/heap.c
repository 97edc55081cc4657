/* A command that runs a model once would spend half of its time on faults for pages of 4 KiB. */
#include "heap.h"

#include <stdlib.h>
#include <sys/mman.h>

#if defined __GLIBC__ && defined MADV_HUGEPAGE
#include <malloc.h>

enum {
    HUGE_PAGE = 2 << 20,
    IN_SMALL_PAGES = 512 << 10, /* a small model fits in these bytes, and never pays for a huge page */
    RESERVED = 256 << 20        /* addresses, which cost no memory until they are written */
};

static size_t to_huge_page(const char *address) {
    return -(uintptr_t)address % HUGE_PAGE;
}

/* Of the huge pages that lie wholly within a block. */
static void advise(char *block, size_t size, int advice) {
    size_t skipped = to_huge_page(block);
    if (size >= skipped + HUGE_PAGE)
        madvise(block + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, advice);
}

/* Not posix_memalign, as the library has: the crumbs that it cuts off keep freed neighbours from merging, and
 * in this heap every gap is resident. What malloc returned is stored in front of the block. */
static void *allocate_block(void *context, size_t size, size_t alignment) {
    (void)context;
    char *whole = malloc(size + alignment);
    if (!whole)
        return NULL;
    advise(whole, size, MADV_HUGEPAGE); /* it may lie beyond what was reserved */
    char **block = (char **)(whole + alignment - (uintptr_t)whole % alignment);
    block[-1] = whole;
    return block;
}

static void release_block(void *context, void *block) {
    (void)context;
    char *whole = ((char **)block)[-1];

    advise(whole, malloc_usable_size(whole), MADV_DONTNEED);
    free(whole);
}

const orun_allocator *tune_heap(void) {
    static const orun_allocator allocator = {allocate_block, release_block, NULL};
    static char *spacer;
    if (mallopt(M_MMAP_MAX, 0) != 1 || mallopt(M_TRIM_THRESHOLD, -1) != 1 || !(spacer = malloc(RESERVED)))
        return NULL;
    advise(spacer + IN_SMALL_PAGES, RESERVED - IN_SMALL_PAGES, MADV_HUGEPAGE);
    /* The rest goes back to the heap, which then starts at the right distance from the first huge page. */
    spacer = realloc(spacer, to_huge_page(spacer + IN_SMALL_PAGES) + 1);
    return &allocator;
}
#else
const orun_allocator *tune_heap(void) {
    return NULL;
}
#endif
