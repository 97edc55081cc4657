/* Copies between a row-major tensor and a slab of it: some neighbouring positions of one axis. */
#ifndef OPS_SEQUENCE_SLAB_H
#define OPS_SEQUENCE_SLAB_H

#include "base/tensor.h"

/* A tensor as [outer, length, inner], around one axis. */
struct slabs {
    const struct isa *isa;
    char *data;
    int64_t element_size, outer, length, inner;
};

/* The axes [first, end) count as one. */
struct slabs slabs_of(const struct isa *isa, const orun_value *tensor, int first, int end);

static inline size_t slab_bytes(const struct slabs *slabs, int64_t count) {
    return (size_t)(slabs->outer * count * slabs->inner * slabs->element_size);
}

/* Where a slab starts. With an `outer` of 1, it is a row-major tensor as it lies. */
static inline char *slab_start(const struct slabs *slabs, int64_t start) {
    return slabs->data + start * slabs->inner * slabs->element_size;
}

void slab_read(const struct slabs *slabs, int64_t start, int64_t count, void *to);
void slab_write(const struct slabs *slabs, int64_t start, int64_t count, const void *from);

#endif
