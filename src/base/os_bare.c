/* The part of os.h that needs a system, where there is only the C library. */
#include "base/os.h"

#include <malloc.h>

/* newlib has aligned_alloc too, but that does not link. */
void *os_allocate(size_t size, size_t alignment) {
    return memalign(alignment, size);
}

void os_map_ahead(void *block, size_t size) {
    (void)block, (void)size;
}

const char *os_setting(const char *name) {
    (void)name;
    return NULL;
}

int os_cpu_count(void) {
    return 1;
}

int64_t os_now_ns(void) {
    return 0;
}

void *os_open_library(const char *file) {
    (void)file;
    return NULL;
}

bool os_find_function(void *library, const char *name, void *place) {
    (void)library, (void)name, (void)place;
    return false;
}
