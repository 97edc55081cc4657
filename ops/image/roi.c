/* RoiAlign and MaxRoiPool. */
#include "lower/lower.h"
#include "ops/image/roi_kernel.h"

/* The work grows with its square, whatever the size of the tensors. */
enum { LARGEST_SAMPLING_RATIO = 256 };

/* A region is `columns` numbers. */
static orun_status infer_bins(struct rule *rule, int columns, int64_t height, int64_t width) {
    struct fact *x = rule->inputs[0], *regions = rule->inputs[1], *y = rule->outputs[0];
    if (height < 1 || width < 1)
        return RULE_FAIL(rule, "a region would have %" PRId64 " by %" PRId64 " bins, but needs at least one",
                         height, width);
    TRY(rule_rank(rule, x, 4));
    TRY(rule_shape(rule, regions, &(orun_shape){2, {DIM_DYN, columns}}));
    TRY(rule_shape(rule, y, &(orun_shape){4, {DIM_DYN, DIM_DYN, height, width}}));
    TRY(rule_same_dim(rule, regions, 0, y, 0));
    return rule_same_dim(rule, x, 1, y, 1);
}

static orun_status read_alignment(struct rule *rule, struct roi_parameters *parameters) {
    const struct node *node = rule->node;
    int mode, transformation;
    TRY(attribute_choice(node, "mode", "avg max", &mode, rule->error));
    /* The default changed when the attribute came. */
    TRY(attribute_choice(node, "coordinate_transformation_mode",
                         node->opset < 16 ? "output_half_pixel" : "half_pixel output_half_pixel",
                         &transformation, rule->error));
    *parameters = (struct roi_parameters){.samples = attribute_int(node, "sampling_ratio", 0),
                                          .half_pixel = node->opset >= 16 && transformation == 0,
                                          .takes_largest = mode == 1};
    if (parameters->samples < 0 || parameters->samples > LARGEST_SAMPLING_RATIO)
        return RULE_FAIL(rule, "sampling_ratio is %" PRId64 ", but must be from 0 to %d", parameters->samples,
                         LARGEST_SAMPLING_RATIO);
    return ORUN_OK;
}

static orun_status infer_align(struct rule *rule) {
    struct roi_parameters parameters;
    TRY(read_alignment(rule, &parameters));
    TRY(rule_rank(rule, rule->inputs[1], 2));
    TRY(rule_rank(rule, rule->inputs[2], 1));
    TRY(rule_same_dim(rule, rule->inputs[1], 0, rule->inputs[2], 0));
    return infer_bins(rule, 4, attribute_int(rule->node, "output_height", 1),
                      attribute_int(rule->node, "output_width", 1));
}

static orun_status infer_max_pool(struct rule *rule) {
    const struct attribute *shape = attribute_find(rule->node, "pooled_shape");
    if (shape->count != 2)
        return RULE_FAIL(rule, "pooled_shape has %zu items, but must have 2", shape->count);
    return infer_bins(rule, 5, shape->ints[0], shape->ints[1]);
}

/* `images` is NULL for MaxRoiPool. */
static orun_status lower_bins(struct lowering *lower, struct roi_parameters parameters,
                              const struct view *images) {
    enum { ELEMENT_FLOPS = 100 };
    const struct view *input = lower_input(lower, 0);
    if (!view_count(input))
        return LOWER_FAIL(lower, "the image is empty, so it has no regions");
    orun_type type = type_for_compute(input->type);
    struct view x = lower_in_layout(lower, input, type, layout_channels_last(4));
    struct view regions = lower_dense(lower, lower_input(lower, 1), ORUN_FLOAT64);
    struct view y = lower_new_in(lower, type, lower_shape(lower, 0), layout_channels_last(4));
    parameters.images = x.shape.dims[0];
    parameters.channels = x.shape.dims[1];
    for (int axis = 0; axis < 2; axis++) {
        parameters.sizes[axis] = x.shape.dims[2 + axis];
        parameters.bins[axis] = y.shape.dims[2 + axis];
    }
    parameters.scale = attribute_float(lower->node, "spatial_scale", 1);
    parameters.wide = type == ORUN_FLOAT64;
    lower_step(lower, &(struct step_request){images ? &roi_align : &roi_max_pool, PARAMETERS(parameters),
                                             .buffers = {&y, &x, &regions, images}, .units = y.shape.dims[0],
                                             .flops = ELEMENT_FLOPS * (double)view_count(&y)});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status lower_align(struct lowering *lower) {
    struct roi_parameters parameters;
    TRY(read_alignment(lower->rule, &parameters));
    struct view images = lower_dense(lower, lower_input(lower, 2), ORUN_INT64);
    return lower_bins(lower, parameters, &images);
}

static orun_status lower_max_pool(struct lowering *lower) {
    return lower_bins(lower, (struct roi_parameters){0}, NULL);
}

const struct op op_roi_align = {
    .name = "RoiAlign",
    .since = 10,
    .inputs = "TTl",
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 22)),
    .attributes = "coordinate_transformation_mode:string mode:string output_height:int output_width:int "
                  "sampling_ratio:int spatial_scale:float",
    .infer = infer_align,
    .lower = lower_align,
};

const struct op op_max_roi_pool = {
    .name = "MaxRoiPool",
    .since = 1,
    .inputs = "TT",
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 22)),
    .attributes = "pooled_shape:ints! spatial_scale:float",
    .infer = infer_max_pool,
    .lower = lower_max_pool,
};
