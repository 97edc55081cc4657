/* MaxPool, AveragePool and LpPool. */
#include "kernels/clamp_size.h"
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

static struct view lower_plain(struct lowering *lower, const struct window *window, enum pool_kind kind) {
    enum { FLOPS_PER_TAP = 64 };
    struct pool_parameters parameters = {kind,
                                         window->rank,
                                         attribute_int(lower->node, "count_include_pad", 0) != 0,
                                         attribute_int(lower->node, "storage_order", 0) != 0,
                                         power_of(lower->node),
                                         {{0}}};
    memcpy(parameters.axes, window->axes, (size_t)window->rank * sizeof *window->axes);
    const orun_shape *shape = lower_shape(lower, 0);
    struct view x = lower_dense(lower, lower_input(lower, 0), ORUN_FLOAT64);
    struct view y = lower_new(lower, ORUN_FLOAT64, shape), indices = lower_new(lower, ORUN_INT64, shape);
    lower_step(lower, &(struct step_request){&pool_float64, PARAMETERS(parameters),
                                             .buffers = {&y, &x, lower_wants(lower, 1) ? &indices : NULL},
                                             .units = shape->dims[0] * shape->dims[1],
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

static orun_status lower(struct lowering *lower) {
    enum pool_kind kind = *(const enum pool_kind *)lower->node->op->data;
    const struct view *x = lower_input(lower, 0);
    struct window window;
    TRY(read_pool(lower->rule, &window));
    struct window_parameters fast = {kind == POOL_MAX ? WINDOW_MAX : WINDOW_AVERAGE,
                                     attribute_int(lower->node, "count_include_pad", 0) != 0, .channels = 0};
    bool plain = kind == POOL_NORM || x->type == ORUN_FLOAT64 || lower_wants(lower, 1) || !view_count(x) ||
                 !window_in_three_axes(&window, fast.axes, WIDTH);
    struct view y;
    if (plain) {
        y = lower_plain(lower, &window, kind);
    } else if (suits_bytes(x, &fast.axes[WIDTH])) {
        y = lower_bytes(lower, &fast);
    } else {
        y = lower_destination(lower, 0, layout_channels_last(x->shape.rank));
        y = lower_new_pixels(lower, &y, &y.shape);
        lower_window(lower, &y, x, &window, fast, NULL, NULL);
    }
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
