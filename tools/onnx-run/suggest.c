/* Finds the nearest name by edit distance, in which swapping two neighbours is one edit and case is none. */
#include "suggest.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST = 255 };

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

static bool same(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static size_t edit_distance(const char *a, const char *b) {
    size_t rows[3][LONGEST + 1], height = strnlen(a, LONGEST), width = strnlen(b, LONGEST);
    for (size_t j = 0; j <= width; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= height; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *higher = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= width; j++) {
            row[j] = least(least(row[j - 1], above[j]) + 1, above[j - 1] + !same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                row[j] = least(row[j], higher[j - 2] + 1);
        }
    }
    return rows[height % 3][width];
}

const char *suggestion(struct task *task, const char *typed, struct words names) {
    const char *nearest = NULL;
    size_t bound = strlen(typed + strspn(typed, "-")) / 3 + 1;
    for (size_t i = 0; i < names.count; i++) {
        size_t distance = edit_distance(typed, names.items[i]);
        if (distance < bound)
            bound = distance, nearest = names.items[i];
    }
    return nearest ? format(task, "; did you mean %s?", quote(task, nearest)) : "";
}
