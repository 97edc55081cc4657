/* Slice, which is a view whatever its steps. */
#include "ops/movement/copier.h"
#include "ops/movement/elements.h"

/* A bound this far from 0 lies beyond any axis. Clamping to it keeps the arithmetic in range. */
#define FAR ((int64_t)1 << 61)

/* What is taken of one axis. Each field is a dimension. */
struct span {
    bool whole;
    int64_t start, count, step;
};

struct bounds_lists {
    struct ints starts, ends, axes, steps;
};

static orun_status read_list(struct rule *rule, const char *name, int input, int count, struct ints *list) {
    TRY(rule_ints(rule, name, input, list));
    if (list->given && list->count >= 0 && count >= 0 && list->count != count)
        return RULE_FAIL(rule, "there are %d starts, but %d %s", count, list->count, name);
    const struct fact *source = rule_input(rule, input);
    for (int i = 0; i < (count < 0 ? MAX_ELEMENTS : count); i++) {
        if (i >= list->count)
            list->at[i] = DIM_DYN;
        else if (dim_known(list->at[i]))
            list->at[i] = max_i64(-FAR, min_i64(list->at[i], FAR));
        else if (!source || source->data) /* one of the very negative numbers that dim.h reserves */
            list->at[i] = -FAR;
    }
    return ORUN_OK;
}

static orun_status read_lists(struct rule *rule, struct bounds_lists *lists) {
    TRY(read_list(rule, "starts", 1, -1, &lists->starts));
    int count = lists->starts.count;
    TRY(read_list(rule, "ends", 2, count, &lists->ends));
    TRY(read_list(rule, "axes", 3, count, &lists->axes));
    TRY(read_list(rule, "steps", 4, count, &lists->steps));
    if (!lists->starts.given || !lists->ends.given)
        return RULE_FAIL(rule, "the starts or the ends are missing");
    if (!lists->axes.given) {
        lists->axes.count = count < 0 ? lists->ends.count : count;
        lists->axes.known = lists->axes.count >= 0;
    }
    for (int i = 0; i < lists->axes.count; i++) {
        lists->axes.at[i] = lists->axes.given ? lists->axes.at[i] : i;
        lists->steps.at[i] = lists->steps.given ? lists->steps.at[i] : 1;
        if (lists->steps.at[i] == 0)
            return RULE_FAIL(rule, "a step is 0");
    }
    return ORUN_OK;
}

/* A bound counted from the front of the axis. It may still lie outside. */
static int64_t from_front(struct symbols *symbols, int64_t bound, int64_t size) {
    if (bound == FAR || bound == -FAR)
        return bound == FAR ? size : -1;
    if (dim_at_most(symbols, 0, bound))
        return bound;
    if (dim_at_most(symbols, bound, -1))
        return dim_add(symbols, bound, size);
    if (dim_at_most(symbols, size, dim_add(symbols, bound, 1))) /* negative only if the axis is empty */
        return bound;
    int64_t is_negative = dim_min(symbols, dim_max(symbols, dim_subtract(symbols, 0, bound), 0), 1);
    return dim_add(symbols, bound, dim_multiply(symbols, is_negative, size));
}

static struct span find_span(struct symbols *symbols, int64_t size, int64_t start, int64_t end,
                             int64_t step) {
    if (step == 1 && (start == 0 || start == -FAR) && end == FAR)
        return (struct span){.whole = true};
    if (!dim_known(step))
        return (struct span){.start = DIM_DYN, .count = DIM_DYN};
    start = from_front(symbols, start, size);
    end = from_front(symbols, end, size);
    int64_t first = dim_max(symbols, start, 0), length;
    if (step > 0) {
        end = dim_min(symbols, end, size);
        /* This is end - first, in the form that simplifies best. */
        length = dim_min(symbols, dim_subtract(symbols, end, start), end);
    } else {
        first = dim_min(symbols, first, dim_subtract(symbols, size, 1));
        length = dim_subtract(symbols, first, dim_max(symbols, end, -1));
    }
    int64_t count = dim_divide_up(symbols, dim_max(symbols, length, 0), step > 0 ? step : -step);
    return (struct span){false, first, count, step};
}

/* The input's rank must be known. */
static orun_status find_spans(struct rule *rule, struct span *spans) {
    const orun_shape *shape = &rule->inputs[0]->shape;
    struct bounds_lists lists;
    TRY(read_lists(rule, &lists));
    for (int axis = 0; axis < shape->rank; axis++)
        spans[axis] = (struct span){.whole = lists.axes.known, .start = DIM_DYN, .count = DIM_DYN};
    if (!lists.axes.known)
        return ORUN_OK;
    unsigned sliced;
    TRY(rule_axes(rule, &lists.axes, shape->rank, &sliced));
    for (int i = 0; i < lists.axes.count; i++) {
        int axis;
        TRY(rule_axis(rule, lists.axes.at[i], shape->rank, &axis));
        spans[axis] = find_span(rule->symbols, shape->dims[axis], lists.starts.at[i], lists.ends.at[i],
                                lists.steps.at[i]);
    }
    return ORUN_OK;
}

static struct view take_spans(struct view view, const struct span *spans) {
    for (int axis = 0; axis < view.shape.rank; axis++)
        if (!spans[axis].whole)
            view = view_slice(&view, axis, spans[axis].start, spans[axis].count, spans[axis].step);
    return view;
}

static orun_status infer(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    TRY(rule_ranks(rule, x, y, 0));
    if (!fact_has_rank(x))
        return ORUN_OK;
    struct span *spans = POOL_NEW(rule->pool, struct span, (size_t)x->shape.rank);
    if (!spans)
        return FAIL_MEMORY(rule->error);
    TRY(find_spans(rule, spans));
    rule->kept = spans;
    bool exact = true;
    for (int axis = 0; axis < x->shape.rank; axis++) {
        const struct span *span = &spans[axis];
        TRY(span->whole ? rule_same_dim(rule, x, axis, y, axis) : rule_dim(rule, y, axis, span->count));
        exact &= span->whole || (dim_known(span->start) && dim_known(span->count));
    }
    if (!exact || !elements_can_pass(x, y))
        return ORUN_OK;
    struct view taken = take_spans(view_of_fact(x), spans);
    return pass_viewed_elements(rule, x, &taken, y);
}

static orun_status lower(struct lowering *lower) {
    struct view y = take_spans(*lower_input(lower, 0), lower->rule->kept);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status run(struct host *host) {
    struct copier copier = {.host = host};
    struct view y;
    TRY(copier_output(&copier, &y));
    struct view taken = take_spans(copier_view(&copier, host_input(host, 0)), host->rule->kept);
    copier_copy(&copier, &y, &taken);
    return ORUN_OK;
}

const struct op op_slice = {
    .name = "Slice",
    .since = 1,
    .inputs = "TI?I?I?I?",
    .outputs = "T",
    .types = TYPES(CLASSIC_RULES('T'), {'I', INDEX_TYPES, 10}),
    .attributes = "starts:ints ends:ints axes:ints",
    .deciding_inputs = INPUT(1) | INPUT(2) | INPUT(3) | INPUT(4),
    .flags = OP_SLIDING,
    .infer = infer,
    .lower = lower,
    .run = run,
};
