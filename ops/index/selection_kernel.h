/* Gathers and scatters in two steps: indices become checked offsets, and elements move by those. */
#ifndef OPS_INDEX_SELECTION_KERNEL_H
#define OPS_INDEX_SELECTION_KERNEL_H

#include "kernels/loop.h"

/* The last two axes of the loop are tiled, and a unit is a tile. Buffers: the offsets (int64), the indices.
 */
struct locate_parameters {
    int32_t index_size; /* 4 or 8 bytes */
    int32_t components; /* of the tuple of indices that gives one offset */
    int64_t component_stride;
    int64_t sizes[ORUN_MAX_RANK], strides[ORUN_MAX_RANK]; /* of the axis that each component indexes */
    struct loop loop;
};

extern const struct kernel index_locate;

/* Buffers, and operands of the loop: the picked elements, the data, the offsets into the data. */
struct move_parameters {
    int64_t size; /* of an element */
    struct loop loop;
};

/* The last two axes of the loop are tiled, and a unit is a tile. */
extern const struct kernel index_gather;

#endif
