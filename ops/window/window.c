/* Reads a window's attributes, and works out where it goes. */
#include "ops/window/window.h"

/* Keeps every product of two of them far from overflow. */
enum { LARGEST_ATTRIBUTE = INT32_MAX };

orun_status window_read_list(struct rule *rule, const char *name, int per_axis, int64_t least, struct fact *x,
                             const int64_t **list) {
    const struct attribute *attribute = attribute_find(rule->node, name);
    *list = attribute && attribute->count ? attribute->ints : NULL;
    if (!*list)
        return ORUN_OK;
    for (size_t i = 0; i < attribute->count; i++)
        if (attribute->ints[i] < least || attribute->ints[i] > LARGEST_ATTRIBUTE)
            return RULE_FAIL(rule, "attribute '%s' holds %" PRId64 ", but must be from %" PRId64 " to %d",
                             name, attribute->ints[i], least, LARGEST_ATTRIBUTE);
    int64_t count = (int64_t)attribute->count,
            spatial = fact_has_rank(x) ? x->shape.rank - 2 : count / per_axis;
    if (count != spatial * per_axis)
        return RULE_FAIL(
            rule, "attribute '%s' has %" PRId64 " entries, but needs %d for each of %" PRId64 " spatial axes",
            name, count, per_axis, spatial);
    return rule_rank(rule, x, spatial + 2);
}

orun_status window_read(struct rule *rule, struct fact *x, struct fact *w, struct fact *y,
                        struct window *window) {
    const int64_t *kernel, *strides, *dilations, *pads;
    int auto_pad;
    TRY(attribute_choice(rule->node, "auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER", &auto_pad,
                         rule->error));
    TRY(rule_ranks(rule, x, w, 0));
    TRY(rule_ranks(rule, x, y, 0));
    TRY(rule_min_rank(rule, x, 3));
    TRY(window_read_list(rule, "kernel_shape", 1, 1, x, &kernel));
    TRY(window_read_list(rule, "strides", 1, 1, x, &strides));
    TRY(window_read_list(rule, "dilations", 1, 1, x, &dilations));
    TRY(window_read_list(rule, "pads", 2, 0, x, &pads));
    if (!kernel && !w)
        return RULE_FAIL(rule, "attribute 'kernel_shape' is empty");
    TRY(rule_ranks(rule, x, w, 0));
    TRY(rule_ranks(rule, x, y, 0));
    window->rank = fact_has_rank(x) ? x->shape.rank - 2 : -1;
    window->auto_pad = (enum auto_pad)auto_pad;
    pads = auto_pad == PAD_NOTSET ? pads : NULL;
    for (int i = 0; i < window->rank; i++) {
        if (kernel)
            TRY(rule_dim(rule, w, 2 + i, kernel[i]));
        window->axes[i] = (struct window_axis){.input = x->shape.dims[2 + i],
                                               .kernel = kernel ? kernel[i] : w->shape.dims[2 + i],
                                               .stride = strides ? strides[i] : 1,
                                               .dilation = dilations ? dilations[i] : 1,
                                               .before = pads ? pads[i] : 0,
                                               .after = pads ? pads[window->rank + i] : 0};
        if (window->axes[i].kernel == 0)
            return RULE_FAIL(rule, "the kernel is empty along axis %d", 2 + i);
    }
    return ORUN_OK;
}

int64_t window_extent(struct symbols *symbols, const struct window_axis *axis) {
    return dim_add(symbols, dim_multiply(symbols, axis->kernel, axis->dilation), 1 - axis->dilation);
}

int64_t window_span(struct symbols *symbols, const struct window_axis *axis, int64_t count) {
    int64_t last_start = dim_multiply(symbols, dim_subtract(symbols, count, 1), axis->stride);
    return dim_add(symbols, last_start, window_extent(symbols, axis));
}

void window_split_padding(struct symbols *symbols, struct window_axis *axis, int64_t total,
                          enum auto_pad mode) {
    int64_t smaller = dim_divide(symbols, total, 2), larger = dim_subtract(symbols, total, smaller);
    axis->before = mode == PAD_SAME_UPPER ? smaller : larger;
    axis->after = mode == PAD_SAME_UPPER ? larger : smaller;
}

static void slide(struct symbols *symbols, struct window_axis *axis, enum auto_pad auto_pad, bool round_up) {
    int64_t beyond = dim_subtract(symbols, axis->input, window_extent(symbols, axis));
    if (auto_pad >= PAD_SAME_UPPER) {
        axis->output = dim_divide_up(symbols, axis->input, axis->stride);
        int64_t last_start = dim_multiply(symbols, dim_subtract(symbols, axis->output, 1), axis->stride);
        window_split_padding(symbols, axis, dim_max(symbols, dim_subtract(symbols, last_start, beyond), 0),
                             auto_pad);
        return;
    }
    int64_t travel = dim_add(symbols, beyond, axis->before + axis->after + axis->stride);
    axis->output = (round_up ? dim_divide_up : dim_divide)(symbols, travel, axis->stride);
    if (round_up) /* but no window starts in the padding at the end */
        axis->output =
            dim_min(symbols, axis->output,
                    dim_divide_up(symbols, dim_add(symbols, axis->input, axis->before), axis->stride));
}

orun_status window_infer(struct rule *rule, struct fact *x, struct fact *w, struct fact *y,
                         struct window *window) {
    TRY(window_read(rule, x, w, y, window));
    return window_slide(rule, x, y, window, attribute_int(rule->node, "ceil_mode", 0));
}

orun_status window_slide(struct rule *rule, struct fact *x, struct fact *y, struct window *window,
                         bool round_up) {
    TRY(rule_same_dim(rule, x, 0, y, 0));
    round_up &= window->auto_pad == PAD_NOTSET;
    for (int i = 0; i < window->rank; i++) {
        struct window_axis *axis = &window->axes[i];
        axis->input = x->shape.dims[2 + i];
        slide(rule->symbols, axis, window->auto_pad, round_up);
        if (dim_known(axis->output) && axis->output < (axis->input != 0))
            return RULE_FAIL(
                rule, "along axis %d the window spans %s, but the input is only %s with its padding", 2 + i,
                dim_text(rule->symbols, window_extent(rule->symbols, axis)).chars,
                dim_text(rule->symbols, dim_add(rule->symbols, axis->input, axis->before + axis->after))
                    .chars);
        TRY(rule_dim(rule, y, 2 + i, axis->output));
        /* With a stride of 1, the output's size gives the input's. */
        if (axis->stride == 1 && axis->input == DIM_DYN && window->auto_pad < PAD_SAME_UPPER && !round_up) {
            int64_t lost = dim_subtract(rule->symbols, window_extent(rule->symbols, axis),
                                        axis->before + axis->after + 1);
            TRY(rule_dim(rule, x, 2 + i, dim_add(rule->symbols, y->shape.dims[2 + i], lost)));
        }
    }
    return ORUN_OK;
}

bool window_in_three_axes(const struct window *window, struct window_axis axes[WINDOW_AXES], int lone) {
    const struct window_axis unit = {1, 1, 1, 1, 1, 0, 0};
    int first = WINDOW_AXES;
    axes[DEPTH] = axes[HEIGHT] = axes[WIDTH] = unit;
    for (int i = window->rank - 1; i >= 0; i--) {
        struct window_axis axis = window->axes[i];
        if (axis.input == 1 && axis.output == 1 && axis.kernel == 1 && !axis.before && !axis.after)
            continue;
        if (!first)
            return false;
        axis.stride = axis.output == 1 ? 1 : axis.stride;
        axis.dilation = axis.kernel == 1 ? 1 : axis.dilation;
        axes[--first] = axis;
    }
    if (first == WIDTH && lone != WIDTH) {
        axes[lone] = axes[WIDTH];
        axes[WIDTH] = unit;
    }
    return true;
}

orun_shape window_output_shape(const struct window *window, int64_t batch, int64_t channels) {
    orun_shape shape = {window->rank + 2, {batch, channels}};
    for (int i = 0; i < window->rank; i++)
        shape.dims[2 + i] = window->axes[i].output;
    return shape;
}
