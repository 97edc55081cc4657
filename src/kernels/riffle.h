/* Transposes and reverses elements of any size, in pieces of 16 bytes. */
#ifndef KERNELS_RIFFLE_H
#define KERNELS_RIFFLE_H

#include "kernels/copy.h"

struct riffle_functions {
    /* For a `to_column` of 1, and at least two columns. Returns false if vectors would not help. */
    bool (*plane)(char *to, const char *from, const struct plane *plane, int64_t size);
};

#endif
