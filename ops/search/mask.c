/* Compress and NonZero, which look for the true elements of a mask. */
#include "kernels/clamp_size.h"
#include "kernels/convert.h"
#include "ops/index/selection.h"
#include "ops/search/slices.h"

#include <string.h>

enum { BLOCK = 64 /* elements, a bit each */ };

/* Eight elements go at a time: each becomes the top bit of its byte, and a product lines those up. */
ALWAYS_INLINE uint64_t true_bits(const uint8_t *mask, int64_t count) {
    const uint64_t lows = 0x7f7f7f7f7f7f7f7f;
    uint64_t bits = 0, word;
    int64_t at = 0;
#pragma GCC unroll 8
    for (; at + 8 <= count; at += 8) {
        memcpy(&word, mask + at, sizeof word);
        bits |= ((((word & lows) + lows) | word) & ~lows) * 0x0002040810204081 >> 56 << at;
    }
    for (; at < count; at++)
        bits |= (uint64_t)(mask[at] != 0) << at;
    return bits;
}

/* The fixed length lets the compiler use vectors. */
static inline int count_block(const uint8_t *mask) {
    uint8_t count = 0;
    for (int i = 0; i < BLOCK; i++)
        count += mask[i] != 0;
    return count;
}

static int64_t count_true(const uint8_t *mask, int64_t size) {
    int64_t count = 0, at = 0;
    for (; at + BLOCK <= size; at += BLOCK)
        count += count_block(mask + at);
    for (; at < size; at++)
        count += mask[at] != 0;
    return count;
}

/* `count` is the number of true elements. */
static void find_true(const uint8_t *mask, int64_t size, int64_t *positions, int64_t count) {
    for (int64_t at = 0, found = 0; found < count; at += BLOCK)
        for (uint64_t bits = at + BLOCK <= size ? true_bits(mask + at, BLOCK)
                                                : true_bits(mask + at, size - at);
             bits; bits &= bits - 1)
            positions[found++] = at + __builtin_ctzll(bits);
}

/* The condition may be shorter than the axis, or longer if the rest of it is false. */
static orun_status infer_compress(struct rule *rule) {
    struct fact *condition = rule->inputs[1];
    struct slices slices;
    TRY(rule_rank(rule, condition, 1));
    TRY(rule_slices(rule, &slices));
    if (!condition->data)
        return ORUN_OK;
    const uint8_t *mask = condition->data;
    int64_t size = condition->shape.dims[0];
    if (dim_known(slices.count) && size > slices.count &&
        count_true(mask + slices.count, size - slices.count))
        return RULE_FAIL(rule, "the condition is true beyond the %" PRId64 " slices that there are",
                         slices.count);
    return rule_dim(rule, rule->outputs[0], slices.axis, count_true(mask, size));
}

/* Only a constant condition gives the shape that a plan needs. */
static orun_status lower_compress(struct lowering *lower) {
    const orun_shape *shape = lower_shape(lower, 0);
    const uint8_t *mask = lower->rule->inputs[1]->data;
    if (!mask)
        return LOWER_UNSUPPORTED(lower, "the condition is not known");
    struct slices slices;
    TRY(rule_slices(lower->rule, &slices));
    struct view x = *lower_input(lower, 0), indices;
    if (x.shape.rank != shape->rank)
        x = lower_reshape(lower, &x, &(orun_shape){1, {slices.count}});
    int64_t *positions =
        lower_table(lower, ORUN_INT64, &(orun_shape){1, {shape->dims[slices.axis]}}, &indices);
    if (positions)
        find_true(mask, fact_count(lower->rule->inputs[1]), positions, shape->dims[slices.axis]);
    struct selection selection;
    TRY(select_along(lower, &x, &indices, slices.axis, shape, &selection));
    struct view y = gather_selection(lower, &selection, layout_of(&x));
    lower_output(lower, 0, &y);
    return ORUN_OK;
}

static orun_status run_compress(struct host *host) {
    struct slices slices;
    void *positions;
    TRY(rule_slices(host->rule, &slices));
    int64_t kept = host->rule->outputs[0]->shape.dims[slices.axis];
    TRY(host_scratch(host, clamp_size(kept * sizeof(int64_t)), &positions));
    find_true(host_input(host, 1)->data, fact_count(host->rule->inputs[1]), positions, kept);
    return keep_slices(host, &slices, positions, kept);
}

static orun_status infer_non_zero(struct rule *rule) {
    struct fact *x = rule->inputs[0], *y = rule->outputs[0];
    rule->why_dyn = "it depends on the data";
    TRY(rule_rank(rule, y, 2));
    return fact_has_rank(x) ? rule_dim(rule, y, 0, x->shape.rank) : rule_rank(rule, x, fact_dim(y, 0));
}

/* A mask of the elements that are not zero, or not empty if they are strings. */
static orun_status mask_non_zero(struct host *host, const orun_value *x, const uint8_t **result) {
    int64_t size = shape_count(&x->shape);
    void *scratch;
    *result = x->data;
    if (x->type == ORUN_BOOL)
        return ORUN_OK;
    TRY(host_scratch(host, 2 * (size_t)size, &scratch));
    uint8_t *mask = scratch;
    *result = mask;
    if (x->type == ORUN_STRING) {
        for (int64_t i = 0; i < size; i++)
            mask[i] = ((const orun_string *)x->data)[i].size != 0;
    } else if (type_in(x->type, COMPLEXES)) {
        convert(ORUN_BOOL, mask, x->type == ORUN_COMPLEX64 ? ORUN_FLOAT32 : ORUN_FLOAT64, x->data, 2 * size);
        for (int64_t i = 0; i < size; i++)
            mask[i] = mask[2 * i] | mask[2 * i + 1];
    } else {
        convert_with(host->isa, 0, ORUN_BOOL, mask, x->type, x->data, size);
    }
    return ORUN_OK;
}

/* Splits ascending positions in blocks of `size` into the numbers of their blocks and the positions there. */
static void split_positions(int64_t *blocks, int64_t *positions, int64_t count, int64_t size) {
    for (int64_t i = 0, block = 0, start = 0; i < count; i++) {
        for (; positions[i] - start >= size; start += size)
            block++;
        blocks[i] = block;
        positions[i] -= start;
    }
}

static orun_status run_non_zero(struct host *host) {
    const orun_value *x = host_input(host, 0);
    const uint8_t *mask;
    void *y;
    TRY(mask_non_zero(host, x, &mask));
    int64_t count = count_true(mask, shape_count(&x->shape));
    TRY(host_tensor(host, 0, ORUN_INT64, &(orun_shape){2, {x->shape.rank, count}}, &y));
    if (!x->shape.rank || !count)
        return ORUN_OK;
    int64_t *positions = (int64_t *)y + (x->shape.rank - 1) * count;
    find_true(mask, shape_count(&x->shape), positions, count);
    for (int axis = x->shape.rank - 1; axis > 0; axis--, positions -= count)
        split_positions(positions - count, positions, count, x->shape.dims[axis]);
    return ORUN_OK;
}

const struct op op_compress = {
    .name = "Compress",
    .since = 9,
    .inputs = "Tb",
    .outputs = "T",
    .types = TYPES({'T', CLASSIC_TYPES, 9}, {'T', TYPE(BFLOAT16), 28}),
    .attributes = "axis:int",
    .infer = infer_compress,
    .lower = lower_compress,
    .run = run_compress,
};

const struct op op_non_zero = {
    .name = "NonZero",
    .since = 9,
    .inputs = "T",
    .outputs = "l",
    .types = TYPES(CLASSIC_RULES('T')),
    .infer = infer_non_zero,
    .run = run_non_zero,
};
