/* MaxUnpool. */
#include "ops/window/max_unpool_kernel.h"
#include "ops/window/window.h"

enum { X, INDICES, OUTPUT_SHAPE };

static int64_t implied_size(struct symbols *symbols, const struct window_axis *axis) {
    return dim_subtract(symbols, window_span(symbols, axis, axis->input), axis->before + axis->after);
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[X], *y = rule->outputs[0];
    struct window window;
    struct ints sizes;
    TRY(rule_same_shape(rule, x, rule->inputs[INDICES]));
    TRY(rule_ints(rule, NULL, OUTPUT_SHAPE, &sizes));
    TRY(rule_rank(rule, y, sizes.given && sizes.count >= 0 ? sizes.count : DIM_DYN));
    TRY(window_read(rule, x, NULL, y, &window));
    TRY(rule_same_dims(rule, x, 0, y, 0, 2));
    for (int axis = 0; axis < sizes.count; axis++)
        TRY(rule_dim(rule, y, axis, sizes.at[axis]));
    for (int i = 0; i < window.rank && !sizes.given; i++)
        TRY(rule_dim(rule, y, 2 + i, implied_size(rule->symbols, &window.axes[i])));
    return ORUN_OK;
}

static orun_status lower(struct lowering *lower) {
    enum { ELEMENT_FLOPS = 32 };
    struct window window;
    TRY(window_read(lower->rule, lower->rule->inputs[X], NULL, lower->rule->outputs[0], &window));
    orun_type type = type_for_compute(lower_type(lower, 0));
    struct view x = lower_dense(lower, lower_input(lower, X), type);
    struct view indices = lower_dense(lower, lower_input(lower, INDICES), ORUN_INT64);
    struct view y = lower_new(lower, type, lower_shape(lower, 0));
    struct unpool_parameters p = {view_count(&x), view_count(&y), type == ORUN_FLOAT64, window.rank,
                                  .larger = 0};
    bool holds = true;
    for (int i = 0; i < window.rank; i++) {
        p.axes[i] = window.axes[i];
        p.implied[i] = implied_size(NULL, &window.axes[i]);
        p.sizes[i] = y.shape.dims[2 + i];
        holds &= p.implied[i] > 0 && p.implied[i] <= p.sizes[i];
        p.larger = holds && (p.larger || p.implied[i] < p.sizes[i]);
    }
    lower_zero(lower, &y);
    lower_step(lower, &(struct step_request){&unpool, PARAMETERS(p), .buffers = {&y, &x, &indices},
                                             .units = 1, .flops = ELEMENT_FLOPS * (double)p.inputs});
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

const struct op op_max_unpool = {
    .name = "MaxUnpool",
    .since = 9,
    .inputs = "Tll?",
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 22)),
    .attributes = "kernel_shape:ints! pads:ints strides:ints",
    .deciding_inputs = INPUT(OUTPUT_SHAPE),
    .infer = infer,
    .lower = lower,
};
