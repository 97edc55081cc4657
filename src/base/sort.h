/* Sorting that allocates nothing. The C library's qsort may call malloc, behind the caller's allocator. */
#ifndef BASE_SORT_H
#define BASE_SORT_H

#include <stddef.h>

typedef int comparison(const void *first, const void *second);

/* As qsort, but stable. `spare` has room for as many items. */
void merge_sort(void *items, void *spare, size_t count, size_t size, comparison *compare);

#endif
