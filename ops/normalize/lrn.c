/* LRN, which divides by a power of the sum of squares over neighbouring channels. */
#include "lower/elementwise.h"
#include "lower/reduce.h"

extern const struct kernel lrn_float64;

static orun_status infer(struct rule *rule) {
    int64_t size = attribute_int(rule->node, "size", 0);
    if (size < 1)
        return RULE_FAIL(rule, "size is %" PRId64 ", but must be at least 1", size);
    TRY(infer_same_shape(rule));
    return rule_min_rank(rule, rule->inputs[0], 2);
}

/* For x of [N, C, rest]. The windows are an overlapping view of a copy with zeros on either side. */
static struct view sum_windows(struct lowering *lower, const struct view *x, int64_t size) {
    int64_t channels = x->shape.dims[1];
    int64_t before = min_i64((size - 1) / 2, channels - 1), after = min_i64(size / 2, channels - 1);
    orun_shape shape = x->shape;
    shape.dims[1] += before + after;
    struct view padded = lower_new_in(lower, type_for_compute(x->type), &shape, layout_of(x));
    struct view head = view_slice(&padded, 1, 0, before, 1),
                body = view_slice(&padded, 1, before, channels, 1);
    struct view tail = view_slice(&padded, 1, before + channels, after, 1);
    lower_zero(lower, &head);
    lower_copy(lower, &body, x);
    lower_zero(lower, &tail);

    struct view windows = view_slice(&padded, 1, 0, channels, 1);
    windows = view_insert_axis(&windows, 0, before + 1 + after);
    windows.strides[0] = padded.strides[1];
    struct view sums = lower_reduce(lower, REDUCE_SUM_SQUARE, &windows, 1U << 0);
    return view_select(&sums, 0, 0);
}

static orun_status lower(struct lowering *lower) {
    const struct node *node = lower->node;
    const orun_shape *shape = lower_shape(lower, 0);
    int64_t size = attribute_int(node, "size", 0);
    float alpha = attribute_float(node, "alpha", 1e-4F), beta = attribute_float(node, "beta", 0.75F);
    float bias = attribute_float(node, "bias", 1);
    struct view x = lower_reshape(
        lower, lower_input(lower, 0),
        &(orun_shape){3, {shape->dims[0], shape->dims[1], shape_product(shape, 2, shape->rank)}});
    struct view sums = sum_windows(lower, &x, size), y;
    if (x.type != ORUN_FLOAT64 && bias > 0 && alpha >= 0 && beta > 0) { /* the base has a logarithm */
        y = lower_vector(lower, ORUN_FLOAT32, VECTOR_AFFINE, &sums, NULL, alpha / (float)size, bias);
        y = lower_vector(lower, ORUN_FLOAT32, VECTOR_LOG, &y, NULL, 0, 0);
        y = lower_vector(lower, ORUN_FLOAT32, VECTOR_AFFINE, &y, NULL, -beta, 0);
        y = lower_vector(lower, ORUN_FLOAT32, VECTOR_EXP, &y, NULL, 0, 0);
        y = lower_vector(lower, x.type, VECTOR_MULTIPLY, &x, &y, 0, 0);
    } else {
        y = lower_new_in(lower, x.type, &x.shape, layout_of(&x));
        lower_map(lower, &(struct map_request){
                             &lrn_float64,
                             .operands = {{&y, ORUN_FLOAT64}, {&x, ORUN_FLOAT64}, {&sums, ORUN_FLOAT64}},
                             .constants = {bias, alpha, (float)size, beta}});
    }
    y = lower_reshape(lower, &y, shape);
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static double flops(const struct rule *rule) {
    const struct fact *x = rule->inputs[0];
    return 2 * (double)min_i64(attribute_int(rule->node, "size", 0), fact_dim(x, 1)) * (double)fact_count(x);
}

const struct op op_lrn = {
    .name = "LRN",
    .since = 1,
    .inputs = "T",
    .outputs = "T",
    .types = TYPES(FLOAT_RULES('T', 13)),
    .attributes = "alpha:float beta:float bias:float size:int!",
    .infer = infer,
    .lower = lower,
    .flops = flops,
};
