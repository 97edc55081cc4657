/* Slabs, as rectangles for the strided copier. */
#include "ops/sequence/slab.h"

#include "kernels/copy.h"

struct slabs slabs_of(const struct isa *isa, const orun_value *tensor, int first, int end) {
    const orun_shape *shape = &tensor->shape;
    return (struct slabs){isa,
                          (char *)tensor->data,
                          (int64_t)orun_type_size(tensor->type),
                          shape_product(shape, 0, first),
                          shape_product(shape, first, end),
                          shape_product(shape, end, shape->rank)};
}

void slab_read(const struct slabs *slabs, int64_t start, int64_t count, void *to) {
    int64_t columns = count * slabs->inner;
    struct plane plane = {slabs->outer, columns, columns, 1, slabs->length * slabs->inner, 1};
    if (slab_bytes(slabs, count))
        copy_plane(slabs->isa, to, slab_start(slabs, start), &plane, slabs->element_size);
}

void slab_write(const struct slabs *slabs, int64_t start, int64_t count, const void *from) {
    int64_t columns = count * slabs->inner;
    struct plane plane = {slabs->outer, columns, slabs->length * slabs->inner, 1, columns, 1};
    if (slab_bytes(slabs, count))
        copy_plane(slabs->isa, slab_start(slabs, start), from, &plane, slabs->element_size);
}
