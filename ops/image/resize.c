/* Resize and Upsample: reads each opset's attributes and inputs into one description, and finds the shape. */
#include "ops/image/resize.h"

#include "ops/image/interpolate.h"
#include "ops/quantize/quantize.h"

#include <math.h>

extern const struct op op_upsample_1, op_upsample_7, op_upsample;

enum { ROI = 1, SCALES, SIZES };
enum policy { STRETCH, NOT_LARGER, NOT_SMALLER };

/* A node while it is read. Its lists have an item for each of `axes`. */
struct reading {
    struct rule *rule;
    struct resize *resize;
    int policy, count, axes[MAX_RANK];
};

/* Whether it has the region, sizes and transformations that came with opset 11. */
static bool is_general(const struct node *node) {
    return signature_letter(node->op->inputs, SIZES) != 0;
}

static orun_status read_attributes(struct reading *reading) {
    const struct node *node = reading->rule->node;
    struct resize *resize = reading->resize;
    orun_error *error = reading->rule->error;
    *resize = (struct resize){.transformation = ASYMMETRIC,
                              .rounding = ROUND_BY_SCALE,
                              .antialias = attribute_int(node, "antialias", 0) != 0,
                              .exclude_outside = attribute_int(node, "exclude_outside", 0) != 0,
                              .cubic_a = attribute_float(node, "cubic_coeff_a", -0.75F),
                              .extrapolation = attribute_float(node, "extrapolation_value", 0)};
    if (!is_general(node))
        return attribute_choice(node, "mode",
                                node->op == &op_upsample_1 ? "nearest bilinear" : "nearest linear",
                                &resize->mode, error);
    TRY(attribute_choice(node, "mode", "nearest linear cubic", &resize->mode, error));
    TRY(attribute_choice(node, "coordinate_transformation_mode",
                         "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric "
                         "tf_half_pixel_for_nn tf_crop_and_resize",
                         &resize->transformation, error));
    TRY(attribute_choice(node, "nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil",
                         &resize->rounding, error));
    return attribute_choice(node, "keep_aspect_ratio_policy", "stretch not_larger not_smaller",
                            &reading->policy, error);
}

/* Leaves the axes that are listed with an unknown size, and the others as they are. */
static orun_status read_axes(struct reading *reading, const struct ints *axes) {
    const orun_shape *shape = &reading->rule->inputs[0]->shape;
    unsigned set;
    TRY(rule_axes(reading->rule, axes, shape->rank, &set));
    for (int axis = 0; axis < shape->rank; axis++)
        reading->resize->axes[axis] =
            (struct resize_axis){shape->dims[axis], shape->dims[axis], {1, 1}, 0, 1};
    reading->count = axes->count ? axes->count : shape->rank;
    for (int i = 0; i < reading->count; i++) {
        TRY(rule_axis(reading->rule, axes->count ? axes->at[i] : i, shape->rank, &reading->axes[i]));
        reading->resize->axes[reading->axes[i]].to = DIM_DYN;
    }
    return ORUN_OK;
}

/* A float cannot hold 1/3 or 7/10, so take it for the simple fraction that rounds to it, if there is one. */
static struct ratio as_fraction(float scale) {
    enum { LARGEST_DENOMINATOR = 1024 };
    for (int denominator = 1; denominator <= LARGEST_DENOMINATOR; denominator++) {
        double numerator = floor((double)scale * denominator + 0.5);
        if ((float)(numerator / denominator) == scale)
            return (struct ratio){numerator, denominator};
    }
    return (struct ratio){scale, 1};
}

/* Rounds down. Dyn if it is too large. */
static int64_t whole_size(double size) {
    return size < 0x1p62 ? (int64_t)size : DIM_DYN;
}

static orun_status set_scale(struct reading *reading, int index, float scale) {
    struct rule *rule = reading->rule;
    const struct op *op = rule->node->op;
    bool only_grows = op == &op_upsample_1 || op == &op_upsample_7 || op == &op_upsample;
    if (!isfinite(scale) || scale <= 0 || (only_grows && scale < 1))
        return RULE_FAIL(rule, "a scale is %g, but must be finite and %s", scale,
                         only_grows ? "at least 1" : "above 0");
    struct resize_axis *axis = &reading->resize->axes[reading->axes[index]];
    axis->scale = as_fraction(scale);
    double numerator = axis->scale.numerator;
    if (numerator == floor(numerator))
        axis->to = dim_divide(rule->symbols, dim_multiply(rule->symbols, axis->from, whole_size(numerator)),
                              (int64_t)axis->scale.denominator);
    else if (dim_known(axis->from))
        axis->to = whole_size((double)axis->from * numerator);
    else
        rule->why_dyn = "its scale is not a simple fraction";
    return ORUN_OK;
}

/* `list` is NULL where the scales are attributes. */
static orun_status read_scales(struct reading *reading, struct fact *list) {
    struct rule *rule = reading->rule;
    const struct attribute *written = attribute_find(rule->node, "scales");
    const float planar[] = {1, 1, attribute_float(rule->node, "height_scale", 1),
                            attribute_float(rule->node, "width_scale", 1)};
    const float *scales = list ? list->data : written ? written->floats : planar;
    reading->resize->by_scales = true;
    TRY(rule_shape(rule, list, &(orun_shape){1, {reading->count}}));
    if (!scales)
        rule->why_dyn = "its scales are not constant";
    for (int i = 0; scales && i < reading->count; i++)
        TRY(set_scale(reading, i, scales[i]));
    return ORUN_OK;
}

static void keep_aspect_ratio(struct reading *reading) {
    struct ratio chosen = {0, 0};
    bool known = true;
    for (int i = 0; i < reading->count; i++) {
        const struct resize_axis *axis = &reading->resize->axes[reading->axes[i]];
        double excess =
            axis->scale.numerator * chosen.denominator - chosen.numerator * axis->scale.denominator;
        known &= dim_known(axis->from) && dim_known(axis->to);
        if (axis->from &&
            (chosen.denominator == 0 || (reading->policy == NOT_LARGER ? excess < 0 : excess > 0)))
            chosen = axis->scale;
    }
    for (int i = 0; i < reading->count; i++) {
        struct resize_axis *axis = &reading->resize->axes[reading->axes[i]];
        axis->scale = chosen;
        axis->to = !known       ? DIM_DYN
                   : axis->from ? whole_size((double)axis->from * chosen.numerator / chosen.denominator + 0.5)
                                : 0;
    }
    if (!known)
        reading->rule->why_dyn = "it keeps an aspect ratio that is not known";
}

static orun_status read_sizes(struct reading *reading, struct fact *list) {
    struct rule *rule = reading->rule;
    TRY(rule_shape(rule, list, &(orun_shape){1, {reading->count}}));
    for (int i = 0; i < reading->count; i++) {
        struct resize_axis *axis = &reading->resize->axes[reading->axes[i]];
        axis->to = fact_element(list, i);
        axis->scale = (struct ratio){(double)axis->to, (double)axis->from};
        if (axis->to == DIM_DYN)
            rule->why_dyn = "its sizes are not constant";
        if (dim_known(axis->to) && axis->to < 0)
            return RULE_FAIL(rule, "a size is %" PRId64 ", but must not be negative", axis->to);
    }
    if (reading->policy != STRETCH)
        keep_aspect_ratio(reading);
    return ORUN_OK;
}

/* NULL if it is left out or empty, which exporters write for the same thing. */
static struct fact *given_list(struct rule *rule, int index) {
    struct fact *list = rule_input(rule, index);
    return list && fact_count(list) != 0 ? list : NULL;
}

static orun_status read_region(struct reading *reading) {
    struct fact *roi = given_list(reading->rule, ROI);
    if (!roi || reading->resize->transformation != TF_CROP_AND_RESIZE)
        return ORUN_OK;
    if (fact_count(roi) > 0)
        TRY(rule_shape(reading->rule, roi, &(orun_shape){1, {2 * reading->count}}));
    for (int i = 0; roi->data && i < reading->count; i++) {
        reading->resize->axes[reading->axes[i]].start = fact_real(roi, i);
        reading->resize->axes[reading->axes[i]].end = fact_real(roi, reading->count + i);
    }
    return ORUN_OK;
}

/* Sets both to NULL for scales that are attributes, and neither while it is unknown which one is empty. */
static orun_status find_lists(struct rule *rule, struct fact **scales, struct fact **sizes) {
    *scales = is_general(rule->node) ? given_list(rule, SCALES) : rule_input(rule, 1);
    *sizes = given_list(rule, SIZES);
    if (is_general(rule->node) && !*scales && !*sizes)
        return RULE_FAIL(rule, "it needs either scales or sizes");
    if (!*scales || !*sizes)
        return ORUN_OK;
    bool has_scales = fact_count(*scales) > 0, has_sizes = fact_count(*sizes) > 0;
    if (has_scales && has_sizes)
        return RULE_FAIL(rule, "it has both scales and sizes, but takes only one of them");
    *scales = has_sizes ? NULL : *scales;
    *sizes = has_scales ? NULL : *sizes;
    return ORUN_OK;
}

/* The rank that a list with an item for each axis implies, or Dyn. */
static int64_t listed_rank(const struct node *node, const struct fact *list) {
    const struct attribute *scales = attribute_find(node, "scales");
    if (list)
        return fact_count(list) > 0 ? fact_count(list) : DIM_DYN;
    return scales ? (int64_t)scales->count : 4;
}

/* It fills in the axes only if the input's rank is known. */
static orun_status read_resize(struct rule *rule, struct resize *resize) {
    struct reading reading = {rule, resize, .policy = STRETCH};
    struct fact *x = rule->inputs[0], *scales, *sizes;
    struct ints axes;
    TRY(read_attributes(&reading));
    TRY(rule_ints(rule, "axes", -1, &axes));
    TRY(find_lists(rule, &scales, &sizes));
    if (!axes.count)
        TRY(rule_rank(rule, x, listed_rank(rule->node, sizes ? sizes : scales)));
    TRY(rule_ranks(rule, x, rule->outputs[0], 0));
    if (!fact_has_rank(x))
        return ORUN_OK;
    TRY(read_axes(&reading, &axes));
    if (scales && sizes) {
        rule->why_dyn = "it is not known whether it has scales or sizes";
        return ORUN_OK;
    }
    TRY(sizes ? read_sizes(&reading, sizes) : read_scales(&reading, scales));
    return is_general(rule->node) ? read_region(&reading) : ORUN_OK;
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    struct resize resize;
    TRY(read_resize(rule, &resize));
    if (resize.mode != RESIZE_NEAREST)
        TRY(rule_interpolates(rule, x));
    for (int i = 0; i < x->shape.rank; i++) {
        const struct resize_axis *axis = &resize.axes[i];
        if (axis->from == 0 && dim_known(axis->to) && axis->to > 0)
            return RULE_FAIL(rule, "axis %d is empty, so it cannot be resized to %" PRId64, i, axis->to);
        TRY(rule_dim(rule, y, i, axis->to));
    }
    return ORUN_OK;
}

static orun_status lower(struct lowering *lower) {
    struct resize resize;
    TRY(read_resize(lower->rule, &resize));
    return lower_resize(lower, &resize);
}

static orun_status lower_quantized(struct lowering *lower) {
    struct resize resize;
    TRY(read_resize(lower->rule, &resize));
    return lower_quantized_resize(lower, &resize);
}

#define RESIZING .outputs = "T", .infer = infer, .lower = lower

const struct op op_upsample_1 = {
    .name = "Upsample",
    .since = 1,
    .until = 7,
    .inputs = "T",
    .types = TYPES({'T', IEEE_FLOATS | INDEX_TYPES | TYPE(BOOL), 1}),
    .attributes = "height_scale:float! mode:string width_scale:float!",
    RESIZING,
};

const struct op op_upsample_7 = {
    .name = "Upsample",
    .since = 7,
    .until = 9,
    .inputs = "T",
    .types = TYPES({'T', CLASSIC_TYPES, 7}),
    .attributes = "mode:string scales:floats!",
    RESIZING,
};

const struct op op_upsample = {
    .name = "Upsample",
    .since = 9,
    .inputs = "Tf",
    .types = TYPES({'T', CLASSIC_TYPES, 9}),
    .attributes = "mode:string",
    .deciding_inputs = INPUT(1),
    RESIZING,
};

const struct op op_resize_10 = {
    .name = "Resize",
    .since = 10,
    .until = 11,
    .inputs = "Tf",
    .types = TYPES({'T', CLASSIC_TYPES, 10}),
    .attributes = "mode:string",
    .deciding_inputs = INPUT(1),
    RESIZING,
};

#define GENERAL_ATTRIBUTES                                                                       \
    "antialias:int axes:ints coordinate_transformation_mode:string cubic_coeff_a:float "         \
    "exclude_outside:int extrapolation_value:float keep_aspect_ratio_policy:string mode:string " \
    "nearest_mode:string"

const struct op op_resize = {
    .name = "Resize",
    .since = 11,
    .inputs = "TR?f?l?",
    .types = TYPES(CLASSIC_RULES('T'), {'R', IEEE_FLOATS, 11}),
    .attributes = GENERAL_ATTRIBUTES,
    .deciding_inputs = INPUT(ROI) | INPUT(SCALES) | INPUT(SIZES),
    RESIZING,
};

/* What rewrites make of one between DequantizeLinear and QuantizeLinear. */
const struct op op_quantized_resize = {
    .domain = INTERNAL_DOMAIN,
    .name = "QuantizedResize",
    .since = 1,
    .inputs = "XR?f?l?",
    .outputs = "Y",
    .types = TYPES({'X', BYTE_INTEGERS, 1}, {'Y', TYPE(UINT8), 1}, {'R', IEEE_FLOATS, 1}),
    .attributes = GENERAL_ATTRIBUTES " " RECODING_ATTRIBUTE,
    .deciding_inputs = INPUT(SCALES) | INPUT(SIZES),
    .infer = infer,
    .lower = lower_quantized,
};
