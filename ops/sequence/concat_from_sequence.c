/* ConcatFromSequence. Stacking on a new axis is joining members that have a size of 1 there. */
#include "ops/sequence/sequence.h"
#include "ops/sequence/slab.h"

/* Finds the axis, and gives a member's shape the new one if there is to be one. */
static orun_status align_member(struct rule *rule, orun_shape *shape, int *axis) {
    bool stacks = attribute_int(rule->node, "new_axis", 0);
    TRY(rule_axis(rule, attribute_int(rule->node, "axis", 0), shape->rank + stacks, axis));
    return stacks ? rule_insert_axis(rule, shape, *axis, 1) : ORUN_OK;
}

static orun_status infer(struct rule *rule) {
    int64_t new_axis = attribute_int(rule->node, "new_axis", 0);
    if (new_axis != 0 && new_axis != 1)
        return RULE_FAIL(rule, "'new_axis' is %" PRId64 ", but must be 0 or 1", new_axis);
    TRY(rule_sequence(rule, rule->inputs[0]));
    TRY(rule_kind(rule, rule->outputs[0], ORUN_TENSOR));
    rule->why_dyn = "it depends on the length of a sequence";
    orun_shape shape = rule->inputs[0]->shape;
    if (shape.rank == RANK_DYN)
        return ORUN_OK;
    int axis;
    TRY(align_member(rule, &shape, &axis));
    shape.dims[axis] = DIM_DYN;
    return rule_shape(rule, rule->outputs[0], &shape);
}

static orun_status run(struct host *host) {
    const orun_value *members = host->inputs[0]->items;
    size_t count = host->inputs[0]->count;
    if (!count)
        return HOST_FAIL(host, "the sequence is empty");
    orun_value y = members[0];
    int axis;
    TRY(align_member(host->rule, &y.shape, &axis));
    bool stacks = y.shape.rank > members[0].shape.rank;
    for (size_t i = 1; i < count; i++) {
        orun_shape expected = members[0].shape;
        if (!stacks)
            expected.dims[axis] = members[i].shape.dims[axis];
        if (!shape_equal(&members[i].shape, &expected))
            return HOST_FAIL(host,
                             "member 0 is %s and member %zu is %s, which do not fit together on axis %d",
                             shape_text(NULL, &members[0].shape).chars, i,
                             shape_text(NULL, &members[i].shape).chars, axis);
        if (__builtin_add_overflow(y.shape.dims[axis], stacks ? 1 : expected.dims[axis], &y.shape.dims[axis]))
            return FAIL(host->error, ORUN_ERROR_LIMIT, "its result is too large");
    }
    void *data;
    TRY(host_tensor(host, 0, y.type, &y.shape, &data));
    y.data = data;
    struct slabs slabs = slabs_of(host->isa, &y, axis, axis + 1);
    int64_t start = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t size = stacks ? 1 : members[i].shape.dims[axis];
        slab_write(&slabs, start, size, members[i].data);
        start += size;
    }
    return ORUN_OK;
}

const struct op op_concat_from_sequence = {
    .name = "ConcatFromSequence",
    .since = 11,
    .inputs = "T",
    .outputs = "T",
    .types = SEQUENCE_TYPES,
    .attributes = "axis:int! new_axis:int",
    .flags = OP_CONTAINERS,
    .infer = infer,
    .run = run,
};
