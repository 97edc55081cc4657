/* Writes one element into each of many lines, at a given index. */
#ifndef OPS_INDEX_ONE_HOT_KERNEL_H
#define OPS_INDEX_ONE_HOT_KERNEL_H

#include "kernels/kernel.h"

/* A unit is a block. Buffers: the result [blocks, depth, lines], the indices [blocks, lines] (int64), and the
 * element. An index outside [least, depth) marks nothing, and a negative one counts from the end. */
struct mark_parameters {
    int64_t size; /* of an element */
    int64_t least, depth, lines;
};

extern const struct kernel one_hot_mark;

#endif
