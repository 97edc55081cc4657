/* Quantized products of any form, by way of the kernels for other types. */
#include "ops/elementwise/elementwise.h"
#include "ops/quantize/product.h"
#include "ops/quantize/quantize.h"
#include "ops/window/conv.h"

/* NULL for NULL. */
static const struct view *placed(const struct view *parameter, int trailing, struct view *view) {
    if (!parameter)
        return NULL;
    *view = parameter->shape.rank > 1 && view_count(parameter) > 1 ? *parameter
                                                                   : along_axis(*parameter, trailing);
    return view;
}

static struct view centered(struct lowering *lower, struct byte_operand operand, int trailing,
                            orun_type type) {
    struct view zero, result = lower_center(lower, operand.bytes, placed(operand.zero, trailing, &zero));
    return lower_as_type(lower, &result, type);
}

static struct view add_sums(struct lowering *lower, const struct view *a, const struct view *b) {
    struct view total = lower_new_in(lower, ORUN_INT32, &a->shape, layout_of(a));
    lower_map(lower, &(struct map_request){&map_add_int32,
                                           .operands = {{.view = &total}, {a, ORUN_INT32}, {b, ORUN_INT32}}});
    return total;
}

/* A product of two centered bytes is at most 255^2, so float32 holds a sum of EXACT_TERMS of them exactly, in
 * any order. The depth is cut into such parts, unless so many would make the plan large. */
struct view lower_any_matmul_sums(struct lowering *lower, struct byte_operand x, struct byte_operand w) {
    enum { EXACT_TERMS = 256, MOST_PARTS = 256 };
    int64_t depth = x.bytes->shape.dims[x.bytes->shape.rank - 1];
    bool integers = type_in(x.bytes->type, BYTE_INTEGERS) && type_in(w.bytes->type, BYTE_INTEGERS);
    orun_type type = integers && divide_up(depth, EXACT_TERMS) > MOST_PARTS ? ORUN_INT32 : ORUN_FLOAT32;
    int64_t terms = integers && type == ORUN_FLOAT32 ? EXACT_TERMS : max_i64(depth, 1);
    struct view a = centered(lower, x, 1, type), b = centered(lower, w, 0, type), sums;
    for (int64_t first = 0; !first || first < depth; first += terms) {
        struct view left = view_slice(&a, a.shape.rank - 1, first, min_i64(terms, depth - first), 1);
        struct view right = view_slice(&b, b.shape.rank - 2, first, min_i64(terms, depth - first), 1);
        struct view part = lower_matmul(lower, &left, &right, NULL);
        sums = first ? add_sums(lower, &sums, &part) : part;
    }
    return type == ORUN_INT32 ? lower_as_type(lower, &sums, type) : sums;
}

/* The input is centered before it is padded, so the padding stands for its zero point. */
orun_status lower_any_conv_sums(struct lowering *lower, struct byte_operand x, struct byte_operand w,
                                const struct window *window, struct view *sums) {
    struct view image = centered(lower, x, 0, ORUN_INT32),
                weights = centered(lower, w, window->rank + 1, ORUN_INT32);
    TRY(lower_conv(
        lower, &(struct conv){*window, attribute_int(lower->node, "group", 1), .x = &image, .w = &weights},
        sums));
    *sums = lower_as_type(lower, sums, ORUN_INT32);
    return ORUN_OK;
}

struct view lower_from_sums(struct lowering *lower, struct view sums, const struct byte_layer *layer,
                            int trailing) {
    struct view first, second;
    if (layer->sum_bias)
        sums = add_sums(lower, &sums, placed(layer->sum_bias, trailing, &first));
    if (layer->type == ORUN_INT32)
        return sums;
    struct view factor = lower_vector(lower, ORUN_FLOAT32, VECTOR_MULTIPLY, placed(layer->x.scale, 1, &first),
                                      placed(layer->w.scale, trailing, &second), 0, 0);
    if (layer->y.scale)
        factor = lower_vector(lower, ORUN_FLOAT32, VECTOR_DIVIDE, &factor, placed(layer->y.scale, 0, &first),
                              0, 0);
    struct view y = lower_vector(lower, ORUN_FLOAT32, VECTOR_MULTIPLY, &sums, &factor, 0, 0);
    if (!layer->y.scale)
        return lower_epilogue(lower, &y, &(struct epilogue){.bias = placed(layer->bias, trailing, &first)});
    struct view one = lower_scalar(lower, ORUN_FLOAT32, 1);
    return lower_quantize(lower, layer->type, &y,
                          (struct quantization){&one, placed(layer->y.zero, 0, &first)}, ORUN_FLOAT32, 0);
}
