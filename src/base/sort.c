/* Sorts each half, moves the first aside, and merges the two from the front. */
#include "base/sort.h"

#include <string.h>

void merge_sort(void *items, void *spare, size_t count, size_t size, comparison *compare) {
    if (count < 2)
        return;
    size_t half = count / 2;
    char *to = items, *left = spare, *right = to + half * size;
    const char *end = to + count * size;
    merge_sort(to, spare, half, size, compare);
    merge_sort(right, spare, count - half, size, compare);
    memcpy(left, to, half * size);
    for (; to < right; to += size) {
        char **next = right < end && compare(right, left) < 0 ? &right : &left;
        memcpy(to, *next, size);
        *next += size;
    }
}
