/* Col2Im. */
#include "ops/window/blocks.h"

enum { COLUMNS, IMAGE_SHAPE, BLOCK_SHAPE };

/* A fact of [?, ?, sizes...], of unknown rank while the length of the list is. */
static orun_status read_sizes(struct rule *rule, int input, struct fact *fact) {
    struct ints sizes;
    *fact = fact_dyn();
    TRY(rule_rank(rule, rule->inputs[input], 1));
    TRY(rule_ints(rule, NULL, input, &sizes));
    if (!sizes.count || sizes.count > MAX_SPATIAL)
        return RULE_FAIL(rule, "input %d has %d sizes, but must have from 1 to %d", input, sizes.count,
                         MAX_SPATIAL);
    TRY(rule_rank(rule, fact, sizes.count < 0 ? DIM_DYN : 2 + sizes.count));
    for (int i = 0; i < sizes.count; i++) {
        if (dim_known(sizes.at[i]) && (sizes.at[i] < 0 || sizes.at[i] > INT32_MAX))
            return RULE_FAIL(rule, "input %d holds %" PRId64 ", which is not a size", input, sizes.at[i]);
        fact->shape.dims[2 + i] = sizes.at[i];
    }
    return ORUN_OK;
}

static orun_status read_col2im(struct rule *rule, struct window *window) {
    struct fact *columns = rule->inputs[COLUMNS], *y = rule->outputs[0], image, block, grid = fact_dyn();
    if (columns->type == ORUN_STRING)
        return RULE_FAIL(rule, "strings cannot be added up");
    TRY(rule_rank(rule, columns, 3));
    TRY(read_sizes(rule, IMAGE_SHAPE, &image));
    TRY(read_sizes(rule, BLOCK_SHAPE, &block));
    TRY(rule_same_shape(rule, rule->inputs[IMAGE_SHAPE], rule->inputs[BLOCK_SHAPE]));
    TRY(rule_shape(rule, y, &image.shape));
    TRY(window_infer(rule, y, &block, &grid, window));
    TRY(rule_blocks_fit(rule, window));
    TRY(rule_same_dim(rule, columns, 0, y, 0));
    if (window->rank < 0)
        return ORUN_OK;
    int64_t taps = dim_product(rule->symbols, &block.shape, 2, block.shape.rank);
    int64_t count = dim_product(rule->symbols, &grid.shape, 2, grid.shape.rank);
    if (!rule->symbols && (taps == DIM_DYN || count == DIM_DYN))
        return RULE_FAIL(rule, "the blocks are too large or too many to count");
    TRY(rule_dim(rule, y, 1, dim_divide(rule->symbols, fact_dim(columns, 1), taps)));
    if (dim_known(fact_dim(y, 1)))
        TRY(rule_dim(rule, columns, 1, dim_multiply(rule->symbols, fact_dim(y, 1), taps)));
    return rule_dim(rule, columns, 2, count);
}

static orun_status infer(struct rule *rule) {
    struct window window;
    return read_col2im(rule, &window);
}

/* A dense view in another shape, with a last axis for the one or two real numbers in an element. */
static struct view in_components(const struct view *dense, orun_shape shape) {
    int64_t components = type_in(dense->type, COMPLEXES) ? 2 : 1;
    orun_type real = dense->type == ORUN_COMPLEX64 ? ORUN_FLOAT32 : ORUN_FLOAT64;
    shape.dims[shape.rank++] = components;
    struct view view = {
        components == 2 ? real : dense->type, dense->buffer, dense->offset * components, shape, {0}};
    view_lay_out(&view, layout_row_major());
    return view;
}

static bool tiles_image(const struct window *window) {
    for (const struct window_axis *axis = window->axes; axis < window->axes + window->rank; axis++)
        if (axis->stride != axis->kernel || axis->dilation > 1 || axis->before ||
            axis->input != axis->output * axis->kernel)
            return false;
    return 2 + 2 * window->rank <= MAX_RANK;
}

/* Such blocks need only be put in their places. */
static struct view lay_tiles(struct lowering *lower, const struct window *window) {
    enum { LONG_TAPS = 4, SHORT_ROW = 16 };
    orun_shape shape = *lower_shape(lower, 0);
    int order[MAX_RANK] = {0, 1};
    shape.rank += window->rank;
    for (int i = 0; i < window->rank; i++) {
        shape.dims[order[3 + 2 * i] = 2 + i] = window->axes[i].kernel;
        shape.dims[order[2 + 2 * i] = 2 + window->rank + i] = window->axes[i].output;
    }
    struct view tiles = lower_reshape(lower, lower_input(lower, COLUMNS), &shape);
    tiles = view_transpose(&tiles, order);
    if (window->rank == 2 && window->axes[1].kernel >= LONG_TAPS && window->axes[1].output < SHORT_ROW) {
        /* Transposing all the rows of blocks at once fills the vectors better. */
        tiles = view_swap_axes(&tiles, 2, 3);
        tiles = lower_dense(lower, &tiles, tiles.type);
        tiles = view_swap_axes(&tiles, 2, 3);
    }
    return lower_reshape(lower, &tiles, lower_shape(lower, 0));
}

/* Each channel is a group of its own, so that the input is read as it lies. */
static struct view add_blocks(struct lowering *lower, const struct window *window) {
    const orun_shape *shape = lower_shape(lower, 0);
    orun_type type = lower_type(lower, 0);
    type = type_in(type, COMPLEXES) ? type : type_for_compute(type);
    struct view columns = lower_dense(lower, lower_input(lower, COLUMNS), type),
                y = lower_new(lower, type, shape);
    struct blocks blocks = {
        window, .image = in_components(&y, y.shape),
        .firsts = in_components(&columns, window_output_shape(window, shape->dims[0], shape->dims[1]))};
    blocks_lay_out_taps(&blocks, blocks.firsts.strides[1]);
    blocks.firsts.strides[0] *= columns.shape.dims[1] / shape->dims[1];
    blocks.firsts.strides[1] *= columns.shape.dims[1] / shape->dims[1];
    lower_blocks(lower, &blocks);
    return y;
}

static orun_status lower(struct lowering *lower) {
    struct window window;
    TRY(read_col2im(lower->rule, &window));
    struct view y = tiles_image(&window) ? lay_tiles(lower, &window) : add_blocks(lower, &window);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_col2im = {
    .name = "Col2Im",
    .since = 18,
    .inputs = "Tll",
    .outputs = "T",
    .types = TYPES(CLASSIC_RULES('T')),
    .attributes = "dilations:ints pads:ints strides:ints",
    .deciding_inputs = INPUT(IMAGE_SHAPE) | INPUT(BLOCK_SHAPE),
    .infer = infer,
    .lower = lower,
};
