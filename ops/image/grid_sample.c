/* GridSample, for images of any rank. */
#include "ops/image/grid_sample_kernel.h"
#include "ops/image/interpolate.h"

static orun_status read_modes(struct rule *rule, int *mode, int *padding) {
    const char *modes = rule->node->opset < 20 ? "bilinear nearest bicubic" : "linear nearest cubic";
    TRY(attribute_choice(rule->node, "mode", modes, mode, rule->error));
    return attribute_choice(rule->node, "padding_mode", "zeros border reflection", padding, rule->error);
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0], *grid = rule->inputs[1], *y = rule->outputs[0];
    int mode, padding;
    TRY(read_modes(rule, &mode, &padding));
    if (mode != GRID_NEAREST)
        TRY(rule_interpolates(rule, x));
    if (rule->node->opset < 20)
        TRY(rule_rank(rule, x, 4));
    TRY(rule_ranks(rule, x, y, 0));
    TRY(rule_ranks(rule, y, grid, 0));
    TRY(rule_ranks(rule, x, y, 0));
    if (!fact_has_rank(x))
        return ORUN_OK;
    int rank = x->shape.rank - 2;
    TRY(rule_min_rank(rule, x, 3));
    TRY(rule_dim(rule, grid, -1, rank));
    TRY(rule_same_dim(rule, x, 0, grid, 0));
    TRY(rule_same_dims(rule, x, 0, y, 0, 2));
    return rule_same_dims(rule, grid, 1, y, 2, rank);
}

static orun_status lower(struct lowering *lower) {
    enum { POINT_FLOPS = 500, ELEMENT_FLOPS = 8 };
    const struct view *input = lower_input(lower, 0), *points = lower_input(lower, 1);
    const orun_shape *shape = lower_shape(lower, 0);
    int mode, padding;
    TRY(read_modes(lower->rule, &mode, &padding));
    if (!view_count(input))
        return LOWER_FAIL(lower, "the image is empty, so it cannot be sampled");
    struct layout layout = layout_channels_last(shape->rank);
    orun_type type = mode == GRID_NEAREST ? input->type : interpolated_type(input->type);
    struct view x = lower_in_layout(lower, input, type, layout), y = lower_new_in(lower, type, shape, layout);
    struct view grid = lower_dense(lower, points, type_for_compute(points->type));
    struct grid_sample_parameters parameters = {
        .points = shape_product(shape, 2, shape->rank),
        .pixel_bytes = x.shape.dims[1] * (int64_t)orun_type_size(type),
        .rank = (uint8_t)(shape->rank - 2),
        .mode = (uint8_t)mode,
        .padding = (uint8_t)padding,
        .align_corners = attribute_int(lower->node, "align_corners", 0) != 0,
        .wide = component_type(type) == ORUN_FLOAT64,
        .wide_grid = grid.type == ORUN_FLOAT64};
    for (int axis = 0; axis < parameters.rank; axis++)
        parameters.sizes[axis] = input->shape.dims[shape->rank - 1 - axis];
    int64_t units = shape->dims[0] * parameters.points;
    lower_step(lower, &(struct step_request){
                          &grid_sample, PARAMETERS(parameters), .buffers = {&y, &x, &grid}, .units = units,
                          .flops = POINT_FLOPS * (double)units + ELEMENT_FLOPS * (double)view_count(&y)});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_grid_sample = {
    .name = "GridSample",
    .since = 16,
    .inputs = "TG",
    .outputs = "T",
    .types = TYPES({'T', CLASSIC_TYPES, 16}, {'T', TYPE(BFLOAT16), 22}, FLOAT_RULES('G', 22)),
    .attributes = "align_corners:int mode:string padding_mode:string",
    .infer = infer,
    .lower = lower,
};
