/* AffineGrid, which makes a grid for GridSample in two or three dimensions. */
#include "lower/lower.h"
#include "ops/image/affine_grid_kernel.h"

static orun_status infer(struct rule *rule) {
    struct fact *theta = rule->inputs[0], *size = rule->inputs[1], *grid = rule->outputs[0];
    TRY(rule_rank(rule, theta, 3));
    TRY(rule_rank(rule, size, 1));
    int64_t rank = dim_subtract(rule->symbols, fact_dim(size, 0), 2);
    if (!dim_known(rank))
        rank = fact_dim(theta, 1);
    if (!dim_known(rank))
        return ORUN_OK;
    if (rank != 2 && rank != 3)
        return RULE_FAIL(rule, "the grid would have %" PRId64 " dimensions, but must have 2 or 3", rank);
    TRY(rule_dim(rule, size, 0, rank + 2));
    TRY(rule_shape(rule, theta, &(orun_shape){3, {fact_element(size, 0), rank, rank + 1}}));
    TRY(rule_rank(rule, grid, rank + 2));
    TRY(rule_same_dim(rule, theta, 0, grid, 0));
    for (int axis = 1; axis <= rank; axis++)
        TRY(rule_dim(rule, grid, axis, fact_element(size, axis + 1)));
    rule->why_dyn = "its size is not constant";
    return rule_dim(rule, grid, -1, rank);
}

static orun_status lower(struct lowering *lower) {
    enum { ELEMENT_FLOPS = 32 };
    const orun_shape *shape = lower_shape(lower, 0);
    struct view theta = lower_dense(lower, lower_input(lower, 0), ORUN_FLOAT64);
    struct view grid = lower_new(lower, type_for_compute(lower_type(lower, 0)), shape);
    struct affine_grid_parameters parameters = {.rank = (uint8_t)(shape->rank - 2),
                                                .wide = grid.type == ORUN_FLOAT64};
    bool align_corners = attribute_int(lower->node, "align_corners", 0) != 0;
    for (int axis = 0; axis < parameters.rank; axis++) {
        /* The points lie evenly about 0, so a single one is in the middle. */
        int64_t size = shape->dims[parameters.rank - axis];
        double step = 2 / (double)max_i64(size - align_corners, 1);
        parameters.axes[axis] = (struct grid_axis){size, (double)(1 - size) * step / 2, step};
    }
    lower_step(lower, &(struct step_request){&affine_grid, PARAMETERS(parameters), .buffers = {&grid, &theta},
                                             .units = shape_product(shape, 0, parameters.rank),
                                             .flops = ELEMENT_FLOPS * (double)view_count(&grid)});
    lower_output(lower, 0, &grid);
    return ORUN_OK;
}

const struct op op_affine_grid = {
    .name = "AffineGrid",
    .since = 20,
    .inputs = "Tl",
    .outputs = "T",
    .types = TYPES({'T', FLOATS, 20}),
    .attributes = "align_corners:int",
    .deciding_inputs = INPUT(1),
    .infer = infer,
    .lower = lower,
};
