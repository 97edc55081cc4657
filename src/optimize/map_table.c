/* Elementwise work on rows that are looked up in a table is done once, on the table. */
#include "optimize/activation.h"

/* Whether an operand is the same for every row, and leaves the shape as it is. */
static bool is_row_constant(const struct value *operand, const struct value *rows) {
    int64_t count = fact_count(&operand->fact);
    return value_is_weight(operand) && operand->fact.shape.rank <= rows->fact.shape.rank &&
           (count == 1 || (count == fact_dim(&operand->fact, -1) && count == fact_dim(&rows->fact, -1)));
}

void rewrite_map_table(struct rewriter *rewriter, struct node *root) {
    enum { LARGEST_TABLE = 1 << 18 }; /* elements; a large vocabulary would slow loading for little gain */
    const struct node *gather = sole_producer(rewriter, node_input(root, 0));
    if (!node_is(gather, "Gather") || attribute_int(gather, "axis", 0) != 0)
        return;
    struct value *table = gather->inputs[0];
    if (!value_is_weight(table) || table->use_count > 1 || table->fact.type != ORUN_FLOAT32 ||
        table->fact.shape.rank != 2 || fact_count(&table->fact) > LARGEST_TABLE)
        return;
    struct named_activation activation;
    struct new_node mapped = {
        root->op->name, {table, node_input(root, 1), node_input(root, 2)}, root->op->domain, .like = root};
    if (node_is(root, "Add") || node_is(root, "Sub") || node_is(root, "Mul") || node_is(root, "Div")) {
        if (root->attribute_count || !is_row_constant(root->inputs[1], root->inputs[0]))
            return;
        mapped.inputs[1] =
            ADD_NODE(rewriter, "Reshape", {root->inputs[1], rewrite_ints(rewriter, &(int64_t){-1}, 1)});
    } else if (!activation_of(root, &activation) || (node_is(root, "Clip") && root->attribute_count)) {
        return;
    }
    rewrite_replace(rewriter,
                    ADD_NODE(rewriter, "Gather", {rewrite_add(rewriter, &mapped), gather->inputs[1]}));
}
