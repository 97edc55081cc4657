/* The one strided copier, which sees only the size of an element. */
#ifndef KERNELS_COPY_H
#define KERNELS_COPY_H

#include "kernels/loop.h"

/* A rectangle of elements, with its strides on both sides. The source's may be 0, which fills. */
struct plane {
    int64_t rows, columns;
    int64_t to_row, to_column;
    int64_t from_row, from_column;
};

/* Calls an inline function with the size of an element as a constant, after its other arguments. */
#define WITH_ELEMENT_SIZE(size, function, ...) \
    ((size) == 1   ? function(__VA_ARGS__, 1)  \
     : (size) == 2 ? function(__VA_ARGS__, 2)  \
     : (size) == 4 ? function(__VA_ARGS__, 4)  \
     : (size) == 8 ? function(__VA_ARGS__, 8)  \
                   : function(__VA_ARGS__, 16))

enum { TWO_MOVES = 32 /* bytes */ };

/* A row of up to that many is two pieces that overlap, of this size as WITH_ELEMENT_SIZE takes it. */
static inline int64_t piece_for_two_moves(int64_t bytes) {
    return (int64_t)1 << (63 - __builtin_clzll((uint64_t)bytes));
}

/* `size` is 1, 2, 4, 8 or 16. */
void copy_plane(const struct isa *isa, void *to, const void *from, const struct plane *plane, int64_t size);

/* The start of the next block of a row that has room for one. The last overlaps the one before it. */
static inline int64_t next_block(int64_t at, int64_t block, int64_t count) {
    return at + block == count ? count : min_i64(at + block, count - block);
}

enum { COPY_TILE = 16384 /* bytes */ };

/* The last two axes of the loop are tiled, and a unit is a tile. Buffers: to, from. */
struct copy_parameters {
    int64_t size;
    struct loop loop;
};

extern const struct kernel copy_strided;

struct copy_functions {
    /* For 4-byte elements and a `to_column` of 1. Returns false if vectors would not help. */
    bool (*plane)(float *to, const float *from, const struct plane *plane);
};

#endif
