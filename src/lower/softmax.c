/* Chooses the layout in which a tensor is normalized, and adds the steps. */
#include "lower/softmax.h"

#include "kernels/plain.h"
#include "lower/elementwise.h"

/* A dense layout, seen as [outer, length, inner] if the normalized axes lie together in it. */
struct lines {
    struct layout layout;
    int64_t outer, length, inner;
    bool together;
};

static struct lines find_lines(const orun_shape *shape, unsigned axes, struct layout layout) {
    struct lines lines = {layout, 1, 1, 1, true};
    for (int i = shape->rank - 1; i >= 0; i--) {
        int64_t size = shape->dims[layout.axes[i]];
        if (axes >> layout.axes[i] & 1) {
            lines.together &= size == 1 || lines.outer == 1;
            lines.length *= size;
        } else if (lines.length == 1) {
            lines.inner *= size;
        } else {
            lines.outer *= size;
        }
    }
    return lines;
}

/* Makes a set of axes the innermost, and otherwise keeps the order. */
static struct layout move_inward(struct layout layout, int rank, unsigned axes) {
    struct layout moved = layout;
    int count = 0;
    for (unsigned inner = 0; inner < 2; inner++)
        for (int i = 0; i < rank; i++)
            if ((axes >> layout.axes[i] & 1) == inner)
                moved.axes[count++] = layout.axes[i];
    return moved;
}

/* Vectors run along the innermost part. Where that would leave most lanes idle, a transposing copy pays. */
static struct lines choose_lines(const struct view *x, unsigned axes, int lanes) {
    struct lines lines = find_lines(&x->shape, axes, layout_of(x));
    int64_t count = lines.outer * lines.inner, width = lines.inner == 1 ? lines.length : lines.inner;
    if (lines.together && (2 * width > lanes || max_i64(count, lines.length) < lanes))
        return lines;
    bool as_rows = 2 * lines.length > lanes || lines.length >= count;
    return find_lines(&x->shape, axes, move_inward(lines.layout, x->shape.rank, as_rows ? axes : ~axes));
}

/* Whether a scale or a bias is the same all along some axes. If so, `part` has a size of 1 on them. */
static bool repeats_along(unsigned axes, const struct view *view, const orun_shape *shape,
                          struct view *part) {
    *part = view_broadcast(view, shape);
    for (int axis = 0; axis < shape->rank; axis++) {
        if (!(axes >> axis & 1) || shape->dims[axis] <= 1)
            continue;
        if (part->strides[axis])
            return false;
        part->shape.dims[axis] = 1;
    }
    return true;
}

static bool weights_repeat_along(unsigned axes, const struct normalize_request *request, struct view *scale,
                                 struct view *bias) {
    const orun_shape *shape = &request->x->shape;
    return request->scale && repeats_along(axes, request->scale, shape, scale) &&
           (!request->bias || repeats_along(axes, request->bias, shape, bias));
}

static void add_statistics(struct lowering *lower, const struct normalize_request *request,
                           struct layout layout, struct step_request *step) {
    const struct view *x = step->buffers[NORMALIZE_X];
    struct view *statistics[] = {request->mean, request->variance, request->inverse};
    orun_shape shape = x->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        if (request->axes >> axis & 1)
            shape.dims[axis] = 1;
    for (size_t i = 0; i < COUNT_OF(statistics); i++) {
        if (statistics[i])
            *statistics[i] = lower_new_in(lower, x->type, &shape, layout);
        step->buffers[NORMALIZE_MEAN + i] = statistics[i];
    }
}

struct view lower_normalize(struct lowering *lower, const struct normalize_request *request) {
    enum { VECTOR_FLOPS = 20, PLAIN_FLOPS = 200 };
    orun_type type = request->computed ? request->computed : type_for_compute(request->x->type);
    bool vectors = type == ORUN_FLOAT32;
    struct lines lines = choose_lines(request->x, request->axes, vectors ? lower->isa->lanes : 1);
    struct view x = lower_in_layout(lower, request->x, type, lines.layout);
    struct view y = lower_new_in(lower, type, &x.shape, lines.layout), scale, bias;
    struct normalize_parameters parameters = {lines.length, lines.inner, (int32_t)request->kind,
                                              .epsilon = request->epsilon, .margin = request->margin};
    struct step_request step = {vectors ? &normalize_float32 : &normalize_float64, PARAMETERS(parameters),
                                .buffers = {&y, &x}, .units = lines.outer * divide_up(lines.inner, MAX_LANES),
                                .flops = (vectors ? VECTOR_FLOPS : PLAIN_FLOPS) * (double)view_count(&x)};
    add_statistics(lower, request, lines.layout, &step);
    bool fused = lines.inner == 1 && weights_repeat_along(~request->axes, request, &scale, &bias);
    if (!fused && view_count(&x) && weights_repeat_along(request->axes, request, &scale, &bias))
        parameters.scales_lines = fused = true;
    if (fused) {
        scale = lower_in_layout(lower, &scale, type, lines.layout);
        step.buffers[NORMALIZE_SCALE] = &scale;
    }
    if (fused && request->bias) {
        bias = lower_in_layout(lower, &bias, type, lines.layout);
        step.buffers[NORMALIZE_BIAS] = &bias;
    }
    if (view_count(&x) || request->mean || request->variance || request->inverse)
        lower_step(lower, &step);
    return request->scale && !fused ? lower_affine(lower, &y, request->scale, request->bias) : y;
}

struct view lower_softmax(struct lowering *lower, const struct view *x, int axis) {
    return lower_normalize(lower, &(struct normalize_request){NORMALIZE_SOFTMAX, x, .axes = 1U << axis});
}

struct view lower_affine(struct lowering *lower, const struct view *x, const struct view *scale,
                         const struct view *bias) {
    if (x->type != ORUN_FLOAT64) {
        struct view y = lower_vector(lower, bias ? ORUN_FLOAT32 : x->type, VECTOR_MULTIPLY, x, scale, 0, 0);
        return bias ? lower_vector(lower, x->type, VECTOR_ADD, &y, bias, 0, 0) : y;
    }
    struct view y = lower_new_like(lower, x->type, &x->shape, &x, 1);
    struct view addend = bias ? *bias : lower_scalar(lower, x->type, -0.0);
    lower_map(lower, &(struct map_request){
                         &map_affine_float64,
                         .operands = {{.view = &y}, {.view = x}, {scale, x->type}, {&addend, x->type}},
                         .takes_singles = true});
    return y;
}
