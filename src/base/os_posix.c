/* The part of os.h that needs a system: POSIX, with Linux's extensions where they exist. */
#include "base/os.h"

#include "base/cgroup.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

/* They take fewer faults to fill, and fewer TLB entries to stream through. */
static void prefer_huge_pages(void *block, size_t size) {
#ifdef MADV_HUGEPAGE
    madvise(block, size / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#else
    (void)block, (void)size;
#endif
}

void *os_allocate(size_t size, size_t alignment) {
    bool huge = size >= HUGE_PAGE;
    void *block;
    if (posix_memalign(&block, huge ? HUGE_PAGE : alignment, size) != 0)
        return NULL;
    if (huge)
        prefer_huge_pages(block, size);
    return block;
}

/* Fresh memory that is about to be filled costs less to map in one call than by a fault for each page. */
void os_map_ahead(void *block, size_t size) {
#ifdef MADV_POPULATE_WRITE
    enum { FEWEST_PAGES = 16 };
    size_t page = (size_t)sysconf(_SC_PAGESIZE), skipped = -(uintptr_t)block % page;
    if (size >= FEWEST_PAGES * page)
        madvise((char *)block + skipped, (size - skipped) / page * page, MADV_POPULATE_WRITE);
#else
    (void)block, (void)size;
#endif
}

const char *os_setting(const char *name) {
    return getenv(name);
}

static int count_allowed_cpus(void) {
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 1 ? (int)online : 1;
}

int os_cpu_count(void) {
    int allowed = count_allowed_cpus(), quota = cgroup_cpu_limit("/proc/self/cgroup", "/sys/fs/cgroup");
    return allowed < quota ? allowed : quota;
}

void *os_open_library(const char *file) {
    return dlopen(file, RTLD_LAZY | RTLD_LOCAL);
}

bool os_find_function(void *library, const char *name, void *place) {
    void *address = dlsym(library, name);
    memcpy(place, &address, sizeof address);
    return address != NULL;
}

int64_t os_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
