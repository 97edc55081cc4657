/* Moves elements by indices. Tuples of indices first become single ones, which are offsets. */
#ifndef OPS_INDEX_SELECTION_KERNEL_H
#define OPS_INDEX_SELECTION_KERNEL_H

#include "kernels/loop.h"

struct indexed_axis {
    int64_t size, stride;
    int64_t wrap; /* what is added to a negative index */
};

/* For indices that are offsets already. */
#define WHOLE_DATA ((struct indexed_axis){INT64_MAX, 1, 0})

/* Returns whether the index is in range. */
static inline bool find_offset(struct indexed_axis axis, int64_t index, int64_t *offset) {
    if (__builtin_expect((uint64_t)index >= (uint64_t)axis.size, 0)) {
        if (index >= 0 || index < -axis.size)
            return false;
        index += axis.wrap;
    }
    *offset = index * axis.stride;
    return true;
}

static inline int64_t read_index(const char *index, int64_t index_size) {
    return index_size == 4 ? *(const int32_t *)index : *(const int64_t *)index;
}

/* The last two axes of the loop are tiled, and a unit is a tile. Buffers: the offsets (int64), the indices.
 */
struct locate_parameters {
    int32_t index_size; /* 4 or 8 bytes */
    int32_t components; /* of the tuple of indices that gives one offset */
    int64_t component_stride;
    struct indexed_axis axes[ORUN_MAX_RANK]; /* for each component */
    struct loop loop;
};

extern const struct kernel index_locate;

/* Buffers, and operands of the loop: the picked elements, the data, the indices. */
struct move_parameters {
    int32_t size, index_size; /* in bytes */
    struct indexed_axis axis;
    /* For a scatter: the neighbours that each index moves, and the turns of the loop's outer axes in a unit.
     */
    int64_t length, unit_lines;
    struct loop loop;
};

enum { GATHER_TILE = 4096 /* elements */ };

/* The last two axes of the loop are tiled, and a unit is a tile. */
extern const struct kernel index_gather;

/* The same, with more code for where dense indices pick single elements within dense rows. */
extern const struct kernel index_pick;

#endif
