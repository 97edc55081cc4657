/* MaxPool, AveragePool and LpPool. */
#include "chosen.h"
#include "kernels/clamp_size.h"
#include "lower/elementwise.h"
#include "ops/window/pool_kernel.h"
#include "ops/window/window.h"

#include <string.h>

static double power_of(const struct node *node) {
    const struct attribute *p = attribute_find(node, "p");
    return !p ? 2 : p->type == ATTRIBUTE_FLOAT ? p->floats[0] : (double)p->ints[0];
}

static orun_status read_pool(struct rule *rule, struct window *window) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    if (!(power_of(rule->node) > 0))
        return RULE_FAIL(rule, "attribute 'p' is %g, but must be positive", power_of(rule->node));
    TRY(window_infer(rule, x, NULL, y, window));
    TRY(rule_same_dim(rule, x, 1, y, 1));
    return rule_same_shape(rule, y, rule_output(rule, 1));
}

static orun_status infer(struct rule *rule) {
    struct window window;
    return read_pool(rule, &window);
}

static double flops(const struct rule *rule) {
    const struct attribute *kernel = attribute_find(rule->node, "kernel_shape");
    double count = (double)fact_count(rule->outputs[0]);
    for (size_t i = 0; i < kernel->count; i++)
        count *= (double)kernel->ints[i];
    return count;
}

static bool counts_padding(const struct lowering *lower) {
    return attribute_int(lower->node, "count_include_pad", 0) != 0;
}

static struct view lower_plain(struct lowering *lower, const struct window *window, enum pool_kind kind) {
    enum { FLOPS_PER_TAP = 32 };
    orun_type type = kind == POOL_MAX && lower_type(lower, 0) != ORUN_FLOAT64 ? ORUN_FLOAT32 : ORUN_FLOAT64;
    struct pool_parameters p = {kind,
                                window->rank,
                                counts_padding(lower),
                                attribute_int(lower->node, "storage_order", 0) != 0,
                                type == ORUN_FLOAT64,
                                .power = power_of(lower->node)};
    memcpy(p.axes, window->axes, (size_t)window->rank * sizeof *window->axes);
    p.most_lines = view_count(lower_input(lower, 0)) != 0;
    for (int i = 0; i < p.rank - 1; i++)
        p.most_lines *= min_i64(p.axes[i].kernel, p.axes[i].input);
    const orun_shape *shape = lower_shape(lower, 0);
    struct view x = lower_dense(lower, lower_input(lower, 0), type);
    struct view y = lower_new(lower, type, shape), indices = lower_new(lower, ORUN_INT64, shape);
    lower_step(lower, &(struct step_request){&pool_plain, PARAMETERS(p),
                                             .buffers = {&y, &x, lower_wants(lower, 1) ? &indices : NULL},
                                             .units = shape->dims[0] * shape->dims[1],
                                             .scratch_bytes = clamp_size(p.most_lines * sizeof(int64_t)),
                                             .flops = FLOPS_PER_TAP * flops(lower->rule)});
    lower_output(lower, 1, &indices);
    return y;
}

/* Padding far wider than the image would only fill the scratch. */
static bool suits_bytes(const struct view *x, const struct window_axis *width) {
    enum { SLACK = 16 };
    return x->type == ORUN_UINT8 &&
           max_i64(max_i64(width->before, width->after), width->stride) <= width->input + SLACK;
}

static struct view lower_bytes(struct lowering *lower, struct window_parameters *p) {
    struct layout layout = layout_channels_last(lower->inputs[0]->shape.rank);
    struct view x = lower_in_layout(lower, lower->inputs[0], ORUN_UINT8, layout);
    struct view y = lower_new_in(lower, ORUN_UINT8, lower_shape(lower, 0), layout);
    p->channels = x.shape.dims[1];
    lower_step(lower, &(struct step_request){
                          &pool_bytes, PARAMETERS(*p), .buffers = {&y, &x},
                          .units = x.shape.dims[0] * p->axes[DEPTH].output * p->axes[HEIGHT].output,
                          .scratch_bytes = clamp_size(2 * byte_pool_line(p)), .flops = flops(lower->rule)});
    return y;
}

/* Whether the first axis is better pooled on its own, which takes fewer taps but another pass. */
static bool pays_to_split(const struct window *window) {
    enum { PASS_COST = 8 /* taps */ };
    const struct window_axis *first = &window->axes[0], *second = &window->axes[1];
    return window->rank == 2 && first->output <= first->input &&
           first->kernel * second->kernel > first->kernel * second->stride + second->kernel + PASS_COST;
}

/* `into` is as lower_new_pixels takes it. */
static struct view pool_pixels(struct lowering *lower, const struct view *into, const struct view *x,
                               const struct window *window, struct window_parameters p) {
    orun_shape shape = window_output_shape(window, x->shape.dims[0], x->shape.dims[1]);
    struct view y = lower_new_pixels(lower, into, &shape);
    lower_window(lower, &y, x, window, p, NULL, NULL);
    return y;
}

static struct window_axis untouched(int64_t size) {
    return (struct window_axis){size, size, 1, 1, 1, 0, 0};
}

/* `last` says that the result is the node's. */
static struct view lower_float32(struct lowering *lower, struct view x, struct window window,
                                 struct window_parameters p, bool last) {
    if (HAS_PLANES && window_suits_planes(lower->isa, &x, &window, p.op, true))
        return lower_planar_window(
            lower, &x, &window, (struct planar_request){p.op, p.count_padding, .channels = x.shape.dims[1]});
    if (!lower->isa->frugal && pays_to_split(&window)) {
        struct window down = {2, .axes = {window.axes[0], untouched(window.axes[1].input)}};
        x = pool_pixels(lower, NULL, &x, &down, p);
        window.axes[0] = untouched(window.axes[0].output);
    }
    struct view into = last ? lower_destination(lower, 0, layout_channels_last(x.shape.rank)) : x;
    return pool_pixels(lower, last ? &into : NULL, &x, &window, p);
}

static struct view apply(struct lowering *lower, enum vector_op op, struct view x, double factor) {
    return lower_vector(lower, ORUN_FLOAT32, op, &x, NULL, (float)factor, 0);
}

/* For `x` that is not negative. */
static struct view raise_to(struct lowering *lower, struct view x, double power) {
    if (power == 1 || power == 0.5)
        return power == 1 ? x : apply(lower, VECTOR_SQRT, x, 0);
    if (power == 2)
        return lower_vector(lower, ORUN_FLOAT32, VECTOR_MULTIPLY, &x, &x, 0, 0);
    return apply(lower, VECTOR_EXP, apply(lower, VECTOR_AFFINE, apply(lower, VECTOR_LOG, x, 0), power), 0);
}

/* The sum is an average over padding that no window overhangs, times the taps. */
static struct view lower_norm(struct lowering *lower, struct window window) {
    double power = power_of(lower->node), taps = 1;
    for (struct window_axis *axis = window.axes; axis < window.axes + window.rank; axis++) {
        axis->after = max_i64(0, window_span(NULL, axis, axis->output) - axis->before - axis->input);
        taps *= (double)axis->kernel;
    }
    struct view x = raise_to(lower, apply(lower, VECTOR_ABS, *lower_input(lower, 0), 0), power);
    x = lower_float32(lower, x, window, (struct window_parameters){WINDOW_AVERAGE, true, .channels = 0},
                      false);
    return raise_to(lower, apply(lower, VECTOR_AFFINE, x, taps), 1 / power);
}

static orun_status lower(struct lowering *lower) {
    enum { MOST_POWER = 4 }; /* beyond it, everyday numbers could leave the range of float32 */
    enum pool_kind kind = *(const enum pool_kind *)lower->node->op->data;
    const struct view *x = lower_input(lower, 0);
    struct window window;
    TRY(read_pool(lower->rule, &window));
    struct window_parameters fast = {kind == POOL_MAX ? WINDOW_MAX : WINDOW_AVERAGE, counts_padding(lower),
                                     .channels = 0};
    double power = power_of(lower->node);
    bool plain = x->type == ORUN_FLOAT64 || lower_wants(lower, 1) || !view_count(x) ||
                 !window_in_three_axes(&window, fast.axes, WIDTH) ||
                 (kind == POOL_NORM && (!HAS_PLANES || power < 1 || power > MOST_POWER));
    struct view y = plain                               ? lower_plain(lower, &window, kind)
                    : HAS_PLANES && kind == POOL_NORM   ? lower_norm(lower, window)
                    : suits_bytes(x, &fast.axes[WIDTH]) ? lower_bytes(lower, &fast)
                                                        : lower_float32(lower, *x, window, fast, true);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

#define POOL(kind)                                                                                   \
    .inputs = "T", .infer = infer, .lower = lower, .flops = flops, .data = &(const enum pool_kind) { \
        kind                                                                                         \
    }
#define POOL_ATTRIBUTES WINDOW_ATTRIBUTES "ceil_mode:int kernel_shape:ints! "

const struct op op_max_pool = {
    .name = "MaxPool",
    .since = 1,
    POOL(POOL_MAX),
    .outputs = "Tl?",
    .types = TYPES(FLOAT_RULES('T', 22), {'T', BYTE_INTEGERS, 12}),
    .attributes = POOL_ATTRIBUTES "storage_order:int",
};

const struct op op_average_pool = {
    .name = "AveragePool",
    .since = 1,
    POOL(POOL_AVERAGE),
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 22)),
    .attributes = POOL_ATTRIBUTES "count_include_pad:int",
};

const struct op op_lp_pool_1 = {
    .name = "LpPool",
    .since = 1,
    .until = 2,
    POOL(POOL_NORM),
    .outputs = "T",
    .types = TYPES({'T', IEEE_FLOATS, 1}),
    .attributes = POOL_ATTRIBUTES "p:float",
};

const struct op op_lp_pool = {
    .name = "LpPool",
    .since = 2,
    POOL(POOL_NORM),
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 22)),
    .attributes = POOL_ATTRIBUTES "p:int",
};
