/* A product becomes a NarrowLinear if it is a MatMulNBits, or if its weights come from a Cast of float16 or
 * bfloat16, or from a DequantizeLinear in blocks along the depth or whole columns. They then never take the
 * room of float32. Where the caller allows bfloat16 products, float weights become that. */
#include "optimize/narrow.h"
#include "optimize/quantized.h"

#include <string.h>

enum { CODES, SCALES, ZEROS };

static bool is_matrix(const struct value *value, type_set types) {
    return value_is_weight(value) && value->fact.shape.rank == 2 && fact_count(&value->fact) > 0 &&
           type_in(value->fact.type, types);
}

/* Small matrices stay in cache anyway, and those of few columns have faster kernels in float32. */
static bool is_worth_keeping(const struct value *matrix, int depth_axis) {
    enum { FEWEST_WEIGHTS = 16 << 10, FEWEST_COLUMNS = 16 };
    return fact_count(&matrix->fact) >= FEWEST_WEIGHTS &&
           fact_dim(&matrix->fact, !depth_axis) >= FEWEST_COLUMNS;
}

static bool is_in_blocks(const struct node *node, int depth_axis) {
    enum { BLOCK_MULTIPLE = 16 };
    int64_t block = attribute_int(node, "block_size", 0), axis = attribute_int(node, "axis", 1);
    const struct value *codes = node->inputs[CODES], *scales = node->inputs[SCALES];
    const struct value *zeros = node_input(node, ZEROS);
    return block > 0 && block <= INT32_MAX && block % BLOCK_MULTIPLE == 0 &&
           (axis == depth_axis || axis == depth_axis - 2) &&
           is_matrix(codes, BYTE_INTEGERS | INT4S | INT2S) && is_matrix(scales, FLOATS) &&
           fact_dim(&scales->fact, depth_axis) == divide_up(fact_dim(&codes->fact, depth_axis), block) &&
           fact_dim(&scales->fact, !depth_axis) == fact_dim(&codes->fact, !depth_axis) &&
           (!zeros || (is_matrix(zeros, 1U << codes->fact.type) &&
                       shape_equal(&zeros->fact.shape, &scales->fact.shape)));
}

/* Whether it has one scale and zero point for each column, or one for all. */
static bool is_in_columns(const struct node *node, int depth_axis) {
    const struct value *codes = node->inputs[CODES];
    return is_matrix(codes, BYTE_INTEGERS | INT4S | INT2S) && is_worth_keeping(codes, depth_axis) &&
           dequantizes_along(node, !depth_axis);
}

static bool casts_to_float32(const struct node *node) {
    return node_is(node, "Cast") && node->outputs[0]->fact.type == ORUN_FLOAT32;
}

static bool is_ranked_product(const struct node *node) {
    return is_plain_product(node) && fact_has_rank(&node->outputs[0]->fact);
}

static int depth_axis_of(const struct node *product) {
    return attribute_int(product, "transB", 0) != 0;
}

static bool can_stay_narrow(const struct node *widening, int depth_axis) {
    if (node_is(widening, "DequantizeLinear"))
        return is_in_blocks(widening, depth_axis) || is_in_columns(widening, depth_axis);
    return casts_to_float32(widening) && is_matrix(widening->inputs[0], TYPE(FLOAT16) | TYPE(BFLOAT16)) &&
           is_worth_keeping(widening->inputs[0], depth_axis);
}

bool widens_for_products(const struct node *node) {
    if (!can_stay_narrow(node, 0) && !can_stay_narrow(node, 1))
        return false;
    size_t left = node->outputs[0]->use_count;
    for (const struct node *reader = node->next; reader && left; reader = reader->next)
        left -= node_input(reader, 1) == node->outputs[0] && is_ranked_product(reader) &&
                can_stay_narrow(node, depth_axis_of(reader));
    return !left;
}

/* A whole column is cut into blocks too, as taking its zero point off one long sum would lose digits. */
enum { COLUMN_BLOCK = 128 };

/* The scales or the zero points, with one for each block. NULL if they are left out. */
static struct value *for_each_block(struct rewriter *rewriter, const struct node *blocks, int part) {
    struct value *list = node_input(blocks, part);
    if (!list || attribute_int(blocks, "block_size", 0))
        return list;
    int depth_axis = depth_axis_of(rewriter->root);
    orun_shape shape = blocks->inputs[CODES]->fact.shape;
    shape.dims[depth_axis] = divide_up(shape.dims[depth_axis], COLUMN_BLOCK);
    struct value *spread = rewrite_constant(rewriter, list->fact.type, &shape, NULL);
    size_t size = orun_type_size(list->fact.type), step = fact_count(&list->fact) > 1 ? size : 0;
    char *to = spread ? (char *)spread->fact.data : NULL;
    for (int64_t i = 0; to && i < shape.dims[0]; i++)
        for (int64_t j = 0; j < shape.dims[1]; j++, to += size)
            memcpy(to, (const char *)list->fact.data + (size_t)(depth_axis ? i : j) * step, size);
    return spread;
}

/* `blocks` is the DequantizeLinear of codes that are integers. */
static struct value *add_product(struct rewriter *rewriter, struct value *codes, const struct node *blocks) {
    const struct node *root = rewriter->root;
    int transposed = depth_axis_of(root);
    struct new_node linear = {
        "NarrowLinear",
        {root->inputs[0], codes, NULL, NULL, blocks ? for_each_block(rewriter, blocks, SCALES) : NULL,
         blocks ? for_each_block(rewriter, blocks, ZEROS) : NULL},
        INTERNAL_DOMAIN,
        .attributes = {int_attribute(rewriter, "N", fact_dim(&root->inputs[1]->fact, !transposed)),
                       int_attribute(rewriter, "transB", transposed)}};
    int64_t block = blocks ? attribute_int(blocks, "block_size", 0) : 0;
    if (blocks)
        linear.attributes[2] = int_attribute(rewriter, "block_size", block ? block : COLUMN_BLOCK);
    struct value *product = rewrite_add(rewriter, &linear);
    return node_input(root, 2) ? ADD_NODE(rewriter, "Add", {product, root->inputs[2]}) : product;
}

static struct value *from_product(struct rewriter *rewriter, const struct node *root) {
    struct value *weights = root->inputs[1];
    const struct node *widening = weights->producer;
    if (casts_to_float32(widening) && node_is(widening->inputs[0]->producer, "DequantizeLinear"))
        widening = widening->inputs[0]->producer;
    bool narrow = can_stay_narrow(widening, depth_axis_of(root));
    if (narrow && node_is(widening, "DequantizeLinear"))
        return add_product(rewriter, widening->inputs[CODES], widening);
    bool rounds = rewriter->module->bfloat16_products;
    if (narrow)
        weights = widening->inputs[0];
    else if (!rounds || !is_matrix(weights, TYPE(FLOAT32)) || !is_worth_keeping(weights, depth_axis_of(root)))
        return NULL;
    if (rounds && weights->fact.type != ORUN_BFLOAT16)
        weights = ADD_NODE(rewriter, "Cast", {weights},
                           .attributes = {int_attribute(rewriter, "to", ORUN_BFLOAT16)});
    return add_product(rewriter, weights, NULL);
}

static struct value *from_nbits(struct rewriter *rewriter, const struct node *root) {
    enum { A, B, NBITS_SCALES, NBITS_ZEROS, GROUP_INDICES, BIAS };
    if (node_input(root, GROUP_INDICES) || !root->inputs[A]->fact.type)
        return NULL;
    return ADD_NODE(rewriter, "NarrowLinear",
                    {widen_half(rewriter, root->inputs[A]), root->inputs[B],
                     widen_half(rewriter, node_input(root, BIAS)), NULL, root->inputs[NBITS_SCALES],
                     node_input(root, NBITS_ZEROS)},
                    INTERNAL_DOMAIN, .like = root);
}

void rewrite_keep_narrow(struct rewriter *rewriter, struct node *root) {
    if (node_named(root, "MatMulNBits"))
        replace_with_wide(rewriter, 0, from_nbits(rewriter, root));
    else if (is_ranked_product(root))
        rewrite_replace(rewriter, from_product(rewriter, root));
}
