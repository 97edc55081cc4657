/* MaxPool and AveragePool. */
#include "ops/window/pool.h"

#include "chosen.h"
#include "kernels/clamp_size.h"

#include <string.h>

orun_status read_pool(struct rule *rule, struct window *window) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    TRY(window_infer(rule, x, NULL, y, window));
    TRY(rule_same_dim(rule, x, 1, y, 1));
    return rule_same_shape(rule, y, rule_output(rule, 1));
}

orun_status infer_pool(struct rule *rule) {
    struct window window;
    return read_pool(rule, &window);
}

double count_pool_flops(const struct rule *rule) {
    const struct attribute *kernel = attribute_find(rule->node, "kernel_shape");
    double count = (double)fact_count(rule->outputs[0]);
    for (size_t i = 0; i < kernel->count; i++)
        count *= (double)kernel->ints[i];
    return count;
}

static bool counts_padding(const struct lowering *lower) {
    return attribute_int(lower->node, "count_include_pad", 0) != 0;
}

struct view lower_plain_pool(struct lowering *lower, const struct window *window, const struct kernel *kernel,
                             double power) {
    enum { FLOPS_PER_TAP = 32 };
    orun_type type =
        kernel == &pool_largest && lower_type(lower, 0) != ORUN_FLOAT64 ? ORUN_FLOAT32 : ORUN_FLOAT64;
    struct pool_parameters p = {window->rank, type == ORUN_FLOAT64, counts_padding(lower),
                                attribute_int(lower->node, "storage_order", 0) != 0, .power = power};
    memcpy(p.axes, window->axes, (size_t)window->rank * sizeof *window->axes);
    p.most_lines = view_count(lower_input(lower, 0)) != 0;
    for (int i = 0; i < p.rank - 1; i++)
        p.most_lines *= min_i64(p.axes[i].kernel, p.axes[i].input);
    const orun_shape *shape = lower_shape(lower, 0);
    struct view x = lower_dense(lower, lower_input(lower, 0), type);
    struct view y = lower_new(lower, type, shape), indices = lower_new(lower, ORUN_INT64, shape);
    lower_step(lower, &(struct step_request){kernel, PARAMETERS(p),
                                             .buffers = {&y, &x, lower_wants(lower, 1) ? &indices : NULL},
                                             .units = shape->dims[0] * shape->dims[1],
                                             .scratch_bytes = clamp_size(p.most_lines * sizeof(int64_t)),
                                             .flops = FLOPS_PER_TAP * count_pool_flops(lower->rule)});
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
    lower_step(lower, &(struct step_request){&pool_bytes, PARAMETERS(*p), .buffers = {&y, &x},
                                             .units = x.shape.dims[0] * p->axes[DEPTH].output *
                                                      p->axes[HEIGHT].output,
                                             .scratch_bytes = clamp_size(2 * byte_pool_line(p)),
                                             .flops = count_pool_flops(lower->rule)});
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

struct view lower_vector_pool(struct lowering *lower, struct view x, struct window window,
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

bool pool_suits_vectors(const struct lowering *lower, const struct window *window) {
    struct window_axis axes[WINDOW_AXES];
    const struct view *x = lower_input(lower, 0);
    return x->type != ORUN_FLOAT64 && !lower_wants(lower, 1) && view_count(x) &&
           window_in_three_axes(window, axes, WIDTH);
}

static orun_status lower_pool(struct lowering *lower, enum window_op op, const struct kernel *plain) {
    const struct view *x = lower_input(lower, 0);
    struct window window;
    TRY(read_pool(lower->rule, &window));
    struct window_parameters fast = {op, counts_padding(lower), .channels = 0};
    window_in_three_axes(&window, fast.axes, WIDTH);
    struct view y = !pool_suits_vectors(lower, &window) ? lower_plain_pool(lower, &window, plain, 0)
                    : suits_bytes(x, &fast.axes[WIDTH]) ? lower_bytes(lower, &fast)
                                                        : lower_vector_pool(lower, *x, window, fast, true);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status lower_max(struct lowering *lower) {
    return lower_pool(lower, WINDOW_MAX, &pool_largest);
}

static orun_status lower_average(struct lowering *lower) {
    return lower_pool(lower, WINDOW_AVERAGE, &pool_sums);
}

const struct op op_max_pool = {
    .name = "MaxPool",
    .since = 1,
    POOL(infer_pool, lower_max),
    .outputs = "Tl?",
    .types = TYPES(FLOAT_RULES('T', 22), {'T', BYTE_INTEGERS, 12}),
    .attributes = POOL_ATTRIBUTES "storage_order:int",
};

const struct op op_average_pool = {
    .name = "AveragePool",
    .since = 1,
    POOL(infer_pool, lower_average),
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 22)),
    .attributes = POOL_ATTRIBUTES "count_include_pad:int",
};
