/* DepthToSpace and SpaceToDepth: one copy between two views that split the same elements into six axes. */
#include "lower/lower.h"

enum { BATCH, CHANNELS, HEIGHT, WIDTH, RANK };

enum block_order { DCR, CRD };

struct blocks {
    int64_t size;
    int order;
};

static orun_status read_blocks(struct rule *rule, struct blocks *blocks) {
    *blocks = (struct blocks){attribute_int(rule->node, "blocksize", 0), DCR};
    if (blocks->size < 1 || blocks->size > INT32_MAX)
        return RULE_FAIL(rule, "'blocksize' is %" PRId64 ", which is out of range", blocks->size);
    return attribute_choice(rule->node, "mode", "DCR CRD", &blocks->order, rule->error);
}

/* Along an axis, `large` is `factor` times `small`. */
static orun_status state_multiple(struct rule *rule, struct fact *small, struct fact *large, int axis,
                                  int64_t factor) {
    int64_t size = fact_dim(large, axis);
    if (dim_known(size) && size % factor)
        return RULE_FAIL(rule, "axis %d has size %" PRId64 ", which is not a multiple of %" PRId64, axis,
                         size, factor);
    if (large == rule->inputs[0] || dim_known(size))
        TRY(rule_dim(rule, small, axis, dim_divide(rule->symbols, size, factor)));
    if (large == rule->inputs[0] && size != DIM_DYN && !dim_known(fact_dim(small, axis)))
        return ORUN_OK;
    return rule_dim(rule, large, axis, dim_multiply(rule->symbols, fact_dim(small, axis), factor));
}

static orun_status relate(struct rule *rule, struct fact *deep, struct fact *wide) {
    struct blocks blocks;
    TRY(read_blocks(rule, &blocks));
    TRY(rule_rank(rule, deep, RANK));
    TRY(rule_rank(rule, wide, RANK));
    TRY(rule_same_dim(rule, deep, BATCH, wide, BATCH));
    TRY(state_multiple(rule, wide, deep, CHANNELS, blocks.size * blocks.size));
    TRY(state_multiple(rule, deep, wide, HEIGHT, blocks.size));
    return state_multiple(rule, deep, wide, WIDTH, blocks.size);
}

static orun_status infer_to_space(struct rule *rule) {
    return relate(rule, rule->inputs[0], rule->outputs[0]);
}

static orun_status infer_to_depth(struct rule *rule) {
    return relate(rule, rule->outputs[0], rule->inputs[0]);
}

/* Gives both the axes: batch, channel, row of blocks, row in a block, column of blocks, column in a block. */
static void split_axes(struct view *deep, struct view *wide, struct blocks blocks) {
    int64_t batch = wide->shape.dims[BATCH], channels = wide->shape.dims[CHANNELS], size = blocks.size;
    int64_t height = deep->shape.dims[HEIGHT], width = deep->shape.dims[WIDTH];
    view_reshape(wide, &(orun_shape){6, {batch, channels, height, size, width, size}}, wide);
    if (blocks.order == DCR) {
        view_reshape(deep, &(orun_shape){6, {batch, size, size, channels, height, width}}, deep);
        *deep = view_transpose(deep, (int[]){0, 3, 4, 1, 5, 2});
    } else {
        view_reshape(deep, &(orun_shape){6, {batch, channels, size, size, height, width}}, deep);
        *deep = view_transpose(deep, (int[]){0, 1, 4, 2, 5, 3});
    }
}

static orun_status lower(struct lowering *lower) {
    struct blocks blocks;
    TRY(read_blocks(lower->rule, &blocks));
    struct view x = *lower_input(lower, 0);
    struct view y = lower_new_in(lower, x.type, lower_shape(lower, 0), layout_of(&x)), to = y;
    if (x.shape.dims[CHANNELS] > y.shape.dims[CHANNELS])
        split_axes(&x, &to, blocks);
    else
        split_axes(&to, &x, blocks);
    lower_copy(lower, &to, &x);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

#define BLOCK_OP(op_name, rule)                                                                           \
    {                                                                                                     \
        .name = (op_name), .since = 1, .inputs = "T", .outputs = "T", .types = TYPES(CLASSIC_RULES('T')), \
        .attributes = "blocksize:int! mode:string", .infer = (rule), .lower = lower                       \
    }

const struct op op_depth_to_space = BLOCK_OP("DepthToSpace", infer_to_space);
const struct op op_space_to_depth = BLOCK_OP("SpaceToDepth", infer_to_depth);
