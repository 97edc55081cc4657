/* Which caches can grow in place, and how they lie in memory. */
#include "runtime/growth.h"

#include <string.h>

struct census {
    const struct value *past, *present;
    const struct node *reader;
    int past_reads;
    bool needs_dense;
};

static void count_read(void *context, struct value **place) {
    struct census *census = context;
    const struct node *node = census->reader;
    census->past_reads += *place == census->past && !node_is(node, "Shape");
    if (*place != census->present)
        return;
    census->needs_dense |= node->op->run != NULL;
    for (int i = 0; i < node->input_count && i < 32; i++)
        census->needs_dense |= node->inputs[i] == *place && node->op->deciding_inputs & INPUT(i);
}

bool output_can_grow(const struct program *program, const struct value *input, const struct value *output,
                     int *axis) {
    const struct node *node = output->producer;
    int position = 0;
    while (node->outputs[position] != output)
        position++;
    int extended = node->op->extended_input ? node->op->extended_input(node, position, axis) : -1;
    if (extended < 0 || node_input(node, extended) != input)
        return false;
    struct census census = {.past = input, .present = output};
    FOR_EACH_NODE (reader, program->module->main) {
        census.reader = reader;
        node_visit_reads(reader, count_read, &census);
    }
    return census.past_reads == 1 && !census.needs_dense;
}

static int growing_axis(const struct slot *slot, const orun_shape *shape) {
    return slot->axis < 0 ? slot->axis + shape->rank : slot->axis;
}

/* A long cache has at most a quarter to spare, and so moves four times in each doubling. */
orun_shape slot_room(const struct slot *slot, const orun_shape *shape) {
    enum { SMALLEST_STEP = 32, STEPS_PER_DOUBLING = 4 };
    orun_shape room = *shape;
    if (!slot->roomy || !shape_count(shape))
        return room;
    int64_t *length = &room.dims[growing_axis(slot, shape)], step = SMALLEST_STEP;
    while (*length / step >= 2 * (int64_t)STEPS_PER_DOUBLING)
        step *= 2;
    *length = *length > INT64_MAX - step ? *length : divide_up(*length, step) * step;
    return room;
}

bool slot_grows_in_place(const struct slot *slot, const orun_shape *shape) {
    if (!slot->past || !slot->past->roomy)
        return false;
    orun_shape had = slot_room(slot->past, &slot->past->value.shape), needed = slot_room(slot, shape);
    return shape_equal(&had, &needed);
}

void slot_pack(struct slot *slot) {
    const orun_shape *shape = &slot->value.shape;
    if (slot->roomy && shape_count(shape)) {
        orun_shape room = slot_room(slot, shape);
        int axis = growing_axis(slot, shape);
        size_t size = orun_type_size(slot->value.type), rows = (size_t)shape_product(shape, 0, axis);
        size_t used = size * (size_t)shape_product(shape, axis, shape->rank);
        size_t pitch = size * (size_t)shape_product(&room, axis, shape->rank);
        char *data = (char *)slot->value.data;
        for (size_t row = 1; row < rows; row++)
            memmove(data + row * used, data + row * pitch, used);
    }
    slot->roomy = false;
}
