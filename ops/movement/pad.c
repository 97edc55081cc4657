/* Pad and CenterCropPad. */
#include "ops/movement/padding.h"

enum { DATA, PADS, VALUE, AXES };

/* For each of `rank` axes, its place in a list of axes, or -1. A list that is not given has them all. */
static orun_status find_places(struct rule *rule, const struct ints *axes, int rank, int *places) {
    unsigned listed;
    TRY(rule_axes(rule, axes, rank, &listed));
    for (int axis = 0; axis < rank; axis++)
        places[axis] = axes->given ? -1 : axis;
    for (int i = 0; i < axes->count; i++)
        places[axes->at[i] + (axes->at[i] < 0 ? rank : 0)] = i;
    return ORUN_OK;
}

/* The amounts are dimensions. The rank of the data must be known. */
static orun_status read_amounts(struct rule *rule, int64_t *front, int64_t *back) {
    int rank = rule->inputs[DATA]->shape.rank, places[MAX_RANK];
    struct ints pads, axes;
    TRY(rule_ints(rule, rule->node->opset < 2 ? "paddings" : "pads", PADS, &pads));
    TRY(rule_ints(rule, NULL, AXES, &axes));
    int count = axes.given ? axes.count : rank;
    if (!pads.given)
        return RULE_FAIL(rule, "the pads are missing");
    if (pads.count >= 0 && count >= 0 && pads.count != 2 * count)
        return RULE_FAIL(rule, "there are %d pads, but %d axes take %d", pads.count, count, 2 * count);
    if (axes.known)
        TRY(find_places(rule, &axes, rank, places));
    for (int axis = 0; axis < rank; axis++) {
        bool untouched = axes.known && places[axis] < 0, listed = axes.known && pads.count >= 0;
        front[axis] = untouched ? 0 : listed ? pads.at[places[axis]] : DIM_DYN;
        back[axis] = untouched ? 0 : listed ? pads.at[places[axis] + count] : DIM_DYN;
    }
    return ORUN_OK;
}

static orun_status read_mode(struct rule *rule, enum pad_mode *mode) {
    int choice = 0;
    TRY(attribute_choice(rule->node, "mode", "constant reflect edge wrap", &choice, rule->error));
    *mode = (enum pad_mode)choice;
    return ORUN_OK;
}

/* Some exporters write an empty tensor for a value that is left out. */
static bool has_value(const struct rule *rule) {
    return rule_input(rule, VALUE) && fact_count(rule->inputs[VALUE]) != 0;
}

static orun_status check_something_is_left(struct rule *rule, const int64_t *front, const int64_t *back) {
    const struct fact *x = rule->inputs[DATA];
    for (int axis = 0; fact_count(rule->outputs[0]) > 0 && axis < x->shape.rank; axis++) {
        int64_t left = dim_add(rule->symbols, x->shape.dims[axis], dim_min(rule->symbols, front[axis], 0));
        if (dim_at_most(rule->symbols, dim_add(rule->symbols, left, dim_min(rule->symbols, back[axis], 0)),
                        0))
            return RULE_FAIL(rule, "mode '%s' repeats elements, but none is left along axis %d",
                             attribute_string(rule->node, "mode", ""), axis);
    }
    return ORUN_OK;
}

static orun_status infer_pad(struct rule *rule) {
    struct fact *x = rule->inputs[DATA], *y = rule->outputs[0], *pads = rule_input(rule, PADS);
    enum pad_mode mode;
    TRY(read_mode(rule, &mode));
    if (has_value(rule))
        TRY(rule_single(rule, rule->inputs[VALUE]));
    if (!fact_has_rank(x) && pads && !rule_input(rule, AXES) && fact_count(pads) >= 0)
        TRY(rule_rank(rule, x, fact_count(pads) / 2));
    TRY(rule_ranks(rule, x, y, 0));
    if (!fact_has_rank(x))
        return ORUN_OK;
    int64_t front[MAX_RANK], back[MAX_RANK];
    TRY(read_amounts(rule, front, back));
    for (int axis = 0; axis < x->shape.rank; axis++) {
        int64_t added = dim_add(rule->symbols, front[axis], back[axis]);
        TRY(rule_dim(rule, y, axis, dim_add(rule->symbols, x->shape.dims[axis], added)));
        TRY(rule_dim(rule, x, axis, dim_subtract(rule->symbols, y->shape.dims[axis], added)));
    }
    return mode == PAD_CONSTANT ? ORUN_OK : check_something_is_left(rule, front, back);
}

/* All but the fill. */
static orun_status read_padding(struct rule *rule, struct padding *padding) {
    int64_t back[MAX_RANK];
    TRY(read_mode(rule, &padding->mode));
    return read_amounts(rule, padding->front, back);
}

static orun_status lower_pad(struct lowering *lower) {
    const struct view *x = lower_input(lower, DATA);
    struct padding padding;
    TRY(read_padding(lower->rule, &padding));
    if (has_value(lower->rule))
        padding.fill = *lower_input(lower, VALUE);
    else if (attribute_find(lower->node, "value"))
        padding.fill = lower_scalar(lower, x->type, attribute_float(lower->node, "value", 0));
    else
        lower_table(lower, x->type, &(orun_shape){0}, &padding.fill);
    lower_padded(lower, x, &padding);
    return ORUN_OK;
}

static orun_status run_pad(struct host *host) {
    static const uint64_t zero[2];
    struct copier copier = {.host = host};
    struct view x = copier_view(&copier, host_input(host, DATA)), y;
    struct padding padding;
    TRY(copier_output(&copier, &y));
    TRY(read_padding(host->rule, &padding));
    const void *fill = has_value(host->rule) ? host_input(host, VALUE)->data : zero;
    padding.fill = copier_view(&copier, &(orun_value){.type = x.type, .data = fill});
    pad_into(&copier, &y, &x, &padding);
    return ORUN_OK;
}

static orun_status infer_center_crop_pad(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    struct ints sizes, axes;
    TRY(rule_ints(rule, NULL, 1, &sizes));
    TRY(rule_ints(rule, "axes", -1, &axes));
    if (!axes.given && sizes.count >= 0)
        TRY(rule_rank(rule, x, sizes.count));
    if (axes.given && sizes.count >= 0 && sizes.count != axes.count)
        return RULE_FAIL(rule, "there are %d sizes for %d axes", sizes.count, axes.count);
    TRY(rule_ranks(rule, x, y, 0));
    if (!fact_has_rank(x))
        return ORUN_OK;
    int rank = x->shape.rank, places[MAX_RANK];
    TRY(find_places(rule, &axes, rank, places));
    for (int axis = 0; axis < rank; axis++) {
        if (places[axis] < 0)
            TRY(rule_same_dim(rule, x, axis, y, axis));
        else if (sizes.count >= 0)
            TRY(rule_dim(rule, y, axis, sizes.at[places[axis]]));
    }
    return ORUN_OK;
}

static orun_status lower_center_crop_pad(struct lowering *lower) {
    const struct view *x = lower_input(lower, 0);
    struct padding padding = {.mode = PAD_CONSTANT};
    for (int axis = 0; axis < x->shape.rank; axis++)
        padding.front[axis] = (lower_shape(lower, 0)->dims[axis] - x->shape.dims[axis]) / 2;
    lower_table(lower, x->type, &(orun_shape){0}, &padding.fill);
    lower_padded(lower, x, &padding);
    return ORUN_OK;
}

const struct op op_pad_1 = {
    .name = "Pad",
    .since = 1,
    .until = 11,
    .inputs = "T",
    .outputs = "T",
    .types = TYPES({'T', IEEE_FLOATS, 1}),
    .attributes = "mode:string paddings:ints pads:ints value:float",
    .infer = infer_pad,
    .lower = lower_pad,
};

const struct op op_pad = {
    .name = "Pad",
    .since = 11,
    .inputs = "TlT?I?",
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 13), {'T', INTEGERS, 11}, {'T', CLASSIC_TYPES, 13}, NARROW_RULES('T', 21),
                   {'I', INDEX_TYPES, 18}),
    .attributes = "mode:string",
    .deciding_inputs = INPUT(PADS) | INPUT(AXES),
    .flags = OP_SLIDING,
    .infer = infer_pad,
    .lower = lower_pad,
    .run = run_pad,
};

const struct op op_center_crop_pad = {
    .name = "CenterCropPad",
    .since = 18,
    .inputs = "TI",
    .outputs = "T",
    .types = TYPES(CLASSIC_RULES('T'), {'I', INDEX_TYPES, 18}),
    .attributes = "axes:ints",
    .deciding_inputs = INPUT(1),
    .infer = infer_center_crop_pad,
    .lower = lower_center_crop_pad,
};
