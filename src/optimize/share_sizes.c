/* Exporters work the same sizes out again in every layer, and each plan would have to follow them. A small
 * integer tensor gives way to an earlier one that inference has shown to hold the same expressions. */
#include "optimize/rewrite.h"

static bool holds_expressions(const struct fact *fact) {
    if (!fact->elements || fact->data)
        return false;
    for (int64_t i = 0; i < fact_count(fact); i++)
        if (fact->elements[i] == DIM_DYN)
            return false;
    return true;
}

void rewrite_share_sizes(struct rewriter *rewriter, struct node *root) {
    struct value *value = root->output_count == 1 ? root->outputs[0] : NULL;
    if (!value || !holds_expressions(&value->fact) || value->fact.shape.rank > 1)
        return;
    /* Scalars and lists of one alternate in these chains, so they have a table each. */
    struct table *table = &rewriter->sizes[value->fact.shape.rank];
    size_t bytes = (size_t)fact_count(&value->fact) * sizeof *value->fact.elements;
    struct value *earlier = table_get(table, value->fact.elements, bytes);
    if (earlier && earlier != value && earlier->use_count && earlier->graph == value->graph &&
        earlier->fact.type == value->fact.type)
        rewrite_replace(rewriter, earlier);
    else
        rewriter->exhausted |= !table_put(table, &rewriter->module->pool, value->fact.elements, bytes, value);
}
