/* DFT, and STFT, which is a DFT of overlapping frames. */
#include "kernels/clamp_size.h"
#include "ops/signal/fourier_kernel.h"
#include "ops/signal/signal.h"

#include <math.h>

struct transform {
    int axis;
    int64_t length;
    bool inverse;
};

static struct signal signal_of(const struct view *view, int axis) {
    int last = view->shape.rank - 1;
    return (struct signal){view->shape.dims[axis], view->strides[axis], view->shape.dims[last],
                           view->strides[last]};
}

/* The first number of each signal. */
static struct view signal_starts(const struct view *view, int axis) {
    struct view reals = view_select(view, view->shape.rank - 1, 0);
    return view_select(&reals, axis, 0);
}

static struct view make_table(struct lowering *lower, const struct fourier_parameters *p) {
    struct view view;
    int64_t size = fft_table_size(p->fft), roots = p->fft.length < p->length ? p->fft.length + 1 : 0;
    pair *table = lower_table(lower, ORUN_COMPLEX128, &(orun_shape){1, {size + roots}}, &view);
    struct view unused; /* so the plan does not keep it */
    pair *work = lower_table(lower, ORUN_COMPLEX128, &(orun_shape){2, {2, p->fft.padded}}, &unused);
    if (!table || !work)
        return view;
    fft_fill_table(p->fft, table, work);
    for (int64_t k = 0; k < roots; k++)
        table[size + k] = root_of_unity(k, p->length);
    return view;
}

/* `x` has its compute type. */
static orun_status lower_transform(struct lowering *lower, const struct view *x, const struct view *window,
                                   struct transform transform) {
    enum { FLOPS_PER_LEVEL = 16 };
    if (transform.length > INT32_MAX)
        return LOWER_UNSUPPORTED(lower, "a transform may have at most %" PRId32 " points", INT32_MAX);
    struct view y = lower_new(lower, x->type, lower_shape(lower, 0));
    struct fourier_parameters p = {x->type == ORUN_FLOAT64, transform.inverse, transform.length,
                                   .y = signal_of(&y, transform.axis), .x = signal_of(x, transform.axis)};
    bool real = p.x.components == 1 || p.y.components == 1;
    p.fft = fft_plan(real && p.length % 2 == 0 ? p.length / 2 : p.length);
    struct view table = make_table(lower, &p), to = signal_starts(&y, transform.axis),
                from = signal_starts(x, transform.axis);
    loop_over(&p.loop, (const struct view *[]){&to, &from}, 2);
    double points = (double)view_count(&to) * (double)p.fft.padded;
    lower_step(lower,
               &(struct step_request){&fourier, PARAMETERS(p), .buffers = {&y, x, window, &table},
                                      .units = view_count(&to),
                                      .scratch_bytes = clamp_size(2 * p.fft.padded * sizeof(pair)),
                                      .flops = FLOPS_PER_LEVEL * points * log2(4 * (double)p.fft.padded)});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status rule_components(struct rule *rule, const struct fact *x) {
    int64_t components = fact_dim(x, -1);
    if (dim_known(components) && components != 1 && components != 2)
        return RULE_FAIL(rule,
                         "the last axis is %" PRId64 ", but must be 1 for real numbers or 2 for complex ones",
                         components);
    return ORUN_OK;
}

enum { DFT_INPUT, DFT_LENGTH, DFT_AXIS };

static orun_status read_axis(struct rule *rule, int rank, int *normal) {
    struct fact *given = rule_input(rule, DFT_AXIS);
    TRY(rule_single(rule, given));
    int64_t axis =
        given ? fact_element(given, 0) : attribute_int(rule->node, "axis", rule->node->opset < 20 ? 1 : -2);
    *normal = -1;
    if (given && !dim_known(axis))
        return ORUN_OK;
    TRY(rule_axis(rule, axis, rank, normal));
    return *normal < rank - 1
               ? ORUN_OK
               : RULE_FAIL(rule, "'axis' is %" PRId64 ", which holds the parts of a number", axis);
}

static orun_status read_dft(struct rule *rule, struct transform *transform) {
    struct fact *x = rule->inputs[DFT_INPUT], *y = rule->outputs[0];
    bool onesided = attribute_int(rule->node, "onesided", 0),
         inverse = attribute_int(rule->node, "inverse", 0);
    TRY(rule_ranks(rule, x, y, 0));
    TRY(rule_min_rank(rule, x, 2));
    if (!fact_has_rank(x))
        return ORUN_OK;
    TRY(rule_components(rule, x));
    TRY(rule_dim(rule, y, -1, onesided && inverse ? 1 : 2));
    int axis;
    TRY(read_axis(rule, x->shape.rank, &axis));
    bool resizes = onesided || rule_input(rule, DFT_LENGTH);
    if (axis < 0)
        return resizes ? ORUN_OK : rule_same_dims(rule, x, 0, y, 0, x->shape.rank - 1);
    TRY(rule_same_dims(rule, x, 0, y, 0, axis));
    TRY(rule_same_dims(rule, x, axis + 1, y, axis + 1, x->shape.rank - axis - 2));
    int64_t length = fact_dim(x, axis);
    if (onesided && inverse)
        length = dim_multiply(rule->symbols, dim_subtract(rule->symbols, length, 1), 2);
    TRY(read_count(rule, DFT_LENGTH, "dft_length", 1, &length));
    if (onesided && !inverse && length == 0)
        return RULE_FAIL(rule, "the signal is empty, so its spectrum has no first bin");
    *transform = (struct transform){axis, length, inverse};
    return rule_dim(rule, y, axis, onesided && !inverse ? one_side(rule->symbols, length) : length);
}

static orun_status infer_dft(struct rule *rule) {
    struct transform transform;
    return read_dft(rule, &transform);
}

static orun_status lower_dft(struct lowering *lower) {
    struct transform transform = {0};
    TRY(read_dft(lower->rule, &transform));
    struct view x =
        lower_as_type(lower, lower_input(lower, DFT_INPUT), type_for_compute(lower_type(lower, 0)));
    return lower_transform(lower, &x, NULL, transform);
}

#define DFT                                                                                   \
    .name = "DFT", .outputs = "T", .types = TYPES({'T', FLOATS, 17}, {'I', INDEX_TYPES, 17}), \
    .deciding_inputs = INPUT(DFT_LENGTH) | INPUT(DFT_AXIS), .infer = infer_dft, .lower = lower_dft

const struct op op_dft_17 = {
    DFT, .since = 17, .until = 20, .inputs = "TI?", .attributes = "axis:int inverse:int onesided:int",
};

const struct op op_dft = {
    DFT,
    .since = 20,
    .inputs = "TI?l?",
    .attributes = "inverse:int onesided:int",
};

enum { SIGNAL, FRAME_STEP, WINDOW, FRAME_LENGTH };

static orun_status read_stft(struct rule *rule, int64_t *length, int64_t *step) {
    struct fact *x = rule->inputs[SIGNAL], *window = rule_input(rule, WINDOW), *y = rule->outputs[0];
    TRY(rule_rank(rule, x, 3));
    TRY(rule_components(rule, x));
    TRY(rule_rank(rule, window, 1));
    *length = window ? fact_dim(window, 0) : fact_dim(x, 1);
    TRY(read_count(rule, FRAME_STEP, "frame_step", 1, step));
    TRY(read_count(rule, FRAME_LENGTH, "frame_length", 1, length));
    TRY(rule_dim(rule, window, 0, *length));
    *length = window ? fact_dim(window, 0) : *length;
    int64_t travel = dim_subtract(rule->symbols, fact_dim(x, 1), *length);
    if (*length == 0 || (dim_known(travel) && travel < 0))
        return RULE_FAIL(rule, "a frame has %s samples, but must have from 1 to the %s of the signal",
                         dim_text(rule->symbols, *length).chars,
                         dim_text(rule->symbols, fact_dim(x, 1)).chars);
    int64_t frames = dim_add(rule->symbols, dim_divide(rule->symbols, travel, *step), 1);
    int64_t bins = attribute_int(rule->node, "onesided", 1) ? one_side(rule->symbols, *length) : *length;
    TRY(rule_shape(rule, y, &(orun_shape){4, {DIM_DYN, frames, bins, 2}}));
    return rule_same_dim(rule, x, 0, y, 0);
}

static orun_status infer_stft(struct rule *rule) {
    int64_t length, step = 1;
    return read_stft(rule, &length, &step);
}

static orun_status lower_stft(struct lowering *lower) {
    int64_t length, step = 1;
    TRY(read_stft(lower->rule, &length, &step));
    orun_type type = type_for_compute(lower_type(lower, 0));
    struct view frames = lower_as_type(lower, lower_input(lower, SIGNAL), type), window;
    frames = view_insert_axis(&frames, 1, lower_shape(lower, 0)->dims[1]);
    frames.strides[1] = step * frames.strides[2];
    frames.shape.dims[2] = length;
    if (lower_input(lower, WINDOW))
        window = lower_dense(lower, lower_input(lower, WINDOW), type);
    return lower_transform(lower, &frames, lower_input(lower, WINDOW) ? &window : NULL,
                           (struct transform){2, length, false});
}

const struct op op_stft = {
    .name = "STFT",
    .since = 17,
    .inputs = "TIT?I?",
    .outputs = "T",
    .types = TYPES({'T', FLOATS, 17}, {'I', INDEX_TYPES, 17}),
    .attributes = "onesided:int",
    .deciding_inputs = INPUT(FRAME_STEP) | INPUT(FRAME_LENGTH),
    .infer = infer_stft,
    .lower = lower_stft,
};
