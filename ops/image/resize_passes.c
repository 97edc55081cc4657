/* Turns a resize into passes over one or two axes each. */
#include "chosen.h"
#include "kernels/clamp_size.h"
#include "kernels/convert.h"
#include "ops/image/interpolate.h"
#include "ops/image/resize.h"
#include "ops/quantize/quantize.h"
#include "ops/window/window.h"

struct passes {
    struct lowering *lower;
    const struct resize *resize;
    struct layout layout;
    struct view image; /* as the passes so far have left it */
    struct sampling samplings[MAX_RANK];
    int axes_left;
    const struct recoding *recoding; /* if the image is of bytes that stand for floats */
};

static bool is_resampled(const struct resize_axis *axis) {
    return axis->from != axis->to || axis->scale.numerator != axis->scale.denominator || axis->start != 0 ||
           axis->end != 1;
}

/* The result of a pass, and the elements from one of its columns to the next. The last pass may write into a
 * part of a larger image. */
static struct view new_image(struct passes *passes, const orun_shape *shape, int place, int64_t *pitch) {
    struct lowering *lower = passes->lower;
    if (!passes->axes_left && passes->image.type == lower_type(lower, 0)) {
        struct view y = lower_destination(lower, 0, passes->layout), spaced = y;
        view_lay_out(&spaced, passes->layout);
        for (int64_t i = place, stride = y.strides[passes->layout.axes[place]]; i >= 0; i--) {
            spaced.strides[passes->layout.axes[i]] = stride;
            stride *= shape->dims[passes->layout.axes[i]];
        }
        if (view_equal(&y, &spaced) && y.strides[passes->layout.axes[place]] >= *pitch) {
            *pitch = y.strides[passes->layout.axes[place]];
            return y;
        }
    }
    return lower_new_in(lower, passes->image.type, shape, passes->layout);
}

/* Makes the tables of the axis at a place in the layout, and gives that its new size in `shape`. */
static struct sampling sample_place(struct passes *passes, int place, orun_type type, orun_shape *shape) {
    int8_t axis = passes->layout.axes[place];
    shape->dims[axis] = passes->resize->axes[axis].to;
    passes->axes_left--;
    return passes->samplings[axis] =
               sample_axis(passes->lower, passes->resize, &passes->resize->axes[axis], type);
}

/* The table of resample_words. Returns false if some vector draws on more than one. */
static bool list_picks(struct lowering *lower, const struct sampling *columns, int64_t words,
                       struct view *table) {
    const struct span *spans = lower_constant_data(lower, &columns->spans);
    int64_t lanes = lower->isa->lanes, from = columns->axis.from * words, to = columns->axis.to * words;
    if (!spans || from > to || from > INT32_MAX)
        return false;
    int32_t *picks =
        lower_table(lower, ORUN_INT32, &(orun_shape){2, {divide_up(to, lanes), 1 + lanes}}, table);
    for (int64_t at = 0; picks && at < to; at += lanes, picks += 1 + lanes) {
        int64_t first = max_i64(0, min_i64(spans[at / words].first * words, from - lanes));
        picks[0] = (int32_t)first;
        for (int64_t i = at; i < min_i64(at + lanes, to); i++) {
            int64_t lane = spans[i / words].first * words + i % words - first;
            if (lane < 0 || lane >= lanes)
                return false;
            picks[1 + i - at] = (int32_t)lane;
        }
    }
    return true;
}

/* Pixels of a few channels have kernels whose vectors run across them. `picks` is room for a table. */
static void fill_vectors(struct lowering *lower, struct step_request *step, struct resample_parameters *p,
                         const struct sampling *columns, struct view *picks) {
    int64_t lanes = lower->isa->lanes, word = sizeof(float);
    if (lower->isa->frugal || p->pitch != p->inner)
        return;
    if (step->kernel == &resample_nearest) {
        if ((int64_t)orun_type_size(step->buffers[RESAMPLE_X]->type) >= word &&
            2 * p->inner <= lanes * word && list_picks(lower, columns, p->inner / word, picks)) {
            step->kernel = &resample_words;
            step->buffers[RESAMPLE_COLUMN_WEIGHTS] = picks;
        }
    } else if (step->kernel != &resample_float64 && p->inner < min_i64(lanes / 2, 4) &&
               step->units >= lanes) {
        step->kernel = step->kernel == &resample_bytes ? &resample_bytes_abreast : &resample_float32_abreast;
        step->scratch_bytes = resample_abreast_scratch(p, lanes);
        p->row_count = step->units;
        step->units = divide_up(step->units, lanes);
    }
}

/* Resamples the axis at a place in the layout, and if `paired` the one outside it too. */
static void add_pass(struct passes *passes, int place, bool paired) {
    enum { BLEND_FLOPS = 4 };
    static const struct resize_axis unchanged = {1, 1, {1, 1}, 0, 1};
    struct lowering *lower = passes->lower;
    const struct view *x = &passes->image;
    orun_type component = passes->recoding ? ORUN_FLOAT32 : component_type(x->type);
    orun_shape shape = x->shape;
    struct sampling columns = sample_place(passes, place, component, &shape);
    struct sampling rows = paired ? sample_place(passes, place - 1, component, &shape)
                                  : sample_axis(lower, passes->resize, &unchanged, component);
    int64_t inner = 1;
    for (int i = place + 1; i < shape.rank; i++)
        inner *= shape.dims[passes->layout.axes[i]];

    bool nearest = passes->resize->mode == RESIZE_NEAREST;
    int64_t size = (int64_t)orun_type_size(x->type), bytes = inner * size, pitch = inner;
    int64_t parts = nearest || passes->recoding ? size : size / (int64_t)orun_type_size(component);
    struct view y = new_image(passes, &shape, place, &pitch);
    struct resample_parameters parameters = {rows.axis, columns.axis, inner * parts, .pitch = pitch * parts};
    struct step_request step = {
        nearest                     ? &resample_nearest
        : component == ORUN_FLOAT32 ? &resample_float32
                                    : &resample_float64,
        PARAMETERS(parameters),
        .buffers = {&y, x, &rows.spans, &columns.spans, &rows.weights, &columns.weights},
        .units = view_count(&y) / inner / columns.axis.to,
        .scratch_bytes = rows.axis.taps > 1 ? clamp_size(columns.axis.from * bytes) : 0,
        .flops = BLEND_FLOPS * (double)(rows.axis.taps + columns.axis.taps) * (double)view_count(&y)};
    if (HAS_CONVERSIONS && passes->recoding) {
        parameters.recoding = *passes->recoding;
        step.kernel = &resample_bytes;
        step.scratch_bytes = resample_bytes_scratch(&parameters);
    }
    struct view picks;
    if (HAS_PLANES)
        fill_vectors(lower, &step, &parameters, &columns, &picks);
    lower_step(lower, &step);
    passes->image = y;
}

static bool is_due(const struct passes *passes, int place, bool growing) {
    const struct resize_axis *axis = &passes->resize->axes[passes->layout.axes[place]];
    return is_resampled(axis) && (axis->to > axis->from) == growing;
}

/* Overwrites what lies outside the input, which on each axis is a run at either end. */
static orun_status extrapolate(struct passes *passes) {
    struct lowering *lower = passes->lower;
    const struct view *y = &passes->image;
    struct view value;
    void *element = lower_table(lower, y->type, &(orun_shape){0}, &value);
    if (y->type == ORUN_STRING && passes->resize->extrapolation != 0)
        return LOWER_FAIL(lower, "extrapolation_value must be 0 for strings, which stands for the empty one");
    if (element && y->type != ORUN_STRING)
        convert(type_in(y->type, COMPLEXES) ? component_type(y->type) : y->type, element, ORUN_FLOAT64,
                &passes->resize->extrapolation, 1);
    for (int axis = 0; axis < y->shape.rank; axis++) {
        const struct sampling *sampling = &passes->samplings[axis];
        int64_t end = sampling->inside_end;
        if (!is_resampled(&passes->resize->axes[axis]) || y->shape.dims[axis] != sampling->axis.to)
            continue;
        struct view before = view_slice(y, axis, 0, sampling->inside_first, 1);
        struct view after = view_slice(y, axis, end, sampling->axis.to - end, 1);
        lower_copy(lower, &before, &value);
        lower_copy(lower, &after, &value);
    }
    return ORUN_OK;
}

/* Blending is fastest across what lies inside the resampled axes, so many channels are worth moving there,
 * unless they would have to move back. */
static struct layout choose_layout(const struct lowering *lower, const struct view *x,
                                   const struct resize *resize) {
    int last = x->shape.rank - 1, lanes = lower->isa->lanes;
    bool planar = last > 1 && x->strides[last] == 1 && is_resampled(&resize->axes[last]) &&
                  !is_resampled(&resize->axes[1]);
    bool pays = planar && resize->mode != RESIZE_NEAREST && lanes > 1 && 2 * x->shape.dims[1] >= lanes &&
                !(HAS_PLANES && ends_graph(lower->node));
    return pays ? layout_channels_last(x->shape.rank) : layout_of(x);
}

static struct passes start_passes(struct lowering *lower, const struct resize *resize, const struct view *x) {
    struct passes passes = {lower, resize, choose_layout(lower, x, resize), .image = *x};
    for (int axis = 0; axis < x->shape.rank; axis++)
        passes.axes_left += is_resampled(&resize->axes[axis]);
    return passes;
}

/* Axes that shrink go first, so that nothing in between is larger than both the input and the output. */
static void add_passes(struct passes *passes) {
    for (int growing = 0; growing < 2; growing++) {
        for (int place = passes->image.shape.rank - 1; place >= 0; place--) {
            if (!is_due(passes, place, growing))
                continue;
            bool paired = place > 0 && is_due(passes, place - 1, growing);
            add_pass(passes, place, paired);
            place -= paired;
        }
    }
}

/* Does it all in one pass from bytes to bytes, and returns true, if there is such a pass. */
static bool recode_at_once(struct passes *passes, const struct recoding *recoding) {
    enum { MOST_GROWTH = 4 };
    const struct resize_axis *axes = passes->resize->axes;
    int place = passes->image.shape.rank - 1;
    while (place >= 0 && !is_resampled(&axes[passes->layout.axes[place]]))
        place--;
    bool paired = place > 0 && is_resampled(&axes[passes->layout.axes[place - 1]]);
    if (passes->axes_left != 1 + paired)
        return false;
    /* Each row of the output costs as much as one of the input. */
    const struct resize_axis *rows = &axes[passes->layout.axes[place - paired]],
                             *columns = &axes[passes->layout.axes[place]];
    if (rows->to / MOST_GROWTH > rows->from && columns->from / MOST_GROWTH > columns->to)
        return false;
    passes->recoding = recoding;
    passes->image = lower_in_layout(passes->lower, &passes->image, ORUN_UINT8, passes->layout);
    add_pass(passes, place, paired);
    return true;
}

orun_status lower_resize(struct lowering *lower, const struct resize *resize) {
    const struct view *x = lower_input(lower, 0);
    struct passes passes = start_passes(lower, resize, x);
    bool nearest = resize->mode == RESIZE_NEAREST, crops = resize->transformation == TF_CROP_AND_RESIZE;
    bool bytes = HAS_CONVERSIONS && x->type == ORUN_UINT8 && !nearest && !crops;
    if (!passes.axes_left || (bytes && recode_at_once(&passes, &(struct recoding){.ratio = 1}))) {
        lower_output(lower, 0, &passes.image);
        return ORUN_OK;
    }
    passes.image = lower_in_layout(lower, x, nearest ? x->type : interpolated_type(x->type), passes.layout);
    add_passes(&passes);
    if (crops)
        TRY(extrapolate(&passes));
    output_interpolated(lower, &passes.image);
    return ORUN_OK;
}

/* What lies between two passes must not be rounded, so several are in float32. */
orun_status lower_quantized_resize(struct lowering *lower, const struct resize *resize) {
    struct view x = *lower->inputs[0];
    struct recoding recoding = lower_recoding(lower, &x);
    struct passes passes = start_passes(lower, resize, &x);
    if (!recode_at_once(&passes, &recoding)) {
        struct view zero = lower_scalar(lower, ORUN_FLOAT32, recoding.x_zero);
        struct view scale = lower_scalar(lower, ORUN_FLOAT32, recoding.ratio);
        x = lower_dequantize(lower, ORUN_FLOAT32, &x, (struct quantization){&scale, &zero});
        passes.image = lower_in_layout(lower, &x, ORUN_FLOAT32, passes.layout);
        add_passes(&passes);
        zero = lower_scalar(lower, ORUN_FLOAT32, recoding.y_zero);
        scale = lower_scalar(lower, ORUN_FLOAT32, 1);
        passes.image = lower_quantize(lower, ORUN_UINT8, &passes.image, (struct quantization){&scale, &zero},
                                      ORUN_FLOAT32, 0);
    }
    lower_output(lower, 0, &passes.image);
    return ORUN_OK;
}
