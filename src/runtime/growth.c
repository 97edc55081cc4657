/* Which caches can grow in place, and how they lie in memory. */
#include "runtime/growth.h"

#include <string.h>

struct census {
    const struct value *present;
    const struct node *reader;
    bool needs_dense;
};

static void check_read(void *context, struct value **place) {
    struct census *census = context;
    const struct node *node = census->reader;
    if (*place != census->present)
        return;
    census->needs_dense |= node->op->run != NULL;
    for (int i = 0; i < node->input_count && i < 32; i++)
        census->needs_dense |= node->inputs[i] == *place && node->op->deciding_inputs & INPUT(i);
}

static bool needs_dense(const struct value *present) {
    struct census census = {.present = present};
    FOR_EACH_NODE (reader, present->graph) {
        census.reader = reader;
        node_visit_reads(reader, check_read, &census);
    }
    return census.needs_dense;
}

static size_t count_shape_reads(const struct graph *graph, const struct value *value) {
    size_t count = 0;
    FOR_EACH_NODE (node, graph) {
        count += (node_is(node, "Shape") || node_is(node, "Size")) && node->inputs[0] == value;
        FOR_EACH_SUBGRAPH (sub, node)
            count += count_shape_reads(sub->graph, value);
    }
    return count;
}

/* Counts the nodes that extend the past into the present, of which a run reaches at most one. It also marks
 * their slots, unless `slots` is NULL. */
static size_t find_caches(struct slot *slots, const struct value *past, const struct value *present) {
    const struct node *node = present->producer;
    int position = 0, axis;
    while (node->outputs[position] != present)
        position++;
    if (needs_dense(present))
        return 0;
    if (node_is(node, "If")) {
        size_t count = 0;
        for (int i = 0; i < node->attribute_count; i++)
            count += find_caches(slots, past, node->attributes[i].graph->outputs.items[position]);
        if (slots)
            slots[present->id].inherits = count > 0;
        return count;
    }
    int extended = node->op->extended_input ? node->op->extended_input(node, position, &axis) : -1;
    if (extended < 0 || node_input(node, extended) != past)
        return 0;
    if (slots) {
        slots[present->id].roomy = true;
        slots[present->id].axis = axis;
        slots[present->id].past = &slots[past->id];
    }
    return 1;
}

void let_cache_grow(struct slot *slots, const struct value *input, const struct value *output) {
    if (find_caches(NULL, input, output) + count_shape_reads(output->graph, input) == input->use_count)
        find_caches(slots, input, output);
}

void slot_inherit(struct slot *heir, struct slot *result) {
    struct block spare = heir->storage;
    *heir = (struct slot){result->value,        result->storage,      .roomy = result->roomy,
                          .axis = result->axis, .past = result->past, .inherits = true};
    result->storage = spare;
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
