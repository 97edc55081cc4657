/* SplitToSequence. Its `split` is a list of sizes, or one size for every part but the last. */
#include "ops/sequence/sequence.h"
#include "ops/sequence/slab.h"

static orun_status read_axis(struct rule *rule, int *axis) {
    return rule_axis(rule, attribute_int(rule->node, "axis", 0), rule->inputs[0]->shape.rank, axis);
}

/* The shape of a part of that size. */
static orun_shape part_shape(const struct rule *rule, int axis, int64_t size) {
    orun_shape shape = rule->inputs[0]->shape;
    shape.dims[axis] = size;
    if (!rule_input(rule, 1) && !attribute_int(rule->node, "keepdims", 1))
        shape_remove_axis(&shape, axis);
    return shape;
}

/* The size that every part has, or Dyn. */
static int64_t common_size(struct symbols *symbols, const struct fact *split, int64_t length) {
    if (!split)
        return 1;
    int64_t size = fact_element(split, 0);
    if (split->shape.rank == 0) {
        if (!dim_known(size) || size <= 0)
            return DIM_DYN;
        if (dim_at_most(symbols, length, size))
            return length;
        return size == 1 || (dim_known(length) && length % size == 0) ? size : DIM_DYN;
    }
    for (int64_t i = 1, count = fact_count(split); i < count && size != DIM_DYN; i++)
        if (fact_element(split, i) != size)
            return DIM_DYN;
    return size;
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0], *split = rule_input(rule, 1);
    TRY(rule_kind(rule, x, ORUN_TENSOR));
    TRY(rule_kind(rule, split, ORUN_TENSOR));
    TRY(rule_sequence(rule, rule->outputs[0]));
    if (split && split->shape.rank > 1)
        return RULE_FAIL(rule, "'split' must be a scalar or a list, but has rank %d", split->shape.rank);
    if (!fact_has_rank(x))
        return ORUN_OK;
    int axis;
    TRY(read_axis(rule, &axis));
    orun_shape shape = part_shape(rule, axis, common_size(rule->symbols, split, x->shape.dims[axis]));
    rule->why_dyn = "the parts may differ in size";
    return rule_shape(rule, rule->outputs[0], &shape);
}

static orun_status check_sizes(struct host *host, const orun_value *sizes, int64_t length) {
    int64_t left = length;
    for (int64_t i = 0; i < sizes->shape.dims[0] && left >= 0; i++) {
        int64_t size = tensor_int(sizes, i);
        if (size < 0)
            return HOST_FAIL(host, "'split' holds the negative size %" PRId64, size);
        left -= size;
    }
    return left ? HOST_FAIL(host, "the sizes in 'split' must add up to %" PRId64, length) : ORUN_OK;
}

static orun_status run(struct host *host) {
    const orun_value *x = host->inputs[0], *split = host_input(host, 1);
    int axis;
    TRY(read_axis(host->rule, &axis));
    struct slabs slabs = slabs_of(host->isa, x, axis, axis + 1);
    bool listed = split && split->shape.rank == 1;
    int64_t usual = split && !listed ? tensor_int(split, 0) : 1;
    if (usual <= 0)
        return HOST_FAIL(host, "'split' is %" PRId64 ", but must be positive", usual);
    if (listed)
        TRY(check_sizes(host, split, slabs.length));
    int64_t count = listed ? split->shape.dims[0] : divide_up(slabs.length, usual);
    orun_value *parts;
    TRY(sequence_output(host, 0, x->type, (size_t)count, &parts));
    bool borrows = slabs.outer == 1 && input_outlasts_containers(host, 0);
    char *data = borrows ? slabs.data : pool_take(host->pool, tensor_bytes(x));
    if (!borrows && !data)
        return FAIL_MEMORY(host->error);
    for (int64_t i = 0, start = 0; i < count; i++) {
        int64_t size = listed ? tensor_int(split, i) : min_i64(usual, slabs.length - start);
        parts[i] = (orun_value){.type = x->type, .shape = part_shape(host->rule, axis, size), .data = data};
        if (!borrows)
            slab_read(&slabs, start, size, data);
        data += slab_bytes(&slabs, size);
        start += size;
    }
    return ORUN_OK;
}

const struct op op_split_to_sequence = {
    .name = "SplitToSequence",
    .since = 11,
    .inputs = "TI?",
    .outputs = "T",
    .types = TYPES({'T', CLASSIC_TYPES, 11}, {'T', TYPE(BFLOAT16), 24}, {'I', INDEX_TYPES, 11}),
    .attributes = "axis:int keepdims:int",
    .flags = OP_CONTAINERS,
    .infer = infer,
    .run = run,
};
